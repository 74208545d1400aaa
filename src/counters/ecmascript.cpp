#include "counters/ecmascript.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>
#include <string>

#include "counters/expression.h"

namespace gputap::counters {

EcmaScriptPattern::EcmaScriptPattern(std::string_view pattern) {
  constexpr uint32_t kAsEcmaScript =
      PCRE2_ALT_BSUX | PCRE2_ALLOW_EMPTY_CLASS | PCRE2_MATCH_UNSET_BACKREF | PCRE2_DOLLAR_ENDONLY;
  // 10.42's search for a start misses some matches that begin with a lookahead. Names have one line, and a
  // leading .* then needs no such search.
  constexpr uint32_t kOptions = kAsEcmaScript | PCRE2_NO_START_OPTIMIZE | PCRE2_DOTALL;
  int error = 0;
  size_t offset = 0;
  code_.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(std::string(pattern).c_str()), pattern.size(),
                            kOptions, &error, &offset, nullptr),
              pcre2_code_free);
  if (code_ != nullptr) return;
  std::array<char, 256> cause{};
  pcre2_get_error_message(error, reinterpret_cast<PCRE2_UCHAR*>(cause.data()), cause.size());
  throw UsageError("\"" + std::string(pattern.substr(0, 100)) + "\" is not a regular expression: " +
                   cause.data() + "; put \\ before a bracket that is part of a name");
}

bool EcmaScriptPattern::is_found_in(std::string_view text, bool if_undecided) const {
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  const int result = pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), 0, 0,
                                 match.get(), nullptr);
  return result >= 0 || (result != PCRE2_ERROR_NOMATCH && if_undecided);
}

}  // namespace gputap::counters
