#include "analysis/summary.h"

#include <algorithm>
#include <future>

#include "analysis/ranking.h"
#include "analysis/ranks/rank_findings.h"
#include "base/text/counts.h"
#include "base/words.h"
#include "model/activity_scan.h"
#include "schema/call_roles.h"
#include "schema/failures.h"
#include "schema/gpu_identity.h"

namespace gputap::analysis {
namespace {

// The questions that look at every piece of work share one scan.
struct WorkScan {
  explicit WorkScan(const model::Model& model, CostTable& costs)
      : totals(model), devices(model, costs), steps(model), ranks(model), signatures(model), costs_(costs) {}

  void add(const model::Activity& activity) {
    totals.add(activity);
    if (activity.time.begin == 0) return;
    for (const Booking& booking : devices.add(activity)) {
      CostRow& row = costs_.rows[booking.row];
      row.all.add(booking.amount);
      if (booking.step != 0) row.steady.add(booking.amount);
      const CostRow::Occurrence now{
          booking.process,
          {is_idle(row.cause.category) ? devices.idle_from() : activity.time.begin, activity.time.end}};
      if (booking.step != 0) row.latest = now;
      if (booking.amount.exposed_ns > row.longest_ns || row.longest.process == 0) row.longest = now;
      row.longest_ns = std::max(row.longest_ns, booking.amount.exposed_ns);
    }
    steps.add(activity, devices.idle_from());
    ranks.add(activity);
    signatures.add(activity);
  }

  // Where no device had work, the operators stand in for it.
  void add(const model::OperatorCall& call) {
    host_costs.rows[host_costs.row_of({call.context})].all.add({1, static_cast<int64_t>(call.self_ns)});
    steps.add({.time = call.time, .device = {call.process, Backend::kNone, 0}, .step = call.step},
              call.time.begin);
    signatures.add(call);
  }

  WorkTotaller totals;
  DeviceTime devices;
  StepTimes steps;
  Ranks ranks;
  SignatureTotals signatures;
  CostTable host_costs;

 private:
  CostTable& costs_;
};

// Start-up is paid once, and would hide what every step pays.
bool is_mostly_in_steps(const model::Model& model, const CostTable& costs) {
  int64_t excess = 0;
  for (const CostRow& row : costs.rows) {
    if (!model.compiled_work().is_autotuning(row.cause.context))
      excess += 4 * row.steady.count - row.all.count;
  }
  return excess >= 0;
}

double span_of_a_rank(const Answers& answers, const DeviceTime& time) {
  const uint64_t ns = answers.are_findings_of_steps
                          ? answers.steps->steady.total() / answers.steps->logs.size()
                          : answers.breakdown.total() / std::max<size_t>(time.devices().size(), 1);
  return static_cast<double>(std::max<uint64_t>(ns, 1));
}

void add_failures(Answers& answers) {
  if (!answers.faults.empty()) answers.findings.push_back(finding_of(answers.faults[0]));
  if (const std::optional<Finding> hang = find_hang(answers.last_states, answers.hang))
    answers.findings.push_back(*hang);
  if (answers.memory.failures.empty()) return;
  // Where it ended a process, the other ranks hang because of it.
  const OutOfMemory& failure = answers.memory.failures[0];
  const bool has_survived = failure.outcome == OutOfMemory::Outcome::kSurvived;
  answers.findings.insert(
      has_survived ? answers.findings.end() : answers.findings.begin() + (answers.faults.empty() ? 0 : 1),
      finding_of(failure));
}

std::optional<uint64_t> overhead_of(const model::Model& model, const Answers& answers,
                                    const DeviceTime& time) {
  if (model.trace().row_count(trace::kTableId<Overhead>) == 0 || time.devices().empty()) return std::nullopt;
  if (answers.steps) return answers.steps->for_each_step(answers.steps->breakdown[TimeCategory::kRecording]);
  return answers.breakdown[TimeCategory::kRecording] / time.devices().size();
}

void answer(const model::Model& model, WorkScan& work, std::span<const Launch> unfinished, Summary& summary) {
  Answers& answers = summary.answers;
  answers.breakdown = answers.costs.breakdown(&CostRow::all);
  if (std::vector<StepLog> logs = work.steps.finish(); !logs.empty()) {
    answers.steps = summarise_steps(model, std::move(logs), answers.costs);
    answers.are_findings_of_steps = is_mostly_in_steps(model, answers.costs);
  }
  answers.overhead_ns = overhead_of(model, answers, work.devices);
  answers.lines = line_costs(model, answers.costs);
  answers.compilations = summarise_compilations(model, answers.costs);

  static_cast<RankAnswers&>(answers) =
      answer_ranks(model, work.ranks,
                   {unfinished, answers.steps ? answers.steps->logs : std::span<const StepLog>(),
                    summary.telemetry, span_of_a_rank(answers, work.devices), !answers.faults.empty()});
  add_failures(answers);
  if (answers.straggler) answers.findings.push_back(finding_of(model.trace(), *answers.straggler));
  for (Finding& finding :
       find_costs(model, answers.costs, answers.are_findings_of_steps ? &*answers.steps : nullptr))
    answers.findings.push_back(std::move(finding));
}

void add_gpu_times(const model::Model& model, Summary& summary) {
  GpuTimes ranges = range_times(model, summary.answers.costs);
  for (Group& group : summary.ranges) {
    if (!model.contexts().is_merged(group.id)) group.gpu = ranges[group.id];
  }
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
    summary.problems.push_back(counted(calls, "launch call") + " led to no kernel in the trace");
}

}  // namespace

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

Summary summarise(const model::Model& model, const trace::Progress& progress) {
  const trace::Trace& trace = model.trace();
  Summary summary;
  std::vector<Launch> unfinished;
  // These need nothing of the scan, and it touches none of what they fill.
  auto others = std::async(trace.launch_policy(), [&] {
    static_cast<HostTotals&>(summary) = host_totals(model);
    summary.inspections = summarise_inspections(trace);
    summary.telemetry = summarise_telemetry(trace);
    summary.answers.memory = follow_memory(model, summary.failed_calls);
    unfinished = trace.unfinished();
    summary.answers.faults = find_faults(model, summary.failed_calls, unfinished);
  });
  WorkScan work(model, summary.answers.costs);
  const std::vector<std::vector<uint32_t>> machines = model.machines();
  const auto add = [&](std::span<const model::Activity> batch) {
    for (const model::Activity& activity : batch) work.add(activity);
  };
  for (size_t machine = 0; machine < machines.size(); ++machine)
    model::scan_activities(model, {.files = machines[machine]}, add,
                           trace::part_of(progress, machine, machines.size()));
  if (work.devices.devices().empty())
    scan_operator_calls(model, [&](const model::OperatorCall& call) { work.add(call); });
  others.get();

  static_cast<WorkTotals&>(summary) = work.totals.finish();
  static_cast<DeviceTotals&>(summary) = device_totals(model, work.devices);
  static_cast<RunDescription&>(summary) = describe_run(trace);
  answer(model, work, unfinished, summary);
  add_gpu_times(model, summary);
  rank_findings(model, summary);
  Answers& answers = summary.answers;
  if (std::ranges::any_of(summary.kernels, &Group::estimated)) {
    for (Finding& finding : answers.findings) {
      if (finding.has_cost()) finding.evidence = model::Evidence::kInferred;
    }
  }
  answers.framework = describe_framework(
      model,
      {answers.costs, work.host_costs, work.signatures, summary.operators,
       answers.memory.peaks.empty() ? std::span<const uint64_t>() : answers.memory.peaks[0].module_bytes,
       answers.steps ? &*answers.steps : nullptr});
  for (const Launch& launch : unfinished) {
    summary.unfinished.push_back({std::string(model.names()[model.names().of(launch.name)]),
                                  ProcessRef::of(trace, launch.process), launch.thread, launch.time.value});
  }
  for (TelemetrySummary& gpu : summary.telemetry) {
    gpu.is_used = std::ranges::any_of(summary.devices, [&](const DeviceSummary& device) {
      return device.operations != 0 && is_same_gpu(gpu.identity, device.agent.identity);
    });
  }
  // The recorder says so where the agent saw the fault.
  if (!answers.faults.empty() && trace.all<Fault>().empty()) summary.problems.emplace_back(kFaultGap);
  if (trace.selection().is_whole()) look_for_silence(summary);
  return summary;
}

Summary summarise(std::span<const store::TraceFile> files) {
  const trace::Trace trace(files);
  return summarise(model::Model(trace));
}

}  // namespace gputap::analysis
