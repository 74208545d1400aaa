// Hands the findings to advice/, with the replay that they are of.
#pragma once

#include "analysis/summary.h"

namespace gputap::analysis {

// It also sets the program and the summary's replay, since that is mostly of the same graph.
void rank_findings(const model::Model& model, Summary& summary);

}  // namespace gputap::analysis
