#include "counters/ecmascript.h"

#include <array>
#include <optional>
#include <string>
#include <utility>

#include "base/words.h"
#include "counters/expression.h"

namespace gputap::counters {
namespace {

using Letters = std::bitset<256>;

Letters letters_between(unsigned char first, unsigned char last) {
  return ~Letters() >> (255U - last + first) << first;
}

// Not from <cctype>, whose answers depend on the application's locale.
std::optional<Letters> letters_named(std::string_view name) {
  constexpr auto kRanges =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"d", "09"},
                                                                    {"s", "\t\r  "},
                                                                    {"w", "09AZ__az"},
                                                                    {"digit", "09"},
                                                                    {"lower", "az"},
                                                                    {"upper", "AZ"},
                                                                    {"alpha", "AZaz"},
                                                                    {"alnum", "09AZaz"},
                                                                    {"graph", "!~"},
                                                                    {"print", " ~"},
                                                                    {"space", "\t\r  "},
                                                                    {"blank", "\t\t  "},
                                                                    {"xdigit", "09AFaf"},
                                                                    {"punct", "!/:@[`{~"},
                                                                    {"cntrl", "\x01\x1f\x7f\x7f"}});
  for (const auto& [known, ends] : kRanges) {
    if (known != name) continue;
    Letters letters;
    for (size_t at = 0; at < ends.size(); at += 2)
      letters |=
          letters_between(static_cast<unsigned char>(ends[at]), static_cast<unsigned char>(ends[at + 1]));
    return letters;
  }
  return std::nullopt;
}

bool is_word_letter_at(std::string_view text, size_t at) {
  const char c = at < text.size() ? text[at] : ' ';
  return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

}  // namespace

// NOLINTBEGIN(misc-no-recursion): bounded by kMaxNesting
class EcmaScriptPattern::Parser {
 public:
  Parser(std::string_view pattern, EcmaScriptPattern& out) : pattern_(pattern), rest_(pattern), out_(out) {}

  void run() {
    Program whole = alternatives(0);
    if (!rest_.empty()) refuse("a ) closes nothing; put \\ before one that is part of a name");
    out_.programs_.push_back(std::move(whole));
  }

 private:
  using enum Step::Kind;
  static constexpr size_t kMaxSteps = 32768;

  [[noreturn]] void refuse(const std::string& why) const {
    throw UsageError("the pattern \"" + std::string(pattern_.substr(0, 100)) + "\" cannot be used: " + why);
  }

  bool take(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  char next() {
    if (rest_.empty()) refuse("it ends after a \\, or within [ ]");
    const char letter = rest_[0];
    rest_.remove_prefix(1);
    return letter;
  }

  static int32_t size_of(const Program& program) { return static_cast<int32_t>(program.size()); }

  void append(Program& start, const Program& more) const {
    if (lookahead_steps_ + start.size() + more.size() > kMaxSteps)
      refuse("it has over 32,768 parts once its repeats are written out");
    start.insert(start.end(), more.begin(), more.end());
  }

  Program alternatives(size_t depth) {
    if (depth > kMaxNesting) refuse("its groups nest more than 64 deep");
    Program program = sequence(depth);
    while (take("|")) {
      const Program other = sequence(depth);
      program.insert(program.begin(), {kFork, size_of(program) + 2});
      program.push_back({kJump, size_of(other) + 1});
      append(program, other);
    }
    return program;
  }

  Program sequence(size_t depth) {
    Program program;
    while (!rest_.empty() && rest_[0] != '|' && rest_[0] != ')') {
      Program later = term(depth);
      append(later, program);
      program = std::move(later);
    }
    return program;
  }

  Program group(size_t depth) {
    Program inner = alternatives(depth + 1);
    if (!take(")")) refuse("a ( is not closed; put \\ before one that is part of a name");
    return inner;
  }

  Program term(size_t depth) {
    if (take("^")) return {{kBegin}};
    if (take("$")) return {{kEnd}};
    if (const bool is_negated = take("\\B"); is_negated || take("\\b")) return {{kBoundary, 0, is_negated}};
    if (const bool is_negated = take("(?!"); is_negated || take("(?=")) {
      Program ahead = group(depth);
      lookahead_steps_ += ahead.size();
      out_.programs_.push_back(std::move(ahead));
      return {{kAhead, static_cast<int32_t>(out_.programs_.size() - 1), is_negated}};
    }
    Program program = atom(depth);
    while (!rest_.empty() && contains("*+?{", rest_.substr(0, 1))) {
      program = repeated(program);
      // A lazy repeat finds the same names.
      take("?");
    }
    return program;
  }

  Program atom(size_t depth) {
    if (take("(?:")) return group(depth);
    if (take("(?")) refuse("a group can begin only with (, (?:, (?= or (?!");
    if (take("(")) return group(depth);
    if (contains("*+?{", rest_.substr(0, 1)))
      refuse(std::string("there is nothing for ") + rest_[0] + " to repeat; any text is .*");
    out_.sets_.push_back(take(".") ? Letters().set('\n').set('\r').flip() : take("[") ? bracket() : letter());
    return {{kLetter, static_cast<int32_t>(out_.sets_.size() - 1)}};
  }

  // The least and the most, if there is one.
  std::pair<size_t, std::optional<size_t>> counts() {
    if (take("*")) return {0, std::nullopt};
    if (take("+")) return {1, std::nullopt};
    if (take("?")) return {0, 1};
    const size_t end = rest_.find('}');
    const std::string_view inner = rest_.substr(1, end - 1);
    const std::optional<size_t> least = whole_number<uint16_t>(inner.substr(0, inner.find(',')));
    const std::optional<size_t> most = whole_number<uint16_t>(inner.substr(inner.find(',') + 1));
    const bool is_open = inner.find(',') + 1 == inner.size();
    if (end == std::string_view::npos || !least || (!is_open && most < least))
      refuse("a { must begin a count such as {2}, {2,} or {2,5}");
    rest_.remove_prefix(end + 1);
    return {*least, most};
  }

  Program repeated(const Program& once) {
    const auto [least, most] = counts();
    Program program;
    if (once.empty()) return program;
    // Without a most, the last copy is a loop.
    for (size_t copy = 0; copy < most.value_or(std::max<size_t>(least, 1)); ++copy) {
      if (copy >= least) program.push_back({kFork, size_of(once) + 1});
      append(program, once);
    }
    if (!most) program.push_back({kFork, -size_of(once)});
    return program;
  }

  Letters bracket() {
    const bool is_negated = take("^");
    Letters letters;
    while (!take("]")) {
      Letters part = take("[:") ? named_class() : letter();
      if (!rest_.starts_with("-]") && take("-")) part = span(part, letter());
      letters |= part;
    }
    return is_negated ? ~letters : letters;
  }

  Letters span(const Letters& first, const Letters& last) const {
    Letters letters;
    for (size_t at = 0; at < letters.size(); ++at) {
      letters[at] = first[at] || (at != 0 && letters[at - 1]);
      if (last[at]) break;
    }
    if (first.count() != 1 || last.count() != 1 || letters.none())
      refuse("a range in [ ] must go from one letter to a later one");
    return letters;
  }

  Letters named_class() {
    const size_t end = rest_.find(":]");
    const std::optional<Letters> letters = letters_named(rest_.substr(0, end));
    if (!letters || end == std::string_view::npos) refuse("[: must begin a class such as [:alpha:]");
    rest_.remove_prefix(end + 2);
    return *letters;
  }

  Letters letter() {
    const auto only = [](auto code) { return Letters().set(static_cast<unsigned char>(code)); };
    if (!take("\\")) return only(next());
    const char c = next();
    if (c >= '1' && c <= '9') refuse("with a back reference, the search of a long name might never end");
    if (const size_t at = std::string_view("dswDSW").find(c); at != std::string_view::npos) {
      const Letters letters = *letters_named(std::string_view("dsw").substr(at % 3, 1));
      return at < 3 ? letters : ~letters;
    }
    if (const size_t at = std::string_view("btnvfr").find(c); at != std::string_view::npos)
      return only('\b' + at);
    if (c == 'c') return only(next() % 32);
    if (c != 'x' && c != 'u') return only(c == '0' ? '\0' : c);
    const size_t size = c == 'x' ? 2 : 4;
    const std::string_view digits = rest_.substr(0, size);
    uint8_t code = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), code, 16);
    if (error != std::errc{} || static_cast<size_t>(end - digits.begin()) != size)
      refuse("\\x takes two hexadecimal digits, and \\u four up to 00ff");
    rest_.remove_prefix(size);
    return only(code);
  }

  std::string_view pattern_;
  std::string_view rest_;
  EcmaScriptPattern& out_;
  size_t lookahead_steps_ = 0;
};
// NOLINTEND(misc-no-recursion)

EcmaScriptPattern::EcmaScriptPattern(std::string_view pattern) { Parser(pattern, *this).run(); }

bool EcmaScriptPattern::holds(const Step& assertion, std::string_view text, size_t at,
                              const std::vector<bool>& found) {
  using enum Step::Kind;
  if (assertion.kind == kBegin) return at == 0;
  if (assertion.kind == kEnd) return at == text.size();
  const bool is_true = assertion.kind == kAhead
                           ? found[static_cast<size_t>(assertion.operand)]
                           : is_word_letter_at(text, at - 1) != is_word_letter_at(text, at);
  return is_true != assertion.is_negated;
}

struct EcmaScriptPattern::Search {
  // The steps at which it goes on, one letter further left, and those that are still to take here.
  std::vector<size_t> waiting;
  std::vector<size_t> open;
  // For each step, and the end after them, the place where it was last taken.
  std::vector<size_t> taken_at;
};

bool EcmaScriptPattern::begins_at(const Program& program, Search& search, std::string_view text, size_t at,
                                  const std::vector<bool>& found) const {
  using enum Step::Kind;
  auto& [waiting, open, taken_at] = search;
  open.swap(waiting);
  // A match can end anywhere.
  open.push_back(0);
  while (!open.empty()) {
    const size_t index = open.back();
    open.pop_back();
    if (std::exchange(taken_at[index], at) == at || index == program.size()) continue;
    const Step& step = program[index];
    const auto operand = static_cast<size_t>(step.operand);
    if (step.kind == kLetter) {
      if (at != 0 && sets_[operand][static_cast<unsigned char>(text[at - 1])]) waiting.push_back(index + 1);
    } else if (step.kind == kFork) {
      open.insert(open.end(), {index + 1, index + operand});
    } else if (step.kind == kJump || holds(step, text, at, found)) {
      open.push_back(index + (step.kind == kJump ? operand : 1));
    }
  }
  return taken_at.back() == at;
}

bool EcmaScriptPattern::is_found_in(std::string_view text) const {
  std::vector<Search> searches;
  searches.reserve(programs_.size());
  for (const Program& program : programs_)
    searches.push_back({{}, {}, std::vector<size_t>(program.size() + 1, SIZE_MAX)});
  std::vector<bool> found(programs_.size());
  for (size_t at = text.size() + 1; at-- != 0 && !found.back();) {
    for (size_t number = 0; number < programs_.size(); ++number)
      found[number] = begins_at(programs_[number], searches[number], text, at, found);
  }
  return found.back();
}

}  // namespace gputap::counters
