// Which of a process's threads wait for which. No runtime records that, so it follows from how they take
// turns.
#pragma once

#include <cstdint>
#include <map>

#include "replay/excerpt.h"

namespace gputap::replay {

enum class ThreadRole : uint8_t {
  // The busiest, and those that it hands over to and waits for, as PyTorch does with its backward thread.
  kMain,
  // It does a little now and then, such as fetching the next batch, and keeps pace with the main ones.
  kHelper,
  kIndependent,
};

std::map<uint32_t, ThreadRole> thread_roles(const Excerpt& excerpt);

}  // namespace gputap::replay
