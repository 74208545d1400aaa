// Takes evaluations and prefills out of the steps.
#pragma once

#include <span>

#include "model/evaluations.h"
#include "model/phases.h"
#include "model/steps.h"

namespace gputap::model {

// One for each token after the first. No spans where none was decoded.
ProcessSteps steps_by_decoding(std::span<const Generation> generations);

// Cuts an evaluation off the beginning or the end of a step. One in its middle is a part of it.
void cut_evaluations(ProcessSteps& steps, std::span<const Evaluation> evaluations);

void add_breaks(ProcessSteps& steps, std::span<const Evaluation> evaluations,
                std::span<const Generation> generations);

}  // namespace gputap::model
