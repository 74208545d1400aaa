#include "telemetry/modules.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/epoll.h>

#include "telemetry/fields.h"

namespace gputap::telemetry {
namespace {

namespace fs = std::filesystem;
using State = ModuleProcess::State;

// NVML takes seconds where the driver does not keep its GPUs initialised.
constexpr uint64_t kStartPatience = 5 * kSecond;
constexpr uint64_t kLongestPause = 300 * kSecond;

std::set<fs::path> libraries_in(const fs::path& folder) {
  std::set<fs::path> found;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().extension() == ".so") found.insert(entry.path());
  }
  return found;
}

}  // namespace

Modules::Modules(ModuleOptions options, std::function<void(std::string_view)> warn)
    : options_(std::move(options)), warn_(std::move(warn)), epoll_(epoll_create1(EPOLL_CLOEXEC)) {
  const auto add = [&](const fs::path& path, bool is_users) {
    const fs::path whole = fs::absolute(path).lexically_normal();
    if (std::ranges::count(modules_, whole, &Module::path) != 0) return;
    const bool is_taken = std::ranges::count(modules_, path.stem().string(), &Module::name) != 0;
    modules_.push_back({.name = is_taken ? whole : path.stem(), .path = whole, .is_users = is_users});
  };
  for (const std::string& file : options_.files) add(file, true);
  const fs::path own = options_.library_folder / "gputap/telemetry";
  for (const fs::path& path : libraries_in(own)) add(path, false);
  if (libraries_in(own).empty()) warn_once(own.string() + " has no modules; keep bin/ and lib/ side by side");
  if (options_.needs_counters) {
    for (const fs::path& path : libraries_in(own / "counters")) add(path, false);
  }
  for (Module& module : modules_) start(module);
  wait(clock_ns() + kStartPatience, [&] {
    return std::ranges::none_of(modules_, [](const Module& each) { return each.is_in(State::kStarting); });
  });
  // Only now, so that the GPUs' numbers do not depend on who was quickest.
  is_starting_ = false;
  receive();
  for (Module& module : modules_) {
    if (module.is_in(State::kStarting)) set_trouble(module, "it has not started after 5 s");
  }
}

Modules::~Modules() {
  std::vector<pollfd> ending;
  for (Module& module : modules_) {
    if (!module.process) continue;
    module.process->hang_up();
    if (module.trouble.empty()) ending.push_back({.fd = module.process->descriptor(), .events = POLLRDHUP});
  }
  for (pollfd& each : ending) poll(&each, 1, kEndingPatience / kMillisecond);
}

void Modules::start(Module& module) {
  module.restart_ns = 0;
  module.process.emplace(options_.library_folder / "gputap-module-runner", module.path);
  epoll_event event{EPOLLIN | EPOLLET};
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, module.process->descriptor(), &event) != 0)
    throw_errno("cannot watch a module");
}

void Modules::restart_crashed() {
  for (Module& module : modules_) {
    try {
      if (module.restart_ns != 0 && module.restart_ns <= clock_ns()) start(module);
    } catch (const std::system_error& error) {
      module.process.reset();
      module.restart_ns = clock_ns() + kLongestPause;
      set_trouble(module, error.what());
    }
  }
}

void Modules::receive() {
  std::array<epoll_event, 64> events{};
  epoll_wait(epoll_.get(), events.data(), events.size(), 0);
  for (Module& module : modules_) {
    if (module.process) module.process->receive();
    if (is_starting_) continue;
    if (module.is_in(State::kEnded)) take_end(module);
    if (!module.is_in(State::kIdle)) continue;
    module.trouble.clear();
    if (!module.has_started) take_description(module);
  }
}

void Modules::wait(uint64_t deadline_ns, const std::function<bool()>& is_done) {
  for (uint64_t now = clock_ns(); !is_done() && now < deadline_ns; now = clock_ns()) {
    pollfd any{.fd = epoll_.get(), .events = POLLIN};
    poll(&any, 1, static_cast<int>((deadline_ns - now) / kMillisecond + 1));
    receive();
  }
}

void Modules::take_end(Module& module) {
  const gputap_module_status_t status = module.process->status();
  // A module for the RDC of ROCm 6.3 says "disabled" with the last.
  const bool has_nothing_to_do = status == GPUTAP_MODULE_NOT_SUPPORTED || status == GPUTAP_MODULE_DISABLED ||
                                 status == GPUTAP_MODULE_CORRUPTED_EEPROM;
  if (module.is_users || module.has_ever_started() || !has_nothing_to_do)
    set_trouble(module, module.process->failure());
  // One that has run before may come back, as after a reset of its GPU.
  if (module.has_ever_started() && options_.restarts_after_crash) {
    module.pause_ns = std::min(2 * module.pause_ns, kLongestPause);
    module.restart_ns = clock_ns() + module.pause_ns;
  }
  module.has_started = false;
  module.process.reset();
}

uint32_t Modules::number_of(const Gpu& gpu) {
  // The partitions of one card can share a serial number, and never an address.
  const auto found = std::ranges::find_if(gpus_, [&](const Gpu& known) {
    return !gpu.pci_address.empty() && !known.pci_address.empty()
               ? gpu.pci_address == known.pci_address
               : !gpu.uuid.empty() && gpu.uuid == known.uuid;
  });
  const auto number = static_cast<uint32_t>(found - gpus_.begin());
  if (found == gpus_.end()) gpus_.push_back(gpu);
  return number;
}

void Modules::take_description(Module& module) {
  module.has_started = true;
  std::optional<std::vector<Gpu>> own;
  for (const auto& [each, time_ns] : module.process->values()) {
    if (each.status != GPUTAP_MODULE_OK) continue;
    if (each.field_id == GPUTAP_FIELD_GPU_COUNT)
      own.emplace(static_cast<size_t>(std::clamp<int64_t>(each.value.integer, 0, GPUTAP_MAX_GPUS)));
    if (!own || each.gpu_index >= own->size()) continue;
    Gpu& gpu = (*own)[each.gpu_index];
    if (each.field_id == GPUTAP_FIELD_NAME) gpu.name = text_of(each);
    if (each.field_id == GPUTAP_FIELD_UUID) gpu.uuid = text_of(each);
    if (each.field_id == GPUTAP_FIELD_PCI_ADDRESS) gpu.pci_address = text_of(each);
    if (each.field_id == GPUTAP_FIELD_VENDOR) gpu.vendor = text_of(each);
  }
  if (own) {
    const std::vector<uint32_t> before = module.gpus.value_or(std::vector<uint32_t>());
    module.gpus.emplace();
    for (const Gpu& gpu : *own) {
      // After a restart, one that nothing identifies keeps its number.
      const size_t at = module.gpus->size();
      module.gpus->push_back(
          gpu.uuid.empty() && gpu.pci_address.empty() && at < before.size() ? before[at] : number_of(gpu));
    }
  }
  module.fields = module.process->fields();
  find_routes();
}

// The first module to claim a field of a GPU keeps it.
void Modules::find_routes() {
  routes_.clear();
  for (Module& module : modules_) {
    for (const uint32_t field : module.fields.value_or(std::vector<uint32_t>())) {
      if (field == GPUTAP_FIELD_GPU_COUNT) continue;
      if (field_of(field).is_of_host()) {
        routes_.try_emplace({field, kHost}, Route{&module, 0});
        continue;
      }
      for (uint32_t gpu = 0; gpu < (module.gpus ? module.gpus->size() : gpus_.size()); ++gpu)
        routes_.try_emplace({field, module.gpus ? (*module.gpus)[gpu] : gpu}, Route{&module, gpu});
    }
  }
}

void Modules::set_trouble(Module& module, const std::string& trouble) {
  module.trouble = trouble;
  warn_once(fmt::format("the fields of the module {} are absent: {}", module.name, trouble));
}

void Modules::warn_once(const std::string& text) {
  constexpr size_t kMaxWarnings = 1000;
  if (warned_.size() < kMaxWarnings && warned_.insert(text).second) warn_(text);
}

}  // namespace gputap::telemetry
