// The chain of things, each of which waited for the one before, that made one step as long as it was.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "replay/graph.h"

namespace gputap::replay {

enum class StretchKind : uint8_t {
  kKernel,
  kCollective,
  kCopy,
  // Work was launched, and had not begun.
  kQueue,
  // The rest is the hosts'.
  kHost,
  kLaunch,
  kSynchronization,
  kAllocation,
  kCodeLoading,
  kCompilation,
  kOtherRanks,
};
inline constexpr size_t kStretchKindCount = 11;

inline bool is_on_device(StretchKind kind) { return kind <= StretchKind::kQueue; }
std::string_view key_of(StretchKind kind);

struct Stretch {
  // On its own process's clock.
  trace::Interval time;
  uint32_t process = 0;
  StretchKind kind{};
  model::NameId name = 0;
  model::Context context;
  // Where it stands for several pieces, all the above is of those that took most of it, which was `named_ns`.
  uint64_t pieces = 1;
  uint64_t named_ns = 0;
};

struct CriticalPath {
  // Whose step it ends. The step is 0 where the graph is not of whole steps.
  uint32_t process = 0;
  model::StepId step = 0;
  uint64_t ns = 0;
  // In order. Their durations add up to `ns`.
  std::vector<Stretch> stretches;
};

// Of the replayed step with the median duration. The graph is not empty.
CriticalPath find_critical_path(const Graph& graph);

// Shares of the whole path.
struct Coarseness {
  // A piece as long as this stays a stretch of its own. Shorter ones are joined until they are `full`.
  double alone = 0;
  double full = 0;
  // A joined stretch that is shorter goes on from a device to a host or another rank.
  double least = 0;
};

std::vector<Stretch> coarsened(const CriticalPath& path, const Coarseness& coarseness);

}  // namespace gputap::replay
