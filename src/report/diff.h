// The two forms of a comparison, and the sentences that they share.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "analysis/comparison/comparison.h"

namespace gputap::report {

// `top` limits the rows of each table. 0 shows all.
std::string diff_page(const analysis::Comparison& comparison, const std::vector<std::string>& warnings,
                      size_t width, size_t top);
std::string diff_json(const analysis::Comparison& comparison, const std::vector<std::string>& warnings);

// Why the verdict is what it is.
std::string verdict_reason(const analysis::Comparison& comparison);
std::vector<std::string> diff_warnings(const analysis::Comparison& comparison);
// What `--fail-above percent` has to say, or nothing.
std::string gate_message(const analysis::Comparison& comparison, double percent);

struct DimensionNames {
  const char* one;
  const char* key;
  const char* title;
};

inline constexpr std::array<DimensionNames, analysis::kDimensionCount> kDimensions{{
    {"operator", "operators", "GPU time by operator"},
    {"kernel", "kernels", "GPU time by kernel"},
    {"line", "lines", "GPU time by line"},
    {"range", "ranges", "GPU time by range"},
    {"idle", "idle", "Idle time by cause"},
    {"phase", "phases", "GPU time by phase"},
    {"module", "modules", "GPU time by module, with those inside"},
}};

// "100", "98 to 102" for several runs, or "none".
std::string step_counts_text(const std::vector<analysis::RunCosts>& runs);

}  // namespace gputap::report
