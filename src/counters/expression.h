// The formulas of derived metrics, in both of AMD's dialects. docs/counters.md has the grammar.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "counters/place.h"

namespace gputap::counters {

// Of brackets in a formula, and of metrics that are defined by other metrics.
inline constexpr size_t kMaxNesting = 64;
inline constexpr size_t kMaxFormulaBytes = 16384;

// What the user asked for or wrote cannot be used. The message says why.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

enum class Operator : uint8_t {
  kNumber,
  kName,
  kAccumulate,
  // On two operands.
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kLeast,
  kGreatest,
  kFirstKnown,
  // On one.
  kSelect,
  kSum,
  kMean,
  kMinimum,
  kMaximum,
};

constexpr int operand_count(Operator op) { return op < Operator::kAdd ? 0 : op < Operator::kSelect ? 2 : 1; }

struct Node {
  Operator op{};
  // Places of earlier nodes.
  size_t left = 0;
  size_t right = 0;
  double number = 0;
  std::string name;
  // kAccumulate: the counter that adds up `name`.
  std::string accumulator;
  // A reduction: those that it removes. kSelect: the one that it cuts, and the indices that stay.
  Dimensions dimensions = 0;
  Indices indices;
};

// Operands come before their users, so nothing that walks it needs to recurse. The last node is the result.
using Expression = std::vector<Node>;

// Throws UsageError, with the column.
Expression parse_expression(std::string_view text);

}  // namespace gputap::counters
