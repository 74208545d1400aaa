// How a dispatch is known again in a later run of the command.
#pragma once

#include <map>
#include <tuple>

#include "record/output.h"

namespace gputap::record {

// Its rank, its process among those of that rank, its GPU, its name and its shape. Of those that agree in all
// that, the nth is the nth.
using DispatchKey =
    std::tuple<uint32_t, uint32_t, uint32_t, uint32_t, uint64_t, uint64_t, uint64_t, uint32_t>;

// For one run.
class DispatchKeys {
 public:
  DispatchKey of(const Dispatch& dispatch, Output& out) {
    const uint32_t rank = *out.rank_of(dispatch.process);
    uint32_t& ordinal = ordinals_[dispatch.process];
    if (ordinal == 0) ordinal = ++processes_of_rank_[rank];
    return {rank,
            ordinal,
            out.device_of(dispatch.process, dispatch.backend, dispatch.agent).index,
            dispatch.name.id,
            dispatch.grid_x,
            dispatch.grid_y,
            dispatch.grid_z,
            *dispatch.workgroup_x};
  }

 private:
  std::map<uint32_t, uint32_t> ordinals_;
  std::map<uint32_t, uint32_t> processes_of_rank_;
};

}  // namespace gputap::record
