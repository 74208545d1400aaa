#include "report/wording.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/counts.h"
#include "base/text/names.h"
#include "base/text/output/quantities.h"
#include "base/text/output/terminal.h"
#include "base/text/output/text_table.h"
#include "report/failures.h"
#include "report/ranks.h"
#include "report/speed_wording.h"

namespace gputap::report {
namespace {

using analysis::Answers;
using analysis::Finding;
using analysis::LastState;

FindingText recurring_text(const Finding& finding, const Answers& answers, const ShortNames& names) {
  switch (finding.kind) {
    case Finding::Kind::kDeviceFault:
      return fault_text(answers.faults, names);
    case Finding::Kind::kOutOfMemory:
      return out_of_memory_text(answers.memory);
    case Finding::Kind::kHang:
      return hang_text(answers, names);
    case Finding::Kind::kStraggler:
      return straggler_text(answers, names);
    case Finding::Kind::kImbalance:
      return imbalance_text(*answers.imbalance);
    case Finding::Kind::kPipelineBubble:
      return bubble_text(*answers.pipeline);
    default:
      return speed_text(finding, answers, names);
  }
}

// What the host or the GPU did instead.
std::string pause_cause(const Finding& finding, const ShortNames& names) {
  const std::string name = names.of(printable(finding.name));
  switch (finding.kind) {
    case Finding::Kind::kHostBusy:
      return "while the host was busy with something else";
    case Finding::Kind::kSynchronization:
      return "after the host had waited for it in " + name;
    case Finding::Kind::kSmallKernels:
      return "while the host was launching";
    case Finding::Kind::kPageMigration:
      return "while pages of managed memory were moved";
    case Finding::Kind::kPageableCopies:
    case Finding::Kind::kExposedCopies:
      return "for copies or fills, mostly " + name;
    case Finding::Kind::kExposedCommunication:
      return "for other ranks" + (name.empty() ? "" : ", in " + name);
    case Finding::Kind::kStreamWait:
      return "while a stream waited for " + (name.empty() ? "an event" : name);
    default:
      return "while the host was in " + name;
  }
}

}  // namespace

FindingText text_of(const Finding& finding, const Answers& answers, const ShortNames& names) {
  if (!finding.pause || finding.kind == Finding::Kind::kCompilation)
    return recurring_text(finding, answers, names);
  const model::StepId step = finding.pause->step;
  return {
      "pause",
      fmt::format("The GPU stood still once{}, {}", step != 0 ? ", in step " + count_text(step) : "",
                  pause_cause(finding, names)),
      fmt::format(
          "{} It matters if a longer run has it again, as with a checkpoint, an evaluation or code that is "
          "compiled anew: record for longer to see.",
          step != 0 ? "The other steps do not pay for it." : "It may be a part of starting up.")};
}

std::string_view cause_of_pause(const Finding& finding, const Answers& answers, const ShortNames& names) {
  return finding.pause ? recurring_text(finding, answers, names).kind : "";
}

std::vector<std::string> opening_sentences(const analysis::Summary& summary) {
  using analysis::TimeCategory;
  std::vector<std::string> sentences;
  if (const size_t count = summary.failures.size(); count != 0) {
    sentences.push_back(
        fmt::format("The job failed: {}{}. What follows is of the part that ran.", summary.failures[0],
                    count > 1 ? fmt::format(", and {} more failed too", count_text(count - 1)) : ""));
  }
  const Answers& answers = summary.answers;
  // Beside that, its speed does not matter yet.
  if (!summary.failures.empty() && !(answers.faults.empty() && answers.memory.failures.empty()))
    return sentences;
  const auto is_mostly_idle = [](const analysis::Breakdown& time) { return time.idle() > time.total() / 2; };
  const analysis::Breakdown basis = answers.basis();
  if (is_mostly_idle(basis)) {
    sentences.push_back(
        fmt::format("The GPU is idle for {:.0f}% of {}{}.",
                    100 * static_cast<double>(basis.idle()) / static_cast<double>(basis.total()),
                    answers.are_findings_of_steps ? "the time in the steady steps" : "the time",
                    basis[TimeCategory::kUnknown] > basis.idle() / 2
                        ? ", and the trace lacks the calls that would say why"
                        : ""));
  } else if (answers.findings.empty() && basis[TimeCategory::kUnknown] > basis.total() / 10) {
    sentences.push_back(
        fmt::format("The GPU is idle for {} of the time, and the trace lacks the calls that would say why.",
                    percent_text(basis.idle(), basis.total())));
  } else if (is_mostly_idle(answers.breakdown)) {
    sentences.push_back(
        fmt::format("The GPU is idle for {} of the whole run, but for only {} of the steady steps.",
                    percent_text(answers.breakdown.idle(), answers.breakdown.total()),
                    percent_text(basis.idle(), basis.total())));
  }
  return sentences;
}

std::string overhead_text(const Answers& answers) {
  if (!answers.overhead_ns) return {};
  const std::string_view whole = answers.steps ? "a steady step" : "the run";
  if (*answers.overhead_ns == 0) return fmt::format("Recording added nothing to {}.", whole);
  const analysis::Breakdown& time = answers.steps ? answers.steps->breakdown : answers.breakdown;
  const uint64_t added_ns = time[analysis::TimeCategory::kRecording];
  return fmt::format("Recording added about {} to {} ({}), which the findings leave out.",
                     duration_text(*answers.overhead_ns), whole,
                     percent_text(added_ns, time.without_recording().total()));
}

std::string no_finding_text(const Answers& answers) {
  using analysis::TimeCategory;
  const analysis::Breakdown basis = answers.basis();
  if (!answers.findings.empty() || basis.total() == 0 || basis[TimeCategory::kUnknown] > basis.total() / 10)
    return {};
  if (basis[TimeCategory::kQueue] > basis.total() / 5)
    return fmt::format(
        "For {} of the time, launched work waited to start, and the trace does not show for what. Another "
        "process may share the GPU.",
        percent_text(basis[TimeCategory::kQueue], basis.total()));
  return fmt::format(
      "No cause of waiting stands out, nor a known way to speed up the kernels. They compute for {} of the "
      "time.",
      percent_text(basis[TimeCategory::kCompute], basis.total()));
}

std::string cost_text(const Finding& finding, const Answers& answers) {
  if (!finding.has_cost()) return {};
  if (finding.kind == Finding::Kind::kStraggler) {
    const uint64_t steps = answers.straggler->steps;
    return steps != 0 ? duration_text(finding.cost_ns / steps) + " a step"
                      : duration_text(finding.cost_ns) + " for each of the others";
  }
  if (finding.pause) return duration_text(finding.pause->duration_ns);
  if (!answers.are_findings_of_steps) return duration_text(finding.cost_ns);
  const std::string mean = duration_text(answers.steps->for_each_step(finding.cost_ns));
  if (finding.slow_steps == 0) return mean + " a step";
  return fmt::format("{} a step on average, though only {} of {} steps have it", mean,
                     count_text(finding.slow_steps), count_text(answers.steps->main().steady().size()));
}

std::string gain_text(const Finding& finding, const Answers& answers) {
  // Steady steps would gain nothing by it.
  if (!finding.gain || (finding.pause && answers.are_findings_of_steps)) return {};
  const Finding::Gain& gain = *finding.gain;
  return fmt::format("Predicted gain: {} ({} to {}), so that {} takes {} in place of {}.",
                     duration_text(gain.ns), duration_text(gain.low_ns), duration_text(gain.high_ns),
                     answers.are_findings_of_steps ? "a step" : "the GPU's span",
                     duration_text(gain.of_ns - gain.ns), duration_text(gain.of_ns));
}

std::string headline_text(const Finding& finding, const FindingText& text, const Answers& answers) {
  const std::string cost = cost_text(finding, answers);
  return text.title +
         (cost.empty()
              ? "."
              : fmt::format(". {} {:.0f}%, or {}.", finding.is_of_busy_gpu() ? "That takes" : "It costs",
                            100 * finding.share, cost)) +
         (finding.evidence != model::Evidence::kInferred ? ""
          : finding.rests_on_names                       ? " This is inferred from the kernels' names."
                                                         : " This is inferred.");
}

const analysis::ProcessRef* culprit_of(const Finding& finding, const Answers& answers) {
  if (finding.kind == Finding::Kind::kStraggler) return &answers.straggler->who;
  if (finding.kind == Finding::Kind::kDeviceFault) return &answers.faults[0].who;
  if (finding.kind == Finding::Kind::kOutOfMemory) return &answers.memory.failures[0].who;
  if (finding.kind != Finding::Kind::kHang) return nullptr;
  const auto state = std::ranges::find_if(answers.last_states, &LastState::is_to_blame);
  return state != answers.last_states.end() ? &state->who : nullptr;
}

std::string omitted_text(size_t rows, size_t top) {
  return rows > top ? fmt::format("  and {} more; --top 0 shows all\n", count_text(rows - top)) : "";
}

std::string title_line(const std::string& title, size_t width) {
  return "\n" + truncate(printable(title), width) + "\n";
}

std::string place_line(const std::string& label, const std::string& place, size_t width) {
  return place.empty() ? "" : label + keep_end(printable(place), room_after(label, width)) + "\n";
}

std::string keep_end(std::string_view text, size_t width) {
  if (text.size() <= width) return std::string(text);
  size_t from = text.size() - width + 3;
  while (from < text.size() && (static_cast<unsigned char>(text[from]) & 0xc0) == 0x80) ++from;
  return "..." + std::string(text.substr(from));
}

std::string place_text(const model::Place& place) {
  constexpr std::string_view kInstalled = "-packages/";
  const size_t installed = place.file.rfind(kInstalled);
  std::string text = place.file.substr(installed != std::string::npos ? installed + kInstalled.size() : 0);
  if (place.line) text += fmt::format(":{}", *place.line);
  return text + (text.empty() || place.function.empty() ? "" : " in ") +
         shorten(place.function, kSentenceNameWidth);
}

std::string site_text(const model::Site& site) {
  if (site.place) return place_text(site.place);
  if (site.ranges.empty()) return site.operation;
  return site.operation + (site.operation.empty() ? "range " : " in range ") + site.ranges;
}

std::string who_text(const analysis::ProcessRef& who) {
  return who.rank ? fmt::format("rank {}", *who.rank) : fmt::format("process {}", who.pid);
}

std::string difference_text(const analysis::SlowStep::Difference& difference, const ShortNames& names) {
  const std::string what = is_idle(difference.category) ? std::string(title_of(difference.category))
                                                        : names.of(printable(difference.name));
  return fmt::format("+{} {}{}", duration_text(difference.extra_ns), what,
                     difference.place ? ", at " + place_text(difference.place) : "");
}

const char* unseen_holder_text(const analysis::HeldMemory& held) {
  return held.lacks_small_tensors ? "(tensors under 16 MiB that were not followed)"
                                  : "(before the trace began)";
}

std::vector<std::string> light_sentences(const analysis::Summary& summary) {
  if (!summary.is_light()) return {};
  uint64_t all = 0;
  uint64_t estimated = 0;
  for (const analysis::Group& kernel : summary.kernels) {
    all += kernel.count();
    estimated += kernel.estimated;
  }
  std::vector<std::string> sentences{fmt::format(
      "{} of {} {} timed{}; outside windows of full tracing, a graph is one kernel, and page migration and "
      "lazy loading are not seen",
      count_text(all - estimated), counted(all, "kernel"), all - estimated == 1 ? "was" : "were",
      estimated != 0 ? ", and the times of the rest, with the idle time between them, are estimates" : "")};
  if (std::ranges::any_of(summary.processes,
                          [](const auto& each) { return each.properties.contains(kTensorsProperty); }))
    sentences.emplace_back("while the peak of memory does not rise, most tensors under 16 MiB are left out");
  if (summary.unfinished.size() > 1) {
    sentences.push_back(fmt::format(
        "a stream's progress is seen about every {} launches, so of its unfinished ones, that many "
        "may be the one that ran, and those before it had ended",
        kLightMarkEvery));
  }
  return sentences;
}

std::vector<std::string> part_sentences(const analysis::Summary& summary) {
  std::vector<std::string> sentences;
  const auto snapshot = std::ranges::find_if(
      summary.traces, [](const auto& trace) { return trace.ending() != Ending::kCommandEnded; });
  if (snapshot != summary.traces.end()) {
    sentences.push_back(fmt::format("{} is a snapshot, taken {} while the command ran on", snapshot->path,
                                    snapshot->ending() == Ending::kStall  ? "at a stall"
                                    : snapshot->ending() == Ending::kKill ? "when a process was killed"
                                                                          : "on request"));
  }
  if (!summary.windows) return sentences;
  const trace::WindowTotals& windows = *summary.windows;
  const uint64_t recorded = windows.of(Coverage::kRecorded);
  const uint64_t sampled = recorded + windows.of(Coverage::kBetweenSamples);
  if (windows.of(Coverage::kForgotten) != 0)
    sentences.push_back("the flight recorder let the first " +
                        duration_text(windows.of(Coverage::kForgotten)) + " go");
  if (const uint64_t all = sampled + windows.of(Coverage::kPaused); all != recorded) {
    sentences.push_back(
        fmt::format("{} of {} were recorded ({}), in {}; the pauses count as neither busy nor idle",
                    duration_text(recorded), duration_text(all), percent_text(recorded, all),
                    counted(windows.count, "window")));
  }
  if (windows.is_sample()) {
    const analysis::KernelEstimate estimate = summary.estimate();
    sentences.push_back(fmt::format(
        "estimated from these for all {}: {} in {}; every other figure is as recorded",
        duration_text(sampled), counted(estimate.count, "kernel"), duration_text(estimate.total_ns)));
  }
  return sentences;
}

}  // namespace gputap::report
