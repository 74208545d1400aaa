#include "waves/traced_waves.h"

#include <algorithm>
#include <array>

#include "base/words.h"

namespace gputap::waves {
namespace {

WaveEventKind kind_of(uint32_t category, std::string_view assembly) {
  using enum WaveEventKind;
  constexpr std::array kByCategory{kOther,        kScalarMemory, kScalarAlu, kVectorMemory, kVectorMemory,
                                   kSharedMemory, kVectorAlu,    kBranch,    kBranch,       kWait};
  if (assembly.starts_with("s_barrier")) return kBarrier;
  return category < kByCategory.size() ? kByCategory[category] : kOther;
}

// A wait is put down to what it waits for.
std::string_view stall_reason(WaveEventKind kind, std::string_view assembly) {
  if (kind != WaveEventKind::kWait) return name_of(kind);
  for (const char* counter : {"vmcnt", "vscnt", "loadcnt", "storecnt"}) {
    if (contains(assembly, counter)) return "waiting for vector memory";
  }
  const bool is_near = contains(assembly, "kmcnt") || contains(assembly, "dscnt");
  return is_near ? "waiting for scalar or shared memory" : "wait";
}

}  // namespace

// A wave that was preempted begins again without having ended.
void TracedWaves::begin(WavePlace place, uint64_t cycle) { running_.try_emplace(place, cycle); }

void TracedWaves::end(WavePlace place, uint64_t cycle) {
  const auto running = running_.extract(place);
  if (running && running.mapped() <= cycle && cycle < kMaxCycle) {
    ended_.push_back({running.mapped(), place, cycle});
  } else {
    ++results_.inspection().incomplete;
  }
}

void TracedWaves::write() {
  results_.inspection().incomplete += running_.size();
  results_.inspection().waves = 0;
  std::sort(ended_.begin(), ended_.end(), [](const Lifetime& a, const Lifetime& b) {
    return std::tie(a.begin, a.place) < std::tie(b.begin, b.place);
  });
  if (!ended_.empty()) origin_ = ended_[0].begin;
  for (const auto& [begin, place, end] : ended_) {
    results_.add(Wave{.begin = time_of(begin),
                      .end = time_of(end),
                      .begin_cycle = begin,
                      .end_cycle = end,
                      .shader_engine = place.engine,
                      .compute_unit = place.unit,
                      .simd = place.simd,
                      .slot = place.slot});
  }
}

Time TracedWaves::time_of(uint64_t cycle) const {
  const uint64_t mhz = std::max(results_.inspection().clock_mhz.value_or(1000), 1U);
  return results_.after_start((std::clamp(cycle, origin_, kMaxCycle) - origin_) * 1000 / mhz);
}

Maybe32 TracedWaves::find(WavePlace place, uint64_t begin_cycle) const {
  const auto found = std::partition_point(ended_.begin(), ended_.end(), [&](const Lifetime& wave) {
    return std::tie(wave.begin, wave.place) < std::tie(begin_cycle, place);
  });
  const bool is_it = found != ended_.end() && found->begin == begin_cycle && found->place == place;
  return is_it ? Maybe32(static_cast<uint32_t>(found - ended_.begin())) : Maybe32();
}

void TracedWaves::add(Maybe32 wave, const Executed& executed, InstructionTotals* instruction) {
  const std::string_view assembly = instruction != nullptr ? instruction->assembly : std::string_view();
  const WaveEventKind kind = kind_of(executed.category, assembly);
  if (instruction != nullptr && executed.stall_cycles != 0)
    instruction->stalls[std::string(stall_reason(kind, assembly))] += executed.stall_cycles;
  if (!wave) return;
  results_.add(
      WaveEvent{.begin = time_of(executed.cycle),
                .end = time_of(std::min(executed.cycle, kMaxCycle) + executed.cycles),
                .wave = *wave,
                .instruction = instruction != nullptr ? Maybe32(instruction->record.instruction) : Maybe32(),
                .cycles = executed.cycles,
                .stall_cycles = executed.stall_cycles,
                .kind = kind});
}

}  // namespace gputap::waves
