#include "import/kineto.h"

#include <fmt/core.h>

#include "base/system.h"
#include "import/chrome_event.h"
#include "import/chrome_import.h"
#include "import/kineto_collectives.h"
#include "import/kineto_counters.h"
#include "import/kineto_names.h"
#include "import/launch_shape.h"
#include "import/own_tables.h"

namespace gputap::formats {
namespace {

// PyTorch's c10::DeviceType.
constexpr uint64_t kCpuDeviceType = 0;
constexpr uint64_t kHipDeviceType = 6;
// A time past the year 2001 counts from 1970, as all did before PyTorch 2.3.
constexpr uint64_t kLeastWallNs = 1'000'000'000 * kSecond;

ThreeCounts three_counts(const JsonValue& list) {
  ThreeCounts counts;
  size_t axis = 0;
  list.for_each_item([&](const JsonValue& item) {
    if (axis < counts.size()) counts[axis++] = json_count32(item);
  });
  return counts;
}

class KinetoImporter {
 public:
  explicit KinetoImporter(TraceBuilder& trace) : trace_(trace), collectives_(trace), counters_(trace) {}

  void add_member(std::string_view key, const JsonValue& value) {
    if (key == "gputap") add_own_descriptions(value);
    if (is_own_) return;
    if (key == "baseTimeNanoseconds") base_ns_ = json_count(value).value_or(0);
    if (key == "deviceProperties") value.for_each_item([&](const JsonValue& device) { add_device(device); });
    if (key == "distributedInfo") {
      rank_ = json_count32(value["rank"]);
      collectives_.add_distributed_info(value);
      if (value["world_size"])
        trace_.add(Property{1, trace_.intern("WORLD_SIZE"), trace_.intern(value["world_size"].text)});
    }
    if (key == "host_name") trace_.run().host = trace_.intern(value.text);
    if (key.starts_with("hip_") || key.starts_with("roc")) settle_backend(Backend::kHsa);
    if (key.ends_with("_version") && value.kind <= JsonValue::Kind::kString)
      trace_.add(Property{1, trace_.intern(key), trace_.intern(value.text)});
  }

  void add_event(const JsonValue& json) {
    ChromeEvent event(json);
    if (event.phase == "X") return add_span(event);
    if (event.phase == "i" || event.phase == "I") return add_instant(event);
    if (event.phase == "M") return add_metadata(event);
    if (event.phase == "C" && !is_own_ &&
        (listed_devices_.contains(event.pid()) || used_devices_.contains(event.pid())))
      return counters_.add_sample(event, settle_backend(Backend::kCuda));
    // Flows repeat the correlation ids, other counters the allocations, and an end has its begin.
    if (event.phase.size() != 1 || std::string_view("stfCEe").find(event.phase[0]) == std::string_view::npos)
      trace_.leave_out(fmt::format("phase \"{}\"", event.phase));
  }

  Backend finish() {
    if (trace_.event_count() == 0 && counters_.empty() && !trace_.left_out().empty())
      throw std::runtime_error("it is a Chrome trace, but not torch.profiler's. It has " + trace_.left_out());
    if (is_own_) return backend_;
    collectives_.finish();
    counters_.finish(kernels_);
    if (backend_ == Backend::kHsa) describe_nodes();
    for (uint32_t process = 1; process <= std::max<size_t>(pids_.size(), 1); ++process)
      trace_.process(process).rank = rank_;
    for (const auto& [pid, name] : process_names_) {
      if (pids_.contains(pid)) trace_.process(trace_.process_of(pid)).command = name;
    }
    for (const auto& [thread, name] : thread_names_) {
      if (pids_.contains(thread.first))
        trace_.add(Label{trace_.process_of(thread.first), LabelKind::kThread, thread.second, name});
    }
    if (first_ns_ > 0 && (base_ns_ != 0 || static_cast<uint64_t>(first_ns_) > kLeastWallNs))
      trace_.add(ClockAnchor{trace_.time(first_ns_), base_ns_ + static_cast<uint64_t>(first_ns_)});
    return settle_backend(Backend::kCuda);
  }

 private:
  // The vendor shows only in passing, and its first sign stands.
  Backend settle_backend(Backend likely) { return backend_ = backend_ != Backend::kNone ? backend_ : likely; }

  // On ROCm, events name a device by its node, and the list of properties by its index. Where all the devices
  // are alike, it does not matter which is which.
  void describe_nodes() {
    if (listed_devices_.empty()) return;
    const Device model = trace_.device(*listed_devices_.begin());
    if (std::ranges::any_of(listed_devices_,
                            [&](uint32_t id) { return trace_.device(id).name != model.name; }))
      return;
    for (const uint32_t node : used_devices_) {
      Device& agent = trace_.device(node) = model;
      agent.index = node;
      agent.node = node;
    }
  }

  void add_device(const JsonValue& properties) {
    Device& agent = trace_.device(*listed_devices_.insert(json_count32(properties["id"]).value_or(0)).first);
    agent.name = trace_.intern(properties["name"].text);
    agent.compute_units = json_count32(properties["numSms"]);
    agent.wave_size = json_count32(properties["warpSize"]);
    agent.max_workgroup_size = json_count32(properties["maxThreadsPerBlock"]);
    agent.lds_bytes = json_count(properties["sharedMemPerBlock"]);
    agent.memory_bytes = json_count(properties["totalGlobalMem"]);
    if (properties["name"].text.starts_with("NVIDIA") && properties["computeMajor"]) {
      agent.architecture = trace_.intern(
          fmt::format("sm_{}{}", properties["computeMajor"].text, properties["computeMinor"].text));
    }
  }

  void set_own_fields(const FlatTable& table, const JsonValue& fields, std::byte* record) {
    fields.for_each_member([&](std::string_view key, const JsonValue& value) {
      const auto column = std::ranges::find(table.columns, key, &FlatColumn::name);
      if (column != table.columns.end()) set_own_field(*column, value.text, record, trace_);
    });
  }

  void add_own_descriptions(const JsonValue& own) {
    is_own_ = true;
    origin_ns_ = own["origin_ns"] ? static_cast<int64_t>(parse_whole(own["origin_ns"].text)) : 0;
    bool has_end = false;
    own["descriptions"].for_each_item([&](const JsonValue& row) {
      const FlatTable* table = own_table_named(row["table"].text);
      if (table == nullptr) return;
      has_end = has_end || table->stored->name == RunEnd::kTable;
      OwnRecord record{};
      set_own_fields(*table, row, record.data());
      add_own_record(*table, record.data(), trace_);
    });
    if (!has_end) trace_.mark_cut_short();
  }

  void add_metadata(ChromeEvent& event) {
    const std::string_view name = event.take("name").text;
    if (event.name == "process_name") process_names_[event.pid()] = trace_.intern(name);
    if (event.name != "thread_name") return;
    // Kineto writes "thread 411 (python3)".
    const std::string prefix = fmt::format("thread {} (", event.tid());
    const bool is_decorated = name.starts_with(prefix) && name.ends_with(')');
    thread_names_[{event.pid(), event.tid()}] =
        trace_.intern(is_decorated ? name.substr(prefix.size(), name.size() - prefix.size() - 1) : name);
  }

  // Sets what all kinds of record have.
  template <class Record>
  Record start(ChromeEvent& event) {
    Record record;
    const int64_t since_origin = parse_microseconds(event.begin);
    const int64_t begin = since_origin != kNoSuchTime ? end_after(since_origin, origin_ns_) : kNoSuchTime;
    const int64_t end = event.phase == "X" ? end_after(begin, parse_microseconds(event.duration)) : begin;
    if (trace_.set_times(record, event.name, begin, end) && first_ns_ <= 0) first_ns_ = begin;
    if constexpr (requires { record.name; }) record.name = trace_.intern(event.name);
    if constexpr (requires { record.correlation; })
      record.correlation = json_count(event.take("correlation")).value_or(0);
    if constexpr (requires { record.queue; }) {
      const Maybe32 device = json_count32(event.take("device"));
      const Maybe64 stream = json_count(event.take("stream"));
      record.process = 1;
      record.agent = *used_devices_.insert(device.value_or(event.pid())).first;
      record.queue = stream ? static_cast<uint32_t>(*stream) : event.tid();
      record.backend = settle_backend(event.take("kind") ? Backend::kHsa : Backend::kCuda);
    } else {
      record.process = process_of(event.pid());
      if constexpr (requires { record.thread; }) record.thread = event.tid();
    }
    return record;
  }

  uint32_t process_of(uint32_t pid) {
    if (is_own_ || pid == 0) return 1;
    if (pid == last_pid_) return last_process_;
    pids_.insert(last_pid_ = pid);
    return last_process_ = trace_.process_of(pid);
  }

  // Takes the arguments that are left, and then adds it.
  template <class Record>
  Record add(Record record, ChromeEvent& event) {
    if constexpr (requires { record.details; }) {
      event.rest(json_);
      record.details = trace_.intern(json_);
    }
    if (is_own_) {
      set_own_fields(flat_table_of<Record>(), event.take("gputap"), reinterpret_cast<std::byte*>(&record));
      if constexpr (std::is_same_v<Record, Range>) record.end = event.take("open") ? Time{} : record.end;
    }
    trace_.add(record);
    return record;
  }

  StringId as_json(const JsonValue& value) {
    json_.clear();
    if (value) value.append_to(json_);
    return trace_.intern(json_);
  }

  void add_span(ChromeEvent& event) {
    const std::string_view category = event.category;
    // The names with capitals are those before PyTorch 1.13.
    if (category == "cpu_op" || category == "Operator") return add_operation(event);
    if (category == "python_function") return add_python_call(event);
    if (category == "cuda_runtime" || category == "cuda_driver" || category == "Runtime")
      return add_call(event);
    if (category == "kernel" || category == "Kernel") return add_kernel(event);
    if (category == "gpu_memcpy" || category == "Memcpy") return add_transfer<Copy>(event);
    if (category == "gpu_memset" || category == "Memset") return add_transfer<Fill>(event);
    if (category == "user_annotation") return (void)add(start<Range>(event), event);
    if (category == "cuda_profiler_range") return counters_.add_range(event);
    if (category == "gpu_barrier") return (void)add(start<Barrier>(event), event);
    // These two are drawn from the other events.
    if (category != "gpu_user_annotation" && category != "Trace")
      trace_.leave_out(category.empty() ? "no category" : category);
  }

  void add_instant(ChromeEvent& event) {
    if (event.name == kKinetoMemory || event.name == kKinetoOutOfMemory ||
        (is_own_ && event.name == kDriverMemory))
      return add_allocation(event);
    if (event.category == "unfinished") return (void)add(start<Launch>(event), event);
    if (event.category == "code_object") return (void)add(start<CodeObject>(event), event);
    // Kineto marks the ends of its own recording.
    if (event.category.empty()) return;
    auto mark = start<Range>(event);
    mark.kind = RangeKind::kMark;
    add(mark, event);
  }

  void add_operation(ChromeEvent& event) {
    // Before PyTorch 1.13 annotations had no category of their own.
    if (!is_own_ && event.name.starts_with(kKinetoStep)) return (void)add(start<Range>(event), event);
    if (!is_own_) collectives_.add_operator(event);
    auto operation = start<Operator>(event);
    operation.id = json_count(event.take("External id")).value_or(0);
    operation.sequence = json_count(event.take("Sequence number"));
    operation.shapes = as_json(event.take("Input Dims"));
    operation.types = as_json(event.take("Input type"));
    add(operation, event);
  }

  void add_python_call(ChromeEvent& event) {
    auto call = start<PythonCall>(event);
    call.id = json_count(event.take("Python id")).value_or(0);
    call.parent = json_count(event.take("Python parent id"));
    add(call, event);
  }

  void add_call(ChromeEvent& event) {
    auto call = start<Call>(event);
    // HIP's calls are filed under cuda_runtime too.
    call.backend = settle_backend(event.name.starts_with("hip") ? Backend::kHsa : Backend::kCuda);
    add(call, event);
  }

  void add_kernel(ChromeEvent& event) {
    auto kernel = start<Dispatch>(event);
    kernel.id = ++kernels_;
    set_launch_shape(kernel, three_counts(event.take("grid")), three_counts(event.take("block")));
    kernel.lds_bytes = json_count32(event.take("shared memory"));
    kernel.vector_registers = json_count32(event.take("registers per thread"));
    kernel.graph_node = json_count(event.take("graph node id")).value_or(0);
    const JsonValue& counters = event.take("counters");
    std::map<std::string, double, std::less<>> weights;
    event.take("counter weights").for_each_member([&](std::string_view name, const JsonValue& value) {
      if (value) weights.emplace(name, parse_real(value.text, false).value_or(0));
    });
    const JsonValue& own_collectives =
        is_own_ ? event.take(kOwnCollectives) : event.arguments()[kOwnCollectives];
    if (is_own_) {
      for (const std::string_view label : kWorkLabelNames) event.take(label);
    } else {
      collectives_.add_kernel(event, kernel);
    }
    kernel = add(kernel, event);
    if (is_own_) collectives_.add_own(own_collectives, kernel);
    counters.for_each_member([&](std::string_view name, const JsonValue& value) {
      if (const auto number = value ? parse_real(value.text, false) : std::nullopt) {
        trace_.add(Counter{kernel.begin, kernel.end, kernel.id, *number, kernel.process, kernel.agent,
                           kernel.name, trace_.intern(name), kernel.backend, weights[std::string(name)]});
      }
    });
  }

  template <class Transfer>
  void add_transfer(ChromeEvent& event) {
    auto transfer = start<Transfer>(event);
    transfer.bytes = json_count(event.take("bytes"));
    transfer.graph_node = json_count(event.take("graph node id")).value_or(0);
    if constexpr (std::is_same_v<Transfer, Copy>) {
      transfer.direction = direction_in_kineto_name(event.name);
      transfer.host_memory = host_memory_in_kineto_name(event.name);
      if (event.name == kineto_name_of(transfer.direction)) transfer.name = {};
    }
    add(transfer, event);
  }

  // These are the tensors of PyTorch's allocator, not the driver's allocations.
  void add_allocation(ChromeEvent& event) {
    auto allocation = start<Allocation>(event);
    const std::string_view bytes = event.take("Bytes").text;
    const uint64_t type = json_count(event.take("Device Type")).value_or(0);
    allocation.action = event.name == kKinetoOutOfMemory ? MemoryAction::kFail
                        : bytes.starts_with('-')         ? MemoryAction::kFree
                                                         : MemoryAction::kAllocate;
    if (!bytes.empty()) allocation.bytes = parse_whole(bytes.substr(bytes.starts_with('-') ? 1 : 0));
    allocation.address = json_count(event.take("Addr")).value_or(0);
    allocation.total_bytes = json_count(event.take("Total Allocated"));
    allocation.reserved_bytes = json_count(event.take("Total Reserved"));
    allocation.kind = type == kCpuDeviceType ? MemoryKind::kHost : MemoryKind::kDevice;
    if (type != kCpuDeviceType) allocation.agent = json_count32(event.take("Device Id"));
    if (type == kHipDeviceType) settle_backend(Backend::kHsa);
    allocation.backend = backend_ != Backend::kNone ? backend_ : Backend::kCuda;
    add(allocation, event);
  }

  TraceBuilder& trace_;
  KinetoCollectives collectives_;
  KinetoCounters counters_;
  Backend backend_ = Backend::kNone;
  // gputap wrote it, with all that Kineto's dialect has no place for.
  bool is_own_ = false;
  int64_t origin_ns_ = 0;
  uint64_t base_ns_ = 0;
  int64_t first_ns_ = 0;
  Maybe32 rank_;
  uint64_t kernels_ = 0;
  std::set<uint32_t> listed_devices_;
  std::set<uint32_t> used_devices_;
  // Devices pose as processes too, so only those with events of the host count.
  std::set<uint32_t> pids_;
  uint32_t last_pid_ = 0;
  uint32_t last_process_ = 0;
  std::map<uint32_t, StringId> process_names_;
  std::map<std::pair<uint32_t, uint32_t>, StringId> thread_names_;
  std::string json_;
};

}  // namespace

Backend import_kineto(const std::string& path, TraceBuilder& trace, const Progress& progress) {
  KinetoImporter importer(trace);
  import_chrome_events(
      path, trace, progress, [&](const JsonValue& event) { importer.add_event(event); },
      [&](std::string_view key, const JsonValue& value) { importer.add_member(key, value); });
  return importer.finish();
}

}  // namespace gputap::formats
