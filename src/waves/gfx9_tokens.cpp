// A token has 2 to 8 bytes, by its type in the lowest 4 bits. Each says how far time has moved since the one
// before, in steps of 4 cycles. The layouts are those that AMD's rocprof-trace-decoder reads.

#include "waves/gfx9_tokens.h"

#include <cstring>
#include <optional>

#include "schema/att_header.h"

namespace gputap::waves {
namespace {

enum TokenType : uint64_t { kMisc = 0, kTimestamp = 1, kWaveStart = 3, kWaveEnd = 6, kCounters = 14 };
enum MiscType : uint64_t { kTimeReset = 1, kTokensLost = 2 };

constexpr std::array<uint8_t, 16> kTokenBytes{2, 8, 8, 4, 2, 6, 2, 2, 2, 2, 2, 8, 6, 4, 8, 6};
constexpr uint64_t kCyclesPerStep = 4;

struct Token {
  uint32_t field(unsigned first, unsigned count) const {
    return static_cast<uint32_t>(bits >> first & ((uint64_t{1} << count) - 1));
  }
  uint64_t type() const { return field(0, 4); }
  bool is_misc(MiscType which) const { return type() == kMisc && field(13, 3) == which; }
  uint64_t steps() const { return field(4, type() == kMisc ? 8 : 1); }
  // The second shader array's units follow the first's.
  uint32_t unit() const { return field(5, 1) * 16 + field(6, 4); }

  uint64_t bits = 0;
};

// A last one that was cut off is left.
std::optional<Token> take_token(std::string_view& rest) {
  if (rest.empty()) return std::nullopt;
  const size_t size = kTokenBytes[static_cast<uint8_t>(rest[0]) & 15];
  if (size > rest.size()) return std::nullopt;
  Token token;
  std::memcpy(&token.bits, rest.data(), size);
  rest.remove_prefix(size);
  return token;
}

// Where the steps would not reach, the hardware writes a reset, and soon after it the absolute time of that.
class TokenClock {
 public:
  uint64_t cycle() const { return cycle_; }

  // `rest` follows the token.
  void advance(Token token, std::string_view rest) {
    if (token.type() == kTimestamp && std::exchange(awaits_timestamp_, false)) return;
    cycle_ += kCyclesPerStep * token.steps();
    if (!token.is_misc(kTimeReset)) return;
    std::optional<Token> next;
    while ((next = take_token(rest)) && next->type() != kTimestamp && !next->is_misc(kTimeReset)) continue;
    awaits_timestamp_ = next && next->type() == kTimestamp;
    if (!awaits_timestamp_) return;
    const auto absolute = static_cast<int64_t>(next->bits >> 16);
    if (!origin_) origin_ = absolute - static_cast<int64_t>(cycle_) + static_cast<int64_t>(kCyclesPerStep);
    if (absolute > *origin_)
      cycle_ = static_cast<uint64_t>(absolute - *origin_) / kCyclesPerStep * kCyclesPerStep;
  }

 private:
  uint64_t cycle_ = 0;
  std::optional<int64_t> origin_;
  bool awaits_timestamp_ = false;
};

CounterToken counters_in(Token token, uint64_t cycle) {
  // The units' tokens come one step apart, for the same instant.
  CounterToken counters{cycle - std::min(cycle, kCyclesPerStep * token.field(6, 4)), token.unit(),
                        token.field(10, 2)};
  for (unsigned at = 0; at < counters.values.size(); ++at)
    counters.values[at] = static_cast<uint16_t>(token.field(12 + 13 * at, 13));
  return counters;
}

}  // namespace

bool is_gfx9_trace(std::string_view file) {
  uint64_t header = 0;
  return file.copy(reinterpret_cast<char*>(&header), sizeof header) == sizeof header &&
         is_gfx9_att_header(header);
}

Gfx9Extras read_gfx9_tokens(std::string_view file, uint32_t engine, TracedWaves& waves) {
  Gfx9Extras extras;
  TokenClock clock;
  std::string_view rest = file.substr(sizeof(uint64_t));
  while (const std::optional<Token> token = take_token(rest)) {
    clock.advance(*token, rest);
    const WavePlace place{engine, token->unit(), token->field(14, 2), token->field(10, 4)};
    if (token->type() == kWaveStart) waves.begin(place, clock.cycle());
    if (token->type() == kWaveEnd) waves.end(place, clock.cycle());
    if (token->type() == kCounters) extras.counters.push_back(counters_in(*token, clock.cycle()));
    extras.has_lost_tokens = extras.has_lost_tokens || token->is_misc(kTokensLost);
  }
  return extras;
}

}  // namespace gputap::waves
