// Estimates when untimed work ran, from when it was queued, how long its like took, and when its stream had
// finished it. All are nanoseconds on the host's clock.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

namespace gputap::cuda::light {

struct Placement {
  // It cannot have begun before the first, and seldom does before the second.
  uint64_t called_ns = 0;
  uint64_t queued_ns = 0;
  // 0 where none of its like has been timed.
  uint64_t usual_ns = 0;
  // It is known not to be what overruns a stretch.
  bool is_steady = false;

  uint64_t begin_ns = 0;
  uint64_t end_ns = 0;
};

// A stretch of one stream.
struct Stretch {
  uint64_t free_from_ns = 0;
  uint64_t over_by_ns = 0;
  // The stream was busy until just then.
  bool ends_exactly = false;
};

// Processes that share a device have it for a millisecond or more at a time.
inline bool is_overrun(uint64_t excess_ns, uint64_t usual_ns) {
  return excess_ns > std::max<uint64_t>(500'000, 2 * usual_ns);
}

namespace detail {

// What an H200 takes from one kernel's end to the next one's begin, and for an empty kernel.
inline constexpr uint64_t kHandoverNs = 1000;
inline constexpr uint64_t kShortestNs = 500;

// Gives the last one's end.
uint64_t run_through(std::span<Placement> work, uint64_t free_from_ns, const auto& duration_of) {
  for (Placement& each : work) {
    each.begin_ns = std::max(free_from_ns + kHandoverNs, each.queued_ns);
    free_from_ns = each.end_ns = each.begin_ns + duration_of(each);
  }
  return free_from_ns;
}

inline uint64_t expected_ns(const Placement& work) { return std::max(work.usual_ns, kShortestNs); }

// Finds the least `amount` up to `most` at which the work lasts until the stretch's end.
void fill_up(std::span<Placement> work, const Stretch& stretch, double most, const auto& duration_at) {
  double least = 0;
  for (int step = 0; step < 48; ++step) {
    const double amount = (least + most) / 2;
    const uint64_t end = run_through(work, stretch.free_from_ns,
                                     [&](const Placement& each) { return duration_at(each, amount); });
    if (std::max(end, stretch.over_by_ns) - std::min(end, stretch.over_by_ns) < kHandoverNs / 10) return;
    (end < stretch.over_by_ns ? least : most) = amount;
  }
}

inline uint64_t expected_total_ns(std::span<const Placement> work) {
  uint64_t total = 0;
  for (const Placement& each : work) total += kHandoverNs + expected_ns(each);
  return total;
}

// Either a piece took many times its usual time, or another process had the device.
inline void fit_overrun(std::span<Placement> work, const Stretch& stretch) {
  if (std::ranges::all_of(work, &Placement::is_steady)) {
    run_through(work, stretch.over_by_ns - expected_total_ns(work), expected_ns);
    return;
  }
  const auto span = static_cast<double>(stretch.over_by_ns - work[0].begin_ns);
  fill_up(work, stretch, span / kShortestNs, [](const Placement& each, double factor) {
    return static_cast<uint64_t>((each.is_steady ? 1 : factor) * static_cast<double>(expected_ns(each)));
  });
}

// Says whether the stretch is overrun.
inline bool fit(std::span<Placement> work, Stretch stretch) {
  const auto span = static_cast<double>(stretch.over_by_ns - std::min(stretch.over_by_ns, work[0].called_ns));
  const bool is_short = work.back().end_ns < stretch.over_by_ns;
  if (is_short && !std::ranges::all_of(work, &Placement::usual_ns)) {
    fill_up(work, stretch, span, [](const Placement& each, double ns) {
      return each.usual_ns != 0 ? expected_ns(each) : kShortestNs + static_cast<uint64_t>(ns);
    });
    return false;
  }
  if (is_short && is_overrun(stretch.over_by_ns - work.back().end_ns, expected_total_ns(work))) {
    fit_overrun(work, stretch);
    return true;
  }
  // Only what ran after the stream last waited for the host moves the end, unless that is far too little.
  size_t first = work.size() - 1;
  while (first != 0 && work[first].begin_ns != work[first].queued_ns) --first;
  if (first != 0 && work.back().end_ns + (work.back().end_ns - work[first].begin_ns) >= stretch.over_by_ns) {
    stretch.free_from_ns = work[first - 1].end_ns;
    work = work.subspan(first);
  }
  const uint64_t longest = expected_ns(std::ranges::max(work, {}, &Placement::usual_ns));
  fill_up(work, stretch, span / static_cast<double>(longest), [](const Placement& each, double factor) {
    return static_cast<uint64_t>(factor * static_cast<double>(expected_ns(each)));
  });
  return false;
}

}  // namespace detail

// Afterwards the work is in order, none of it begins before its call, and where that allows it, all lies in
// the stretch. Says whether that took far longer than its work usually does.
inline bool place(std::span<Placement> work, const Stretch& stretch) {
  if (work.empty()) return false;
  detail::run_through(work, stretch.free_from_ns, detail::expected_ns);
  const bool was_overrun = stretch.ends_exactly && detail::fit(work, stretch);

  uint64_t limit = stretch.over_by_ns;
  for (auto each = work.rbegin(); each != work.rend() && each->end_ns > limit; ++each) {
    each->begin_ns = limit - std::min(limit, each->end_ns - each->begin_ns);
    each->end_ns = limit;
    limit = each->begin_ns = std::max(each->begin_ns, each->called_ns);
  }
  uint64_t free_from = stretch.free_from_ns;
  for (Placement& each : work) {
    each.begin_ns = std::max({each.begin_ns, each.called_ns, free_from});
    free_from = each.end_ns = std::max(each.end_ns, each.begin_ns + 1);
  }
  return was_overrun;
}

}  // namespace gputap::cuda::light
