// What cluster launchers say about a process through its environment.
#pragma once

#include <initializer_list>
#include <string_view>

#include "base/system.h"
#include "base/words.h"
#include "schema/field.h"

namespace gputap {

inline Maybe32 first_number_in_environment(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const auto value = whole_number<uint32_t>(environment_value(name))) return *value;
  }
  return {};
}

// The innermost launcher knows best: torchrun runs under MPI or Slurm, and mpirun runs under Slurm.
inline Maybe32 process_rank() {
  return first_number_in_environment({"RANK", "OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "PMIX_RANK",
                                      "PMI_RANK", "MPI_RANKID", "MPI_RANK", "SLURM_PROCID",
                                      "MPI_LOCALRANKID"});
}

}  // namespace gputap
