#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>

#include "base/text/names.h"
#include "report/diff.h"
#include "report/text.h"

namespace gputap::cli {
namespace {

using analysis::Change;

std::string magnitude_text(double ns) {
  return duration_text(static_cast<uint64_t>(std::llround(std::abs(ns))));
}
std::string delta_text(double ns) { return (ns < 0 ? "-" : "+") + magnitude_text(ns); }

std::string change_text(const Change& change) {
  std::string times =
      fmt::format("{} -> {}", magnitude_text(change.before_ns), magnitude_text(change.after_ns));
  if (change.before_ns <= 0) return times;
  const double delta = change.delta_ns();
  if (change.margin_ns > change.before_ns + std::abs(delta))
    return fmt::format("{}, {:+.1f}% (within noise)", times, change.percent(delta));
  return fmt::format("{}, {:+.1f}% ({:+.1f}% to {:+.1f}%)", times, change.percent(delta),
                     std::max(-100.0, change.percent(delta - change.margin_ns)),
                     change.percent(delta + change.margin_ns));
}

std::string diff_head(const analysis::Comparison& comparison, size_t width) {
  constexpr std::array kVerdicts{"Same: ", "Slower: ", "Faster: ", "Cannot tell: ", "Failed: "};
  constexpr std::array kLabels{"A step:    ", "GPU span:  ", "Whole run: "};
  std::string text =
      paragraph(kVerdicts[static_cast<size_t>(comparison.verdict)], verdict_reason(comparison), width);
  if (comparison.main) {
    const Change& main = comparison.tables[static_cast<size_t>(*comparison.main)][0];
    text += paragraph(comparison.verdict == analysis::Comparison::Verdict::kUnclear ? "Largest difference: "
                                                                                    : "Main difference: ",
                      fmt::format("{}, {}{}", shorten(main.name, 80), delta_text(main.delta_ns()),
                                  comparison.is_by_step ? " a step" : ""),
                      width);
  }
  text += fmt::format("\nRuns:      {} -> {}\nSteps:     {} -> {}\n", comparison.before.size(),
                      comparison.after.size(), step_counts_text(comparison.before),
                      step_counts_text(comparison.after));
  for (const analysis::Measure& measure : comparison.measures) {
    text += paragraph(kLabels[static_cast<size_t>(measure.kind)], change_text(measure.change), width);
    for (const Change& witness : measure.witnesses)
      text += paragraph(fmt::format("  {:9}", witness.name + ":"), change_text(witness), width);
  }
  return text;
}

std::string change_table(const std::string& title, std::span<const Change> changes, size_t width,
                         size_t top) {
  TextTable table({"change", "+/-", "before", "after", "count", "name"});
  const auto count = static_cast<size_t>(std::ranges::count_if(changes, &Change::is_significant));
  if (count == 0) return {};
  for (const Change& change : changes.first(std::min(count, top))) {
    const std::string before = fmt::format("{:.7g}", std::round(100 * change.before_count) / 100);
    const std::string after = fmt::format("{:.7g}", std::round(100 * change.after_count) / 100);
    table.add({delta_text(change.delta_ns()), magnitude_text(change.margin_ns),
               magnitude_text(change.before_ns), magnitude_text(change.after_ns),
               before != after ? fmt::format("{} -> {}", before, after)
               : before == "0" ? "-"
                               : before,
               change.name});
  }
  return fmt::format(
      "\n{}\n{}{}", title, table.render(width, shorten),
      count > top ? fmt::format("  and {} more; --top 0 shows all\n", count_text(count - top)) : "");
}

}  // namespace

std::string diff_page(const analysis::Comparison& comparison, const std::vector<std::string>& warnings,
                      size_t width, size_t top) {
  std::string text = diff_head(comparison, width);
  if (!warnings.empty() || !comparison.settings.empty()) text += "\n";
  for (const std::string& warning : warnings) text += paragraph("Warning: ", warning, width);
  const auto or_unknown = [](const std::string& value) { return value.empty() ? "(not stated)" : value; };
  for (const auto& [name, before, after] : comparison.settings)
    text += paragraph("Differs: ", fmt::format("{}: {} -> {}", name, or_unknown(before), or_unknown(after)),
                      width);
  for (size_t dimension = 0; dimension < kDimensions.size(); ++dimension) {
    text += change_table(fmt::format("{}, in {}", kDimensions[dimension].title,
                                     comparison.is_by_step ? "a step" : "the whole run"),
                         comparison.tables[dimension], width, top != 0 ? top : SIZE_MAX);
  }
  return text;
}

}  // namespace gputap::cli
