#include "analysis/comparison/run_costs.h"

#include <algorithm>
#include <memory>
#include <unordered_map>
#include <utility>

#include "analysis/moments.h"
#include "analysis/summary.h"

namespace gputap::analysis {
namespace {

// The rows that a cause counts toward.
std::vector<RunCosts::Row*> find_rows(const model::Model& model, const Cause& cause, bool has_phases,
                                      RunCosts& run) {
  const auto in = [&](Dimension dimension, std::string_view name, std::string file = {}, uint32_t line = 0) {
    return &run.rows[static_cast<size_t>(dimension)][{std::string(name), std::move(file), line}];
  };
  if (is_idle(cause.category)) return {in(Dimension::kIdle, title_of(cause.category))};
  std::vector<RunCosts::Row*> found{&run.busy, in(Dimension::kKernel, model.names()[cause.name])};
  if (cause.context.operation != 0)
    found.push_back(in(Dimension::kOperator, model.names()[cause.context.operation]));
  for (const model::PlaceId line :
       {model.stacks().line_of(cause.context.stack), model.stacks().library_line_of(cause.context.stack)}) {
    if (line == 0) continue;
    const model::Place& place = model.stacks().place(line);
    found.push_back(in(Dimension::kLine, place.function, place.file.substr(place.file.rfind('/') + 1),
                       place.line.value_or(0)));
  }
  for (const trace::RangeNameId name : model.contexts().open_ranges(cause.context))
    found.push_back(in(Dimension::kRange, model.contexts().range_names[name]));
  if (has_phases) found.push_back(in(Dimension::kPhase, key_of(cause.context.phase)));
  const model::Modules& modules = model.modules();
  for (model::ModuleId id = cause.context.module; id != 0; id = modules[id].parent) {
    if (modules[id].class_name.empty()) continue;
    found.push_back(in(Dimension::kModule, modules[id].path));
    if (const std::string layers = folded_path(modules[id].path); layers != modules[id].path)
      found.push_back(in(Dimension::kModule, layers));
  }
  return found;
}

void add_rows(const model::Model& model, Answers& answers, RunCosts& run) {
  CostTable& table = answers.costs;
  // Work that overlaps counts once toward the busy time, and whole toward its own rows.
  const auto ns_of = [&](const RunCosts::Row* row, RowId id, const Amount& amount) {
    const bool is_exposed = row == &run.busy || is_idle(table.rows[id].cause.category);
    return static_cast<double>(is_exposed ? amount.exposed_ns : amount.own_ns);
  };
  const auto add = [&](RunCosts::Row* row, RunCosts::Cost& cost, RowId id, const Amount& amount,
                       double parts) {
    cost.ns += ns_of(row, id, amount) / parts;
    cost.count += static_cast<double>(amount.count) / parts;
  };
  const double steady = run.steps ? static_cast<double>(answers.steps->steady.count()) : 0;
  const bool has_phases = !answers.framework.phases.costs.empty();
  std::vector<std::vector<RunCosts::Row*>> rows_of;
  for (RowId id = 0; id < table.rows.size(); ++id) {
    for (RunCosts::Row* row : rows_of.emplace_back(find_rows(model, table.rows[id].cause, has_phases, run))) {
      add(row, row->whole, id, table.rows[id].all, 1);
      if (run.steps) add(row, row->step, id, table.rows[id].steady, steady);
    }
  }
  if (!run.steps) return;

  std::vector<StepTime> steps;
  for (const StepLog& log : answers.steps->logs)
    steps.insert(steps.end(), log.steady().begin(), log.steady().end());
  std::unordered_map<RunCosts::Row*, Moments> moments;
  std::unordered_map<RunCosts::Row*, double> in_step;
  for_each_step_cost(model, table, std::move(steps),
                     [&](const StepTime& /*step*/, const RowAmounts& amounts) {
                       rows_of.resize(table.rows.size());
                       for (const auto& [id, amount] : amounts) {
                         for (RunCosts::Row* row : rows_of[id]) in_step[row] += ns_of(row, id, amount);
                       }
                       for (const auto& [row, ns] : in_step) moments[row].add(ns);
                       in_step.clear();
                     });
  for (const auto& [row, each] : moments)
    row->step_deviation_ns = each.deviation(answers.steps->steady.count());
  run.steps->busy_share = run.busy.whole.ns > 0 ? run.busy.step.ns * steady / run.busy.whole.ns : 0;
}

std::optional<RunCosts::Steps> steps_of(const std::optional<Steps>& steps) {
  if (!steps || steps->main().steady().size() < 2 || steps->steady.total() == 0) return std::nullopt;
  RunCosts::Steps plain{
      .is_from_ranges = steps->source == model::StepSource::kRanges,
      .name = steps->name,
      .count = steps->main().whole.size(),
      .warm_up = steps->main().warm_up,
      .mean_ns = static_cast<double>(steps->steady.total()) / static_cast<double>(steps->steady.count())};
  for (const StepTime& step : steps->main().whole)
    plain.durations_ns.push_back(static_cast<double>(step.duration_ns));
  return plain;
}

void add_devices(const Summary& summary, RunCosts& run) {
  size_t devices = 0;
  bool is_on_cpu = false;
  for (const DeviceSummary& device : summary.devices) {
    if (device.operations == 0) continue;
    ++devices;
    is_on_cpu = is_on_cpu || device.agent.record.kind == DeviceKind::kCpu;
    run.span_ns = std::max(run.span_ns, static_cast<double>(device.span_ns));
    run.busy_ns = std::max(run.busy_ns, static_cast<double>(device.busy_ns));
    run.settings["device"].insert(device.agent.name);
    run.settings["architecture"].insert(device.agent.architecture);
    run.settings["driver"].insert(device.agent.driver);
    run.settings["back end"].emplace(name_of(device.agent.record.backend));
  }
  const auto copies_ns = static_cast<double>(summary.answers.breakdown[TimeCategory::kCopies]);
  run.host_paced_ns = is_on_cpu ? run.busy_ns : std::min(run.busy_ns, copies_ns);
  run.settings["devices"].insert(std::to_string(devices));
  for (const ProcessSummary& process : summary.processes) {
    for (const auto& [key, value] : process.properties) {
      if (key.ends_with("driver_version")) run.settings["driver"].insert(value);
      if (key.ends_with("runtime_version")) run.settings["runtime"].insert(value);
      if (key == "python.version" || key == "CUDA_LAUNCH_BLOCKING" || key == "CUDA_MODULE_LOADING")
        run.settings[key].insert(value);
    }
  }
}

// Empty where it ended well.
std::string failure_of(const Summary& summary) {
  const std::vector<OutOfMemory>& refusals = summary.answers.memory.failures;
  if (!summary.answers.faults.empty()) return "a fault stopped its GPU";
  if (!refusals.empty() && refusals[0].outcome == OutOfMemory::Outcome::kFatal) return "it ran out of memory";
  for (const TraceSummary& trace : summary.traces) {
    if (!trace.end) return "its trace stops before its command's end";
    if (trace.ending() == Ending::kStall) return "it stalled";
    if (trace.ending() == Ending::kKill) return "one of its processes was killed";
  }
  return summary.failures.empty() ? "" : summary.failures[0];
}

}  // namespace

RunCosts read_costs(const model::Model& model, const std::function<void(double)>& progress) {
  Summary summary = summarise(model, progress);
  const std::vector<MemoryPeak>& peaks = summary.answers.memory.peaks;
  RunCosts run{
      .steps = steps_of(summary.answers.steps),
      .utilization = summary.answers.framework.utilization,
      .peak_bytes = peaks.empty() ? 0 : peaks[0].bytes,
      .is_peak_of_tensors = !peaks.empty() && peaks[0].is_from_allocator,
      .failure = failure_of(summary),
      .problem = summary.is_complete() ? "" : summary.problems[0],
      .lost_events = summary.lost_events(),
      .has_serialized_kernels = std::ranges::any_of(summary.kernels, &Group::serialized),
      .has_estimated_kernels = std::ranges::any_of(summary.kernels, &Group::estimated),
      .is_excerpt = summary.windows || std::ranges::any_of(model.trace().files(), &trace::File::is_snapshot)};
  add_devices(summary, run);
  add_rows(model, summary.answers, run);
  for (const TraceSummary& trace : summary.traces) {
    if (model.trace().selection().is_whole())
      run.duration_ns =
          std::max(run.duration_ns.value_or(run.span_ns), static_cast<double>(trace.duration_ns));
  }
  summary.answers.costs = {};
  run.summary = std::make_shared<const Summary>(std::move(summary));
  return run;
}

}  // namespace gputap::analysis
