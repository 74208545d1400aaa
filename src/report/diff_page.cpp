#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/text/counts.h"
#include "base/text/output/quantities.h"
#include "base/text/output/terminal.h"
#include "base/text/output/text_table.h"
#include "base/text/short_names.h"
#include "report/diff.h"
#include "report/diff_findings.h"
#include "report/framework.h"
#include "report/wording.h"

namespace gputap::report {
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

// The significant changes of one dimension.
class ChangeTable {
 public:
  ChangeTable(std::span<const Change> changes, size_t width, size_t top)
      : width_(width),
        count_(static_cast<size_t>(std::ranges::count_if(changes, &Change::is_significant))),
        shown_(std::min(count_, top)),
        table_(table_of(changes.first(shown_))),
        names_(names_of(changes), table_.shared_name_width(width)) {}

  std::string short_name(const Change& change) const { return names_.of(printable(change.name)); }

  std::string render(const std::string& title) const {
    if (count_ == 0) return {};
    return fmt::format("\n{}\n{}{}", title, table_.render(width_, names_), omitted_text(count_, shown_));
  }

 private:
  static TextTable table_of(std::span<const Change> changes) {
    TextTable table({"change", "+/-", "before", "after", "count", "name"});
    for (const Change& change : changes) {
      const std::string before = fmt::format("{:.7g}", std::round(100 * change.before_count) / 100);
      const std::string after = fmt::format("{:.7g}", std::round(100 * change.after_count) / 100);
      table.add({delta_text(change.delta_ns()), magnitude_text(change.margin_ns),
                 magnitude_text(change.before_ns), magnitude_text(change.after_ns),
                 before != after ? fmt::format("{} -> {}", before, after)
                 : before == "0" ? "-"
                                 : before,
                 change.name});
    }
    return table;
  }

  static std::vector<std::string> names_of(std::span<const Change> changes) {
    std::vector<std::string> names;
    for (const Change& change : changes) names.push_back(printable(change.name));
    return names;
  }

  size_t width_;
  size_t count_;
  size_t shown_;
  TextTable table_;
  ShortNames names_;
};

// Equal layers share a row, unless one of them has most of their change.
std::vector<Change> with_layers_folded(std::span<const Change> modules) {
  std::map<std::string, double> layers_ns;
  for (const Change& change : modules) {
    if (change.name.find('*') != std::string::npos) layers_ns[change.name] = std::abs(change.delta_ns());
  }
  std::vector<Change> kept;
  for (const Change& change : modules) {
    const auto layers = layers_ns.find(analysis::folded_path(change.name));
    if (layers == layers_ns.end() || layers->first == change.name) {
      kept.push_back(change);
    } else if (change.is_significant() && std::abs(change.delta_ns()) > 0.75 * layers->second) {
      kept.push_back(change);
      layers->second = -1;
    }
  }
  std::erase_if(kept, [&](const Change& change) {
    return layers_ns.contains(change.name) && layers_ns[change.name] < 0;
  });
  return kept;
}

// Of the mean over a side's runs. Empty where one has none.
std::string side_utilization_text(std::span<const analysis::RunCosts> runs) {
  if (!std::ranges::all_of(runs, [](const auto& run) { return run.utilization.has_value(); })) return {};
  analysis::Utilization mean = *runs[0].utilization;
  for (const analysis::RunCosts& run : runs.subspan(1))
    mean.flops_per_second += run.utilization->flops_per_second;
  mean.flops_per_second /= static_cast<double>(runs.size());
  return utilization_text(mean);
}

// Of each side's highest. Empty unless both count the same thing.
std::string peaks_change_text(const analysis::Comparison& comparison) {
  const auto& before = *std::ranges::max_element(comparison.before, {}, &analysis::RunCosts::peak_bytes);
  const auto& after = *std::ranges::max_element(comparison.after, {}, &analysis::RunCosts::peak_bytes);
  if (before.peak_bytes == 0 || after.peak_bytes == 0 ||
      before.is_peak_of_tensors != after.is_peak_of_tensors)
    return {};
  return fmt::format("{} -> {} at the peak", bytes_text(before.peak_bytes), bytes_text(after.peak_bytes));
}

std::string diff_head(const analysis::Comparison& comparison, std::span<const ChangeTable> tables,
                      size_t width) {
  constexpr std::array kVerdicts{"Same: ", "Slower: ", "Faster: ", "Cannot tell: ", "Failed: "};
  constexpr std::array kLabels{"A step:    ", "GPU span:  ", "Whole run: "};
  std::string text =
      paragraph(kVerdicts[static_cast<size_t>(comparison.verdict)], verdict_reason(comparison), width);
  if (comparison.main) {
    const auto dimension = static_cast<size_t>(*comparison.main);
    const Change& main = comparison.tables[dimension][0];
    text += paragraph(comparison.verdict == analysis::Comparison::Verdict::kUnclear ? "Largest difference: "
                                                                                    : "Main difference: ",
                      fmt::format("{}, {}{}", tables[dimension].short_name(main), delta_text(main.delta_ns()),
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
  const std::string before = side_utilization_text(comparison.before);
  const std::string after = side_utilization_text(comparison.after);
  if (!before.empty() && !after.empty()) text += paragraph("FLOPs:     ", before + " -> " + after, width);
  return text + paragraph("Memory:    ", peaks_change_text(comparison), width);
}

}  // namespace

std::string diff_page(const analysis::Comparison& comparison, const std::vector<std::string>& warnings,
                      size_t width, size_t top) {
  std::vector<ChangeTable> tables;
  analysis::ChangeTables shown = comparison.tables;
  std::vector<Change>& modules = shown[static_cast<size_t>(analysis::Dimension::kModule)];
  modules = with_layers_folded(modules);
  for (const auto& changes : shown) tables.emplace_back(changes, width, top != 0 ? top : SIZE_MAX);
  std::string text = diff_head(comparison, tables, width);
  if (!warnings.empty() || !comparison.settings.empty()) text += "\n";
  for (const std::string& warning : warnings) text += paragraph("Warning: ", warning, width);
  const auto or_unknown = [](const std::string& value) { return value.empty() ? "(not stated)" : value; };
  for (const auto& [name, before, after] : comparison.settings)
    text += paragraph("Differs: ", fmt::format("{}: {} -> {}", name, or_unknown(before), or_unknown(after)),
                      width);
  text += outcomes_section(comparison.findings, width);
  for (size_t dimension = 0; dimension < kDimensions.size(); ++dimension) {
    text += tables[dimension].render(fmt::format("{}, in {}", kDimensions[dimension].title,
                                                 comparison.is_by_step ? "a step" : "the whole run"));
  }
  return text;
}

}  // namespace gputap::report
