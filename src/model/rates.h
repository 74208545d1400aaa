// How near to a device's published limits real kernels come, and what a few changes do to them.
//
// `./dev bench rates` measures each on kernels that belong to no model, and docs/advice.md has the table.
// These are of an H200 with PyTorch 2.11. Other devices are taken to reach the same shares of their own
// limits.
#pragma once

#include <cstdint>

namespace gputap::model {

// For the remedy.
enum class Outlook : uint8_t { kWorst, kLikely, kBest };

struct Estimate {
  double operator[](Outlook outlook) const {
    return outlook == Outlook::kWorst ? worst : outlook == Outlook::kLikely ? likely : best;
  }

  double worst = 0;
  double likely = 0;
  double best = 0;
};

// Shares of the peak for their type, in large products: with the slowest layout of TF32's operands, sustained
// over all layouts, and in a burst.
inline constexpr Estimate kTf32ProductShare{0.52, 0.64, 0.84};
inline constexpr Estimate kNarrowProductShare{0.52, 0.68, 0.81};
inline constexpr double kFloat32ProductShare = 0.75;
// What a small product takes beyond that rate.
inline constexpr Estimate kProductStartNs{10'000, 6'000, 4'000};
// How many times the large ones' rate is that of a product of 1,024 cubed.
inline constexpr double kSmallProductSlowdown = 2.5;

// An aligned product's time over that of one whose rows are an odd number of elements, or an even one.
inline constexpr double kOddAlignmentRatio = 0.19;
inline constexpr double kEvenAlignmentRatio = 0.33;

// Of the peak, by the FLOPs of plain attention both ways. A causal mask is best, and any other worst.
inline constexpr Estimate kNarrowAttentionShare{0.16, 0.33, 0.66};
inline constexpr Estimate kFloat32AttentionShare{0.38, 0.55, 0.88};

// Shares of the memory's bandwidth.
inline constexpr Estimate kStreamingShare{0.7, 0.85, 0.94};
// Of batch normalisation with the channels last, at three passes forward and five backward.
inline constexpr Estimate kNarrowBatchNormShare{0.27, 0.38, 0.48};
inline constexpr Estimate kFloat32BatchNormShare{0.94, 1, 1.04};
// Its time then, over that with the channels first.
inline constexpr Estimate kNarrowBatchNormRatio{0.45, 0.37, 0.24};
inline constexpr Estimate kFloat32BatchNormRatio{0.86, 0.51, 0.16};
// Its time in 16 bits over that in float32. The best is that of half the bytes.
inline constexpr Estimate kBatchNormNarrowingRatio{1.9, 1.4, 0.5};

// Fused Adam's time over that of its `foreach` form. SGD with momentum makes five passes in place of eight.
inline constexpr double kFusedAdamRatio = 0.36;
inline constexpr double kFusedSgdRatio = 5.0 / 8;

// A pinned copy's share of the link.
inline constexpr Estimate kPinnedCopyShare{0.57, 0.72, 0.87};

// The least that a kernel holds up its queue for.
inline constexpr double kLeastKernelNs = 1'700;

// The least operator took one kind of host 6.0 us in one run and 10.4 in another: a third either way.
inline constexpr Estimate kHostDrift{1.32, 1, 0.76};
// Where a trace does not say what its profiler added. Observing every operator adds two thirds.
inline constexpr Estimate kHostDriftUnderProfiler{1, 1, 0.6};
// The share of what recording is estimated to have added that may be the program's after all.
inline constexpr Estimate kOverheadError{0.5, 0, -0.5};
inline constexpr Estimate kReplayError{1.02, 1, 0.98};

}  // namespace gputap::model
