// ECMAScript's regular expressions, as rocprofv3 gets them from std::regex. That one recurses for each
// letter, and would overflow an application's stack on a long name.
#pragma once

#include <memory>
#include <string_view>

struct pcre2_real_code_8;  // NOLINT(readability-identifier-naming): PCRE2's

namespace gputap::counters {

class EcmaScriptPattern {
 public:
  // Throws UsageError.
  explicit EcmaScriptPattern(std::string_view pattern);

  // `if_undecided` is for a search that backtracks ten million times.
  bool is_found_in(std::string_view text, bool if_undecided = false) const;

 private:
  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace gputap::counters
