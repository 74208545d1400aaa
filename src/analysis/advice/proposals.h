// What could be done about a GPU that is busy. Each is absent where the work shows no sign of its fault.
#pragma once

#include <optional>
#include <span>

#include "analysis/advice/throttling.h"
#include "analysis/advice/workload.h"

namespace gputap::analysis {

std::optional<Proposal> propose_tf32(const Workload& work);
std::optional<Proposal> propose_mixed_precision(const Workload& work);
std::optional<Proposal> propose_alignment(const Workload& work);
std::optional<Proposal> propose_fused_attention(const Workload& work);
std::optional<Proposal> propose_channels_last(const Workload& work);
std::optional<Proposal> propose_fused_optimizer(const Workload& work);
std::optional<Proposal> propose_compiling(const Workload& work);
// Hugging Face's Trainer turns on TF32 where it compiles a model that is all in float32.
bool compiling_brings_tf32(const Workload& work);
std::optional<Proposal> propose_larger_grids(const Workload& work);

std::optional<Proposal> propose_full_clocks(const Workload& work, std::span<const Throttling> gpus);

// For a finding of a GPU that waits, which has its cost and sites already. Absent where a replay cannot show
// its remedy.
std::optional<Proposal> propose_for_wait(const Workload& work, const Finding& finding);
Proposal propose_fewer_launches(const Workload& work);

}  // namespace gputap::analysis
