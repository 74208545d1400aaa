#pragma once

#include <algorithm>
#include <string_view>

#include "base/words.h"

namespace gputap {

// Whether a kernel, range or function of this name waits for other ranks.
inline bool is_collective(std::string_view text) {
  const std::string name = lower_case(text);
  const auto marks = {"nccl",      "rccl",       "msccl",     "shmem",          "all_reduce",
                      "allreduce", "all_gather", "allgather", "reduce_scatter", "cross_device_reduce",
                      "deep_ep"};
  return std::any_of(marks.begin(), marks.end(), [&](const char* mark) { return contains(name, mark); });
}

}  // namespace gputap
