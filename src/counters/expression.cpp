#include "counters/expression.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <optional>

namespace gputap::counters {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
// NVIDIA's names have dots, and rocprof's raw events a colon, as in SQ:4.
bool is_name_part(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '.' || c == ':';
}

std::optional<Operator> reduction_named(std::string_view name) {
  if (name == "sum") return Operator::kSum;
  if (name == "avr" || name == "avg") return Operator::kMean;
  if (name == "min") return Operator::kMinimum;
  return name == "max" ? std::optional(Operator::kMaximum) : std::nullopt;
}

// NOLINTBEGIN(misc-no-recursion): bounded by kMaxNesting
class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  Expression parse() {
    sum();
    if (peek() != '\0' || at_ != text_.size()) fail("an operator");
    return std::move(nodes_);
  }

 private:
  [[noreturn]] void fail(std::string_view expected) const {
    throw UsageError("expected " + std::string(expected) + " at column " + std::to_string(at_ + 1) +
                     " of its formula");
  }

  char peek() {
    while (at_ < text_.size() && std::isspace(static_cast<unsigned char>(text_[at_])) != 0) ++at_;
    return at_ < text_.size() ? text_[at_] : '\0';
  }

  bool take(char symbol) {
    if (peek() != symbol) return false;
    ++at_;
    return true;
  }

  void expect(char symbol) {
    if (!take(symbol)) fail(std::string{'"', symbol, '"'});
  }

  std::string_view word() {
    peek();
    const size_t begin = at_;
    while (at_ < text_.size() && is_name_part(text_[at_])) ++at_;
    return text_.substr(begin, at_ - begin);
  }

  template <class Number>
  Number number(std::string_view expected) {
    peek();
    Number value{};
    const auto [end, error] = std::from_chars(text_.data() + at_, text_.data() + text_.size(), value);
    if (error != std::errc{}) fail(expected);
    at_ = static_cast<size_t>(end - text_.data());
    return value;
  }

  uint8_t index() { return number<uint8_t>("an index from 0 to 255"); }

  size_t add(Node node) {
    nodes_.push_back(std::move(node));
    return nodes_.size() - 1;
  }

  size_t sum() {
    if (depth_++ > kMaxNesting) fail("at most " + std::to_string(kMaxNesting) + " levels of brackets");
    size_t left = product();
    while (peek() == '+' || peek() == '-') {
      const Operator op = text_[at_++] == '+' ? Operator::kAdd : Operator::kSubtract;
      left = add({op, left, product()});
    }
    --depth_;
    return left;
  }

  size_t product() {
    size_t left = signed_operand();
    while (peek() == '*' || peek() == '/') {
      const Operator op = text_[at_++] == '*' ? Operator::kMultiply : Operator::kDivide;
      left = add({op, left, signed_operand()});
    }
    return left;
  }

  size_t signed_operand() {
    if (!take('-')) return operand();
    return add({Operator::kMultiply, add({.op = Operator::kNumber, .number = -1}), operand()});
  }

  size_t operand() {
    if (take('(')) return closed(sum());
    if (is_digit(peek()) || peek() == '.')
      return add({.op = Operator::kNumber, .number = number<double>("a number")});
    std::string name(word());
    if (name.empty()) fail("a name, a number or \"(\"");
    if (take('(')) return closed(call(name));
    // It stays part of the name, since files define metrics such as TCC_REQ[100].
    if (take('[')) {
      name += "[" + std::to_string(number<uint16_t>("an index")) + "]";
      expect(']');
    }
    return add({.op = Operator::kName, .name = std::move(name)});
  }

  size_t closed(size_t node) {
    expect(')');
    return node;
  }

  size_t call(std::string_view function) {
    if (function == "reduce") return reduce();
    if (function == "select") return select();
    if (function == "accumulate") return accumulate();
    if (function == "least") return fold(Operator::kLeast);
    if (function == "greatest") return fold(Operator::kGreatest);
    if (function == "first_known") return fold(Operator::kFirstKnown);
    if (const auto op = reduction_named(function)) return over_instances(*op);
    throw UsageError("there is no function " + std::string(function));
  }

  size_t fold(Operator op) {
    size_t left = sum();
    while (take(',')) left = add({op, left, sum()});
    return left;
  }

  // The XML dialect's sum(C,n): over the first n instances, each of them a total over the engines.
  size_t over_instances(Operator op) {
    Node first{.op = Operator::kSelect, .left = sum(), .dimensions = mask_of(Dimension::kInstance)};
    expect(',');
    first.indices = ~(~Indices() << number<uint16_t>("a number of instances"));
    const size_t totals = add({.op = Operator::kSum, .left = add(first), .dimensions = ~first.dimensions});
    return add({.op = op, .left = totals, .dimensions = kAllDimensions});
  }

  Dimensions dimension() {
    constexpr std::array<std::string_view, 7> kNames{"XCC",           "AID",          "AGENT", "INSTANCE",
                                                     "SHADER_ENGINE", "SHADER_ARRAY", "WGP"};
    const std::string_view name = word();
    for (size_t each = 0; each < kNames.size(); ++each) {
      if (name == "DIMENSION_" + std::string(kNames[each])) return mask_of(static_cast<Dimension>(each));
    }
    at_ -= name.size();
    fail("a dimension such as DIMENSION_XCC");
  }

  size_t reduce() {
    const size_t operand = sum();
    expect(',');
    const std::optional<Operator> op = reduction_named(word());
    if (!op) fail("sum, avr, min or max");
    Dimensions removed = kAllDimensions;
    if (take(',')) {
      expect('[');
      for (removed = dimension(); take(',');) removed |= dimension();
      expect(']');
    }
    return add({.op = *op, .left = operand, .dimensions = removed});
  }

  size_t select() {
    size_t operand = sum();
    expect(',');
    expect('[');
    do {
      Node cut{.op = Operator::kSelect, .left = operand, .dimensions = dimension()};
      expect('=');
      expect('[');
      do {
        const uint8_t first = index();
        const uint8_t last = take(':') ? index() : first;
        for (size_t each = first; each <= last; ++each) cut.indices.set(each);
      } while (take(','));
      expect(']');
      operand = add(cut);
    } while (take(','));
    expect(']');
    return operand;
  }

  size_t accumulate() {
    Node node{.op = Operator::kAccumulate, .name = std::string(word())};
    expect(',');
    const std::string_view resolution = word();
    if (resolution != "HIGH_RES" && resolution != "LOW_RES") fail("HIGH_RES or LOW_RES");
    node.accumulator = resolution == "HIGH_RES" ? "SQ_ACCUM_PREV_HIRES" : "SQ_ACCUM_PREV";
    return add(std::move(node));
  }

  std::string_view text_;
  size_t at_ = 0;
  size_t depth_ = 0;
  Expression nodes_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Expression parse_expression(std::string_view text) {
  if (text.size() > kMaxFormulaBytes) throw UsageError("its formula is longer than 16 KiB");
  return Parser(text).parse();
}

}  // namespace gputap::counters
