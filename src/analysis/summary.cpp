#include "analysis/summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "analysis/answers/attribution.h"
#include "analysis/busy_time.h"
#include "analysis/groups.h"
#include "analysis/open_launches.h"
#include "analysis/run_description.h"
#include "base/text/names.h"
#include "base/words.h"
#include "schema/call_roles.h"
#include "store/block_reader.h"

namespace gputap::analysis {
namespace {

DeviceDescription describe(const gputap::Device& agent, const store::TraceFile& file) {
  const auto text = [&](StringId id) { return std::string(file.text(id)); };
  return {agent,
          text(agent.name),
          text(agent.vendor),
          text(agent.architecture),
          text(agent.driver),
          text(agent.identity)};
}

struct Device {
  DeviceSummary summary;
  std::map<Backend, DeviceDescription> agents;
  BusyTime busy;
  uint32_t attributed_as = 0;
};

// What all files add to.
struct Totals {
  Attribution attribution;
  Summary summary;
  // By boot and identity, since processes may number one device differently.
  std::map<std::string, Device> devices;
  Groups kernels;
  Groups copies;
  Groups fills;
  Groups calls;
  Groups operators;
  Groups ranges;
  Groups marks;
  TelemetryTotals telemetry;
};

// Adds one file's events to the totals. Its blocks may come in any order.
class FileEvents {
 public:
  FileEvents(store::TraceFile& file, const FileSlice& slice, store::BlockReader& reader, Totals& totals)
      : file_(file),
        slice_(slice),
        totals_(totals),
        description_(file, reader, totals.summary),
        inspections_(file),
        causes_(totals.attribution, file, slice, description_, reader) {
    for (const auto& [key, agent] : description_.agents) device_of(key);
    for (const Inspection& inspection : description_.inspections) {
      if (slice.keeps(inspection)) inspections_.open(inspection, description_.process(inspection.process));
    }
  }

  const store::TraceFile& file() const { return file_; }
  const FileSlice& slice() const { return slice_; }

  void read(store::BlockReader& reader, const store::Block& block) {
    reader.read(file_, block, [&]<class Record>(const Record& record) -> decltype((*this)(record)) {
      if (slice_.keeps(record)) (*this)(record);
    });
  }

  void operator()(const Dispatch& dispatch) {
    if (!dispatch.begin) {
      ++kernel(dispatch.name).untimed;
      return;
    }
    add_work(dispatch);
    Group& group = kernel(dispatch.name);
    group.durations.add(duration_of(dispatch));
    group.serialized += dispatch.timing == Timing::kSerialized ? 1 : 0;
  }

  void operator()(const Counter& counter) { add_value(kernel(counter.kernel).counters, counter); }

  void operator()(const CounterSample& sample) {
    if (sample.dispatch) return inspections_.add(sample);
    add_value(device_of({sample.process, sample.backend, sample.agent}).summary.samples, sample);
  }

  void operator()(const Operator& operation) {
    const auto find = [&]() -> Group& { return totals_.operators.find(name_text(operation.name)); };
    causes_.add(operation);
    operators_.get(operation.name, {}, file_, find).durations.add(duration_of(operation));
  }

  void operator()(const PythonCall& call) { causes_.add(call); }
  void operator()(const HostSample& sample) { causes_.add(sample); }

  void operator()(const Copy& copy) {
    Group*& group = copies_[static_cast<uint8_t>(copy.direction)];
    if (group == nullptr) group = &totals_.copies.find(name_of(copy.direction));
    add_transfer(copy, *group);
  }

  void operator()(const Fill& fill) {
    if (fills_ == nullptr) fills_ = &totals_.fills.find("fill");
    add_transfer(fill, *fills_);
  }

  void operator()(const Call& call) {
    Group& group = calls_.get(call.name, {}, file_,
                              [&]() -> Group& { return totals_.calls.find(name_text(call.name)); });
    group.durations.add(duration_of(call));
    causes_.add(call);
    group.failed += call.result != 0 ? 1 : 0;
  }

  void operator()(const Range& range) {
    causes_.add(range);
    if (!range.end) {
      return totals_.summary.open_ranges.push_back(
          open_item(std::string(name_text(range.name)), range, range.begin));
    }
    const bool is_mark = range.kind == RangeKind::kMark;
    const auto find = [&]() -> Group& {
      return (is_mark ? totals_.marks : totals_.ranges).find(name_text(range.name), file_.text(range.domain));
    };
    (is_mark ? marks_ : ranges_).get(range.name, range.domain, file_, find).durations.add(duration_of(range));
  }

  void operator()(const Allocation& allocation) {
    causes_.add(allocation);
    MemoryUse& use = totals_.summary.memory[allocation.kind];
    if (allocation.action == MemoryAction::kFree) {
      ++use.frees;
    } else {
      ++use.allocations;
      use.allocated_bytes += allocation.bytes ? *allocation.bytes : 0;
    }
  }

  void operator()(const Barrier& barrier) { totals_.summary.barriers.add(duration_of(barrier)); }

  void operator()(const CodeObject& code) {
    CodeUse& use = totals_.summary.code;
    ++(code.action == CodeAction::kLoad ? use.loads : use.unloads);
    if (code.action == CodeAction::kLoad) use.loaded_bytes += code.bytes;
  }

  void operator()(const Wave& wave) { inspections_.add(wave); }
  void operator()(const Instruction& instruction) { inspections_.add(instruction); }
  void operator()(const Stall& stall) { inspections_.add(stall); }

  void operator()(const Telemetry& sample) { totals_.telemetry.add(sample, file_); }

  void operator()(const Launch& launch) { launches_.add(launch); }
  void operator()(const LaunchEnd& end) { launches_.add(end); }

  void finish(store::BlockReader& reader) {
    for (const Launch& launch : launches_.unfinished(file_, slice_, reader)) {
      causes_.add_unfinished(launch);
      totals_.summary.unfinished.push_back(open_item(demangle(name_text(launch.name)), launch, launch.time));
    }
    inspections_.finish(totals_.summary.inspections);
    description_.conclude(file_, totals_.summary);
  }

 private:
  std::string_view name_text(StringId name) const { return name ? file_.text(name) : "(unnamed)"; }

  template <class Record>
  OpenItem open_item(std::string name, const Record& record, Time begin) const {
    const Process process = description_.process(record.process);
    return {std::move(name), process.pid, process.rank, record.thread, begin.value};
  }

  void add_value(CounterTotals& totals, const auto& counter) const {
    auto total = totals.find(name_text(counter.name));
    if (total == totals.end()) total = totals.try_emplace(std::string(name_text(counter.name))).first;
    total->second.add(counter.value, counter.weight);
  }

  Group& kernel(StringId name) {
    return kernels_.get(name, {}, file_,
                        [&]() -> Group& { return totals_.kernels.find(demangle(name_text(name))); });
  }

  Device& device_of(const DeviceKey& key) {
    Device*& device = devices_[key];
    if (device != nullptr) return *device;
    const auto [process, backend, number] = key;
    const auto found = description_.agents.find(key);
    DeviceDescription agent =
        describe(found != description_.agents.end()
                     ? found->second
                     : gputap::Device{.backend = backend, .agent = number, .index = number},
                 file_);
    const std::string identity =
        agent.identity.empty() ? fmt::format("{} {}", name_of(backend), agent.record.index) : agent.identity;
    const Process owner = description_.process(process);
    // Nothing says that two imported files are of one machine.
    const std::string_view boot = owner.boot_id ? file_.text(owner.boot_id) : file_.name();
    const auto [entry, is_new] = totals_.devices.try_emplace(fmt::format("{} {}", boot, identity));
    if (is_new) {
      entry->second.summary = {agent, std::string(file_.text(owner.host))};
      entry->second.attributed_as = totals_.attribution.add_device(boot);
    }
    entry->second.agents.try_emplace(backend, std::move(agent));
    return *(device = &entry->second);
  }

  template <class Record>
  void add_work(const Record& work) {
    if (const DeviceKey key{work.process, work.backend, work.agent};
        last_device_ == nullptr || key != last_key_) {
      last_key_ = key;
      last_device_ = &device_of(key);
    }
    DeviceSummary& device = last_device_->summary;
    if (device.operations++ == 0) device.agent = last_device_->agents[work.backend];
    last_device_->busy.add(work.begin.value, work.end.value);
    causes_.add(work, last_device_->attributed_as);
  }

  template <class Record>
  void add_transfer(const Record& transfer, Group& group) {
    add_work(transfer);
    group.durations.add(duration_of(transfer));
    if (!transfer.bytes) return;
    group.has_bytes = true;
    group.bytes += *transfer.bytes;
    if (duration_of(transfer) != 0) group.timed_bytes += *transfer.bytes;
    group.sized_ns += duration_of(transfer);
  }

  store::TraceFile& file_;
  const FileSlice& slice_;
  Totals& totals_;
  RunDescription description_;
  InspectionTotals inspections_;
  Attribution::Feed causes_;
  std::map<DeviceKey, Device*> devices_;
  DeviceKey last_key_;
  Device* last_device_ = nullptr;
  GroupCache kernels_;
  GroupCache calls_;
  GroupCache operators_;
  GroupCache ranges_;
  GroupCache marks_;
  std::array<Group*, 256> copies_{};
  Group* fills_ = nullptr;
  OpenLaunches launches_;
};

struct QueuedBlock {
  FileEvents* events = nullptr;
  const store::Block* block = nullptr;
  // The start of the earliest device work in it or in any later block.
  uint64_t device_begin_ns = 0;
};

// Blocks go by their earliest time, over all files. Everything before the next block's start is then final,
// which is what lets busy time and its causes stream.
std::vector<QueuedBlock> in_order_of_time(std::deque<FileEvents>& files) {
  std::vector<QueuedBlock> queue;
  for (FileEvents& events : files) {
    for (const store::Block& block : events.file().blocks()) {
      if (events.slice().needs(block.header)) queue.push_back({&events, &block});
    }
  }
  std::ranges::stable_sort(queue, {}, [](const QueuedBlock& each) { return each.block->header.begin_ns; });
  store::TimeSpan later;
  // NOLINTNEXTLINE(modernize-loop-convert): Clang 14 cannot compile libstdc++'s views
  for (auto each = queue.rbegin(); each != queue.rend(); ++each) {
    later.widen({each->block->header.device_begin_ns});
    each->device_begin_ns = later.begin;
  }
  return queue;
}

// A recorder checks this as it goes. Imports and the traces of earlier releases have not been checked.
void look_for_silence(Summary& summary) {
  if (!summary.kernels.empty() || !summary.unfinished.empty() || !summary.losses.empty() || summary.windows)
    return;
  const auto is_recorded = [](const TraceSummary& trace) { return trace.source.empty(); };
  if (!summary.notices.empty() && std::ranges::any_of(summary.traces, is_recorded)) return;
  uint64_t calls = 0;
  for (const Group& group : summary.calls) {
    // A launch into a capture runs nothing.
    if (contains(group.name, "GraphInstantiate") || contains(group.name, "BeginCapture")) return;
    if (launches_kernel(group.name)) calls += group.count() - group.failed;
  }
  if (calls != 0)
    summary.problems.push_back(
        fmt::format("{} launch call{} led to no kernel in the trace", calls, calls == 1 ? "" : "s"));
}

Summary conclude(Totals& totals) {
  Summary& summary = totals.summary;
  summary.answers = totals.attribution.finish();
  for (auto& [key, device] : totals.devices) {
    device.busy.finish();
    device.summary.busy_ns = device.busy.busy_ns();
    const uint64_t idle_ns = device.busy.span_ns() - device.busy.busy_ns();
    device.summary.span_ns =
        device.busy.span_ns() - std::min(idle_ns, totals.attribution.unrecorded_ns(device.attributed_as));
    summary.devices.push_back(std::move(device.summary));
    for (auto& [backend, agent] : device.agents) summary.agents.push_back(std::move(agent));
  }
  std::stable_sort(summary.agents.begin(), summary.agents.end(), [](const auto& a, const auto& b) {
    return std::tie(a.record.backend, a.record.index) < std::tie(b.record.backend, b.record.index);
  });
  std::stable_sort(summary.devices.begin(), summary.devices.end(),
                   [](const DeviceSummary& a, const DeviceSummary& b) {
                     return std::tie(a.host, a.agent.record.backend, a.agent.record.index) <
                            std::tie(b.host, b.agent.record.backend, b.agent.record.index);
                   });
  summary.telemetry = totals.telemetry.finish();
  for (TelemetrySummary& gpu : summary.telemetry) {
    gpu.is_used = std::ranges::any_of(summary.devices, [&](const DeviceSummary& device) {
      return device.operations != 0 && is_same_gpu(gpu.identity, device.agent.identity);
    });
  }
  summary.kernels = totals.kernels.take_sorted();
  summary.copies = totals.copies.take_sorted();
  summary.fills = totals.fills.take_sorted();
  summary.calls = totals.calls.take_sorted();
  summary.operators = totals.operators.take_sorted();
  summary.ranges = totals.ranges.take_sorted();
  summary.marks = totals.marks.take_sorted();
  std::stable_sort(summary.inspections.begin(), summary.inspections.end(),
                   [](const InspectionSummary& a, const InspectionSummary& b) {
                     const auto length = [](const Inspection& each) {
                       return each.unpatched_ns.value_or(duration_of(each));
                     };
                     return length(a.record) > length(b.record);
                   });
  for (auto* items : {&summary.unfinished, &summary.open_ranges}) {
    std::stable_sort(items->begin(), items->end(),
                     [](const OpenItem& a, const OpenItem& b) { return a.begin_ns < b.begin_ns; });
  }
  return std::move(summary);
}

}  // namespace

std::vector<std::string> Summary::remarks() const {
  const std::set<std::string_view> gaps(problems.begin(), problems.end());
  std::vector<std::string> rest = notices;
  std::erase_if(rest, [&](const std::string& notice) { return gaps.contains(notice); });
  return rest;
}

uint64_t Summary::lost_events() const {
  return std::accumulate(losses.begin(), losses.end(), uint64_t{0},
                         [](uint64_t sum, const auto& loss) { return sum + loss.second; });
}

KernelEstimate Summary::estimate() const {
  const auto scaled = [&](uint64_t value) {
    return static_cast<uint64_t>(
        std::min(static_cast<double>(value) * (windows ? windows->scale() : 1), 1e19));
  };
  KernelEstimate recorded;
  for (const Group& group : kernels) {
    recorded.count += group.count();
    recorded.total_ns += group.durations.total();
  }
  return {scaled(recorded.count), scaled(recorded.total_ns)};
}

Summary summarise(std::span<store::TraceFile> files, const Selection& selection, const Progress& progress) {
  const std::vector<FileSlice> slices = cut_slices(files, TimeAxis(files), selection);
  Totals totals{{files.size(), selection.step_range}};
  store::BlockReader reader;
  std::deque<FileEvents> events;
  for (size_t index = 0; index < files.size(); ++index)
    events.emplace_back(files[index], slices[index], reader, totals);

  const std::vector<QueuedBlock> queue = in_order_of_time(events);
  for (size_t index = 0; index < queue.size(); ++index) {
    const QueuedBlock& next = queue[index];
    for (auto& [key, device] : totals.devices) device.busy.advance_to(next.device_begin_ns);
    totals.attribution.advance_to(next.block->header.begin_ns);
    next.events->read(reader, *next.block);
    if (progress) progress(static_cast<double>(index + 1) / static_cast<double>(queue.size()));
  }
  for (FileEvents& file : events) file.finish(reader);
  Summary summary = conclude(totals);
  if (selection.is_whole()) look_for_silence(summary);
  if (!selection.step_range.empty() && !summary.answers.steps) {
    throw std::runtime_error(fmt::format(
        "no range named \"{}\" launches any work; `gputap report` lists the ranges", selection.step_range));
  }
  return summary;
}

}  // namespace gputap::analysis
