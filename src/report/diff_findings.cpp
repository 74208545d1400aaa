#include "report/diff_findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text/output/quantities.h"
#include "base/text/output/terminal.h"
#include "base/text/output/text_table.h"
#include "report/report.h"
#include "report/wording.h"

namespace gputap::report {
namespace {

using analysis::FindingOutcome;

// By State.
constexpr std::array kOutcomeKeys{"gone", "smaller", "remains", "hidden", "new", "unknown"};

FindingText finding_text_of(const FindingOutcome& outcome) {
  return text_of(*outcome.finding, outcome.summary->answers,
                 kernel_names(*outcome.summary, kSentenceNameWidth));
}

// `has_company` where other findings went too, whose gains no measurement can tell apart.
std::string gained_text(const FindingOutcome& outcome, bool has_company) {
  if (!outcome.gained_ns) return {};
  std::string text = fmt::format(" {} {} {}{}", has_company ? "With the others, the change" : "The change",
                                 *outcome.gained_ns < 0 ? "lost" : "gained",
                                 duration_text(static_cast<uint64_t>(std::abs(*outcome.gained_ns))),
                                 outcome.summary->answers.are_findings_of_steps ? " a step" : "");
  if (const auto against = outcome.against_prediction()) {
    constexpr std::array kWords{"less than", "in the range of", "more than"};
    const analysis::Finding::Gain& gain = *outcome.finding->gain;
    text += fmt::format(", which is {} the predicted {} ({} to {})", kWords[static_cast<size_t>(*against)],
                        duration_text(gain.ns), duration_text(gain.low_ns), duration_text(gain.high_ns));
  }
  return text + ".";
}

std::string shares_text(const FindingOutcome& outcome) {
  using State = FindingOutcome::State;
  const double before = 100 * outcome.finding->share;
  const double after = 100 * outcome.share_after;
  if (outcome.state == State::kUnknown) return " The later run failed, and may not have come so far.";
  if (outcome.state == State::kHidden) return " Its kernels still run, but something else is the limit now.";
  if (!outcome.finding->has_cost()) return {};
  return outcome.state == State::kGone  ? fmt::format(" It cost {:.0f}%.", before)
         : outcome.state == State::kNew ? fmt::format(" It costs {:.0f}%.", after)
                                        : fmt::format(" It cost {:.0f}%, and now {:.0f}%.", before, after);
}

}  // namespace

std::string outcomes_section(std::span<const FindingOutcome> outcomes, size_t width) {
  if (outcomes.empty()) return {};
  const bool has_company =
      std::ranges::count_if(outcomes, [](const auto& each) { return each.gained_ns.has_value(); }) > 1;
  std::string text = "\nFindings\n";
  for (const FindingOutcome& outcome : outcomes) {
    text += paragraph(
        fmt::format("  {:9}", kOutcomeKeys[static_cast<size_t>(outcome.state)]),
        finding_text_of(outcome).title + "." + shares_text(outcome) + gained_text(outcome, has_company),
        width);
  }
  return text;
}

// Scripts rely on these keys. Add to them; never rename or remove one.
Json outcome_json(const FindingOutcome& outcome) {
  constexpr std::array kAgainst{"less", "within", "more"};
  const analysis::Finding& finding = *outcome.finding;
  const FindingText text = finding_text_of(outcome);
  const bool is_new = outcome.state == FindingOutcome::State::kNew;
  const auto against = outcome.against_prediction();
  const auto predicted = [&](uint64_t analysis::Finding::Gain::*ns) {
    return finding.gain ? Json((*finding.gain).*ns) : Json();
  };
  return site_json(
      finding.sites.empty() ? model::Site() : finding.sites[0].first,
      {{"kind", text.kind},
       {"title", text.title},
       {"state", kOutcomeKeys[static_cast<size_t>(outcome.state)]},
       {"basis", outcome.summary->answers.are_findings_of_steps ? "step" : "trace"},
       {"share_before", is_new ? 0 : finding.share},
       {"share_after", outcome.share_after},
       {"gain_ns", predicted(&analysis::Finding::Gain::ns)},
       {"gain_low_ns", predicted(&analysis::Finding::Gain::low_ns)},
       {"gain_high_ns", predicted(&analysis::Finding::Gain::high_ns)},
       {"gained_ns", outcome.gained_ns ? Json(std::llround(*outcome.gained_ns)) : Json()},
       {"against_prediction", against ? Json(kAgainst[static_cast<size_t>(*against)]) : Json()}});
}

}  // namespace gputap::report
