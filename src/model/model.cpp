#include "model/model.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <future>
#include <map>
#include <numeric>
#include <stdexcept>

#include "model/activity.h"
#include "model/evaluations.h"
#include "model/generations.h"
#include "model/phase_booking.h"
#include "model/step_breaks.h"
#include "model/stretches.h"
#include "trace/scan.h"
#include "trace/slice.h"

namespace gputap::model {
namespace {

bool has_work_in_steps(const Model& model) {
  ActivityReader reader(model);
  trace::Cursor cursor(
      model.trace(), std::array{trace::kTableId<Dispatch>, trace::kTableId<Copy>, trace::kTableId<Fill>}, {});
  StepId step = 0;
  while (const std::byte* row = step == 0 ? cursor.next() : nullptr) {
    trace::visit_row<Dispatch, Copy, Fill>(cursor.table(), row,
                                           [&](const auto& work) { step = reader.describe(work).step; });
  }
  return step != 0;
}

}  // namespace

Model::Model(const trace::Trace& trace, std::string_view step_range, const trace::Progress& progress)
    : trace_(trace), contexts_(trace), space_{4 * trace.budget_bytes()}, phases_(trace.processes().size()) {
  auto steps = std::async(trace.launch_policy(), [&] {
    return find_steps(trace, contexts_.names, contexts_.range_names, step_range);
  });
  std::vector stretches(phases_.size(), Stretches(space_));
  hosts_ = sweep_hosts(trace, contexts_, space_, stretches, progress);
  steps_ = steps.get();
  for (uint32_t process = 0; process < phases_.size(); ++process) {
    if (stretches[process].has_phases) find_breaks(process, stretches[process], !step_range.empty());
  }
  drop_torn_steps();
  for (uint32_t process = 0; process < phases_.size(); ++process) {
    if (stretches[process].has_phases)
      book_phases(*this, process, stretches[process], phases_[process], hosts_.histories[process].phases);
  }
  std::set<std::string, std::less<>> step_names;
  for (const ProcessSteps& each : steps_) {
    if (!each.name.empty() && each.source == StepSource::kRanges) step_names.insert(each.name);
  }
  contexts_.merge_ranges_named(step_names);
  compiled_work_ = CompiledWork(contexts_);
  // XLA's names give the phases of the devices' work, though not of the hosts' time.
  for (ProcessPhases& each : phases_) {
    if (compiled_work_.has_phases() && !each.is_known) each = {true, Evidence::kRecorded};
  }
  if (progress) progress(1);
  if (!step_range.empty() && !has_work_in_steps(*this)) {
    throw std::runtime_error(
        fmt::format("no range named \"{}\" launches any work; `gputap report` lists the ranges", step_range));
  }
}

void Model::find_breaks(uint32_t process, const Stretches& stretches, bool are_steps_chosen) {
  ProcessPhases& phases = phases_[process];
  ProcessSteps& steps = steps_[process];
  const std::vector<Evaluation> evaluations = find_evaluations(stacks(), stretches);
  for (const Evaluation& each : evaluations) phases.evaluations.push_back(each.time);
  phases.generations = find_generations(stacks(), stretches, trace_.processes()[process].windows);
  if (!are_steps_chosen) {
    const bool has_own_steps =
        stretches.has_backward || (steps.source == StepSource::kRanges && !steps.spans.empty());
    if (!has_own_steps && !phases.generations.empty()) steps = steps_by_decoding(phases.generations);
    cut_evaluations(steps, evaluations);
  }
  add_breaks(steps, evaluations, phases.generations);
}

void Model::drop_torn_steps() {
  const trace::Interval window = trace_.slice() != nullptr ? trace_.slice()->window() : trace::kAllTime;
  for (size_t process = 0; process < steps_.size(); ++process) {
    std::erase_if(steps_[process].spans, [&](const trace::Interval& span) {
      return span.begin < window.begin || span.end > window.end ||
             !trace_.processes()[process].windows.is_recorded(span.begin, span.end);
    });
  }
}

bool Model::follows_step(uint32_t process, StepId step) const {
  const std::vector<trace::Interval>& spans = steps_[process].spans;
  if (step <= 1) return false;
  const std::vector<uint64_t>& breaks = steps_[process].breaks;
  const auto next = std::ranges::lower_bound(breaks, spans[step - 2].end);
  return (next == breaks.end() || *next > spans[step - 1].begin) &&
         trace_.processes()[process].windows.is_recorded(spans[step - 2].begin, spans[step - 1].end);
}

StepId Model::step_at(uint32_t process, uint64_t time, StepId hint) const {
  const std::vector<trace::Interval>& spans = steps_[process].spans;
  if (hint - 1 < spans.size() && spans[hint - 1].begin <= time && time < spans[hint - 1].end) return hint;
  const auto next = std::ranges::upper_bound(spans, time, {}, &trace::Interval::end);
  if (next == spans.end()) return 0;
  const auto step = static_cast<StepId>(next - spans.begin() + 1);
  return next->begin <= time || follows_step(process, step) ? step : 0;
}

std::vector<std::vector<uint32_t>> Model::machines() const {
  // Each file points to an earlier one of its machine, or to itself.
  std::vector<uint32_t> earlier(trace_.files().size());
  std::iota(earlier.begin(), earlier.end(), 0);
  const auto first_of = [&](uint32_t file) {
    while (earlier[file] != file) file = earlier[file];
    return file;
  };
  std::map<uint32_t, uint32_t> file_of_boot;
  for (const trace::ProcessInfo& process : trace_.processes()) {
    if (!process.record.boot_id) continue;
    const uint32_t known = file_of_boot.try_emplace(process.record.boot_id.id, process.file).first->second;
    const auto [low, high] = std::minmax({first_of(known), first_of(process.file)});
    earlier[high] = low;
  }
  std::vector<std::vector<uint32_t>> machines(earlier.size());
  for (uint32_t file = 0; file < earlier.size(); ++file) machines[first_of(file)].push_back(file);
  std::erase(machines, std::vector<uint32_t>());
  return machines;
}

std::string Model::identity_of(const trace::DeviceKey& device) const {
  const Device record = trace_.device(device);
  const trace::ProcessInfo& owner = trace_.processes()[record.process];
  const std::string_view identity = trace_.string(record.identity);
  return fmt::format(
      "{} {}",
      owner.record.boot_id ? std::string(trace_.string(owner.record.boot_id)) : std::to_string(owner.file),
      identity.empty() ? fmt::format("{} {}", name_of(record.backend), record.index) : identity);
}

bool Model::share_a_clock(uint32_t process, uint32_t other) const {
  const Process& a = trace_.process(process);
  const Process& b = trace_.process(other);
  return a.boot_id == b.boot_id &&
         (a.boot_id || trace_.processes()[process].file == trace_.processes()[other].file);
}

}  // namespace gputap::model
