// The calls and the devices' work.

#include "base/system.h"
#include "import/launch_shape.h"
#include "import/nsight.h"
#include "import/nsight_file.h"

namespace gputap::formats {
namespace {

// The values of ENUM_CUDA_MEM_KIND and ENUM_CUDA_MEMCPY_OPER, which old exports do not list.
enum NsightMemory : uint8_t { kPageable = 0, kPinned = 1, kManaged = 4, kManagedStatic = 6 };
constexpr uint64_t kFirstUnifiedCopy = 11;

Direction nsight_direction(uint64_t kind) {
  using enum Direction;
  constexpr std::array kDirections{kUnknown,        kHostToDevice,   kDeviceToHost,   kHostToDevice,
                                   kDeviceToHost,   kDeviceToDevice, kDeviceToDevice, kDeviceToDevice,
                                   kDeviceToDevice, kHostToHost,     kPeerToPeer,     kHostToDevice,
                                   kDeviceToHost,   kPeerToPeer};
  return kind < kDirections.size() ? kDirections[kind] : kUnknown;
}

Migration nsight_migration(uint64_t cause) {
  using enum Migration;
  // The driver's own prefetching follows a fault.
  constexpr std::array kCauses{kOther, kPrefetch, kPageFault, kPageFault, kEviction};
  return cause < kCauses.size() ? kCauses[cause] : kOther;
}

// "cudaLaunchKernel" of "cudaLaunchKernel_v7000". A short number, as in cuMemAlloc_v2, is part of the name.
std::string_view without_release(std::string_view name) {
  const size_t last = name.find_last_not_of("0123456789");
  const bool has_release =
      last != std::string_view::npos && name.size() - last > 4 && name.substr(0, last + 1).ends_with("_v");
  return has_release ? name.substr(0, last - 1) : name;
}

class NsightWork {
 public:
  explicit NsightWork(NsightFile& file) : file_(file), trace_(file.trace) {}

  void add_calls() {
    boost::unordered_flat_map<int64_t, StringId> names;
    const auto add = [&](const auto& cells) {
      const auto& [start, end, thread, correlation, name, result] = cells;
      auto call = file_.timed<Call>(start, end, thread);
      const auto [entry, is_new] = names.try_emplace(name.whole());
      if (is_new) entry->second = trace_.intern(without_release(file_.text_of(name)));
      call.name = entry->second;
      call.thread = NsightFile::thread_in(thread);
      call.correlation = correlation.bits();
      call.result = static_cast<int32_t>(result.whole());
      trace_.add(call);
    };
    file_.for_each<6>("CUPTI_ACTIVITY_KIND_RUNTIME", "start end globalTid correlationId nameId returnValue",
                      add);
  }

  void add_kernels() {
    const auto add = [&](const auto& cells) {
      auto kernel = work<Dispatch>(cells);
      const auto [symbol, demangled, brief, registers, fixed_shared, dynamic_shared, local] =
          part<7>(cells, kCommon);
      kernel.id = ++kernels_;
      // Nsight demangles in a style of its own, which would match no other trace's names.
      kernel.name = file_.name_of(symbol ? symbol : demangled ? demangled : brief);
      kernel.vector_registers = registers.count32();
      if (fixed_shared) kernel.lds_bytes = fixed_shared.bits32() + dynamic_shared.bits32();
      kernel.scratch_bytes = local.count32();
      set_launch_shape(kernel, three_counts_at(cells, kCommon + 7), three_counts_at(cells, kCommon + 10));
      trace_.add(kernel);
    };
    file_.for_each<kCommon + 13>(
        "CUPTI_ACTIVITY_KIND_KERNEL",
        columns(
            "mangledName demangledName shortName registersPerThread staticSharedMemory dynamicSharedMemory "
            "localMemoryPerThread gridX gridY gridZ blockX blockY blockZ"),
        add);
  }

  // Without --cuda-graph-trace=node, a replay is one row.
  void add_graphs() {
    file_.for_each<kCommon + 1>(
        "CUPTI_ACTIVITY_KIND_GRAPH_TRACE", columns("graphId"), [&](const auto& cells) {
          auto graph = work<Dispatch>(cells);
          graph.id = ++kernels_;
          graph.name = trace_.intern(fmt::format("CUDA graph {}", cells[kCommon].whole()));
          trace_.add(graph);
        });
  }

  void add_copies() {
    const auto add = [&](const auto& cells) {
      auto copy = work<Copy>(cells);
      const auto [bytes, kind, from, to, from_device, to_device, cause] = part<7>(cells, kCommon);
      copy.bytes = bytes.count();
      copy.direction = nsight_direction(kind.bits());
      if (kind.bits() >= kFirstUnifiedCopy) copy.migration = nsight_migration(cause.bits());
      if (copy.direction == Direction::kPeerToPeer)
        std::tie(copy.source_agent, copy.destination_agent) =
            std::pair(from_device.count32(), to_device.count32());
      const Maybe64 host = copy.direction == Direction::kHostToDevice   ? from.count()
                           : copy.direction == Direction::kDeviceToHost ? to.count()
                                                                        : Maybe64();
      if (host && *host <= kPinned && copy.migration == Migration::kNone)
        copy.host_memory = *host == kPinned ? HostMemory::kPinned : HostMemory::kPageable;
      trace_.add(copy);
    };
    file_.for_each<kCommon + 7>(
        "CUPTI_ACTIVITY_KIND_MEMCPY",
        columns("bytes copyKind srcKind dstKind srcDeviceId dstDeviceId migrationCause"), add);
    file_.for_each<kCommon + 1>("CUPTI_ACTIVITY_KIND_MEMSET", columns("bytes"), [&](const auto& cells) {
      auto fill = work<Fill>(cells);
      fill.bytes = cells[kCommon].count();
      trace_.add(fill);
    });
  }

  // With --cuda-memory-usage.
  void add_allocations() {
    const auto add = [&](const auto& cells) {
      const auto& [start, global, device, address, bytes, kind, operation, correlation] = cells;
      auto allocation = file_.timed<Allocation>(start, start, global);
      const bool is_managed = kind.whole() == kManaged || kind.whole() == kManagedStatic;
      allocation.kind = is_managed                  ? MemoryKind::kManaged
                        : kind.whole() == kPinned   ? MemoryKind::kPinnedHost
                        : kind.whole() == kPageable ? MemoryKind::kHost
                                                    : MemoryKind::kDevice;
      allocation.action = operation.whole() == 0 ? MemoryAction::kAllocate : MemoryAction::kFree;
      if (allocation.kind == MemoryKind::kDevice) allocation.agent = device.count32();
      allocation.address = address.bits();
      allocation.bytes = bytes.count();
      allocation.correlation = correlation.bits();
      trace_.add(allocation);
    };
    file_.for_each<8>("CUDA_GPU_MEMORY_USAGE_EVENTS",
                      "start globalPid deviceId address bytes memKind memoryOperationType correlationId",
                      add);
  }

 private:
  static constexpr size_t kCommon = 7;

  static std::string columns(const std::string& own) {
    return "start end globalPid deviceId streamId correlationId graphNodeId " + own;
  }

  template <size_t Count>
  static std::array<SqlCell, Count> part(const auto& cells, size_t first) {
    std::array<SqlCell, Count> some;
    std::copy_n(cells.begin() + first, Count, some.begin());
    return some;
  }

  template <class Record>
  Record work(const auto& cells) {
    const auto [start, end, global, device, stream, correlation, node] = part<kCommon>(cells, 0);
    auto record = file_.timed<Record>(start, end, global);
    record.agent = device.bits32();
    record.queue = stream.bits32();
    record.correlation = correlation.bits();
    record.graph_node = node.bits();
    file_.used_devices.emplace(record.process, record.agent);
    return record;
  }

  NsightFile& file_;
  TraceBuilder& trace_;
  uint64_t kernels_ = 0;
};

void note_other_tables(NsightFile& file) {
  for (const char* table :
       {"OSRT_API", "CUBLAS_EVENTS", "CUDNN_EVENTS", "GPU_METRICS", "MPI_COLLECTIVES_EVENTS",
        "MPI_P2P_EVENTS", "OPENGL_API", "VULKAN_API", "COMPOSITE_EVENTS", "CUDA_UM_GPU_PAGE_FAULT_EVENTS",
        "CUDA_UM_CPU_PAGE_FAULT_EVENTS", "CUPTI_ACTIVITY_KIND_OPENACC_LAUNCH"}) {
    if (!file.database.has_table(table)) continue;
    for_each_selected<1>(file.database.prepare(fmt::format("select count(*) from {}", table)), table,
                         file.trace,
                         [&](const auto& count) { file.trace.leave_out(table, count[0].bits()); });
  }
}

}  // namespace

NsightFile::NsightFile(const Database& file, TraceBuilder& builder)
    : database(file), trace(builder), strings_(file.prepare("select value from StringIds where id = ?")) {
  // Times count from the start of the capture, and ranges that were open then began before it.
  if (!database.has_table("NVTX_EVENTS")) return;
  for_each_selected<1>(database.prepare("select min(start) from NVTX_EVENTS where \"end\" >= 0"),
                       "NVTX_EVENTS", trace, [&](const auto& first) {
                         constexpr auto kWhole = static_cast<int64_t>(kSecond);
                         if (first[0].whole() < 0)
                           shift_ns_ = (1 - std::max(first[0].whole() / kWhole, -kWhole)) * kWhole;
                       });
  if (shift_ns_ != 0)
    trace.note(fmt::format("ranges began before the capture, so {} s was added to all its times",
                           shift_ns_ / static_cast<int64_t>(kSecond)));
}

std::string NsightFile::text_of(SqlCell id) {
  if (!id) return {};
  strings_.bind(0, {GPUTAP_VALUE_SIGNED, {.signed_number = id.whole()}});
  std::string text(strings_.step() ? SqlCell(strings_.value(0)).text() : "");
  strings_.run();
  return text;
}

StringId NsightFile::name_of(SqlCell id) {
  if (!id) return {};
  const auto [entry, is_new] = names_.try_emplace(id.whole());
  if (is_new) entry->second = trace.intern(text_of(id));
  return entry->second;
}

uint32_t NsightFile::process_of(SqlCell global) {
  if (const uint32_t pid = pid_in(global); pid != last_process_.first)
    last_process_ = {*pids.insert(pid).first, trace.process_of(pid)};
  return last_process_.second;
}

bool is_nsight_database(const Database& database) {
  return database.has_table("StringIds") &&
         std::ranges::any_of(std::array{"ANALYSIS_DETAILS", "CUPTI_ACTIVITY_KIND_KERNEL",
                                        "CUPTI_ACTIVITY_KIND_RUNTIME", "NVTX_EVENTS"},
                             [&](const char* table) { return database.has_table(table); });
}

void import_nsight_database(const Database& database, TraceBuilder& trace, const Progress& progress) {
  NsightFile file(database, trace);
  NsightWork work(file);
  const auto reach = [&](double done) { progress ? progress(done) : void(); };
  work.add_calls();
  reach(0.3);
  work.add_kernels();
  work.add_graphs();
  reach(0.6);
  work.add_copies();
  work.add_allocations();
  import_nsight_ranges(file);
  reach(0.8);
  import_nsight_dependencies(file);
  import_nsight_collectives(file);
  note_other_tables(file);
  if (trace.event_count() == 0 && !trace.has_losses())
    throw std::runtime_error(
        "Nsight Systems recorded neither CUDA nor NVTX in it; run `nsys profile -t cuda,nvtx`");
  import_nsight_descriptions(file);
}

}  // namespace gputap::formats
