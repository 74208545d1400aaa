// A change in the user's words: KIND:PATTERN=FACTOR.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "counters/ecmascript.h"
#include "replay/scenario.h"

namespace gputap::replay {

class WhatIf {
 public:
  // Throws, with what is wrong in it.
  explicit WhatIf(std::string_view text);

  // What it matched, in a step of a rank or in the whole trace.
  struct Match {
    double count = 0;
    double ns = 0;
  };

  const std::string& text() const { return text_; }
  // Those of the ranks that it names.
  std::vector<uint32_t> processes(const trace::Trace& trace) const;
  // Throws where it matches nothing in the graph.
  Match apply(Scenario& scenario) const;

 private:
  enum class Kind : uint8_t { kKernel, kOperator, kModule, kHost, kCopy, kCollective, kRank };
  class Matcher;

  [[noreturn]] void refuse(std::string_view why) const;
  std::string why_unmatched(const Graph& graph) const;

  std::string text_;
  Kind kind_{};
  std::optional<counters::EcmaScriptPattern> pattern_;
  // Absent for the median.
  std::optional<double> factor_;
};

}  // namespace gputap::replay
