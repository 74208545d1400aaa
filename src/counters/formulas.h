// Metrics with their names resolved, down to hardware counters and the device's constants.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "counters/catalogue.h"
#include "counters/expression.h"
#include "counters/place.h"

namespace gputap::counters {

struct HardwareCounter {
  Definition definition;
  // An accumulator adds up the counter in the register before its own. This is that one's number.
  std::optional<uint32_t> follows;
};

// One step of the graph that all metrics share. Only kNumber and what has operands keep their `op`.
struct Step : Node {
  enum class Input : uint8_t { kNone, kCounter, kConstant, kDuration };

  Input input = Input::kNone;
  // The number of the counter or constant.
  uint32_t source = 0;
};

struct Formulas {
  // The steps that `result` needs, itself too, in rising order.
  std::vector<size_t> steps_for(size_t result) const;

  std::vector<Step> steps;
  std::vector<HardwareCounter> counters;
};

class Resolver {
 public:
  explicit Resolver(const Catalogue& catalogue) : catalogue_(catalogue) {}

  // Gives the step of its result. Throws UsageError, which names the metric and the line at fault.
  size_t resolve(const std::string& name);
  // Only a name that the user gave gets advice: finding it is slow.
  bool knows(const std::string& name) const;

  const Formulas& formulas() const { return formulas_; }

 private:
  // A step, or why there is none.
  struct Outcome {
    size_t step = 0;
    std::string failure;
  };

  Outcome bind(const std::string& name);
  Outcome bind_defined(const Definition& definition);
  Outcome bind_formula(const Definition& definition);
  Outcome bind_accumulator(const std::string& accumulator, const Outcome& level);
  Outcome add_counter(const Definition& definition, std::optional<uint32_t> follows);
  Outcome add(Step step);
  Outcome unknown(const std::string& name) const;

  const Catalogue& catalogue_;
  Formulas formulas_;
  std::map<std::string, Outcome> known_;
  std::vector<const Definition*> under_way_;
  // rocprof's files put SQ_ACCUM_PREV right after the counter that it is to add up.
  Outcome last_sq_counter_{0, "no SQ counter stands before SQ_ACCUM_PREV for it to add up"};
};

}  // namespace gputap::counters
