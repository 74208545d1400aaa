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

TEST(EcmaScriptPattern, EndsOnWhatMakesBacktrackingRunForEver) {
  const std::string name(100'000, 'a');
  for (const char* pattern : {"(a*)*b", "(a|aa)+b", ".*.*.*.*b", "^(?:(?!.*b).)*b"}) {
    EXPECT_FALSE(EcmaScriptPattern(pattern).is_found_in("c" + name)) << pattern;
    EXPECT_EQ(EcmaScriptPattern(pattern).is_found_in(name + "b"), pattern[0] != '^') << pattern;
  }
}

TEST(EcmaScriptPattern, NamesWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"tick(int", "not closed"}, {"tick)", "closes nothing"},  {"*tick", "nothing for *"},
      {"[a", "within [ ]"},       {"a{3,2}", "a count"},        {"a{", "a count"},
      {"[z-a]", "a range"},       {"(a)\\1", "back reference"}, {"(?i)a", "a group"},
      {"\\x6", "hexadecimal"},    {"(a{999}){999}", "32,768"},  {std::string(9000, '('), "64 deep"}};
  for (const auto& [pattern, cause] : cases) {
    EXPECT_THAT([&pattern = pattern] { EcmaScriptPattern{pattern}; },
                testing::ThrowsMessage<counters::UsageError>(testing::HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace gputap::test
