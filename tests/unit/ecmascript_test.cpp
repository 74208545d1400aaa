#include "counters/ecmascript.h"

#include <gmock/gmock.h>

#include <random>
#include <regex>
#include <string>
#include <vector>

#include "counters/expression.h"

namespace gputap::test {
namespace {

using counters::EcmaScriptPattern;

std::string random_pattern(std::mt19937& random, int depth) {  // NOLINT(misc-no-recursion): bounded
  const auto one_of = [&](const std::vector<std::string>& all) { return all[random() % all.size()]; };
  std::string pattern;
  for (auto terms = random() % 4; terms-- != 0;) {
    const auto kind = depth == 0 ? 0 : random() % 6;
    // In libstdc++, ^ and \b within a lookahead take its start for that of the text.
    if (kind == 1) pattern += one_of({"(?=", "(?!"}) + one_of({"a", ".*b", "_|1", "\\w+$", "a(?!b)"}) + ")";
    if (kind == 2) pattern += one_of({"^", "$", "\\b", "|"});
    if (kind == 1 || kind == 2) continue;
    pattern += kind == 3 ? one_of({"(", "(?:"}) + random_pattern(random, depth - 1) + ")"
                         : one_of({"a", "b", ".", "\\d", "\\W", "\\s", "[a-c]", "[^a_]", "[\\d-]", "\\(",
                                   "\\x61", "[[:alpha:]]"});
    pattern += one_of({"", "", "", "*", "+", "?", "*?", "{2}", "{0,2}", "{2,}"});
  }
  return pattern;
}

TEST(EcmaScriptPattern, FindsWhatStdRegexFinds) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    const std::string pattern = random_pattern(random, 2);
    const EcmaScriptPattern ours(pattern);
    const std::regex theirs(pattern);
    for (int attempt = 0; attempt < 10; ++attempt) {
      std::string text(random() % 7, ' ');
      for (char& letter : text) letter = "aab1_( -"[random() % 8];
      ASSERT_EQ(ours.is_found_in(text), std::regex_search(text, theirs)) << pattern << " in " << text;
    }
  }
}

TEST(EcmaScriptPattern, TakesLongNamesAndBackReferences) {
  const std::string name(100'000, 'a');
  EXPECT_TRUE(EcmaScriptPattern("^(?:(?!b).)*b").is_found_in(name + "b"));
  EXPECT_FALSE(EcmaScriptPattern(".*gemm.*nn").is_found_in(name + "n", true));
  EXPECT_TRUE(EcmaScriptPattern(R"(<(\w+), \1>)").is_found_in("add<int, int>"));
  EXPECT_FALSE(EcmaScriptPattern(R"(<(\w+), \1>)").is_found_in("add<int, float>"));
}

TEST(EcmaScriptPattern, GivesUpOnWhatWouldBacktrackForEver) {
  const std::string name = std::string(100, 'a') + "cb";
  for (const bool if_undecided : {false, true})
    EXPECT_EQ(EcmaScriptPattern("^(a|aa)+b").is_found_in(name, if_undecided), if_undecided);
}

TEST(EcmaScriptPattern, NamesWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> cases{{"tick(int", "missing closing parenthesis"},
                                                               {"tick)", "unmatched closing"},
                                                               {"*tick", "quantifier"},
                                                               {"[a", "missing terminating ]"},
                                                               {"a{3,2}", "out of order"},
                                                               {"[z-a]", "out of order"},
                                                               {std::string(9000, '('), "nested"}};
  for (const auto& [pattern, cause] : cases) {
    EXPECT_THAT([&pattern = pattern] { EcmaScriptPattern{pattern}; },
                testing::ThrowsMessage<counters::UsageError>(testing::HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace gputap::test
