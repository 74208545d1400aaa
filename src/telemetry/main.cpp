// gputap-module-runner: the process of one module, so that its crash or hang harms nothing else.

#include <dlfcn.h>
#include <poll.h>

#include <set>
#include <thread>

#include "telemetry/protocol.h"

namespace gputap::telemetry {
namespace {

using Kind = Packet::Kind;

[[noreturn]] void fail(gputap_module_status_t status, std::string_view why) {
  send_items<char>(kRunnerSocket, {Kind::kFailed, status}, why.substr(0, Packet::kMaxPayload));
  _exit(1);
}

class Runner {
 public:
  explicit Runner(const char* path) : library_(dlopen(path, RTLD_LAZY)) {
    if (library_ == nullptr) fail(GPUTAP_MODULE_NOT_LOADED, dlerror());
#define GPUTAP_NEED(name) need<decltype(name)>(#name)
    auto* init = GPUTAP_NEED(rdc_module_init);
    auto* query = GPUTAP_NEED(rdc_telemetry_fields_query);
    get_ = GPUTAP_NEED(rdc_telemetry_fields_value_get);
    watch_ = GPUTAP_NEED(rdc_telemetry_fields_watch);
    unwatch_ = GPUTAP_NEED(rdc_telemetry_fields_unwatch);
#undef GPUTAP_NEED
    if (const gputap_module_status_t status = init(0); status != GPUTAP_MODULE_OK) {
      auto* error = find<decltype(gputap_module_error)>("gputap_module_error");
      const char* why = error != nullptr ? error() : nullptr;
      fail(status, why != nullptr ? why : "rdc_module_init fails with status " + std::to_string(status));
    }
    std::vector<uint32_t> ids(GPUTAP_MAX_FIELDS);
    uint32_t count = 0;
    if (query(ids.data(), &count) != GPUTAP_MODULE_OK || count > ids.size()) {
      destroy();
      fail(GPUTAP_MODULE_NOT_LOADED, "it does not say which fields it has");
    }
    ids.resize(count);
    send_items<uint32_t>(kRunnerSocket, {Kind::kFields}, ids);
    describe_gpus({ids.begin(), ids.end()});
  }

  void serve() {
    for (Packet packet; receive_packet(kRunnerSocket, packet);) {
      if (packet.header.kind == Kind::kRead) {
        send_items(kRunnerSocket, {Kind::kDone, read(watched())});
      } else {
        change_watches(packet.items<gputap_field_t>(), packet.header.kind == Kind::kWatch);
      }
    }
    change_watches(watched(), false);
    destroy();
  }

 private:
  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(dlsym(library_, name));
  }

  template <class Function>
  Function* need(const char* name) const {
    if (find<Function>(name) == nullptr) fail(GPUTAP_MODULE_NOT_LOADED, std::string("it has no ") + name);
    return find<Function>(name);
  }

  void destroy() const {
    if (auto* function = find<decltype(rdc_module_destroy)>("rdc_module_destroy")) function();
  }

  std::vector<gputap_field_t> watched() const {
    std::vector<gputap_field_t> fields;
    fields.reserve(watched_.size());
    for (const auto& [gpu, field] : watched_) fields.push_back({gpu, field});
    return fields;
  }

  // A watch that fails shows in the values.
  void change_watches(std::vector<gputap_field_t> fields, bool is_on) {
    for (const auto& [gpu, field] : fields) {
      watched_.erase({gpu, field});
      if (is_on) watched_.emplace(gpu, field);
    }
    if (!fields.empty()) (is_on ? watch_ : unwatch_)(fields.data(), static_cast<uint32_t>(fields.size()));
  }

  gputap_module_status_t read(std::vector<gputap_field_t> fields) {
    const auto pass_on = [](gputap_field_value_t* values, uint32_t count,
                            void* gpus) -> gputap_module_status_t {
      for (const gputap_field_value_t& each : std::span(values, count)) {
        if (each.field_id == GPUTAP_FIELD_GPU_COUNT && each.status == GPUTAP_MODULE_OK)
          *static_cast<int64_t*>(gpus) = each.value.integer;
      }
      const bool is_sent = send_items<gputap_field_value_t>(kRunnerSocket, {Kind::kValues}, {values, count});
      return is_sent ? GPUTAP_MODULE_OK : GPUTAP_MODULE_NOT_LOADED;
    };
    if (fields.empty()) return GPUTAP_MODULE_OK;
    return get_(fields.data(), static_cast<uint32_t>(fields.size()), pass_on, &gpu_count_);
  }

  void describe_gpus(const std::set<uint32_t>& ids) {
    if (ids.contains(GPUTAP_FIELD_GPU_COUNT)) read({{0, GPUTAP_FIELD_GPU_COUNT}});
    std::vector<gputap_field_t> fields;
    fields.reserve(watched_.size());
    for (uint32_t gpu = 0; gpu < std::min<int64_t>(gpu_count_, GPUTAP_MAX_GPUS); ++gpu) {
      for (const uint32_t id :
           {GPUTAP_FIELD_NAME, GPUTAP_FIELD_UUID, GPUTAP_FIELD_PCI_ADDRESS, GPUTAP_FIELD_VENDOR}) {
        if (ids.contains(id)) fields.push_back({gpu, id});
      }
    }
    send_items(kRunnerSocket, {Kind::kDone, read(fields)});
  }

  void* library_;
  decltype(&rdc_telemetry_fields_value_get) get_ = nullptr;
  decltype(&rdc_telemetry_fields_watch) watch_ = nullptr;
  decltype(&rdc_telemetry_fields_unwatch) unwatch_ = nullptr;
  int64_t gpu_count_ = 0;
  std::set<std::pair<uint32_t, uint32_t>> watched_;
};

// Nobody is this process's parent, so it must see to its own end.
void end_after_hang_up() {
  pollfd hang_up{.fd = kRunnerSocket, .events = POLLRDHUP};
  TEMP_FAILURE_RETRY(poll(&hang_up, 1, -1));
  sleep_ns(kEndingPatience);
  _exit(1);
}

}  // namespace
}  // namespace gputap::telemetry

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  std::thread(gputap::telemetry::end_after_hang_up).detach();
  gputap::telemetry::Runner(argv[1]).serve();
  (void)std::fflush(nullptr);
  _exit(0);
}
