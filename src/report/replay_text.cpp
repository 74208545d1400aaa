// The parts of the page that come from replaying.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/text/counts.h"
#include "base/text/names.h"
#include "base/text/output/quantities.h"
#include "base/text/output/terminal.h"
#include "base/text/output/text_table.h"
#include "report/report.h"
#include "report/wording.h"

namespace gputap::report {
namespace {

using analysis::Replay;

constexpr size_t kListedRuns = 4;

// By StretchKind.
constexpr std::array<std::string_view, replay::kStretchKindCount> kPathParts{"kernels",
                                                                             "collectives",
                                                                             "copies",
                                                                             "work waiting to start",
                                                                             "the host's own code",
                                                                             "launch calls",
                                                                             "waking from waits",
                                                                             "allocation",
                                                                             "loading code",
                                                                             "compilation",
                                                                             "the hosts' collectives"};

std::string with_commas(const std::vector<std::string>& parts) {
  std::string text;
  for (const std::string& part : parts) text += (text.empty() ? "" : ", ") + part;
  return text;
}

std::string path_totals_text(const Replay& replay) {
  std::array<size_t, replay::kStretchKindCount> kinds{};
  std::iota(kinds.begin(), kinds.end(), 0);
  std::ranges::stable_sort(kinds, std::greater(), [&](size_t kind) { return replay.path_totals[kind]; });
  std::vector<std::string> parts;
  for (const size_t kind : kinds) {
    if (replay.path_totals[kind] > replay.path_ns / 200)
      parts.push_back(
          fmt::format("{} {}", percent_text(replay.path_totals[kind], replay.path_ns), kPathParts[kind]));
  }
  return fmt::format("It is {}.", with_commas(parts));
}

std::string stretch_text(const analysis::PathStretch& stretch, const ShortNames& names, size_t room) {
  const std::string site = printable(site_text(stretch.site));
  std::string text = stretch.name.empty()
                         ? std::string(kPathParts[static_cast<size_t>(stretch.kind)])
                         : names.of(printable(stretch.name), site.empty() ? room : room * 2 / 5);
  if (stretch.kind == replay::StretchKind::kQueue && !stretch.name.empty()) text = "waiting for " + text;
  if (stretch.named_ns < stretch.time.ns() / 10 * 9)
    text = fmt::format("{:.0f}% is {}",
                       100 * static_cast<double>(stretch.named_ns) / static_cast<double>(stretch.time.ns()),
                       text);
  return site.empty() ? text : text + " at " + keep_end(site, room_after(text + " at ", room));
}

// "steps 3 to 12", with how many there are where those are a sample.
std::string replayed_text(const Replay& replay) {
  std::string text = replay.is_of_steps ? "the steady steps" : "the trace";
  uint64_t count = 0;
  std::vector<std::string> runs;
  for (const auto& [first, last] : replay.steps) {
    count += last - first + 1;
    runs.push_back(first == last ? count_text(first) : count_text(first) + " to " + count_text(last));
  }
  if (replay.is_of_parts) {
    text = "some parts of " + text;
  } else if (count != 0 && runs.size() <= kListedRuns) {
    text = fmt::format("{} {}", count == 1 ? "step" : "steps", with_commas(runs));
    if (count < replay.steady_steps)
      text += fmt::format(" (of {} steady ones)", count_text(replay.steady_steps));
  } else if (count < replay.steady_steps) {
    text = fmt::format("{} of the {} steady steps", count_text(count), count_text(replay.steady_steps));
  }
  if (replay.processes.size() < replay.all_processes)
    text += fmt::format(" on {} of the {} processes", count_text(replay.processes.size()),
                        count_text(replay.all_processes));
  return text;
}

std::string error_text(const Replay& replay) {
  const auto [low, high] = std::minmax(replay.measured_ns, replay.replayed_ns);
  return fmt::format(
      "An unchanged replay of {} takes {}{}, which is {} off the measured {}.{}", replayed_text(replay),
      duration_text(replay.replayed_ns), replay.is_of_steps ? " a step" : "",
      percent_text(high - low, replay.measured_ns), duration_text(replay.measured_ns),
      replay.evidence == model::Evidence::kInferred ? " What each wait was for is inferred." : "");
}

std::string outcome_text(uint64_t before_ns, uint64_t after_ns) {
  const auto [low, high] = std::minmax(before_ns, after_ns);
  if (high - low <= before_ns / 2000) return fmt::format("{}, as it does now", duration_text(after_ns));
  return fmt::format("{} instead of {}: {} {}, or {}", duration_text(after_ns), duration_text(before_ns),
                     duration_text(high - low), after_ns < before_ns ? "less" : "more",
                     percent_text(high - low, before_ns));
}

}  // namespace

std::string replay_section(const analysis::Summary& summary, const ShortNames& names, size_t width) {
  if (!summary.replay || summary.replay->path_ns == 0) return {};
  const Replay& replay = *summary.replay;
  const bool has_ranks = replay.processes.size() > 1;
  TextTable table({"from", "time", "pieces", "on", "what"});
  const size_t room = room_after(std::string(has_ranks ? 45 : 36, ' '), width);
  uint64_t from_ns = 0;
  for (const analysis::PathStretch& stretch : replay.outline) {
    const std::string side = is_on_device(stretch.kind) ? "GPU" : "host";
    if (stretch.time.ns() > replay.path_ns / 200)
      table.add({duration_text(from_ns), duration_text(stretch.time.ns()), count_text(stretch.pieces),
                 has_ranks ? who_text(stretch.who) + " " + side : side, stretch_text(stretch, names, room)});
    from_ns += stretch.time.ns();
  }
  const std::string title =
      fmt::format("Critical path of {}{}: {}",
                  replay.path_step != 0 ? "step " + count_text(replay.path_step)
                  : replay.is_of_parts  ? "a part of the trace"
                                        : "the trace",
                  has_ranks ? " of " + who_text(replay.path_owner) : "", duration_text(replay.path_ns));
  return "\n" + truncate(title, width) + "\n" + table.render(width, truncate) +
         paragraph("  ", path_totals_text(replay) + " " + error_text(replay), width);
}

std::string what_if_section(const analysis::Summary& summary, size_t width) {
  if (!summary.replay || !summary.replay->predicted_ns) return {};
  const Replay& replay = *summary.replay;
  TextTable table({replay.is_of_steps ? "a step" : "matched", "pieces", "change"});
  for (const Replay::Change& change : replay.changes) {
    table.add({duration_text(static_cast<uint64_t>(change.match.ns)),
               count_text(static_cast<uint64_t>(std::max(std::round(change.match.count), 1.0))),
               printable(change.text)});
  }
  std::string text = fmt::format("{} would take {}.", replay.is_of_steps ? "A step" : "The trace",
                                 outcome_text(replay.replayed_ns, *replay.predicted_ns));
  if (replay.predicted_untraced_ns && *replay.untraced_ns < replay.replayed_ns - replay.replayed_ns / 100)
    text += fmt::format(" Untraced, {}.", outcome_text(*replay.untraced_ns, *replay.predicted_untraced_ns));
  return "\nWhat if\n" + table.render(width, truncate) + paragraph("  ", text, width) +
         paragraph("  ", error_text(replay), width);
}

}  // namespace gputap::report
