#include "import/profiling_cycles.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/overloaded.h"
#include "base/whole_file.h"
#include "base/words.h"
#include "import/import_facts.h"
#include "import/kineto_names.h"
#include "import/trace_builder.h"
#include "store/block_reader.h"

namespace gputap::formats {
namespace {

// Each cycle's ids start at a multiple of this, so that its file's own can still be read in them.
constexpr uint64_t kIdsPerCycle = 10'000'000'000;

struct Cycle {
  uint64_t to_wall_ns() const { return facts.to_wall_ns.value_or(0); }
  uint64_t wall_begin_ns() const { return facts.begin_ns + to_wall_ns(); }

  void read_steps() {
    store::BlockReader().read_all(*file, store::BlockKind::kEvents, [&](const Range& range) {
      const std::string_view name = file->text(range.name);
      if (!name.starts_with(kKinetoStep)) return;
      if (const auto number = whole_number<uint64_t>(name.substr(kKinetoStep.size()))) steps.insert(*number);
    });
  }

  // In containers, the next run has the same pid. Its steps start again.
  bool is_followed_by(const Cycle& next) const {
    return next.wall_begin_ns() >= facts.end_ns + to_wall_ns() &&
           (steps.empty() || next.steps.empty() || *next.steps.begin() >= *steps.rbegin()) &&
           (steps.empty() || next.steps != steps);
  }

  store::TraceFile* file;
  ImportFacts facts;
  std::set<uint64_t> steps;
};

class CycleJoiner {
 public:
  CycleJoiner(UniqueFd file, uint64_t to_wall_ns) : trace_(std::move(file)), to_wall_ns_(to_wall_ns) {}

  void add(const Cycle& cycle) {
    file_ = cycle.file;
    shift_ns_ = cycle.to_wall_ns() - to_wall_ns_;
    texts_.assign(file_->text_count() + 1, {});
    if (end_) {
      trace_.add(CoverageChange{end_, 1, Coverage::kPaused});
      trace_.add(CoverageChange{{cycle.facts.begin_ns + shift_ns_}, 1, Coverage::kRecorded});
      first_id_ = (last_id_ / kIdsPerCycle + 1) * kIdsPerCycle;
    }
    bool has_end = false;
    store::BlockReader reader;
    reader.read_all(*file_, store::BlockKind::kMetadata,
                    Overloaded{[&](const RunEnd& /*end*/) {
      has_end = true; },
                               [&]<class Record>(const Record& record) requires Described::kContains<Record> {
                                 describe(adopted(record));
  }});
reader.read_all(
    *file_,
    store::BlockKind::kEvents, [&]<class Record>(const Record& record) requires Timed::kContains<Record> {
      trace_.add(renumbered(adopted(record)));
    });
if (!has_end) trace_.mark_cut_short();
end_ = {cycle.facts.end_ns + shift_ns_};
}  // namespace

void finish() {
  trace_.process(1).begin = trace_.run().begin;
  trace_.finish({}, Backend::kNone);
}

private:
// All that Kineto's importer makes.
using Described = TypeList<Run, ClockAnchor, Process, Device, Property, Label, Notice, Loss, Communicator>;
using Timed = TypeList<Launch, Dispatch, Copy, Fill, Allocation, Call, Range, Barrier, CodeObject, Operator,
                       PythonCall, Counter, Collective>;

template <class Record>
Record adopted(Record record) {
  for_each_field(record, [&]<class Field>(Field& field) {
    if constexpr (std::is_same_v<Field, Time>) field.value += field ? shift_ns_ : 0;
    if constexpr (std::is_same_v<Field, StringId>) field = adopted_text(field);
  });
  return record;
}

StringId adopted_text(StringId text) {
  StringId& ours = texts_.at(text.id);
  return text && !ours ? ours = trace_.intern(file_->text(text)) : ours;
}

uint64_t new_id(uint64_t id) {
  if (id != 0) last_id_ = std::max(last_id_, id += first_id_);
  return id;
}

template <class Record>
Record renumbered(Record record) {
  if constexpr (requires { record.correlation; }) record.correlation = new_id(record.correlation);
  if constexpr (requires { record.id; }) record.id = new_id(record.id);
  if constexpr (requires { record.dispatch; }) record.dispatch = new_id(record.dispatch);
  if constexpr (requires { record.parent; })
    record.parent = record.parent ? new_id(*record.parent) : Maybe64();
  if constexpr (requires { record.communicator; }) record.communicator = group_ids_[record.communicator];
  return record;
}

void describe(const auto& record) { trace_.add(record); }
void describe(const Run& run) { describe_once(run, {}); }
void describe(const ClockAnchor& anchor) { describe_once(anchor, {}); }
void describe(const Property& property) { describe_once(property, {property.key.id, 0}); }
void describe(const Label& label) { describe_once(label, {label.object, 0}); }
void describe(Communicator group) {
  const std::pair<uint64_t, uint64_t> key(group.name.id, group.name ? 0 : group.ranks.id);
  const uint32_t id = groups_.try_emplace(key, groups_.size() + 1).first->second;
  group_ids_[std::exchange(group.id, id)] = id;
  describe_once(group, key);
}

template <class Record>
void describe_once(const Record& record, std::pair<uint64_t, uint64_t> key) {
  if (described_.emplace(Record::kTable, key).second) trace_.add(record);
}

TraceBuilder trace_;
uint64_t to_wall_ns_;
Time end_;
uint64_t last_id_ = 0;
std::set<std::pair<std::string_view, std::pair<uint64_t, uint64_t>>> described_;
std::map<std::pair<uint64_t, uint64_t>, uint32_t> groups_;

// Of the cycle that is being added.
store::TraceFile* file_ = nullptr;
uint64_t shift_ns_ = 0;
uint64_t first_id_ = 0;
std::vector<StringId> texts_;
std::map<uint32_t, uint32_t> group_ids_;
};  // namespace gputap::formats

store::TraceFile joined(std::span<const Cycle> cycles) {
  UniqueFd file = temporary_file();
  CycleJoiner joiner(file.duplicate(), std::ranges::min(cycles, {}, &Cycle::to_wall_ns).to_wall_ns());
  for (const Cycle& cycle : cycles) joiner.add(cycle);
  joiner.finish();
  return {std::move(file), cycles[0].file->name()};
}

}  // namespace

void join_profiling_cycles(std::vector<store::TraceFile*>& imports) {
  std::map<std::tuple<std::string, uint32_t, uint32_t, bool>, std::vector<Cycle>> processes;
  for (store::TraceFile* file : imports) {
    const ImportFacts facts(*file);
    if (facts.processes.size() != 1 || facts.processes[0].pid == 0 || facts.begin_ns == 0) continue;
    const Process& process = facts.processes[0];
    processes[{facts.host, process.pid, process.rank.value_or(UINT32_MAX), facts.to_wall_ns.has_value()}]
        .push_back({file, facts});
  }
  for (auto& [who, cycles] : processes) {
    if (cycles.size() == 1) continue;
    std::ranges::stable_sort(cycles, {}, &Cycle::wall_begin_ns);
    for (Cycle& cycle : cycles) cycle.read_steps();
    for (auto first = cycles.begin(), end = first; first != cycles.end(); first = end) {
      for (++end; end != cycles.end() && end[-1].is_followed_by(*end);) std::erase(imports, end++->file);
      if (end - first > 1) *first->file = joined({first, end});
    }
  }
}

}  // namespace gputap::formats
