// Sums over the ledger: the breakdown, the costs of lines, operators and ranges, and what to fix.
#pragma once

#include "analysis/answers/answers.h"

namespace gputap::analysis {

// What costs less of the time than this is not worth a finding.
inline constexpr double kLeastFindingShare = 0.05;

Site site_of(const Context& context, const Ledger& ledger);
// The different places of a node and its parents: the ranges that something is inside.
std::vector<uint32_t> distinct_places(uint32_t node, const StackTree& stacks);

void draw_conclusions(Answers& answers);

}  // namespace gputap::analysis
