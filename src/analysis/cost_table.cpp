#include "analysis/cost_table.h"

#include <algorithm>
#include <numeric>

namespace gputap::analysis {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, kTimeCategoryCount> kCategoryNames{{
    {"compute", "compute"},
    {"exposed_communication", "exposed communication"},
    {"exposed_copies", "exposed copies and fills"},
    {"late_launch", "idle: the host launched late"},
    {"host_busy", "idle: the host was busy elsewhere"},
    {"synchronization", "idle: after a synchronisation"},
    {"other_ranks", "idle: the host waited for other ranks"},
    {"stream_wait", "idle: a wait on another stream"},
    {"allocation", "idle: allocation"},
    {"code_loading", "idle: code loading"},
    {"compilation", "idle: compilation"},
    {"recording", "idle: added by the recording"},
    {"queue", "idle: between queued kernels"},
    {"unknown", "idle: for no recorded reason"},
}};

}  // namespace

std::string_view key_of(TimeCategory category) { return kCategoryNames[static_cast<size_t>(category)].first; }
std::string_view title_of(TimeCategory category) {
  return kCategoryNames[static_cast<size_t>(category)].second;
}

uint64_t Breakdown::total() const { return std::accumulate(ns.begin(), ns.end(), uint64_t{0}); }

uint64_t Breakdown::idle() const {
  return std::accumulate(ns.begin() + static_cast<ptrdiff_t>(TimeCategory::kLateLaunch), ns.end(),
                         uint64_t{0});
}

Breakdown CostTable::breakdown(Amount CostRow::*amount) const {
  std::array<int64_t, kTimeCategoryCount> sums{};
  for (const CostRow& row : rows) sums[static_cast<size_t>(row.cause.category)] += (row.*amount).exposed_ns;
  Breakdown breakdown;
  std::ranges::transform(sums, breakdown.ns.begin(), at_least_zero);
  return breakdown;
}

}  // namespace gputap::analysis
