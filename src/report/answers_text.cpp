// The part of the page that says what to fix.

#include <fmt/core.h>

#include "base/text/counts.h"
#include "base/text/names.h"
#include "base/text/output/quantities.h"
#include "base/text/output/terminal.h"
#include "base/text/output/text_table.h"
#include "report/framework.h"
#include "report/ranks.h"
#include "report/report.h"
#include "report/wording.h"

namespace gputap::report {
namespace {

using analysis::TimeCategory;

class AnswerPage {
 public:
  AnswerPage(const analysis::Answers& answers, const ShortNames& names, size_t width, size_t top)
      : answers_(answers), names_(names), width_(width), top_(top) {}

  std::string findings() {
    add_findings();
    return text_ + standing_sections(answers_, names_, width_, top_);
  }

  std::string causes() {
    add_breakdown();
    if (answers_.steps) add_steps(*answers_.steps);
    text_ += step_lines(answers_.framework, width_) + phase_sections(answers_.framework, width_);
    text_ += communicator_section(answers_, width_, top_);
    add_compilations();
    add_lines();
    text_ += operator_sections(answers_.framework, width_, top_);
    return text_ + memory_sections(answers_.memory, width_, top_);
  }

 private:
  void add_title(const std::string& title) { text_ += title_line(title, width_); }
  void add_place(const std::string& label, const std::string& place) {
    text_ += place_line(label, place, width_);
  }
  void add_more(size_t count) { text_ += omitted_text(count, top_); }
  template <class Item>
  std::span<const Item> shown(const std::vector<Item>& items) const {
    return std::span(items).first(std::min(items.size(), top_));
  }

  void add_library_lines(const analysis::Finding& finding, uint64_t all_ns, int indent) {
    for (const auto& [place, ns] : finding.library_lines)
      add_place(fmt::format("{:>{}} in ", percent_text(ns, all_ns), indent), place_text(place));
  }

  void add_sites(const analysis::Finding& finding) {
    // Its details have them.
    if (finding.kind == analysis::Finding::Kind::kStraggler) return;
    const analysis::Breakdown parts = answers_.basis();
    for (const auto& [site, ns] : finding.sites) {
      const bool has_several = finding.sites.size() > 1 && finding.has_cost();
      add_place(has_several ? fmt::format("     {:>6} at ", percent_text(ns, parts.total())) : "     At ",
                site_text(site));
      if (&site == &finding.sites[0].first) add_library_lines(finding, parts.total(), has_several ? 18 : 14);
      if (!has_several) break;
    }
  }

  void add_findings() {
    if (answers_.findings.empty() && no_finding_text(answers_).empty()) return;
    add_title(answers_.are_findings_of_steps ? "What to fix, going by the steady steps" : "What to fix");
    text_ += paragraph("  ", no_finding_text(answers_), width_);
    size_t number = 0;
    for (const analysis::Finding& finding : answers_.findings) {
      const FindingText text = text_of(finding, answers_, names_);
      text_ += paragraph(fmt::format("{:>3}. ", ++number), headline_text(finding, text, answers_), width_);
      add_sites(finding);
      for (const std::string& detail : text.details) text_ += paragraph("     ", detail, width_);
      text_ += paragraph("     ", text.remedy, width_);
      text_ += paragraph("     ", gain_text(finding, answers_), width_);
      text_ += paragraph("     ", text.alternative, width_);
    }
  }

  void add_breakdown() {
    const analysis::Breakdown& all = answers_.breakdown;
    if (all.total() == 0) return;
    const analysis::Steps* steps = answers_.steps ? &*answers_.steps : nullptr;
    using Cells = std::vector<std::string>;
    TextTable table(steps != nullptr ? Cells{"share", "total", "share", "a step", "part"}
                                     : Cells{"share", "total", "part"});
    for (size_t index = 0; index < analysis::kTimeCategoryCount; ++index) {
      const auto part = static_cast<TimeCategory>(index);
      if (all[part] == 0) continue;
      Cells row{percent_text(all[part], all.total()), duration_text(all[part])};
      if (steps != nullptr) {
        row.push_back(percent_text(steps->breakdown[part], steps->breakdown.total()));
        row.push_back(duration_text(steps->for_each_step(steps->breakdown[part])));
      }
      row.emplace_back(title_of(part));
      table.add(std::move(row));
    }
    add_title(steps != nullptr ? "Where the time goes, in all and in the mean steady step"
                               : "Where the time goes");
    text_ += table.render(width_, truncate) + paragraph("  ", overhead_text(answers_), width_);
  }

  void add_steps(const analysis::Steps& steps) {
    // By StepSource.
    constexpr std::array kSources{"from the range", "from the calls of", "from launches that repeat with",
                                  "each decoding"};
    const analysis::StepLog& log = steps.main();
    add_title(fmt::format("Steps: {}, {} {}", count_text(log.whole.size()),
                          kSources[static_cast<size_t>(steps.source)], names_.of(printable(steps.name), 50)));
    std::string warm_up;
    for (const analysis::StepTime& step : std::span(log.whole).first(std::min(log.warm_up, top_)))
      warm_up += (warm_up.empty() ? "" : ", ") + duration_text(step.duration_ns);
    if (log.warm_up > top_) warm_up += fmt::format(" and {} more", count_text(log.warm_up - top_));
    text_ += paragraph("  warm-up  ", warm_up, width_);
    const analysis::Durations& steady = steps.steady;
    text_ += paragraph(
        "  steady   ",
        fmt::format("median {}, 80% from {} to {}, deviation {}", duration_text(steady.percentile(50)),
                    duration_text(steady.percentile(10)), duration_text(steady.percentile(90)),
                    percent_text(static_cast<uint64_t>(steps.deviation_ns), steady.mean())),
        width_);
    for (const analysis::SlowStep& step : steps.slow) {
      std::string line =
          fmt::format("step {}{} took {}", count_text(step.number),
                      step.who.rank ? " of " + who_text(step.who) : "", duration_text(step.duration_ns));
      for (const auto& each : step.differences)
        line += (&each == step.differences.data() ? ": " : "; ") + difference_text(each, names_);
      text_ += paragraph("  slow     ", line, width_);
    }
  }

  void add_compilations() {
    if (!answers_.compilations) return;
    const analysis::Compilations& all = *answers_.compilations;
    add_title(fmt::format(
        "Compilations: {}, in {}{}", count_text(all.count), duration_text(all.ns),
        all.evidence() == model::Evidence::kInferred ? ", inferred from samples of the stack" : ""));
    TextTable table({"time", "count", "compiler", "line"});
    for (const analysis::Compilations::Line& line : shown(all.lines)) {
      table.add({duration_text(line.ns), count_text(line.count), std::string(title_of(line.compiler)),
                 line.site.place ? place_text(line.site.place) : "(no stack)"});
    }
    text_ += table.render(width_, keep_end);
    add_more(all.lines.size());
    if (all.autotuning.count == 0) return;
    text_ += paragraph("  ",
                       fmt::format("Autotuning ran {} in {}, which count toward no line or operator.",
                                   counted(all.autotuning.count, "kernel"), duration_text(all.autotuning.ns)),
                       width_);
  }

  void add_lines(const std::string& title, const std::vector<analysis::LineCost>& lines, uint64_t all_ns) {
    if (lines.empty()) return;
    TextTable table({"share", "GPU time", "count", "idle", "line"});
    for (const analysis::LineCost& line : shown(lines)) {
      table.add({percent_text(line.work.ns, all_ns), duration_text(line.work.ns), count_text(line.work.count),
                 duration_text(line.idle_ns), place_text(line.site.place)});
    }
    add_title(title);
    text_ += table.render(width_, keep_end);
    add_more(lines.size());
  }

  void add_lines() {
    if (answers_.lines.empty()) return;
    uint64_t all_ns = 0;
    for (const analysis::LineCost& line : answers_.lines) all_ns += line.work.ns;
    add_lines("Your lines, by the GPU time that they cause", answers_.lines, all_ns);
    const analysis::LineCost& first = answers_.lines[0];
    add_lines("The libraries' lines beneath " + place_text(first.site.place), first.library_lines, all_ns);
  }

  const analysis::Answers& answers_;
  const ShortNames& names_;
  size_t width_;
  size_t top_;
  std::string text_;
};

}  // namespace

std::string findings_sections(const analysis::Summary& summary, const ShortNames& names, size_t width,
                              size_t top) {
  return AnswerPage(summary.answers, names, width, top).findings();
}

std::string causes_sections(const analysis::Summary& summary, const ShortNames& names, size_t width,
                            size_t top) {
  return AnswerPage(summary.answers, names, width, top).causes() + replay_section(summary, names, width);
}

}  // namespace gputap::report
