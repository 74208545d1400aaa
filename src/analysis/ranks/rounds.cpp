#include "analysis/ranks/rounds.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cmath>
#include <tuple>

namespace gputap::analysis {
namespace {

using Reader = trace::Spool<Exposure>::Reader;

constexpr size_t kLeastSteps = 2;
constexpr uint64_t kLeastRepeats = 5;

// `ends_round` is asked of each index. The first round shows only who started last, and is left out.
Rounds divide(Reader& exposures, const trace::Windows& windows, bool counts_holds, const auto& ends_round) {
  Rounds rounds;
  trace::Interval time;
  uint64_t exposed_ns = 0;
  uint64_t held_ns = 0;
  uint64_t count = 0;
  for (size_t index = 0; index < exposures.size(); ++index) {
    const Exposure each = exposures[index];
    time.end = std::max(time.end, each.time.end);
    exposed_ns += each.exposed_ns;
    held_ns += counts_holds ? each.held_ns : 0;
    ++count;
    if (!ends_round(index)) continue;
    if (time.begin != 0 && time.ns() != 0 && windows.is_recorded(time.begin, time.end)) {
      rounds.all.push_back({time, time.ns() - std::min(exposed_ns + held_ns, time.ns())});
      rounds.ns += time.ns();
      rounds.exposures += count;
      rounds.exposed_ns += exposed_ns;
    }
    time.begin = time.end;
    exposed_ns = held_ns = count = 0;
  }
  return rounds;
}

// The rarest of those that repeat throughout, or else the commonest.
uint64_t anchor_of(Reader& exposures) {
  struct Uses {
    uint64_t count = 0;
    size_t first = 0;
    size_t last = 0;
  };
  boost::unordered_flat_map<uint64_t, Uses> uses;
  for (size_t index = 0; index < exposures.size(); ++index) {
    Uses& own = uses.try_emplace(exposures[index].signature, Uses{0, index}).first->second;
    ++own.count;
    own.last = index;
  }
  const auto fitness = [&](const auto& each) {
    const auto& [count, first, last] = each.second;
    const bool repeats = count >= kLeastRepeats && 2 * (last - first) >= exposures.size();
    return std::tuple(repeats, repeats ? ~count : count, first);
  };
  return std::ranges::max_element(uses, {}, fitness)->first;
}

}  // namespace

std::vector<Rounds> rounds_of(const model::Model& model, const Exposures& exposures,
                              std::span<const StepLog> steps) {
  std::vector<model::StepId> warm_until(model.trace().processes().size());
  for (const StepLog& log : steps) {
    if (log.warm_up != 0) warm_until[log.whole[0].process] = log.whole[log.warm_up - 1].step;
  }
  std::vector<Rounds> rounds(warm_until.size());
  for (uint32_t process = 0; process < rounds.size(); ++process) {
    Reader own(exposures.of(process));
    if (own.size() == 0) continue;
    const trace::Windows& windows = model.trace().processes()[process].windows;
    // A step's last collective may run after the next step's first.
    model::StepId ended = std::max(warm_until[process], 1U) - 1;
    const auto ends_step = [&](size_t index) {
      const model::StepId step = own[index].step;
      if (step <= ended || (index + 1 < own.size() && own[index + 1].step == step)) return false;
      ended = step;
      return true;
    };
    rounds[process] = divide(own, windows, exposures.shares_device(process), ends_step);
    rounds[process].are_steps = true;
    rounds[process].follows_warm_up = warm_until[process] != 0;
    if (rounds[process].all.size() >= kLeastSteps) continue;
    const uint64_t anchor = anchor_of(own);
    const auto is_anchor = [&](size_t index) { return own[index].signature == anchor; };
    rounds[process] = divide(own, windows, exposures.shares_device(process), is_anchor);
    // Where sizes vary, none repeats.
    if (rounds[process].all.size() < kLeastSteps)
      rounds[process] =
          divide(own, windows, exposures.shares_device(process), [](size_t /*index*/) { return true; });
  }
  return rounds;
}

void add_longer_transfers(std::span<const uint32_t> job, std::span<Rounds> rounds) {
  double least = 1;
  for (const uint32_t process : job) {
    if (rounds[process].ns != 0) least = std::min(least, rounds[process].transfer_share());
  }
  for (const uint32_t process : job) {
    for (Round& round : rounds[process].all) {
      const auto ns = static_cast<double>(round.time.ns());
      round.own_ns = static_cast<uint64_t>(std::clamp(
          std::round(static_cast<double>(round.own_ns) + round.transfer_ns - least * ns), 0.0, ns));
    }
  }
}

}  // namespace gputap::analysis
