#include "counters/formulas.h"

#include <algorithm>
#include <set>

#include "base/words.h"
#include "counters/constants.h"

namespace gputap::counters {
namespace {

constexpr std::string_view kDuration = "duration_ns";
constexpr size_t kMaxSteps = size_t{1} << 20;

std::string titled(const Definition& definition) {
  return definition.name + (definition.origin.empty() ? "" : " (" + definition.origin + ")");
}

// The 3 of TCC_HIT[3].
std::optional<uint8_t> instance_in(std::string_view name) {
  const size_t open = name.rfind('[');
  if (open == std::string_view::npos || !name.ends_with(']')) return {};
  return whole_number<uint8_t>(name.substr(open + 1, name.size() - open - 2));
}

}  // namespace

std::vector<size_t> Formulas::steps_for(size_t result) const {
  std::set<size_t> needed{result};
  // Operands come earlier, so one walk backwards meets them all.
  for (auto at = needed.end(); at != needed.begin();) {
    const Step& step = steps[*--at];
    if (operand_count(step.op) >= 1) needed.insert(step.left);
    if (operand_count(step.op) == 2) needed.insert(step.right);
  }
  return {needed.begin(), needed.end()};
}

bool Resolver::knows(const std::string& name) const {
  return catalogue_.find(name) || constant_named(name) || name == kDuration ||
         (instance_in(name) && catalogue_.find(name.substr(0, name.rfind('['))));
}

size_t Resolver::resolve(const std::string& name) {
  under_way_.clear();
  const Outcome outcome = bind(name);
  if (!outcome.failure.empty()) throw UsageError(outcome.failure);
  return outcome.step;
}

Resolver::Outcome Resolver::add(Step step) {
  if (formulas_.steps.size() == kMaxSteps) throw UsageError("the formulas have over a million terms");
  formulas_.steps.push_back(std::move(step));
  return {formulas_.steps.size() - 1};
}

Resolver::Outcome Resolver::unknown(const std::string& name) const {
  return {0, (under_way_.empty() ? "" : titled(*under_way_.back()) + ": ") + catalogue_.architecture() +
                 " has no " + name};
}

Resolver::Outcome Resolver::add_counter(const Definition& definition, std::optional<uint32_t> follows) {
  // Two names for one event share its register.
  const std::string event =
      definition.block.empty() ? definition.name : definition.block + " " + std::to_string(definition.event);
  const auto [entry, is_new] =
      known_.try_emplace(" " + event + (follows ? " " + std::to_string(*follows) : ""));
  if (is_new) {
    entry->second = add({{}, Step::Input::kCounter, static_cast<uint32_t>(formulas_.counters.size())});
    formulas_.counters.push_back({definition, follows});
  }
  return entry->second;
}

Resolver::Outcome Resolver::bind_accumulator(const std::string& accumulator, const Outcome& level) {
  if (!level.failure.empty()) return level;
  const std::optional<Definition> definition = catalogue_.find(accumulator);
  if (!definition || definition->block.empty()) return unknown(accumulator);
  const Step& step = formulas_.steps[level.step];
  if (step.input != Step::Input::kCounter || formulas_.counters[step.source].follows ||
      formulas_.counters[step.source].definition.block != definition->block)
    return unknown("accumulator for anything but a counter of its " + definition->block + " block");
  return add_counter(*definition, step.source);
}

// NOLINTBEGIN(misc-no-recursion): bounded by kMaxNesting
Resolver::Outcome Resolver::bind(const std::string& name) {
  if (const std::optional<Definition> definition = catalogue_.find(name)) return bind_defined(*definition);
  if (const std::optional<uint32_t> constant = constant_named(name))
    return add({{}, Step::Input::kConstant, *constant});
  if (name == kDuration) return add({{}, Step::Input::kDuration});
  const std::optional<uint8_t> instance = instance_in(name);
  const std::optional<Definition> whole =
      instance ? catalogue_.find(name.substr(0, name.rfind('['))) : std::nullopt;
  if (!instance || !whole) return unknown(name);
  Outcome all = bind_defined(*whole);
  if (!all.failure.empty()) return all;
  return add({{.op = Operator::kSelect,
               .left = all.step,
               .dimensions = mask_of(Dimension::kInstance),
               .indices = Indices().set(*instance)}});
}

Resolver::Outcome Resolver::bind_defined(const Definition& definition) {
  if (!definition.flaw.empty()) return {0, titled(definition) + ": " + definition.flaw};
  if (definition.formula.empty()) {
    if (definition.name.starts_with("SQ_ACCUM_PREV"))
      return bind_accumulator(definition.name, last_sq_counter_);
    if (is_nvidia(catalogue_.architecture()) && !definition.block.empty())
      return unknown("block " + definition.block);
    Outcome counter = add_counter(definition, {});
    if (definition.block == "SQ") last_sq_counter_ = counter;
    return counter;
  }
  if (const auto known = known_.find(definition.name); known != known_.end()) return known->second;
  const auto again = std::find_if(under_way_.begin(), under_way_.end(),
                                  [&](const Definition* each) { return each->name == definition.name; });
  if (again != under_way_.end()) {
    std::string circle;
    for (auto each = again; each != under_way_.end(); ++each) circle += (*each)->name + " -> ";
    return {0, titled(definition) + ": it is defined by itself: " + circle + definition.name};
  }
  if (under_way_.size() == kMaxNesting)
    throw UsageError(titled(*under_way_[0]) + ": it is defined through more than 64 others in a row");
  under_way_.push_back(&definition);
  const Outcome outcome = bind_formula(definition);
  under_way_.pop_back();
  return known_[definition.name] = outcome;
}

Resolver::Outcome Resolver::bind_formula(const Definition& definition) {
  Expression nodes;
  try {
    nodes = parse_expression(definition.formula);
  } catch (const UsageError& refusal) {
    return {0, titled(definition) + ": " + refusal.what()};
  }
  std::vector<Outcome> bound;
  for (const Node& node : nodes) {
    const int operands = operand_count(node.op);
    const Outcome left = operands >= 1 ? std::move(bound[node.left]) : Outcome();
    const Outcome right = operands == 2 ? std::move(bound[node.right]) : Outcome();
    if (node.op == Operator::kName) {
      bound.push_back(bind(node.name));
    } else if (node.op == Operator::kAccumulate) {
      bound.push_back(bind_accumulator(node.accumulator, bind(node.name)));
    } else if (node.op == Operator::kFirstKnown) {
      bound.push_back(left.failure.empty() || !right.failure.empty() ? left : right);
    } else if (!left.failure.empty() || !right.failure.empty()) {
      bound.push_back(left.failure.empty() ? right : left);
    } else {
      Step step{node};
      step.left = left.step;
      step.right = right.step;
      bound.push_back(add(std::move(step)));
    }
  }
  return bound.back();
}
// NOLINTEND(misc-no-recursion)

}  // namespace gputap::counters
