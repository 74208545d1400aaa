#include "analysis/comparison/run_costs.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <unordered_map>

#include "analysis/answers/findings.h"
#include "analysis/comparison/statistics.h"
#include "analysis/run_description.h"
#include "analysis/summary.h"

namespace gputap::analysis {
namespace {

// The rows that a cause counts toward.
std::vector<RunCosts::Row*> find_rows(const Cause& cause, const Ledger& ledger, RunCosts& run) {
  const auto in = [&](Dimension dimension, const RunCosts::RowName& name) {
    return &run.rows[static_cast<size_t>(dimension)][name];
  };
  if (is_idle(cause.part)) return {in(Dimension::kIdle, {std::string(title_of(cause.part))})};
  std::vector<RunCosts::Row*> found{&run.busy, in(Dimension::kKernel, {ledger.name(cause.name)})};
  if (cause.context.operation != 0)
    found.push_back(in(Dimension::kOperator, {ledger.name(cause.context.operation)}));
  if (const uint32_t line = ledger.stacks.line_of(cause.context.stack); line != 0) {
    const Place& place = ledger.stacks.place(line);
    found.push_back(in(Dimension::kLine, {place.function, place.file.substr(place.file.rfind('/') + 1),
                                          place.line.value_or(0)}));
  }
  for (const uint32_t place : distinct_places(cause.context.ranges, ledger.stacks))
    found.push_back(in(Dimension::kRange, {ledger.stacks.place(place).function}));
  return found;
}

void add_rows(const Answers& answers, RunCosts& run) {
  const Ledger& ledger = answers.ledger;
  // Work that overlaps counts once toward the busy time, and whole toward its own rows.
  const auto ns_of = [&](const RunCosts::Row* row, uint32_t cell, const Amount& amount) {
    const bool is_exposed = row == &run.busy || is_idle(ledger.cells[cell].cause.part);
    return static_cast<double>(is_exposed ? amount.exposed_ns : amount.own_ns);
  };
  const auto add = [&](RunCosts::Row* row, RunCosts::Cost& cost, uint32_t cell, const Amount& amount,
                       double parts) {
    cost.ns += ns_of(row, cell, amount) / parts;
    cost.count += static_cast<double>(amount.count) / parts;
  };
  const double steady = run.steps ? static_cast<double>(answers.steps->steady.count()) : 0;
  std::vector<std::vector<RunCosts::Row*>> rows_of_cell;
  for (uint32_t cell = 0; cell < ledger.cells.size(); ++cell) {
    for (RunCosts::Row* row : rows_of_cell.emplace_back(find_rows(ledger.cells[cell].cause, ledger, run))) {
      add(row, row->whole, cell, ledger.cells[cell].all, 1);
      if (run.steps) add(row, row->step, cell, ledger.cells[cell].steady(), steady);
    }
  }
  if (!run.steps) return;

  std::unordered_map<RunCosts::Row*, Moments> moments;
  std::unordered_map<RunCosts::Row*, double> in_step;
  for (const StepRecord& step : answers.steps->sample) {
    for (const Booking& booking : step.bookings) {
      for (RunCosts::Row* row : rows_of_cell[booking.cell])
        in_step[row] += ns_of(row, booking.cell, booking.amount);
    }
    for (const auto& [row, ns] : in_step) moments[row].add(ns);
    in_step.clear();
  }
  for (const auto& [row, each] : moments)
    row->step_deviation_ns = each.deviation(answers.steps->sample.size());
  run.steps->busy_share = run.busy.whole.ns > 0 ? run.busy.step.ns * steady / run.busy.whole.ns : 0;
}

std::optional<RunCosts::Steps> steps_of(const std::optional<Steps>& steps) {
  if (!steps || steps->count < steps->warm_up + 2 || steps->steady.total() == 0) return std::nullopt;
  return RunCosts::Steps{
      .is_from_ranges = steps->is_from_ranges,
      .name = steps->name,
      .count = steps->count,
      .warm_up = steps->warm_up,
      .durations_ns = {steps->durations_ns.begin(), steps->durations_ns.end()},
      .mean_ns = static_cast<double>(steps->steady.total()) / static_cast<double>(steps->steady.count())};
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
  const auto copies_ns = static_cast<double>(summary.answers.breakdown[Part::kCopies]);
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
std::string bad_end(const std::string& who, Maybe32 exit_code, bool is_killed, Maybe32 signal) {
  if (is_killed)
    return signal ? fmt::format("{} was killed by signal {}", who, *signal) : who + " was killed";
  return exit_code.value_or(0) != 0 ? fmt::format("{} exited with status {}", who, *exit_code) : "";
}

std::string failure_of(const std::optional<RunEnd>& end) {
  if (!end) return "its trace stops before its command's end";
  if (end->ending == Ending::kStall) return "it stalled";
  if (end->ending == Ending::kKill) return "one of its processes was killed";
  return bad_end("its command", end->exit_code, static_cast<bool>(end->signal), end->signal);
}

// A script can hide a rank's crash behind a status of its own.
std::string failure_of(const ProcessSummary& process) {
  // That is how programs stop their workers.
  if (!process.end || process.end->signal.value_or(0) == SIGTERM) return {};
  return bad_end(
      process.rank ? fmt::format("rank {}", *process.rank) : fmt::format("process {}", process.pid),
      process.end->exit_code, process.end->fate == ExitKind::kKilled, process.end->signal);
}

void add_endings(std::span<store::TraceFile> files, const Summary& summary, RunCosts& run) {
  store::BlockReader reader;
  for (store::TraceFile& file : files) {
    Summary unused;
    const RunDescription description(file, reader, unused);
    run.is_excerpt = run.is_excerpt || description.is_snapshot();
    if (run.failure.empty()) run.failure = failure_of(description.end);
  }
  for (const ProcessSummary& process : summary.processes) {
    if (run.failure.empty()) run.failure = failure_of(process);
  }
}

}  // namespace

RunCosts read_costs(std::span<store::TraceFile> files, const Selection& selection,
                    const std::function<void(double)>& progress) {
  const Summary summary = summarise(files, selection, progress);
  RunCosts run{.steps = steps_of(summary.answers.steps),
               .problem = summary.is_complete() ? "" : summary.problems[0],
               .lost_events = summary.lost_events(),
               .has_serialized_kernels = std::ranges::any_of(summary.kernels, &Group::serialized),
               .is_excerpt = summary.windows.has_value()};
  add_devices(summary, run);
  add_rows(summary.answers, run);
  add_endings(files, summary, run);
  if (!selection.is_whole()) return run;
  for (const TraceSummary& trace : summary.traces)
    run.duration_ns = std::max(run.duration_ns.value_or(run.span_ns), static_cast<double>(trace.duration_ns));
  return run;
}

}  // namespace gputap::analysis
