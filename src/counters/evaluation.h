// Works out metrics from the readings of one dispatch or sample.
#pragma once

#include <span>
#include <vector>

#include "counters/formulas.h"
#include "schema/records.h"

namespace gputap::counters {

struct Quantity {
  // NaN where it is absent.
  double value = 0;
  // Of a ratio, its denominator. The mean by these weights is the ratio of the summed counters. 0 for an
  // amount, which adds up.
  double weight = 0;
};

// Gives one quantity for each of `results`. `steps` holds all that they need, in rising order.
std::vector<Quantity> evaluate(const Formulas& formulas, std::span<const size_t> steps,
                               std::span<const size_t> results, std::span<const Reading> readings,
                               const Device& agent, uint64_t duration_ns);

}  // namespace gputap::counters
