// Gives each stretch of a process its phase, once its evaluations, generations and steps are known.
#pragma once

#include "model/model.h"
#include "model/stretches.h"

namespace gputap::model {

// `phases` comes with its evaluations and generations, and gets the rest.
void book_phases(const Model& model, uint32_t process, const Stretches& stretches, ProcessPhases& phases,
                 trace::Spool<PhaseChange>& changes);

}  // namespace gputap::model
