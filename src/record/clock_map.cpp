#include "record/clock_map.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>

#include "schema/ticks.h"

namespace gputap::record {
namespace {

constexpr uint64_t kMaxInterval = 250 * kMillisecond;
// An error this large is a suspend or a migration, not drift, so the map jumps.
constexpr double kJumpAboveNs = 1e6;
constexpr size_t kMaxPieces = 16384;

}  // namespace

wire::ClockSource best_clock_source() {
  std::string name;
  std::ifstream("/sys/devices/system/clocksource/clocksource0/current_clocksource") >> name;
  return name == "tsc" ? wire::ClockSource::kCycleCounter : wire::ClockSource::kBoottime;
}

ClockReading read_both_clocks(wire::ClockSource source) {
  // The narrowest bracket is the one that no interrupt fell into.
  ClockReading best;
  uint64_t best_width = UINT64_MAX;
  for (int attempt = 0; attempt < 8; ++attempt) {
    const uint64_t before = wire::read_ticks(source);
    const uint64_t ns = clock_ns();
    const uint64_t width = wire::read_ticks(source) - before;
    if (width < best_width) {
      best_width = width;
      best = {before + width / 2, ns};
    }
  }
  return best;
}

ClockMap calibrate_clock(wire::ClockSource source) {
  if (source == wire::ClockSource::kBoottime) return {};
  const ClockReading first = read_both_clocks(source);
  sleep_ns(kMillisecond);
  return {first, read_both_clocks(source)};
}

int64_t ClockMap::slope_between(ClockReading from, ClockReading to) {
  const double rate = static_cast<double>(to.ns - from.ns) / static_cast<double>(to.ticks - from.ticks);
  return std::llround(std::ldexp(rate, Piece::kFractionBits));
}

ClockMap::ClockMap(ClockReading first, ClockReading second)
    : current_{second.ticks, second.ns, slope_between(first, second)},
      last_(second),
      interval_ns_(2 * (second.ns - first.ns)) {}

void ClockMap::add(ClockReading reading) {
  const uint64_t expected_ns = current_.to_ns(reading.ticks);
  const auto error = static_cast<double>(static_cast<int64_t>(reading.ns - expected_ns));
  if (reading.ticks <= last_.ticks || std::abs(error) > kJumpAboveNs) {
    std::erase_if(pieces_, [&](const Piece& piece) { return piece.ticks >= reading.ticks; });
    current_ = {reading.ticks, reading.ns, current_.slope};
  } else {
    interval_ns_ = std::min(2 * interval_ns_, kMaxInterval);
    const auto horizon = static_cast<double>(std::max(interval_ns_, reading.ns - last_.ns));
    const double slope = static_cast<double>(slope_between(last_, reading)) * (1 + error / horizon);
    current_ = {reading.ticks, expected_ns, std::llround(slope)};
  }
  last_ = reading;
  if (pieces_.size() >= kMaxPieces) thin_out();
  pieces_.push_back(current_);
  used_length_ = 0;
}

void ClockMap::use_piece_of(uint64_t ticks) const {
  const auto after = std::upper_bound(pieces_.begin(), pieces_.end(), ticks,
                                      [](uint64_t value, const Piece& piece) { return value < piece.ticks; });
  used_ = after == pieces_.begin() ? *after : *std::prev(after);
  used_length_ = (after == pieces_.end() ? UINT64_MAX : after->ticks) - used_.ticks;
}

// Joins pairs of pieces in the older half. Only the start of a call that has lasted an hour falls there.
void ClockMap::thin_out() {
  const size_t half = pieces_.size() / 2 & ~size_t{1};
  for (size_t index = 0; index < half; index += 2) {
    Piece joined = pieces_[index];
    joined.slope =
        slope_between({joined.ticks, joined.ns}, {pieces_[index + 2].ticks, pieces_[index + 2].ns});
    pieces_[index / 2] = joined;
  }
  pieces_.erase(pieces_.begin() + static_cast<ptrdiff_t>(half / 2),
                pieces_.begin() + static_cast<ptrdiff_t>(half));
}

}  // namespace gputap::record
