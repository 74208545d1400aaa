#include "import/xla_events.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/words.h"
#include "import/kineto_names.h"
#include "import/launch_shape.h"
#include "schema/call_roles.h"

namespace gputap::formats {
namespace {

// Of such as "regs:16 grid:512,1,1 block:128,1,1". Older releases part them by line ends.
std::string_view xla_detail(std::string_view details, std::string_view key) {
  for (const std::string_view word : split(details, " \n")) {
    if (word.starts_with(key) && word.substr(key.size()).starts_with(':')) return word.substr(key.size() + 1);
  }
  return {};
}

template <class Number>
Maybe<Number> xla_number(std::string_view text) {
  const std::optional<Number> number = whole_number<Number>(text);
  return number ? Maybe<Number>(*number) : Maybe<Number>();
}

ThreeCounts xla_counts(std::string_view text) {
  ThreeCounts counts;
  for (size_t axis = 0; const std::string_view each : split(text, ",")) {
    if (axis < counts.size()) counts[axis++] = xla_number<uint32_t>(each);
  }
  return counts;
}

// Of "MemcpyH2D".
Direction xla_direction(std::string_view name) {
  if (contains(name, "H2D") || contains(name, "HToD")) return Direction::kHostToDevice;
  if (contains(name, "D2H") || contains(name, "DToH")) return Direction::kDeviceToHost;
  if (contains(name, "D2D") || contains(name, "DToD")) return Direction::kDeviceToDevice;
  return contains(name, "P2P") ? Direction::kPeerToPeer : Direction::kUnknown;
}

// The title that XLA gives the same run in NVTX, by which the model knows it.
std::string module_title(std::string_view module) { return fmt::format("XlaModule:#hlo_module={}#", module); }

std::string title_of_range(std::string_view name, const XlaStats& stats) {
  if (name.ends_with("GpuExecutable::ExecuteThunks") && !stats["module_name"].empty())
    return module_title(stats["module_name"]);
  if (name == "PJRT_Client_Compile") return "XlaCompile:#";
  return stats["step_num"].empty() ? std::string(name) : fmt::format("{} step {}", name, stats["step_num"]);
}

}  // namespace

std::string_view XlaStats::operator[](std::string_view name) const {
  const auto found = std::ranges::find(all, name, [](const auto& each) { return each.first; });
  return found != all.end() ? std::string_view(found->second) : "";
}

Maybe64 XlaStats::count(std::string_view name) const { return xla_number<uint64_t>((*this)[name]); }

std::optional<uint32_t> XlaEvents::gpu_of(std::string_view plane) {
  constexpr std::string_view kGpu = "/device:GPU:";
  const size_t at = plane.find(kGpu);
  if (at == std::string_view::npos) return {};
  plane.remove_prefix(at + kGpu.size());
  return whole_number<uint32_t>(plane.substr(0, plane.find(' ')));
}

void XlaEvents::describe_plane(std::string_view plane, const XlaStats& stats) {
  if (const Maybe64 start = stats.count("profile_start_time")) start_wall_ns_ = *start;
  const std::optional<uint32_t> gpu = gpu_of(plane);
  if (!gpu) return;
  Device& device = trace_.device(*gpu);
  const auto count32 = [&](std::string_view name) { return xla_number<uint32_t>(stats[name]); };
  device.name = trace_.intern(stats["gpu_device_name"]);
  device.vendor = trace_.intern(stats["device_vendor"]);
  device.compute_units = count32("core_count");
  device.memory_bytes = stats.count("memory_size");
  if (const Maybe32 kilohertz = count32("clock_rate")) device.clock_mhz = *kilohertz / 1000;
  if (backend_ == Backend::kCuda && count32("compute_cap_major"))
    device.architecture = trace_.intern(
        fmt::format("sm_{}{}", stats["compute_cap_major"], count32("compute_cap_minor").value_or(0)));
}

template <class Record>
Record XlaEvents::start(const Event& event) {
  Record record;
  trace_.set_times(record, event.name, event.begin_ns, event.end_ns);
  record.process = 1;
  if constexpr (requires { record.backend; }) {
    record.backend = backend_;
    record.correlation = event.stats.count("correlation_id").value_or(0);
  }
  return record;
}

template <class Record>
Record XlaEvents::start_work(const Event& event, uint32_t gpu, const XlaLine& line) {
  auto record = start<Record>(event);
  record.agent = gpu;
  record.queue = static_cast<uint32_t>(line.id);
  record.graph_node = event.stats.count("cuda_graph_node_id").value_or(0);
  return record;
}

uint32_t XlaEvents::range_frame(uint32_t parent, const std::string& title) {
  const StringId name = trace_.intern(title);
  const auto [entry, is_new] = frames_.try_emplace({parent, name.id}, frames_.size() + 1);
  if (is_new)
    trace_.add(Frame{
        .process = 1, .id = entry->second, .parent = parent, .function = name, .kind = FrameKind::kRange});
  return entry->second;
}

void XlaEvents::add_kernel(Dispatch kernel, const Event& event) {
  const XlaStats& stats = event.stats;
  const auto detail = [&](std::string_view key) { return xla_detail(stats["kernel_details"], key); };
  kernel.id = ++kernels_;
  kernel.name =
      trace_.intern(event.name.substr(0, event.name.size() - (event.name.ends_with(".kd") ? 3 : 0)));
  kernel.vector_registers = xla_number<uint32_t>(detail("regs"));
  for (const char* key : {"static_shared", "dynamic_shared", "group_mem"}) {
    if (const Maybe32 bytes = xla_number<uint32_t>(detail(key)))
      kernel.lds_bytes = kernel.lds_bytes.value_or(0) + *bytes;
  }
  set_launch_shape(kernel, xla_counts(detail("grid")), xla_counts(detail("block")));
  // The operation is noted on the kernel, as on one of a graph, for ROCm's calls have threads of their own.
  if (!stats["hlo_module"].empty() && !stats["hlo_op"].empty()) {
    kernel.captured_ranges =
        range_frame(range_frame(0, module_title(stats["hlo_module"])),
                    fmt::format("Thunk:#name={},hlo_op={}#", stats["name"], stats["hlo_op"]));
  }
  trace_.add(kernel);
}

void XlaEvents::add_on_device(const Event& event, uint32_t gpu, const XlaLine& line) {
  const XlaStats& stats = event.stats;
  if (!stats["kernel_details"].empty()) return add_kernel(start_work<Dispatch>(event, gpu, line), event);
  if (const std::string_view details = stats["memcpy_details"]; !details.empty()) {
    auto copy = start_work<Copy>(event, gpu, line);
    copy.bytes = xla_number<uint64_t>(xla_detail(details, contains(details, "size:") ? "size" : "num_bytes"));
    copy.direction = xla_direction(event.name);
    // A copy is named "MemcpyOther" where the driver's function does not say its direction.
    if (const std::string_view from = xla_detail(details, "kind_src"), to = xla_detail(details, "kind_dst");
        copy.direction == Direction::kUnknown && !from.empty() && from != "unknown" && to != "unknown") {
      const auto side = [](std::string_view kind) {
        return kind == "pinned" || kind == "pageable" ? 'H' : 'D';
      };
      copy.direction = direction_in_kineto_name(fmt::format("Memcpy {}to{}", side(from), side(to)));
    }
    if (contains(details, ":pinned")) copy.host_memory = HostMemory::kPinned;
    if (contains(details, ":pageable")) copy.host_memory = HostMemory::kPageable;
    return trace_.add(copy);
  }
  if (const std::string_view details = std::max(stats["Memset_details"], stats["memset_details"]);
      !details.empty()) {
    auto fill = start_work<Fill>(event, gpu, line);
    fill.bytes = xla_number<uint64_t>(xla_detail(details, "num_bytes"));
    return trace_.add(fill);
  }
  // The other lines are drawn from the streams.
  if (line.name.starts_with("Stream")) trace_.leave_out("other events on a stream");
}

// On CUDA, a call that gives the device work is named after that.
void XlaEvents::add_call(const Event& event, uint32_t thread) {
  auto call = start<Call>(event);
  std::string name(event.name.substr(0, event.name.find(" (")));
  const bool is_function =
      role_of_call(name) != CallRole::kOther ||
      (name.size() > 3 && name.starts_with("cu") && std::isupper(static_cast<unsigned char>(name[2])) != 0) ||
      (backend_ == Backend::kHsa && name.starts_with("hip"));
  if (!is_function) {
    const char* action = name.starts_with("Memcpy")   ? "MemcpyAsync"
                         : name.starts_with("Memset") ? "MemsetD8Async"
                                                      : "LaunchKernel";
    name = fmt::format("{}{}", backend_ == Backend::kHsa ? "hip" : "cu", action);
  }
  call.name = trace_.intern(name);
  call.thread = thread;
  trace_.add(call);
}

// These are the tensors of XLA's allocator, which has a name such as "GPU_0_bfc".
void XlaEvents::add_tensor(const Event& event) {
  const std::string_view allocator = event.stats["allocator_name"];
  if (!allocator.starts_with("GPU_")) return;
  auto tensor = start<Allocation>(event);
  tensor.agent = xla_number<uint32_t>(allocator.substr(4, allocator.find('_', 4) - 4));
  tensor.action = event.name == "MemoryAllocation" ? MemoryAction::kAllocate : MemoryAction::kFree;
  tensor.address = event.stats.count("addr").value_or(0);
  tensor.bytes = event.stats.count("allocation_bytes");
  tensor.total_bytes = event.stats.count("bytes_allocated");
  if (tensor.agent) trace_.add(tensor);
}

void XlaEvents::add_on_host(const Event& event, uint32_t thread) {
  const XlaStats& stats = event.stats;
  if (stats.count("correlation_id")) return add_call(event, thread);
  if (event.name == "MemoryAllocation" || event.name == "MemoryDeallocation") return add_tensor(event);
  // Its file comes without a folder, so the user's code cannot be told from JAX's.
  if (event.name.starts_with('$')) return trace_.leave_out("Python's calls");
  auto range = start<Range>(event);
  range.thread = thread;
  range.kind = event.begin_ns == event.end_ns ? RangeKind::kMark : RangeKind::kNested;
  // As a library's, XLA's own are never taken for steps.
  if (stats["step_num"].empty()) range.domain = trace_.intern("TSL");
  range.name = trace_.intern(title_of_range(event.name, stats));
  trace_.add(range);
}

// Its id is a hash of 64 bits in newer releases.
uint32_t XlaEvents::thread_of(const XlaLine& line) {
  constexpr uint32_t kLastTid = 1U << 22;
  const auto [entry, is_new] =
      threads_.try_emplace(line.id, line.id < kLastTid ? line.id : kLastTid + threads_.size());
  if (is_new && !line.name.empty())
    trace_.add(Label{1, LabelKind::kThread, entry->second, trace_.intern(line.name)});
  return entry->second;
}

void XlaEvents::add(const XlaLine& line, std::string_view name, int64_t begin_ns, int64_t end_ns,
                    const XlaStats& stats) {
  const Event event{name, begin_ns, end_ns, stats};
  if (const std::optional<uint32_t> gpu = gpu_of(line.plane)) return add_on_device(event, *gpu, line);
  add_on_host(event, thread_of(line));
}

Backend XlaEvents::finish() {
  if (trace_.event_count() == 0 && !trace_.has_losses())
    throw std::runtime_error("it is a profile of XLA's, but has no event of a host or a GPU");
  if (start_wall_ns_) trace_.add(ClockAnchor{trace_.time(1), *start_wall_ns_ + 1});
  return backend_;
}

}  // namespace gputap::formats
