// Kernels that get only a part of their device: too few of its units, or too little of its clock.

#include <algorithm>
#include <cmath>

#include "analysis/advice/proposals.h"

namespace gputap::analysis {
namespace {

// Below this, a kernel's time is that of starting and ending it.
constexpr double kShortestNarrowKernelNs = 20'000;
// One of fewer threads is serial by design.
constexpr uint64_t kLeastParallelThreads = 32;
// So many workgroups on each unit hide each other's waits for memory.
constexpr uint64_t kWorkgroupsForEachUnit = 4;

bool is_narrow(const Piece& piece) {
  const replay::Work& work = *piece.work;
  // A library chooses a product's grid as well as its shape allows.
  return piece.is_kernel() && work.ns >= kShortestNarrowKernelNs && work.workgroups != 0 &&
         (piece.role == model::KernelRole::kOther || piece.role == model::KernelRole::kReduction) &&
         work.workgroups <= piece.limits->compute_units / (piece.is_pytorchs ? 4 : 2) &&
         work.workgroups * work.workgroup_size >= kLeastParallelThreads;
}

// For each piece, whether kernels of other queues ran beside it, and so used the rest of the device.
std::vector<bool> find_overlapped(const Workload& work) {
  std::vector<Index> kernels = work.select([](const Piece& piece) { return piece.is_kernel(); });
  const auto activity = [&](Index index) -> const model::Activity& { return work[index].work->activity; };
  std::ranges::sort(kernels, {}, [&](Index index) {
    return std::pair(activity(index).device, activity(index).time.begin);
  });
  std::vector<bool> overlapped(work.size());
  Index latest = replay::kNone;
  for (const Index index : kernels) {
    const bool follows = latest != replay::kNone && activity(latest).device == activity(index).device;
    if (follows && !work.share_queue(latest, index) && activity(latest).time.end > activity(index).time.begin)
      overlapped[latest] = overlapped[index] = true;
    if (!follows || activity(index).time.end > activity(latest).time.end) latest = index;
  }
  return overlapped;
}

}  // namespace

std::optional<Proposal> propose_larger_grids(const Workload& work) {
  std::vector<Index> narrow = work.select(is_narrow);
  if (narrow.empty()) return std::nullopt;
  const std::vector<bool> overlapped = find_overlapped(work);
  std::erase_if(narrow, [&](Index index) { return overlapped[index]; });
  if (narrow.empty()) return std::nullopt;
  const Piece& longest =
      work[*std::ranges::max_element(narrow, {}, [&](Index each) { return work[each].work->ns; })];
  return Proposal{
      Finding::Kind::kSmallGrids,
      longest.is_pytorchs ? Finding::Remedy::kReshape : Finding::Remedy::kUsual,
      narrow,
      [&work, narrow](replay::Scenario& scenario, Outlook outlook) {
        for (const Index index : narrow) {
          const Piece& piece = work[index];
          const double used = static_cast<double>(piece.work->workgroups) / piece.limits->compute_units;
          // Memory can be the limit long before all units work, and a framework's kernel may not divide at
          // all.
          const model::Estimate ratio = piece.is_pytorchs ? model::Estimate{1, std::sqrt(used), used}
                                                          : model::Estimate{std::sqrt(used), used, used / 2};
          shorten(scenario, index, model::kLeastKernelNs + ratio[outlook] * piece.work->ns);
        }
      },
      longest.work->workgroups,
      kWorkgroupsForEachUnit * longest.limits->compute_units};
}

std::optional<Proposal> propose_full_clocks(const Workload& work, std::span<const Throttling> gpus) {
  const auto throttling_of = [gpus](const Piece& piece) {
    return std::ranges::find(gpus, piece.work->activity.device, &Throttling::device);
  };
  const std::vector<Index> slowed = work.select(
      [&](const Piece& piece) { return piece.is_kernel() && throttling_of(piece) != gpus.end(); });
  if (slowed.empty()) return std::nullopt;
  const Throttling& worst = *std::ranges::min_element(
      gpus, {}, [](const Throttling& each) { return each.hertz / each.full_hertz; });
  return Proposal{Finding::Kind::kThrottling,
                  worst.is_by_power ? Finding::Remedy::kPowerLimit : Finding::Remedy::kCooling,
                  slowed,
                  [&work, slowed, throttling_of](replay::Scenario& scenario, Outlook outlook) {
                    for (const Index index : slowed) {
                      const Piece& piece = work[index];
                      // The part of its time that follows the units' clock, and not the memory's.
                      const model::Estimate clocked = piece.multiplies()     ? model::Estimate{0.5, 1, 1}
                                                      : piece.is_streaming() ? model::Estimate{0, 0, 1}
                                                                             : model::Estimate{0, 0.5, 1};
                      const Throttling& gpu = *throttling_of(piece);
                      scenario.scale_work(index, 1 - clocked[outlook] * (1 - gpu.hertz / gpu.full_hertz));
                    }
                  },
                  static_cast<uint64_t>(std::round(worst.hertz / 1e6)),
                  static_cast<uint64_t>(std::round(worst.full_hertz / 1e6))};
}

}  // namespace gputap::analysis
