// What the rules for steps share. Each rule reads one file, and answers for the processes that it is asked
// of.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "model/names.h"
#include "model/steps.h"
#include "trace/scan.h"

namespace gputap::model::step_rules {

// Fewer repeats show no rhythm.
inline constexpr uint64_t kLeastRepeats = 3;
// No network has more.
inline constexpr uint64_t kMostLayers = 256;

struct Search {
  trace::Extent extent() const { return {.files = {file}}; }

  const trace::Trace& trace;
  const Names& names;
  uint32_t file = 0;
  std::vector<uint32_t> processes;
};

// By process. It lacks those for which a rule found nothing.
using Found = std::map<uint32_t, ProcessSteps>;

template <class State>
class ByProcess : public boost::unordered_flat_map<uint32_t, State> {
 public:
  // Null for a process that is not searched.
  State* of(const auto& record) {
    const auto found = this->find(record.process);
    return found != this->end() ? &found->second : nullptr;
  }
};

template <class State>
ByProcess<State> state_for_each(const Search& search) {
  ByProcess<State> states;
  for (const uint32_t process : search.processes) states[process];
  return states;
}

// A blocking copy counts as a wait.
enum class Deed : uint8_t { kNone, kLaunch, kGraphLaunch, kCopy, kWait };

inline bool is_launch(Deed deed) { return deed == Deed::kLaunch || deed == Deed::kGraphLaunch; }

Deed deed_of(const Names& names, const Call& call);

// Counts launches, and the times that the host waited for some.
struct Pace {
  void add(Deed deed) {
    launches += is_launch(deed) ? 1 : 0;
    if (deed == Deed::kWait && std::exchange(awaited, launches) != launches) ++waits;
  }

  uint64_t launches = 0;
  uint64_t waits = 0;
  uint64_t awaited = 0;
};

// Whether `part` is at least four fifths of `whole`.
inline bool is_nearly_all(uint64_t part, uint64_t whole) { return 5 * part >= 4 * whole; }

// Whether neither count is over one and a half times the other.
inline bool are_alike(uint64_t a, uint64_t b) { return 2 * a <= 3 * b && 2 * b <= 3 * a; }

struct Iteration {
  trace::Interval time;
  uint64_t launches = 0;
};

// Without a first or a last one that launches clearly less than any other: the trace, or the loop, began or
// ended inside it.
std::vector<trace::Interval> whole_iterations(std::span<const Iteration> iterations);

}  // namespace gputap::model::step_rules
