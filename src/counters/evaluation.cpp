#include "counters/evaluation.h"

#include <algorithm>
#include <cmath>

#include "counters/constants.h"
#include "counters/nvidia_metrics.h"

namespace gputap::counters {
namespace {

const double kAbsent = NAN;

// In order of their places.
using Cells = std::vector<std::pair<Place, double>>;

// Arithmetic is on totals. It is also done instance by instance, for a reduction or selection around it.
struct Worked : Quantity {
  bool is_constant = false;
  // Empty where the value has no places.
  Cells cells;
};

double apply(Operator op, double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return kAbsent;
  switch (op) {
    case Operator::kSubtract:
      return a - b;
    case Operator::kMultiply:
      return a * b;
    case Operator::kDivide:
      return b != 0 ? a / b : kAbsent;
    case Operator::kLeast:
    case Operator::kMinimum:
      return std::min(a, b);
    case Operator::kGreatest:
    case Operator::kMaximum:
      return std::max(a, b);
    default:
      return a + b;
  }
}

double weight_of(Operator op, const Worked& a, const Worked& b) {
  if (op == Operator::kDivide && !b.is_constant) {
    // Two ratios are taken to share their denominator, as two rates do.
    return std::abs(b.value) * (b.weight != 0 ? b.weight : a.weight != 0 ? a.weight : 1);
  }
  if (op == Operator::kMultiply && a.weight != 0 && b.weight != 0) return a.weight * b.weight;
  return a.weight != 0 ? a.weight : b.weight;
}

Worked combine(Operator op, const Worked& a, const Worked& b) {
  Worked result{{apply(op, a.value, b.value), weight_of(op, a, b)}, a.is_constant && b.is_constant};
  const bool is_a_spread = a.cells.size() > 1;
  const bool is_b_spread = b.cells.size() > 1;
  const auto same_place = [](const auto& x, const auto& y) { return x.first == y.first; };
  // Two different blocks have only their totals in common.
  if (is_a_spread && is_b_spread &&
      !std::equal(a.cells.begin(), a.cells.end(), b.cells.begin(), b.cells.end(), same_place))
    return result;
  if (is_a_spread || is_b_spread) result.cells = is_a_spread ? a.cells : b.cells;
  for (size_t at = 0; at < result.cells.size(); ++at) {
    result.cells[at].second =
        apply(op, is_a_spread ? a.cells[at].second : a.value, is_b_spread ? b.cells[at].second : b.value);
  }
  return result;
}

Worked totalled(Cells cells, double weight) {
  Worked result{{cells.empty() ? kAbsent : 0, weight}};
  std::sort(cells.begin(), cells.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  for (const auto& [place, value] : cells) result.value += value;
  result.cells = std::move(cells);
  return result;
}

Worked narrow(const Step& step, const Worked& operand) {
  if (operand.cells.empty()) return operand;
  Cells kept;
  if (step.op == Operator::kSelect) {
    for (const auto& cell : operand.cells) {
      if (step.indices[index_in(cell.first, step.dimensions)]) kept.push_back(cell);
    }
    return totalled(std::move(kept), operand.weight);
  }
  std::map<Place, std::pair<double, size_t>> groups;
  for (const auto& [place, value] : operand.cells) {
    auto& [reduced, count] = groups[place & ~step.dimensions];
    reduced = count++ == 0 ? value : apply(step.op, reduced, value);
  }
  for (const auto& [place, group] : groups)
    kept.emplace_back(place,
                      group.first / (step.op == Operator::kMean ? static_cast<double>(group.second) : 1));
  return totalled(std::move(kept), operand.weight);
}

}  // namespace

std::vector<Quantity> evaluate(const Formulas& formulas, std::span<const size_t> steps,
                               std::span<const size_t> results, std::span<const Reading> readings,
                               const Device& agent, uint64_t duration_ns) {
  const auto duration = static_cast<double>(duration_ns);
  std::vector<Cells> cells(formulas.counters.size());
  for (const Reading& reading : readings) {
    if (reading.counter < cells.size()) cells[reading.counter].emplace_back(reading.place, reading.value);
  }
  std::vector<Worked> worked(formulas.steps.size());
  for (const size_t at : steps) {
    const Step& step = formulas.steps[at];
    if (step.input == Step::Input::kCounter) {
      // CUPTI keeps the denominators of its own ratios to itself. For most of them it is the time.
      const Definition& counter = formulas.counters[step.source].definition;
      worked[at] = totalled(std::move(cells[step.source]),
                            counter.block.empty() && !adds_up(counter.name) ? duration : 0);
    } else if (step.input == Step::Input::kDuration) {
      worked[at] = {{duration}};
    } else if (operand_count(step.op) == 0) {
      worked[at] = {{step.input == Step::Input::kConstant ? constant_value(step.source, agent) : step.number},
                    true};
    } else {
      worked[at] = operand_count(step.op) == 1 ? narrow(step, worked[step.left])
                                               : combine(step.op, worked[step.left], worked[step.right]);
    }
  }
  std::vector<Quantity> quantities;
  for (const size_t at : results) {
    const Worked& result = worked[at];
    quantities.push_back(
        {std::isfinite(result.value) && std::isfinite(result.weight) ? result.value : kAbsent,
         result.is_constant ? 1 : result.weight});
  }
  return quantities;
}

}  // namespace gputap::counters
