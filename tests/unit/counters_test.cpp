#include <gmock/gmock.h>

#include <cmath>

#include "analysis/verdict.h"
#include "counters/passes.h"
#include "counters/plan.h"
#include "unit/property.h"

namespace gputap::test {
namespace {

using counters::Dimension;
using counters::Quantity;
using testing::HasSubstr;

// Over the counters A, B and C, of one block.
counters::Plan plan_of(const std::string& formula) {
  counters::Definitions definitions{{"F", {.name = "F", .formula = formula, .origin = "own.xml, line 7"}}};
  for (const uint32_t event : {0U, 1U, 2U}) {
    const std::string name(1, static_cast<char>('A' + event));
    definitions[name] = {.name = name, .block = "TCC", .event = event};
  }
  return {counters::Catalogue("gfx90a", definitions), std::vector<std::string>{"F"}};
}

// Each counter's values are of instances 0 and 1 on die 0, and then on die 1.
Quantity value_of(const std::string& formula,
                  const std::vector<std::vector<double>>& values = {{1, 2, 3, 10}, {2, 2, 2, 2}, {0}}) {
  const counters::Plan plan = plan_of(formula);
  std::vector<counters::Reading> readings;
  for (const counters::Wanted& wanted : plan.runs()[0]) {
    for (size_t at = 0; at < values[wanted.event].size(); ++at)
      readings.push_back({wanted.counter,
                          place_at(Dimension::kXcc, at / 2) | place_at(Dimension::kInstance, at % 2),
                          values[wanted.event][at]});
  }
  return plan.evaluate(readings, Device{.compute_units = 104, .simds_per_unit = 4}, 500).at(0);
}

std::string problem_of(const std::string& formula) { return plan_of(formula).gaps().at(0).reason; }

TEST(Formulas, BothDialectsMeanWhatAmdDocuments) {
  const std::vector<std::pair<const char*, double>> cases{
      {"A", 16},
      {"A-B-1", 7},
      {"A/B/2", 1},
      {"0.5*-A", -8},
      {"A[1]", 12},
      {"sum(A,1)", 4},
      {"max(A,16)", 12},
      {"avr(A,2)", 8},
      {"reduce(A,max)", 10},
      {"reduce(A,avr)", 4},
      {"reduce(A*B+1,min)", 3},
      {"reduce(reduce(A,sum,[DIMENSION_INSTANCE]),max)", 13},
      {"select(A,[DIMENSION_XCC=[1], DIMENSION_INSTANCE=[0]])", 3},
      {"SIMD_NUM/simd_per_cu", 104},
      {"A/duration_ns", 0.032},
      {"first_known(D+A,B)", 8},
      {"greatest(A,B,20)+least(A,B)", 28}};
  for (const auto& [formula, expected] : cases) EXPECT_EQ(value_of(formula).value, expected) << formula;
  for (const char* formula : {"A/C", "1+0*(A/C)", "reduce(A/C,max)", "A[2]", "SE_NUM"})
    EXPECT_TRUE(std::isnan(value_of(formula).value)) << formula;
}

TEST(Formulas, AnErrorNamesTheMetricAndItsLine) {
  EXPECT_EQ(problem_of("A+D"), "F (own.xml, line 7): gfx90a has no D");
  EXPECT_EQ(problem_of("A+F"), "F (own.xml, line 7): it is defined by itself: F -> F");
  EXPECT_EQ(problem_of("(A B)"), "F (own.xml, line 7): expected \")\" at column 4 of its formula");
  const auto nested = [](size_t depth) { return std::string(depth, '(') + "A" + std::string(depth, ')'); };
  EXPECT_EQ(value_of(nested(counters::kMaxNesting)).value, 16);
  EXPECT_THAT(problem_of(nested(counters::kMaxNesting + 1)), HasSubstr("at most 64 levels"));
  EXPECT_THAT(problem_of(nested(100000)), HasSubstr("longer than"));
}

struct Tree {
  std::string text;
  double value = 0;
  // 0 for a sum, 1 for a product, 2 for an operand.
  int binding = 2;
};

// Written with only the brackets that ordinary arithmetic needs.
Tree random_tree(int depth) {  // NOLINT(misc-no-recursion)
  const int kind = *rc::gen::resize(100, rc::gen::inRange(0, depth == 0 ? 2 : 8));
  if (kind == 0) return *rc::gen::arbitrary<bool>() ? Tree{"A", 16} : Tree{"B", 8};
  if (kind == 1) {
    const int number = *rc::gen::inRange(0, 9);
    return {std::to_string(number) + ".5", number + 0.5};
  }
  const Tree a = random_tree(depth - 1);
  const Tree b = random_tree(depth - 1);
  const int op = kind % 4;
  const auto bracketed = [](const Tree& tree, int least) {
    return tree.binding < least ? "(" + tree.text + ")" : tree.text;
  };
  const std::array values{a.value + b.value, a.value - b.value, a.value * b.value,
                          b.value != 0 ? a.value / b.value : NAN};
  return {bracketed(a, op / 2) + "+-*/"[op] + bracketed(b, op / 2 + 1), values.at(static_cast<size_t>(op)),
          op / 2};
}

TEST(Formulas, ArithmeticIsTheOrdinaryKind) {
  check_property([] {
    const Tree tree = random_tree(5);
    const double value = value_of(tree.text).value;
    RC_ASSERT((value == tree.value || (std::isnan(value) && std::isnan(tree.value))));
  });
}

TEST(Formulas, RatiosOverDispatchesAreThoseOfTheSummedCounters) {
  check_property([] {
    const std::string formula = *rc::gen::element<std::string>(
        "100*A/(A+B)", "100-100*A/B", "A/B+C/B", "(A+B)*64/CU_NUM", "(A/C)/(B/C)", "A/(B*CU_NUM)");
    analysis::CounterTotal total;
    std::vector<std::vector<double>> sums{{0}, {0}, {0}};
    for (int dispatch = 0; dispatch < 4; ++dispatch) {
      std::vector<std::vector<double>> values;
      for (std::vector<double>& sum : sums) sum[0] += values.emplace_back(1, *rc::gen::inRange(1, 100000))[0];
      const Quantity each = value_of(formula, values);
      total.add(each.value, each.weight);
    }
    RC_ASSERT(std::abs(total.overall() - value_of(formula, sums).value) < 1e-6);
  });
}

TEST(Passes, AreTheFewestThatHoldEveryCounter) {
  check_property([] {
    std::vector<counters::HardwareCounter> all;
    std::vector<std::vector<uint32_t>> metrics(5);
    std::map<std::string, size_t> needed;
    for (int count = *rc::gen::inRange(1, 40); count > 0; --count) {
      const std::string block = *rc::gen::element<std::string>("SQ", "TCC", "TA");
      std::optional<uint32_t> level;
      for (int part = block == "SQ" && *rc::gen::arbitrary<bool>() ? 2 : 1; part > 0;
           --part, ++needed[block]) {
        all.push_back({{.block = block}, level});
        level = all.size() - 1;
        metrics[*rc::gen::inRange<size_t>(0, 5)].push_back(*level);
      }
    }
    const counters::Passes passes = pack_passes(all, metrics);
    RC_ASSERT(passes.counters.size() ==
              std::max({(needed["SQ"] + 7) / 8, (needed["TCC"] + 3) / 4, (needed["TA"] + 1) / 2}));
    RC_ASSERT(passes.pass_of.size() == all.size());
    for (const std::vector<uint32_t>& pass : passes.counters) {
      std::map<std::string, size_t> used;
      for (size_t at = 0; at < pass.size(); ++at) {
        const counters::HardwareCounter& counter = all[pass[at]];
        RC_ASSERT(++used[counter.definition.block] <= counters::registers_in(counter.definition.block));
        RC_ASSERT((!counter.follows || pass.at(at - 1) == counter.follows));
      }
    }
  });
}

TEST(Verdicts, NameTheNearestLimit) {
  const auto bound = [](double memory, double compute, double occupancy, uint64_t ns) {
    analysis::Group kernel;
    kernel.durations.add(ns);
    kernel.counters["dram_percent"].add(memory, 1);
    kernel.counters["compute_percent"].add(compute, 1);
    kernel.counters["occupancy_percent"].add(occupancy, 1);
    return analysis::verdict_on(kernel).value_or(analysis::KernelVerdict()).bound;
  };
  EXPECT_THAT((std::array{bound(90, 70, 80, 99000), bound(70, 90, 10, 99000), bound(5, 5, 5, 3000),
                          bound(5, 5, 5, 99000), bound(30, 30, 80, 99000)}),
              testing::ElementsAre("memory", "compute", "launch", "occupancy", "latency"));
}

}  // namespace
}  // namespace gputap::test
