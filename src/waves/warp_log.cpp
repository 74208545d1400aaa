#include "waves/warp_log.h"

#include <array>
#include <vector>

#include "schema/warp_log.h"

namespace gputap::waves {
namespace {

using wire::LoggedStep;
using wire::LoggedWarp;
using wire::WarpStep;

// As many as there are, if that is fewer.
template <class Item>
std::vector<Item> take_items(std::string_view& bytes, uint64_t count) {
  std::vector<Item> items(std::min<uint64_t>(count, bytes.size() / sizeof(Item)));
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(items.data()), items.size() * sizeof(Item)));
  return items;
}

bool is_whole(const LoggedWarp& warp) {
  return warp.begin_ns != 0 && warp.begin_ns <= warp.end_ns && warp.end_ns <= INT64_MAX;
}

class StepReader {
 public:
  StepReader(const wire::Capture& capture, uint64_t origin_ns, Results& results)
      : capture_(capture), origin_ns_(origin_ns), results_(results) {}

  void add(const std::vector<LoggedStep>& steps, const LoggedWarp& warp, uint32_t wave) {
    using enum WaveEventKind;
    constexpr std::array kKinds{kBarrier, kOther, kLoad, kStore, kAtomic, kSharedMemory};
    for (size_t at = 0; at < steps.size(); ++at) {
      const LoggedStep& step = steps[at];
      if (step.kind == WarpStep::kRelease || static_cast<size_t>(step.kind) >= kKinds.size()) continue;
      const bool is_released = step.kind == WarpStep::kBarrier && at + 1 < steps.size() &&
                               steps[at + 1].kind == WarpStep::kRelease;
      const uint64_t begin_ns = std::clamp(step.ns, warp.begin_ns, warp.end_ns);
      const uint64_t end_ns = is_released ? std::clamp(steps[at + 1].ns, begin_ns, warp.end_ns) : begin_ns;
      results_.add(WaveEvent{.begin = results_.after_start(begin_ns - origin_ns_),
                             .end = results_.after_start(end_ns - origin_ns_),
                             .wave = wave,
                             .instruction = count(step, end_ns - begin_ns),
                             .kind = kKinds[static_cast<size_t>(step.kind)]});
    }
  }

 private:
  Maybe32 count(const LoggedStep& step, uint64_t wait_ns) {
    const uint32_t offset = step.pc - static_cast<uint32_t>(capture_.address);
    // It is in a function that the kernel called.
    if (offset >= capture_.function_bytes) return {};
    InstructionTotals& totals = results_.instruction(capture_.code, 0, offset);
    add_to(totals.record.hits, 1);
    if (step.kind == WarpStep::kBarrier) {
      add_to(totals.record.wait_ns, wait_ns);
      totals.stalls["barrier"] += wait_ns;
    }
    return totals.record.instruction;
  }

  const wire::Capture& capture_;
  uint64_t origin_ns_;
  Results& results_;
};

}  // namespace

uint64_t decode_warp_log(std::string_view bytes, const wire::Capture& capture, const Dispatch& dispatch,
                         Results& results) {
  const std::vector<wire::WarpLog> heads = take_items<wire::WarpLog>(bytes, 1);
  const wire::WarpLog head = heads.empty() ? wire::WarpLog{} : heads[0];
  const std::vector<LoggedWarp> warps = take_items<LoggedWarp>(bytes, head.warps);
  store::TimeSpan span;
  for (const LoggedWarp& warp : warps) {
    if (is_whole(warp)) span.widen({warp.begin_ns, warp.end_ns});
  }
  Inspection& inspection = results.inspection();
  inspection.waves = 0;
  if (span.begin != 0) inspection.patched_ns = span.end - span.begin;
  uint64_t without_room = waves_of(dispatch) - std::min<uint64_t>(waves_of(dispatch), warps.size());
  StepReader reader(capture, span.begin, results);
  for (size_t at = 0; at < warps.size(); ++at) {
    const LoggedWarp& warp = warps[at];
    const auto steps = take_items<LoggedStep>(bytes, std::min<uint64_t>(warp.steps, head.steps_per_warp));
    without_room += warp.steps - steps.size();
    if (!is_whole(warp)) {
      ++inspection.incomplete;
      continue;
    }
    const uint32_t wave = results.add(Wave{.begin = results.after_start(warp.begin_ns - span.begin),
                                           .end = results.after_start(warp.end_ns - span.begin),
                                           .workgroup = at / waves_per_workgroup(dispatch),
                                           .compute_unit = warp.unit,
                                           .slot = warp.slot});
    reader.add(steps, warp, wave);
  }
  inspection.incomplete += without_room;
  return without_room;
}

}  // namespace gputap::waves
