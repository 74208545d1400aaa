// ECMAScript's regular expressions, as rocprofv3 gets them from std::regex.
//
// This runs on an application's thread, on names of up to 1 MiB. std::regex recurses for each letter, PCRE2
// and Boost can backtrack for ever, and RE2 has no lookahead. Here a search reads the text once.
#pragma once

#include <bitset>
#include <cstdint>
#include <string_view>
#include <vector>

namespace gputap::counters {

class EcmaScriptPattern {
 public:
  // Throws UsageError, also for a back reference.
  explicit EcmaScriptPattern(std::string_view pattern);

  bool is_found_in(std::string_view text) const;

 private:
  class Parser;
  struct Search;

  struct Step {
    enum class Kind : uint8_t { kLetter, kFork, kJump, kBegin, kEnd, kBoundary, kAhead };

    Kind kind{};
    // An index of `sets_` or `programs_`, or the distance to another step.
    int32_t operand = 0;
    bool is_negated = false;
  };
  // It takes the text from right to left, so at each place it is known which lookaheads hold there.
  using Program = std::vector<Step>;

  // Moves `search` to the place `at`. `found` says which of the earlier programs have a match there.
  bool begins_at(const Program& program, Search& search, std::string_view text, size_t at,
                 const std::vector<bool>& found) const;
  static bool holds(const Step& assertion, std::string_view text, size_t at, const std::vector<bool>& found);

  std::vector<std::bitset<256>> sets_;
  // Each lookahead before what it is part of, and so the whole pattern last.
  std::vector<Program> programs_;
};

}  // namespace gputap::counters
