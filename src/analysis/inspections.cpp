#include "analysis/inspections.h"

#include <algorithm>

#include "base/system.h"
#include "base/text/names.h"
#include "trace/scan.h"

namespace gputap::analysis {
namespace {

// The two durations are from different runs, and only the unpatched one holds the start of the kernel.
constexpr uint64_t kDurationSlack = 3 * kMicrosecond;

uint64_t weight_of(const Instruction& instruction) {
  return instruction.samples.value_or(instruction.cycles.value_or(instruction.wait_ns.value_or(0)));
}

// Parts may come in any order. A dispatch's waves are held only until all have come.
class InspectionTotals {
 public:
  explicit InspectionTotals(const trace::Trace& trace) : trace_(trace) {}

  void open(const Inspection& inspection, const Process& process);
  void add(const Wave& wave);
  void add(const Instruction& instruction);
  void add(const Stall& stall);
  void add(const CounterSample& sample);
  void finish(std::vector<InspectionSummary>& all);

 private:
  struct Open {
    InspectionSummary summary;
    std::vector<WaveSpan> waves;
    std::vector<Instruction> instructions;
    std::vector<Stall> stalls;
  };

  Open* find(const InspectionKey& key);
  void add_lines(Open& open) const;

  const trace::Trace& trace_;
  std::map<InspectionKey, Open> open_;
};

void InspectionTotals::open(const Inspection& inspection, const Process& process) {
  open_[inspection_key(inspection)].summary = {
      inspection, inspection.kernel ? demangle(trace_.string(inspection.kernel)) : "(unnamed)", process.pid,
      process.rank};
}

InspectionTotals::Open* InspectionTotals::find(const InspectionKey& key) {
  const auto found = open_.find(key);
  return found != open_.end() ? &found->second : nullptr;
}

void InspectionTotals::add(const Wave& wave) {
  Open* open = find(inspection_key(wave));
  if (open == nullptr) return;
  InspectionSummary& summary = open->summary;
  summary.knows_workgroups = bool(wave.workgroup);
  open->waves.push_back({begin_of(wave), end_of(wave), wave.workgroup.value_or(wave.wave), wave.shader_engine,
                         wave.compute_unit});
  if (open->waves.size() == summary.record.waves.value_or(0))
    summary.waves = figures_of(std::exchange(open->waves, {}), summary.record.compute_units);
}

void InspectionTotals::add(const Instruction& instruction) {
  if (Open* open = find(inspection_key(instruction))) open->instructions.push_back(instruction);
}

void InspectionTotals::add(const Stall& stall) {
  if (Open* open = find(inspection_key(stall))) open->stalls.push_back(stall);
}

void InspectionTotals::add(const CounterSample& sample) {
  if (!sample.dispatch) return;
  if (Open* open = find({sample.process, sample.backend, *sample.dispatch, Method::kHardware}))
    open->summary.counters[std::string(trace_.string(sample.name))] += sample.value;
}

void InspectionTotals::add_lines(Open& open) const {
  std::vector<HotLine>& lines = open.summary.lines;
  std::map<std::pair<std::string_view, uint32_t>, size_t> by_source;
  std::map<uint32_t, size_t> by_instruction;
  // So that each line begins with its heaviest.
  std::stable_sort(open.instructions.begin(), open.instructions.end(),
                   [](const Instruction& a, const Instruction& b) { return weight_of(a) > weight_of(b); });
  for (const Instruction& each : open.instructions) {
    if (weight_of(each) == 0 && each.hits.value_or(0) == 0) continue;
    const size_t place =
        each.line ? by_source.try_emplace({trace_.string(each.file), *each.line}, lines.size()).first->second
                  : lines.size();
    if (place == lines.size())
      lines.push_back({std::string(trace_.string(each.file)), each.line,
                       demangle(trace_.string(each.function)), std::string(trace_.string(each.assembly)),
                       each.address});
    by_instruction[each.instruction] = place;
    lines[place].weight += weight_of(each);
    if (each.hits) lines[place].hits = lines[place].hits.value_or(0) + *each.hits;
    open.summary.total_weight += weight_of(each);
  }
  std::map<std::pair<size_t, std::string_view>, uint64_t> stalls;
  for (const Stall& stall : open.stalls) {
    if (const auto line = by_instruction.find(stall.instruction); line != by_instruction.end())
      stalls[{line->second, trace_.string(stall.reason)}] += stall.amount;
  }
  for (const auto& [key, amount] : stalls) {
    auto& list = lines[key.first].stalls;
    list.emplace(
        std::partition_point(list.begin(), list.end(),
                             [&, amount = amount](const auto& other) { return other.second >= amount; }),
        key.second, amount);
  }
  std::stable_sort(lines.begin(), lines.end(), [](const HotLine& a, const HotLine& b) {
    return std::pair(a.weight, a.hits.value_or(0)) > std::pair(b.weight, b.hits.value_or(0));
  });
}

void InspectionTotals::finish(std::vector<InspectionSummary>& all) {
  for (auto& [key, open] : open_) {
    // Some were in a damaged block.
    if (!open.waves.empty())
      open.summary.waves = figures_of(std::move(open.waves), open.summary.record.compute_units);
    add_lines(open);
    all.push_back(std::move(open.summary));
  }
  open_.clear();
}

}  // namespace

bool InspectionSummary::is_distorted() const {
  if (!record.patched_ns || !record.unpatched_ns) return false;
  const auto [least, most] = std::minmax({*record.patched_ns, *record.unpatched_ns});
  return most - least > std::max(*record.unpatched_ns / 10, kDurationSlack);
}

std::string_view InspectionSummary::weight_unit() const {
  return record.method == Method::kSampled ? "samples" : record.method == Method::kHardware ? "cycles" : "ns";
}

std::vector<InspectionSummary> summarise_inspections(const trace::Trace& trace) {
  InspectionTotals totals(trace);
  for (const Inspection& each : trace.all<Inspection>()) totals.open(each, trace.process(each.process));
  trace::for_each_row<Wave, Instruction, Stall, CounterSample>(trace,
                                                               [&](const auto& part) { totals.add(part); });
  std::vector<InspectionSummary> all;
  totals.finish(all);
  std::ranges::stable_sort(all, std::greater(), [](const InspectionSummary& each) {
    return each.record.unpatched_ns.value_or(duration_of(each.record));
  });
  return all;
}

}  // namespace gputap::analysis
