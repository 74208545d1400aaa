// The report's sections on the insides of dispatches.

#include <fmt/core.h>

#include <filesystem>

#include "base/text/counts.h"
#include "base/text/names.h"
#include "base/text/output/quantities.h"
#include "base/text/output/terminal.h"
#include "base/text/output/text_table.h"
#include "base/text/short_names.h"
#include "base/words.h"
#include "report/report.h"
#include "report/wording.h"
#include "schema/compute_units.h"

namespace gputap::report {
namespace {

using analysis::HotLine;
using analysis::InspectionSummary;
using analysis::WaveFigures;

std::string sparkline(const std::vector<double>& values, double peak) {
  std::string line;
  for (const double value : values) line += value > 0 ? bar_of(value, peak) : " ";
  return line;
}

std::string_view method_text(Method method) {
  return method == Method::kHardware ? "traced by the hardware" : name_of(method);
}

class Section {
 public:
  Section(const InspectionSummary& inspection, size_t width, size_t top)
      : inspection_(inspection),
        record_(inspection.record),
        waves_(inspection.waves),
        width_(width),
        top_(top) {}

  std::string render(const ShortNames& names, bool has_many_processes) {
    const std::string owner = !has_many_processes ? ""
                              : inspection_.rank  ? fmt::format(" of rank {}", *inspection_.rank)
                                                  : fmt::format(" of pid {}", inspection_.pid);
    const std::string title =
        fmt::format("Inside dispatch {}{}, {}: ", record_.dispatch, owner, method_text(record_.method));
    text_ = "\n" + title + names.of(printable(inspection_.kernel), room_after(title, width_)) + "\n";
    add_duration();
    add_coverage();
    if (waves_.waves != 0) {
      add_occupancy();
      add_tail();
      add_balance();
      add_slowest();
    }
    add_lines();
    for (const auto& [name, total] : inspection_.counters)
      add("Counter", fmt::format("{} {}", name, quantity_text(total, "")));
    return std::move(text_);
  }

 private:
  void add(std::string_view label, const std::string& message) {
    text_ += paragraph(fmt::format("  {:<11}", label), message, width_);
  }
  std::string time(uint64_t ns) const {
    return inspection_.lacks_clock() ? counted(ns, "cycle") : duration_text(ns);
  }
  std::string_view group() const { return inspection_.knows_workgroups ? "workgroup" : "wave"; }

  void add_duration() {
    if (!record_.patched_ns || !record_.unpatched_ns) return;
    const double ratio = static_cast<double>(*record_.patched_ns) /
                         static_cast<double>(std::max<uint64_t>(*record_.unpatched_ns, 1));
    add("Duration", fmt::format("{} patched, {} unpatched ({:+.1f}%)", time(*record_.patched_ns),
                                time(*record_.unpatched_ns), 100 * (ratio - 1)));
    if (!inspection_.is_distorted()) return;
    add("Warning",
        fmt::format("the picture is distorted. Trust counts and places, and not times. {}",
                    ratio < 1 ? "The runs differ; choose a later --launch"
                    : record_.instructions
                        ? "A lower level of --thread-trace costs less"
                        : "Its waves are too short to be patched unnoticed; --pc-sampling patches nothing"));
  }

  void add_coverage() {
    if (record_.waves) {
      add("Waves", fmt::format("{}{} on {}{}", count_text(waves_.waves),
                               record_.launched_waves ? " of " + count_text(*record_.launched_waves) : "",
                               counted(waves_.units.size(), "compute unit"),
                               record_.method == Method::kHardware ? " of the traced shader engines" : ""));
    }
    if (record_.method == Method::kSampled) {
      add("Samples", count_text(inspection_.total_weight) +
                         (inspection_.total_weight < 1000 ? "; lower --pc-sampling-period for more" : ""));
    }
    if (record_.incomplete != 0)
      add("Missing",
          record_.method == Method::kSampled
              ? count_text(record_.incomplete) + " samples, which the hardware dropped"
              : count_text(record_.incomplete) + " waves or events, which were cut off or found no room");
  }

  void add_occupancy() {
    text_ += fmt::format("  {:<11}{}\n", "Occupancy",
                         sparkline(waves_.occupancy, static_cast<double>(waves_.peak_waves)));
    add("", fmt::format("over {}: {} at most, {:.1f} on average", time(waves_.span_ns),
                        counted(waves_.peak_waves, "wave"), waves_.mean_waves));
  }

  void add_tail() {
    if (waves_.tail_ns == waves_.span_ns)
      return add("Tail", fmt::format("all of it: most of the {} are idle throughout. Launch more workgroups, "
                                     "or run other work beside it",
                                     counted(waves_.unit_count, "compute unit")));
    std::string message = fmt::format("for the last {} ({}), most compute units are idle",
                                      time(waves_.tail_ns), percent_text(waves_.tail_ns, waves_.span_ns));
    if (waves_.tail_ns > waves_.span_ns / 10) {
      const analysis::WaveSpan& slowest = waves_.slowest_groups[0];
      const bool is_uneven =
          !waves_.has_late_tail || slowest.end - slowest.begin > 2 * waves_.median_group_ns;
      message += fmt::format(
          ", waiting for {}. {}", counted(waves_.tail_groups, group()),
          is_uneven ? "Spread the work more evenly"
                    : "Fit the grid to what the device holds at once, or make the workgroups shorter");
    }
    add("Tail", message);
  }

  void add_balance() {
    const analysis::UnitUse& busiest = waves_.units[0];
    add("Balance",
        fmt::format(
            "the busiest compute unit, {}, works for {}: {:.2f} times the mean; the least busy for {}",
            unit_text(busiest.shader_engine, busiest.compute_unit), time(busiest.busy_ns), waves_.imbalance(),
            time(waves_.units.size() < waves_.unit_count ? 0 : waves_.units.back().busy_ns)));
  }

  std::string unit_text(Maybe32 engine, uint32_t unit) const {
    return compute_unit_name(record_.backend, engine, unit);
  }

  void add_slowest() {
    constexpr size_t kShown = 5;
    TextTable table({"duration", "of median", "start", std::string(group()), "compute unit"});
    for (const analysis::WaveSpan& each :
         std::span(waves_.slowest_groups).first(std::min({kShown, top_, waves_.slowest_groups.size()}))) {
      table.add({time(each.end - each.begin), percent_text(each.end - each.begin, waves_.median_group_ns),
                 time(each.begin - waves_.begin_ns), std::to_string(each.group),
                 unit_text(each.shader_engine, each.compute_unit)});
    }
    text_ += fmt::format("  Slowest {}s\n", group()) + indented(table.render(width_ - 2, truncate));
  }

  static std::string indented(const std::string& table) {
    std::string text;
    for (const std::string_view line : split(table, "\n")) text += fmt::format("  {}\n", line);
    return text;
  }

  static std::string stalls_text(const HotLine& line) {
    std::string text;
    for (const auto& [reason, amount] :
         std::span(line.stalls).first(std::min<size_t>(line.stalls.size(), 2))) {
      if (text.empty() || amount >= line.weight / 10)
        text += fmt::format("{}{} {}", text.empty() ? "" : ", ", truncate(printable(reason), 40),
                            percent_text(amount, line.weight));
    }
    return text.empty() ? "-" : text;
  }

  void add_lines() {
    const std::vector<HotLine>& lines = inspection_.lines;
    if (lines.empty()) return;
    // A method that does not measure something gets no column for it.
    const bool has_weights = inspection_.total_weight != 0;
    const auto measured = [&](std::vector<std::string> row) {
      if (!has_weights) row.erase(row.begin() + 3);
      if (!lines[0].hits) row.erase(row.begin() + 2);
      if (!has_weights) row.erase(row.begin(), row.begin() + 2);
      return row;
    };
    TextTable table(measured({"share", std::string(inspection_.weight_unit()), "hits", "stalls",
                              "line, and its heaviest instruction"}));
    for (const HotLine& line : std::span(lines).first(std::min(lines.size(), top_))) {
      const std::string place =
          line.line ? fmt::format("{}:{}", std::filesystem::path(line.file).filename().string(), *line.line)
                    : fmt::format("{:#x}", line.address);
      table.add(measured({percent_text(line.weight, inspection_.total_weight), count_text(line.weight),
                          count_text(line.hits.value_or(0)), stalls_text(line),
                          line.assembly.empty() ? place : place + "  " + line.assembly}));
    }
    text_ += "  Hottest lines\n" + indented(table.render(width_ - 2, truncate));
    text_ += indented(omitted_text(lines.size(), top_));
    if (std::ranges::none_of(lines, [](const HotLine& line) { return bool(line.line); }))
      text_ += fmt::format("    For source lines, compile with {}\n",
                           record_.backend == Backend::kCuda ? "-lineinfo" : "-gline-tables-only");
  }

  const InspectionSummary& inspection_;
  const Inspection& record_;
  const WaveFigures& waves_;
  size_t width_;
  size_t top_;
  std::string text_;
};

}  // namespace

std::string inspection_sections(const analysis::Summary& summary, const ShortNames& names, size_t width,
                                size_t top) {
  std::string text;
  const size_t shown = std::min(summary.inspections.size(), top);
  for (const InspectionSummary& each : std::span(summary.inspections).first(shown))
    text += Section(each, std::max<size_t>(width, 20), top).render(names, summary.processes.size() > 1);
  if (shown < summary.inspections.size())
    text +=
        fmt::format("\nAnd the insides of {}; --top 0 shows all\n",
                    counted(summary.inspections.size() - shown, "shorter dispatch", "shorter dispatches"));
  return text;
}

}  // namespace gputap::report
