#include "analysis/memory_peaks.h"

#include <algorithm>
#include <map>

#include "model/activity.h"
#include "trace/scan.h"

namespace gputap::analysis {
namespace {

constexpr size_t kListedHolders = 10;

// A stack, or without one an operator.
using Holder = std::pair<model::StackId, model::NameId>;
constexpr Holder kHeldBefore{UINT32_MAX, 0};

class DeviceMemory {
 public:
  struct Holding {
    uint64_t bytes = 0;
    // What it held at the peak, kept at its first change after that, so that a new peak copies nothing.
    uint64_t bytes_at_peak = 0;
    uint64_t peak_number = 0;
  };

  explicit DeviceMemory(Maybe32 number) : number_(number) {}

  Holding& holding_of(Holder holder) { return holdings_[holder]; }

  // Negative amounts wrap round.
  void change(Holding& holding, uint64_t by) {
    holding = {holding.bytes + by, held_at_peak(holding), peak_number_};
    bytes_ += by;
  }

  // What the allocations do not explain was there before them.
  void set_total(uint64_t bytes) {
    Holding& before = holding_of(kHeldBefore);
    change(before, std::max(bytes, bytes_ - before.bytes) - bytes_);
  }

  // A block that nobody was seen to allocate has been there all along, and so at the peak too.
  void free_unseen(uint64_t bytes) { peak_bytes_ += bytes; }

  // `more` was held beside what is held now.
  void note_peak(uint64_t more = 0) {
    if (bytes_ + more <= peak_bytes_) return;
    peak_bytes_ = bytes_ + more;
    ++peak_number_;
  }

  bool has_peak() const { return peak_number_ != 0; }

  MemoryPeak peak(const model::Model& model, uint32_t process) const {
    MemoryPeak peak{ProcessRef::of(model.trace(), process), number_, peak_bytes_, peak_bytes_};
    std::vector<std::pair<Holder, uint64_t>> holders;
    for (const auto& [holder, holding] : holdings_) {
      if (holder == kHeldBefore || held_at_peak(holding) == 0) continue;
      peak.held_before_bytes -= holders.emplace_back(holder, held_at_peak(holding)).second;
    }
    std::ranges::stable_sort(holders, std::greater(), [](const auto& holder) { return holder.second; });
    for (const auto& [holder, bytes] : std::span(holders).first(std::min(holders.size(), kListedHolders)))
      peak.holders.emplace_back(model.site({.stack = holder.first, .operation = holder.second}), bytes);
    return peak;
  }

 private:
  uint64_t held_at_peak(const Holding& holding) const {
    return holding.peak_number == peak_number_ ? holding.bytes_at_peak : holding.bytes;
  }

  Maybe32 number_;
  uint64_t bytes_ = 0;
  uint64_t peak_bytes_ = 0;
  uint64_t peak_number_ = 0;
  std::map<Holder, Holding> holdings_;
};

class ProcessMemory {
 public:
  // `holder` is absent for an event outside the slice, which is followed but makes no peak.
  void add(const trace::MergedRun& run, const Allocation& event, std::optional<Holder> holder) {
    const bool is_free = event.action == MemoryAction::kFree;
    const bool was_seen = (is_free || event.address != 0) && release(event);
    if (event.kind != MemoryKind::kDevice || !event.bytes) return;
    const Maybe32 number =
        event.agent ? Maybe32(run.device({event.process, event.backend, *event.agent}).index) : Maybe32();
    DeviceMemory& device = devices.try_emplace(*event.agent, number).first->second;
    if (!is_free) {
      const Block block{&device, &device.holding_of(holder.value_or(kHeldBefore)), *event.bytes};
      device.change(*block.holding, block.bytes);
      event.address != 0 ? void(by_address_[event.address] = block)
                         : void(by_size_.emplace(size_key(event), block));
    }
    if (event.total_bytes) device.set_total(*event.total_bytes);
    // A recording has every allocation, so there a stray free is of memory of another kind.
    const bool is_import = bool(run.file_of(event.process).run.source);
    if (is_free && !was_seen && !event.total_bytes && is_import) device.free_unseen(*event.bytes);
    if (holder && (!is_free || event.total_bytes)) device.note_peak(is_free ? *event.bytes : 0);
  }

  // By agent.
  std::map<uint32_t, DeviceMemory> devices;

 private:
  struct Block {
    DeviceMemory* device = nullptr;
    DeviceMemory::Holding* holding = nullptr;
    uint64_t bytes = 0;
  };

  static std::pair<uint32_t, uint64_t> size_key(const Allocation& event) {
    return {*event.agent, *event.bytes};
  }

  // Without an address, it is the latest block of that size.
  bool release(const Allocation& event) {
    const auto release_from = [](auto& blocks, auto block) {
      if (block == blocks.end()) return false;
      block->second.device->change(*block->second.holding, 0 - block->second.bytes);
      blocks.erase(block);
      return true;
    };
    if (event.address != 0) return release_from(by_address_, by_address_.find(event.address));
    const auto [first, last] = by_size_.equal_range(size_key(event));
    return event.kind == MemoryKind::kDevice && first != last && release_from(by_size_, std::prev(last));
  }

  boost::unordered_flat_map<uint64_t, Block> by_address_;
  std::multimap<std::pair<uint32_t, uint64_t>, Block> by_size_;
};

}  // namespace

std::vector<MemoryPeak> memory_peaks(const model::Model& model) {
  const trace::Trace& trace = model.trace();
  if (trace.row_count(trace::kTableId<Allocation>) == 0) return {};
  // A slice begins with what was allocated before it.
  std::optional<trace::Trace> from_start;
  if (trace.selection().from_ns != 0 || trace.selection().range)
    from_start.emplace(trace.stored_files(), trace::Selection{.to_ns = trace.selection().to_ns},
                       trace.budget_bytes());
  model::ActivityReader reader(model);
  std::map<uint32_t, ProcessMemory> processes;
  const auto add = [&](const Allocation& event, uint32_t /*file*/) {
    // After a pause, what is held is no longer known.
    if (event.process >= trace.processes().size() ||
        (!event.total_bytes && !trace.processes()[event.process].windows.is_recorded(0, event.time.value)))
      return;
    std::optional<Holder> holder;
    if (!from_start || trace.slice()->keeps(event)) {
      const model::Context context = reader.context_of(event);
      const model::StackId site = model.stacks().site_of(context.stack);
      holder = {site, site == 0 ? context.operation : 0};
    }
    processes[event.process].add(trace, event, holder);
  };
  trace::scan_by_file<Allocation>(from_start ? *from_start : trace, add);

  std::vector<MemoryPeak> peaks;
  for (const auto& [process, memory] : processes) {
    for (const auto& [agent, device] : memory.devices) {
      if (device.has_peak()) peaks.push_back(device.peak(model, process));
    }
  }
  std::ranges::stable_sort(peaks, std::greater(), &MemoryPeak::bytes);
  return peaks;
}

}  // namespace gputap::analysis
