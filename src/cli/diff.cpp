// Scripts rely on the JSON's keys. Add to them; never rename or remove one.

#include <fmt/core.h>

#include "analysis/answers/comparison.h"
#include "base/text/names.h"
#include "cli/commands.h"
#include "cli/progress_line.h"
#include "cli/traces.h"
#include "report/json_values.h"
#include "report/text.h"

namespace gputap::cli {
namespace {

using analysis::Change;
using analysis::Comparison;

struct DimensionNames {
  const char* one;
  const char* key;
  const char* title;
};

constexpr std::array<DimensionNames, analysis::kDimensionCount> kDimensions{{
    {"operator", "operators", "GPU time by operator"},
    {"kernel", "kernels", "GPU time by kernel"},
    {"line", "lines", "GPU time by line"},
    {"range", "ranges", "GPU time by range"},
    {"idle", "idle", "Idle time by cause"},
}};

analysis::Summary summary_of(const std::string& operand, const TraceArguments& arguments,
                             std::vector<std::string>& warnings) {
  Traces traces = open_traces({operand}, arguments.run);
  if (!traces.mixture.empty()) warnings.push_back(fmt::format("in {}, {}", operand, traces.mixture));
  ProgressLine progress("reading");
  analysis::Summary summary =
      analysis::summarise(traces.files, arguments.selection, [&](double done) { progress.update(done); });
  if (summary.answers.breakdown.total() == 0)
    throw std::runtime_error(operand + " has no timed device work to compare");
  return summary;
}

void add_warnings(const std::string& operand, const analysis::Summary& summary, const Comparison& comparison,
                  std::vector<std::string>& warnings) {
  if (summary.lost_events() != 0)
    warnings.push_back(fmt::format("{} lost {}, so its times are too low", operand,
                                   counted(summary.lost_events(), "event")));
  if (!summary.is_complete())
    warnings.push_back(fmt::format("{} is incomplete: {}", operand, summary.problems[0]));
  if (std::ranges::any_of(summary.kernels, &analysis::Group::serialized))
    warnings.push_back(operand + " has kernels that were serialised for counters, which changes their pace");
  if (!comparison.is_by_step && summary.windows)
    warnings.push_back(operand + " holds only part of its run, so its totals depend on its windows");
  if (!comparison.is_by_step && !summary.answers.are_findings_of_steps)
    warnings.push_back(operand +
                       " has no repeating steps, so whole traces are compared, with no confidence interval");
}

std::string_view verdict_of(const Change& overall) {
  return !overall.is_significant() ? "same" : overall.delta_ns() > 0 ? "slower" : "faster";
}

double percent_of(double ns, const Change& change) { return 100 * ns / change.before_ns; }

Json change_json(const Change& change) {
  const auto in_percent = [&](double ns) {
    return change.before_ns > 0 ? Json(percent_of(ns, change)) : Json();
  };
  const double delta = change.delta_ns();
  const double margin = change.margin_ns.value_or(0);
  return {{"name", change.name},
          {"before_ns", std::llround(change.before_ns)},
          {"after_ns", std::llround(change.after_ns)},
          {"delta_ns", std::llround(delta)},
          {"percent", in_percent(delta)},
          {"interval_ns",
           change.margin_ns ? Json{std::llround(delta - margin), std::llround(delta + margin)} : Json()},
          {"significant", change.margin_ns ? Json(change.is_significant()) : Json()},
          {"before_count", change.before_count},
          {"after_count", change.after_count}};
}

std::string diff_json(const Comparison& comparison, const std::vector<std::string>& warnings) {
  Json json{{"verdict", verdict_of(comparison.overall)},
            {"basis", comparison.is_by_step ? "step" : "trace"},
            {"confidence", analysis::kConfidence},
            {"overall", change_json(comparison.overall)},
            {"busy", change_json(comparison.busy)},
            {"main", nullptr},
            {"warnings", warnings}};
  if (comparison.main) {
    const auto dimension = static_cast<size_t>(*comparison.main);
    json["main"] = change_json(comparison.changes[dimension][0]);
    json["main"]["by"] = kDimensions[dimension].one;
  }
  json["settings"] = list_of(comparison.settings, [](const Comparison::Setting& each) {
    return Json{{"name", each.name}, {"before", or_null(each.before)}, {"after", or_null(each.after)}};
  });
  for (size_t dimension = 0; dimension < kDimensions.size(); ++dimension)
    json[kDimensions[dimension].key] = list_of(comparison.changes[dimension], change_json);
  return dump(json);
}

std::string time_text(double ns) { return duration_text(static_cast<uint64_t>(std::llround(std::abs(ns)))); }
std::string delta_text(double ns) { return (ns < 0 ? "-" : "+") + time_text(ns); }

std::string overall_text(const Change& change) {
  std::string text = fmt::format("{} -> {}", time_text(change.before_ns), time_text(change.after_ns));
  if (change.before_ns <= 0) return text;
  text += fmt::format(", {:+.1f}%", percent_of(change.delta_ns(), change));
  if (!change.margin_ns) return text;
  return text + fmt::format(" ({:.0f}% sure: {:+.1f}% to {:+.1f}%)", 100 * analysis::kConfidence,
                            percent_of(change.delta_ns() - *change.margin_ns, change),
                            percent_of(change.delta_ns() + *change.margin_ns, change));
}

std::string change_table(const char* title, std::span<const Change> changes, size_t width, size_t top) {
  TextTable table({"change", "+/-", "before", "after", "count", "name"});
  const auto count = static_cast<size_t>(std::ranges::count_if(changes, &Change::is_significant));
  if (count == 0) return {};
  for (const Change& change : changes.first(std::min(count, top))) {
    const std::string before = fmt::format("{:.5g}", change.before_count);
    const std::string after = fmt::format("{:.5g}", change.after_count);
    table.add({delta_text(change.delta_ns()), change.margin_ns ? time_text(*change.margin_ns) : "-",
               time_text(change.before_ns), time_text(change.after_ns),
               before != after ? fmt::format("{} -> {}", before, after)
               : before == "0" ? "-"
                               : before,
               change.name});
  }
  return fmt::format(
      "\n{}\n{}{}", title, table.render(width, shorten),
      count > top ? fmt::format("  and {} more; --top 0 shows all\n", count_text(count - top)) : "");
}

std::string diff_page(const Comparison& comparison, const std::vector<std::string>& warnings, size_t top) {
  const size_t width = page_width();
  const std::string_view verdict = verdict_of(comparison.overall);
  std::string text = paragraph(comparison.is_by_step ? "A step: " : "Span:   ",
                               fmt::format("{}: {}", overall_text(comparison.overall),
                                           verdict == "same" ? "no clear change" : verdict),
                               width);
  text += paragraph("Busy:   ", overall_text(comparison.busy), width);
  if (comparison.main) {
    const auto dimension = static_cast<size_t>(*comparison.main);
    const Change& main = comparison.changes[dimension][0];
    text += paragraph("Main difference: ",
                      fmt::format("{}, {}", shorten(main.name, 80), delta_text(main.delta_ns())), width);
  }
  if (!warnings.empty() || !comparison.settings.empty()) text += "\n";
  for (const std::string& warning : warnings) text += paragraph("Warning: ", warning, width);
  const auto or_unknown = [](const std::string& value) { return value.empty() ? "(not stated)" : value; };
  for (const auto& [name, before, after] : comparison.settings)
    text += paragraph("Differs: ", fmt::format("{}: {} -> {}", name, or_unknown(before), or_unknown(after)),
                      width);
  for (size_t dimension = 0; dimension < kDimensions.size(); ++dimension)
    text += change_table(kDimensions[dimension].title, comparison.changes[dimension], width,
                         top != 0 ? top : SIZE_MAX);
  return text;
}

}  // namespace

int run_diff(const DiffArguments& arguments) {
  const std::vector<std::string>& operands = arguments.traces.operands;
  std::vector<std::string> warnings;
  const analysis::Summary before = summary_of(operands[0], arguments.traces, warnings);
  const analysis::Summary after = summary_of(operands[1], arguments.traces, warnings);
  const Comparison comparison = analysis::compare(before, after);
  add_warnings(operands[0], before, comparison, warnings);
  add_warnings(operands[1], after, comparison, warnings);
  print(arguments.is_json ? diff_json(comparison, warnings) : diff_page(comparison, warnings, arguments.top));

  const Change& overall = comparison.overall;
  const double percent = percent_of(overall.delta_ns(), overall);
  if (!arguments.fail_above || !overall.is_significant() || percent <= *arguments.fail_above) return 0;
  tell(fmt::format("{:.1f}% slower, which is above {:g}%", percent, *arguments.fail_above));
  return kExitSlower;
}

}  // namespace gputap::cli
