// The sentences for findings and places, which the page, the JSON and the HTML share.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/summary.h"
#include "base/text/short_names.h"

namespace gputap::report {

struct FindingText {
  // For scripts.
  std::string_view kind;
  std::string title;
  std::string remedy;
  // Sentences that stand between those two.
  std::vector<std::string> details;
  // Another remedy, with its gain.
  std::string alternative;
};

FindingText text_of(const analysis::Finding& finding, const analysis::Answers& answers,
                    const ShortNames& names);
// "5.02 ms a step", or "1.20 s". Empty where it has no cost.
std::string cost_text(const analysis::Finding& finding, const analysis::Answers& answers);
// Its title, its cost and whether it is inferred, as sentences.
std::string headline_text(const analysis::Finding& finding, const FindingText& text,
                          const analysis::Answers& answers);
// A sentence. Empty where it has no gain.
std::string gain_text(const analysis::Finding& finding, const analysis::Answers& answers);
// The rank that failed, hung or came late.
const analysis::ProcessRef* culprit_of(const analysis::Finding& finding, const analysis::Answers& answers);

// The line under a table that shows only the first `top` of its rows. Empty where those are all.
std::string omitted_text(size_t rows, size_t top);

// What is left of a line for a name, which gets some room however narrow the page.
inline size_t room_after(std::string_view label, size_t width) {
  return std::max(width, label.size() + 16) - label.size();
}
// A section's, with an empty line above it.
std::string title_line(const std::string& title, size_t width);
// Empty without a place.
std::string place_line(const std::string& label, const std::string& place, size_t width);
// For a place or a path, which ends in what tells it apart.
std::string keep_end(std::string_view text, size_t width);
// "train.py:12 in main". An installed package's file goes by the package.
std::string place_text(const model::Place& place);
// Its place, or else its operator and ranges. Empty where it has none.
std::string site_text(const model::Site& site);
// "rank 2", or "process 411".
std::string who_text(const analysis::ProcessRef& who);
std::string difference_text(const analysis::SlowStep::Difference& difference, const ShortNames& names);

// Stands for its `held_before_bytes` among the holders.
const char* unseen_holder_text(const analysis::HeldMemory& held);

// What a light recording does not know. Empty for any other.
std::vector<std::string> light_sentences(const analysis::Summary& summary);

// What part of the run the traces hold. None where that is all of it.
std::vector<std::string> part_sentences(const analysis::Summary& summary);

// The kind that a pause would have if it recurred. Empty for any other finding.
std::string_view cause_of_pause(const analysis::Finding& finding, const analysis::Answers& answers,
                                const ShortNames& names);

// What comes ahead of any finding: that the job failed, or that the GPU was mostly idle.
std::vector<std::string> opening_sentences(const analysis::Summary& summary);
// Empty where the trace has no estimate.
std::string overhead_text(const analysis::Answers& answers);
// Empty where there is a finding, or too little is known to say that there is none.
std::string no_finding_text(const analysis::Answers& answers);

}  // namespace gputap::report
