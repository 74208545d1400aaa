// The variables of the environment that a trace may hold. Traces get shared, so no other is stored.
#pragma once

#include <array>

namespace gputap {

inline constexpr std::array kRecordedVariables{
    "CUDA_VISIBLE_DEVICES", "CUDA_LAUNCH_BLOCKING", "CUDA_MODULE_LOADING", "HIP_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES", "LOCAL_RANK",           "WORLD_SIZE",          "SLURM_JOB_ID",
};

// The innermost launcher knows best: torchrun runs under MPI or Slurm, and mpirun runs under Slurm.
inline constexpr std::array kRankVariables{
    "RANK",     "OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "MPI_RANKID",
    "MPI_RANK", "SLURM_PROCID",         "MPI_LOCALRANKID"};

}  // namespace gputap
