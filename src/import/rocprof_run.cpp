#include "import/rocprof_run.h"

#include <fmt/core.h>

#include "base/words.h"
#include "import/numbers.h"
#include "import/rocprof_names.h"

namespace gputap::formats {
namespace {

uint64_t whole(std::string_view cell) { return is_absent(cell) ? 0 : parse_whole(cell); }

uint32_t whole32(std::string_view cell) { return static_cast<uint32_t>(whole(cell)); }

Maybe32 maybe32(std::string_view cell) { return is_absent(cell) ? Maybe32() : whole32(cell); }

// For what no device has none of. These formats have no other way to leave it out.
Maybe32 unless_zero(std::string_view cell) { return whole32(cell) != 0 ? whole32(cell) : Maybe32(); }

int64_t nanoseconds(std::string_view cell) { return is_absent(cell) ? 0 : parse_nanoseconds(cell); }

// A mean has a fraction, but so has a time that a script has turned into another unit.
void check_is_in_nanoseconds(const RocprofRow& row, int64_t duration) {
  constexpr int64_t kShortestMeanNs = 200;
  if (duration < 0 || duration >= kShortestMeanNs) return;
  for (const std::string_view cell : {row[Field::kBegin], row[Field::kEnd]}) {
    const size_t last = cell.find_last_not_of("0123456789");
    if (last != std::string_view::npos && contains(".,", cell.substr(last, 1)) &&
        cell.find_last_not_of('0') != last)
      throw std::runtime_error(fmt::format(
          "\"{:.60}\" has a fraction, and its event would take {} ns; give times as whole nanoseconds", cell,
          duration));
  }
}

// rocprof names a kernel by the symbol of its descriptor.
std::string_view kernel_name(std::string_view symbol) {
  for (const std::string_view suffix : {" [clone .kd]", " (.kd)", ".kd"}) {
    if (symbol.ends_with(suffix)) return symbol.substr(0, symbol.size() - suffix.size());
  }
  return symbol;
}

// Only a name that is one word can be that of an operation, rather than a kernel's.
std::string operation_key(std::string_view name) {
  return name.size() > 40 || contains(name, "(") ? "" : column_key(name);
}

Direction direction_in(const std::string& operation) {
  for (const RocprofCopyName& name : kRocprofCopyNames) {
    if (contains(operation, column_key(name.operation.substr(sizeof "Copy" - 1)))) return name.direction;
  }
  return Direction::kUnknown;
}

// People add rows for totals and units.
void check_is_event(Content content, const RocprofRow& row) {
  if (content == Content::kAgents || content == Content::kRangeEdges) return;
  // rocprof's own tags, such as KERNEL_DISPATCH, all have one.
  if (const std::string_view tag = row[Field::kDomain]; !tag.empty() && !contains(tag, "_"))
    throw std::runtime_error(
        fmt::format("\"{:.60}\" is no kind of event; take out rows that were added", tag));
  if (is_absent(row[Field::kBegin]) && is_absent(row[Field::kDispatch]) && is_absent(row[Field::kIndex]))
    throw std::runtime_error("it has no start and no id, so it is no event; take out rows that were added");
}

}  // namespace

void RocprofRun::start_tier(std::string file_name) {
  flush_counters();
  last_kernel_.reset();
  file_name_ = std::move(file_name);
  kernel_count_ = 0;
  ++tier_;
}

void RocprofRun::start_later_pass() {
  flush_counters();
  ++pass_;
}

void RocprofRun::describe_process(const Process& facts) {
  if (pass_ != 0) return;
  Process& process = trace_.process(trace_.process_of(facts.pid));
  process.parent_pid = facts.parent_pid;
  process.command = facts.command;
  // Devices of different hosts must not be taken for one.
  process.host = facts.host;
  if (!trace_.run().command) trace_.run().command = process.command;
  if (!trace_.run().host) trace_.run().host = process.host;
  if (process.host != trace_.run().host) process.boot_id = process.host;
}

bool RocprofRun::may_add(Kind kind) {
  int& giver = givers_[static_cast<size_t>(kind)];
  if (giver == 0) giver = tier_;
  return giver == tier_;
}

void RocprofRun::add_table(Rows& rows, std::optional<Content> content, Field index) {
  const RocprofLayout layout(rows.header());
  RocprofRow row{.has_decimal_comma = rows.has_decimal_comma()};
  for_each_of(rows, trace_, [&] {
    if (!layout.read(rows.cells(), row)) {
      trace_.note(
          fmt::format("rows of {} have more or fewer counters than its header names, so those were left out",
                      file_name_));
    }
    if (!content) check_is_event(layout.content(), row);
    if (index != Field::kIndex) row[index] = std::exchange(row[Field::kIndex], {});
    add(content.value_or(layout.content()), row);
  });
  if (rows.is_cut_short()) trace_.mark_cut_short();
}

void RocprofRun::add(Content content, const RocprofRow& row) {
  if (pass_ != 0 && content != Content::kKernels && content != Content::kCounters) return;
  if (content == Content::kCalls && column_key(row[Field::kDomain]).starts_with("markercore"))
    content = Content::kRanges;
  switch (content) {
    case Content::kAgents:
      return add_agent(row);
    case Content::kKernels:
    case Content::kCounters:
      return add_kernel(row, content);
    case Content::kOperations:
    case Content::kCopies:
      return add_operation(row, content);
    case Content::kCalls:
      return may_add(Kind::kCall) ? trace_.add(start<Call>(row)) : void();
    case Content::kRanges:
      return add_range(row);
    case Content::kRangeEdges:
      return add_range_edge(row);
    case Content::kAllocations:
      return add_allocation(row);
    default:
      return;
  }
}

void RocprofRun::finish() {
  flush_counters();
  for (const auto& [id, range] : open_ranges_) trace_.add(range);
}

// Sets what all kinds of record have.
template <class Record>
Record RocprofRun::start(const RocprofRow& row) {
  Record record;
  record.process = trace_.process_of(pass_ == 0 ? whole32(row[Field::kPid]) : 0);
  if constexpr (HasDuration<Record>) {
    const int64_t begin = nanoseconds(row[Field::kBegin]);
    const int64_t end = nanoseconds(row[Field::kEnd]);
    check_is_in_nanoseconds(row, end - begin);
    if (is_absent(row[Field::kBegin]) && end != 0) {
      record.end = trace_.time(end);  // one time without the other counts as a loss
    } else {
      trace_.set_times(record, kernel_name(row[Field::kName]), begin, end);
    }
  }
  if constexpr (requires { record.backend; }) {
    record.backend = Backend::kHsa;
    record.correlation = whole(row[Field::kCorrelation]);
  }
  if constexpr (requires { record.thread; }) record.thread = whole32(row[Field::kThread]);
  if constexpr (TypeList<Call, Range>::kContains<Record>) record.name = trace_.intern(row[Field::kName]);
  if constexpr (requires { record.queue; }) {
    record.queue = whole32(row[Field::kQueue]);
    // A copy of rocprofv3's has two agents instead.
    if (row[Field::kSourceAgent].empty()) record.agent = agent_of(row[Field::kAgent]);
  }
  return record;
}

// "Agent 2" since ROCm 7, and 2 before. rocprofv2's tracer names none, which is no doubt where only one is in
// use.
uint32_t RocprofRun::agent_of(std::string_view cell) {
  if (is_absent(cell)) return used_agents_.size() == 1 ? *used_agents_.begin() : 0;
  uint32_t number = whole32(cell.substr(std::min(cell.find_first_of("0123456789"), cell.size() - 1)));
  // From --agent-index type-relative.
  if (cell.starts_with("GPU") && number < gpus_.size()) number = gpus_[number];
  if (used_agents_.insert(number).second && !trace_.device(number).node) trace_.device(number).node = number;
  return number;
}

void RocprofRun::add_agent(const RocprofRow& row) {
  const bool is_gpu = column_key(row[Field::kAgentType]) == "gpu";
  const uint32_t number =
      whole32(row[is_absent(row[Field::kLogicalNode]) ? Field::kNode : Field::kLogicalNode]);
  Device& agent = trace_.device(number);
  if (is_gpu && !agent.vendor && !agent.name) {
    agent.index = static_cast<uint32_t>(gpus_.size());
    gpus_.push_back(number);
  }
  agent.kind = is_gpu ? DeviceKind::kGpu : DeviceKind::kCpu;
  agent.node = maybe32(row[Field::kNode]);
  agent.name = trace_.intern(row[Field::kProduct]);
  agent.architecture = trace_.intern(row[Field::kName]);
  agent.vendor = trace_.intern(row[Field::kVendor]);
  agent.compute_units = unless_zero(row[Field::kComputeUnits]);
  agent.clock_mhz = unless_zero(row[Field::kClock]);
  agent.wave_size = unless_zero(row[Field::kWaveSize]);
  agent.max_workgroup_size = unless_zero(row[Field::kMaxWorkgroup]);
  if (const Maybe32 kib = unless_zero(row[Field::kLdsKib])) agent.lds_bytes = uint64_t{*kib} << 10;
}

Dispatch RocprofRun::kernel_of(const RocprofRow& row, Content content) {
  using enum Field;
  auto kernel = start<Dispatch>(row);
  kernel.name = trace_.intern(kernel_name(row[kName]));
  const std::string_view id = row[is_absent(row[kDispatch]) ? kIndex : kDispatch];
  // rocprof counts from 0.
  kernel.id = is_absent(id) ? kernel_count_++ : parse_whole(id);
  if (content == Content::kOperations) return kernel;
  // Where only the product is given, it stands for x.
  const auto size = [&](Field axis, Field total, bool is_x) -> std::string_view {
    return !is_absent(row[axis]) || whole(row[total]) == 0 ? row[axis] : is_x ? row[total] : "1";
  };
  kernel.grid_x = whole(size(kGridX, kGrid, true));
  kernel.grid_y = whole(size(kGridY, kGrid, false));
  kernel.grid_z = whole(size(kGridZ, kGrid, false));
  kernel.workgroup_x = unless_zero(size(kWorkgroupX, kWorkgroup, true));
  kernel.workgroup_y = unless_zero(size(kWorkgroupY, kWorkgroup, false));
  kernel.workgroup_z = unless_zero(size(kWorkgroupZ, kWorkgroup, false));
  kernel.lds_bytes = maybe32(row[kLds]);
  kernel.scratch_bytes = maybe32(row[kScratch]);
  kernel.vector_registers = unless_zero(row[kVectorRegisters]);
  kernel.accumulation_registers = maybe32(row[kAccumulationRegisters]);
  kernel.scalar_registers = unless_zero(row[kScalarRegisters]);
  kernel.wave_size = unless_zero(row[kWaveSize]);
  return kernel;
}

void RocprofRun::add_kernel(const RocprofRow& row, Content content) {
  const bool is_giver = may_add(Kind::kKernel);
  if (!is_giver && content == Content::kOperations) return;
  Dispatch kernel = kernel_of(row, content);
  read_counters(row, content);
  if (pass_ != 0 && values_.empty()) return;
  const std::pair key(kernel.process, kernel.id);
  const auto found = known_kernels_.find(key);
  KnownKernel* known =
      found != known_kernels_.end() && found->second.name == kernel.name ? &found->second : nullptr;
  // rocprof-compute puts the rows of all its passes in one table, each with the times of its own.
  if (known != nullptr && is_giver && known->latest_begin != kernel.begin) {
    if (content == Content::kCounters && known->agent == kernel.agent) {
      known->latest_begin = kernel.begin;
      ++known->pass;
    } else {
      known = nullptr;
    }
  }
  const bool is_known = known != nullptr;
  const int pass_in_table = is_known && is_giver ? known->pass : 0;
  if (is_known) std::tie(kernel.begin, kernel.end) = std::pair(known->begin, known->end);
  // A kernel has a row for each counter, or for each XCC.
  const bool is_last =
      last_kernel_ && std::tie(last_kernel_->process, last_kernel_->id, last_kernel_->begin) ==
                          std::tie(kernel.process, kernel.id, kernel.begin);
  if (!is_last) flush_counters();
  last_kernel_ = kernel;

  if (!is_giver && !is_known) {
    trace_.note(
        fmt::format("{} has kernels that the run's other files lack, and only their counters were taken; "
                    "name it alone to see them",
                    file_name_));
  } else if (!is_known && !(is_last && !row.counters.empty())) {
    trace_.add(kernel);
    if (may_repeat_ || content == Content::kCounters)
      known_kernels_[key] = {kernel.begin, kernel.end, kernel.name, kernel.agent, kernel.begin};
  }
  for (const auto& [name, value] : values_) add_counter(kernel, name, value, pass_in_table);
}

void RocprofRun::read_counters(const RocprofRow& row, Content content) {
  values_.clear();
  const auto read = [&](std::string_view name, std::string_view text) {
    if (const auto value = parse_real(text, row.has_decimal_comma)) values_.emplace_back(name, *value);
  };
  if (content == Content::kCounters && !is_absent(row[Field::kCounterValue]))
    read(row[Field::kCounterName], row[Field::kCounterValue]);
  for (const auto& [name, value] : row.counters) {
    if (is_absent(value)) continue;
    if (value.find_first_not_of("0123456789+-.,'eE \u00a0\u202f") == std::string_view::npos &&
        value.find_first_of("0123456789") != std::string_view::npos) {
      read(name, value);
    } else {
      trace_.note(fmt::format("the column {:.60} of {} holds text, which was left out", name, file_name_));
    }
  }
}

void RocprofRun::add_counter(const Dispatch& kernel, std::string_view name, double value, int pass_in_table) {
  const Counter counter{kernel.begin, kernel.end,          kernel.id,     0, kernel.process, kernel.agent,
                        kernel.name,  trace_.intern(name), kernel.backend};
  const std::pair pass(tier_, pass_in_table);
  if (pass_of_counter_.try_emplace(counter.name.id, pass).first->second != pass) return;
  counters_.try_emplace(counter.name.id, counter).first->second.value += value;
}

void RocprofRun::flush_counters() {
  for (const auto& [name, counter] : counters_) trace_.add(counter);
  counters_.clear();
}

void RocprofRun::add_operation(const RocprofRow& row, Content content) {
  // rocprof has one column for a kernel's name and an operation's.
  const bool is_named = !row[Field::kOperation].empty();
  const std::string_view name = row[is_named ? Field::kOperation : Field::kName];
  const std::string operation = operation_key(name);
  const bool is_copy =
      operation.starts_with("copy") && (is_named || direction_in(operation) != Direction::kUnknown);
  if (operation == column_key(kRocprofFill)) {
    auto fill = start<Fill>(row);
    if (!is_absent(row[Field::kBytes])) fill.bytes = whole(row[Field::kBytes]);
    if (may_add(Kind::kTransfer)) trace_.add(fill);
  } else if (name == "Marker" || name == "InternalMarker" || name == "<barrier packet>" ||
             (is_named &&
              (contains(operation, "marker") || operation == "barrier" || contains(operation, "wait")))) {
    if (may_add(Kind::kBarrier)) trace_.add(start<Barrier>(row));
  } else if (content == Content::kCopies || is_copy) {
    add_copy(row, operation);
  } else if (!is_named || !row[Field::kName].empty() || contains(operation, "kernel")) {
    add_kernel(row, Content::kOperations);
  } else {
    trace_.leave_out(name);
  }
}

void RocprofRun::add_copy(const RocprofRow& row, const std::string& operation) {
  if (!may_add(Kind::kTransfer)) return;
  auto copy = start<Copy>(row);
  copy.direction = direction_in(operation);
  if (!is_absent(row[Field::kBytes])) copy.bytes = whole(row[Field::kBytes]);
  if (!row[Field::kSourceAgent].empty()) {
    const bool is_from_host =
        copy.direction == Direction::kHostToDevice || copy.direction == Direction::kHostToHost;
    if (!is_from_host) copy.source_agent = agent_of(row[Field::kSourceAgent]);
    if (copy.direction != Direction::kDeviceToHost)
      copy.destination_agent = agent_of(row[Field::kDestinationAgent]);
    copy.agent = copy.source_agent ? *copy.source_agent : *copy.destination_agent;
  }
  trace_.add(copy);
}

void RocprofRun::add_range(const RocprofRow& row) {
  if (!may_add(Kind::kRange)) return;
  auto range = start<Range>(row);
  if (range.begin == range.end) range.kind = RangeKind::kMark;
  trace_.add(range);
}

// rocprofv2 writes a row for the start of a range, and one with the same id for its end.
void RocprofRun::add_range_edge(const RocprofRow& row) {
  if (!may_add(Kind::kRange)) return;
  const Time time = trace_.time(parse_nanoseconds(row[Field::kTime]));
  const uint64_t id = whole(row[Field::kRangeId]);
  auto range = start<Range>(row);
  range.begin = time;
  const bool ends_latest = id == 0 && !range.name && !open_ranges_.empty();
  const auto open = ends_latest ? std::prev(open_ranges_.end()) : open_ranges_.find(id);
  if (open != open_ranges_.end()) {
    open->second.end = time;
    trace_.add(open->second);
    open_ranges_.erase(open);
  } else if (id != 0) {
    open_ranges_.emplace(id, range);
  } else {
    range.end = time;
    range.kind = RangeKind::kMark;
    trace_.add(range);
  }
}

void RocprofRun::add_allocation(const RocprofRow& row) {
  if (!may_add(Kind::kAllocation)) return;
  auto allocation = start<Allocation>(row);
  const int64_t time = nanoseconds(row[Field::kBegin]);
  trace_.set_times(allocation, row[Field::kOperation], time, time);
  allocation.address = whole(row[Field::kAddress]);
  if (contains(column_key(row[Field::kOperation]), "free")) {
    allocation.action = MemoryAction::kFree;
  } else {
    allocation.bytes = whole(row[Field::kBytes]);
    const uint32_t agent = agent_of(row[Field::kAgent]);
    const bool is_host = trace_.device(agent).kind == DeviceKind::kCpu;
    allocation.kind = is_host ? MemoryKind::kPinnedHost : MemoryKind::kDevice;
    allocation.agent = is_host ? Maybe32() : agent;
  }
  trace_.add(allocation);
}

}  // namespace gputap::formats
