// The findings that come of comparing ranks.
#pragma once

#include <vector>

#include "analysis/findings.h"
#include "analysis/ranks/rank_answers.h"

namespace gputap::analysis {

Finding finding_of(const trace::Trace& trace, const Straggler& straggler);

// Takes the waiting whose cause is known out of the exposed communication, and adds findings for it.
// `findings` are ranked, and stay so. `step_ns` is the time that their gains are of, and `all_ns` that of
// their costs.
void explain_waiting(const RankAnswers& answers, uint64_t step_ns, uint64_t all_ns,
                     std::vector<Finding>& findings);

}  // namespace gputap::analysis
