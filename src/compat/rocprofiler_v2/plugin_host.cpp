#include "compat/rocprofiler_v2/plugin_host.h"

#include <dlfcn.h>

#include <atomic>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <thread>

#include "base/per_process.h"
#include "base/system.h"
#include "compat/rocprofiler_v2/callbacks.h"
#include "compat/rocprofiler_v2/sessions.h"
#include "gputap/compat/rocprofiler/v2/rocprofiler_plugin.h"
#include "schema/plugin_job.h"

namespace gputap::rocprofiler_v2 {
namespace {

// That of AMD's tool.
constexpr size_t kPluginBufferBytes = size_t{1} << 20;

// Calls one of the plugin's functions at a time, from any thread.
class Plugin {
 public:
  const PluginJob job = PluginJob::from_text(environment_value(kPluginJobVariable));

  void load() {
    use("", [] { return 0; });
  }

  void write_records(const rocprofiler_record_header_t* begin, const rocprofiler_record_header_t* end,
                     rocprofiler_session_id_t session, rocprofiler_buffer_id_t buffer) {
    use("rocprofiler_plugin_write_buffer_records",
        [&] { return write_records_(begin, end, session, buffer); });
  }

  void write_record(rocprofiler_record_tracer_t record) {
    if (record.domain == ACTIVITY_DOMAIN_ROCTX) {
      // As AMD's tool gives it.
      record.operation_id.id = static_cast<uint32_t>(record.external_id.id);
      record.name = record.api_data.roctx->args.message;
    } else if (record.phase == ROCPROFILER_PHASE_ENTER) {
      return;
    }
    use("rocprofiler_plugin_write_record", [&] { return write_record_(record); });
  }

  void finalize() {
    const std::lock_guard lock(mutex_);
    if (std::exchange(state_, State::kEnded) == State::kReady) finalize_();
  }

  // Only the first is told. The program goes on, and `gputap rocprofv2` fails at its end.
  void report(const std::string& failure) {
    if (has_failed_.exchange(true)) return;
    complain(job.plugin.c_str(), failure.c_str());
    std::ofstream(job.failure_file) << failure;
  }

 private:
  enum class State : uint8_t { kUnloaded, kReady, kEnded };

  void use(const char* function, const auto& call) {
    const std::lock_guard lock(mutex_);
    if (state_ == State::kUnloaded) {
      state_ = State::kEnded;
      try {
        open();
        state_ = State::kReady;
      } catch (const Failure& failure) {
        report(failure.message);
      }
    }
    if (state_ == State::kReady && call() != 0) report(std::string(function) + " failed");
  }

  void open();

  std::mutex mutex_;
  State state_ = State::kUnloaded;
  std::atomic<bool> has_failed_{false};
  std::vector<std::string> counters_;
  std::vector<const char*> counter_names_;
  decltype(&rocprofiler_plugin_write_buffer_records) write_records_ = nullptr;
  decltype(&rocprofiler_plugin_write_record) write_record_ = nullptr;
  decltype(&rocprofiler_plugin_finalize) finalize_ = nullptr;
};

Plugin& plugin() { return per_process<Plugin>(); }

// The plugin's sessions, which leave the program free to have an active one of its own.
class PluginSessions {
 public:
  // Each of these two counts once.
  void add_tracing();
  void add_dispatches();
  void finish();

 private:
  void add(Filter filter);
  void follow_windows();
  void set_open(bool is_open);

  // Guards the rest.
  std::mutex mutex_;
  std::vector<std::shared_ptr<Session>> sessions_;
  bool is_open_ = plugin().job.numbers.length_ns == 0;
  bool has_finished_ = false;
  std::atomic<bool> has_tracing_{false};
  std::atomic<bool> has_dispatches_{false};
};

void Plugin::open() {
  void* library = dlopen(job.plugin.c_str(), RTLD_LAZY);
  if (library == nullptr) throw Failure{ROCPROFILER_STATUS_ERROR, dlerror()};
  const auto find = [&]<class Function>(const char* name, Function& function) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    if (function == nullptr)
      throw Failure{ROCPROFILER_STATUS_ERROR, std::string("it does not define ") + name};
  };
  decltype(&rocprofiler_plugin_initialize) initialize = nullptr;
  find("rocprofiler_plugin_initialize", initialize);
  find("rocprofiler_plugin_write_buffer_records", write_records_);
  find("rocprofiler_plugin_write_record", write_record_);
  find("rocprofiler_plugin_finalize", finalize_);
  for (const std::string_view name : split(job.counters, " ")) counters_.emplace_back(name);
  for (const std::string& name : counters_) counter_names_.push_back(name.c_str());
  // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how AMD's tool passes it
  void* data = reinterpret_cast<void*>(job.numbers.att_header);
  if (data == nullptr) data = &counter_names_;
  require(initialize(ROCPROFILER_VERSION_MAJOR, ROCPROFILER_VERSION_MINOR, data) == 0,
          "rocprofiler_plugin_initialize failed");
  // Only now, so that it runs before the destructors of the plugin's static objects.
  (void)std::atexit([] {
    if (!is_in_callback()) with_status("rocprofiler", [] { per_process<PluginSessions>().finish(); });
  });
}

void PluginSessions::add(Filter filter) {
  try {
    const std::shared_ptr<Session> session = sessions().create();
    filter.buffer = session->add_buffer([](auto... arguments) { plugin().write_records(arguments...); },
                                        kPluginBufferBytes);
    session->add_filter(std::move(filter));
    const std::lock_guard lock(mutex_);
    if (is_open_) session->start();
    sessions_.push_back(session);
  } catch (const Failure& failure) {
    plugin().report(failure.message);
  }
}

void PluginSessions::add_tracing() {
  if (has_tracing_.exchange(true)) return;
  sessions().admit_plugin();
  const PluginJob& job = plugin().job;
  const PluginJob::Numbers& wanted = job.numbers;
  if (wanted.length_ns != 0) {
    const AllSignalsBlocked inherited;
    std::thread([this] { with_status("rocprofiler", [this] { follow_windows(); }); }).detach();
  }
  Filter filter{.kind = ROCPROFILER_API_TRACE,
                .domains = static_cast<uint32_t>(wanted.has_hip_calls << ACTIVITY_DOMAIN_HIP_API |
                                                 wanted.has_hip_work << ACTIVITY_DOMAIN_HIP_OPS |
                                                 wanted.has_hsa_calls << ACTIVITY_DOMAIN_HSA_API |
                                                 wanted.has_hsa_work << ACTIVITY_DOMAIN_HSA_OPS |
                                                 wanted.has_markers << ACTIVITY_DOMAIN_ROCTX)};
  if (contains(job.plugin.substr(job.plugin.rfind('/') + 1), "json"))
    filter.sync_callback = [](rocprofiler_record_tracer_t record, rocprofiler_session_id_t /*session*/) {
      plugin().write_record(record);
    };
  if (filter.domains != 0) add(std::move(filter));
}

void PluginSessions::add_dispatches() {
  if (has_dispatches_.exchange(true)) return;
  const PluginJob& job = plugin().job;
  Filter filter{.kind = ROCPROFILER_DISPATCH_TIMESTAMPS_COLLECTION,
                .counters = job.counters,
                .extras{job.request.c_str()}};
  if (!job.metrics_file.empty()) filter.metrics_file = job.metrics_file.c_str();
  if (!job.counters.empty()) filter.kind = ROCPROFILER_COUNTERS_COLLECTION;
  if (job.numbers.att_header != 0) {
    filter.kind = ROCPROFILER_ATT_TRACE_COLLECTION;
    filter.capture_mode = ROCPROFILER_CAPTURE_COPY_MEMORY;
  }
  if (job.numbers.has_kernels != 0 || filter.kind != ROCPROFILER_DISPATCH_TIMESTAMPS_COLLECTION)
    add(std::move(filter));
}

void PluginSessions::follow_windows() {
  const PluginJob::Numbers& windows = plugin().job.numbers;
  const auto sleep_until = [](uint64_t ns) { sleep_ns(ns - std::min(ns, clock_ns())); };
  uint64_t begin_ns = clock_ns() + windows.delay_ns;
  do {
    sleep_until(begin_ns);
    set_open(true);
    sleep_until(begin_ns + windows.length_ns);
    set_open(false);
    begin_ns += windows.every_ns;
  } while (windows.every_ns != 0);
}

void PluginSessions::set_open(bool is_open) {
  const std::lock_guard lock(mutex_);
  is_open_ = is_open && !has_finished_;
  for (const auto& session : sessions_) is_open_ ? session->start() : void(session->stop());
}

void PluginSessions::finish() {
  std::unique_lock lock(mutex_);
  has_finished_ = true;
  const std::vector ending = sessions_;
  lock.unlock();
  set_open(false);
  for (const auto& session : ending) session->flush_all(true);
  plugin().finalize();
}

bool has_plugin_job() { return !environment_value(kPluginJobVariable).empty(); }

}  // namespace

void listen_for_plugin() {
  // Shells and compilers get the library too.
  if (has_plugin_job() && dlsym(RTLD_DEFAULT, "hsa_init") != nullptr)
    per_process<PluginSessions>().add_tracing();
  dlerror();
}

void start_plugin() {
  if (!has_plugin_job()) return;
  per_process<PluginSessions>().add_tracing();
  // What it calls as it starts is not the program's.
  call_client({UINT64_MAX}, [] { plugin().load(); });
  per_process<PluginSessions>().add_dispatches();
}

}  // namespace gputap::rocprofiler_v2
