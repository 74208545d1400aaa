// The parts of a report that speak of several ranks.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "report/wording.h"

namespace gputap::report {

FindingText hang_text(const analysis::RankAnswers& answers, const ShortNames& names);
FindingText straggler_text(const analysis::RankAnswers& answers, const ShortNames& names);
FindingText imbalance_text(const analysis::Imbalance& imbalance);
FindingText bubble_text(const analysis::Pipeline& pipeline);

// "data (3)", by PyTorch's description and name.
std::string communicator_text(const analysis::CommunicatorSummary& communicator);
// "ranks 0-3, 8", or "process 411".
std::string ranks_text(std::span<const analysis::ProcessRef> all);
// "0-3, 8". A long one is cut.
std::string rank_list_text(std::vector<uint32_t> ranks);

// Where each process stood, and who waited.
std::string standing_sections(const analysis::RankAnswers& answers, const ShortNames& names, size_t width,
                              size_t top);
std::string communicator_section(const analysis::RankAnswers& answers, size_t width, size_t top);

}  // namespace gputap::report
