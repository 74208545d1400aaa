// What PyTorch says of the collective that it is about to ask of NCCL or RCCL.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "schema/collective_kinds.h"

namespace gputap::inject::torch {

struct GroupNote {
  std::string name;
  std::string description;
  uint32_t size = 0;
  CollectiveKind kind{};
};

// This thread's latest, which is given only once.
std::optional<GroupNote> take_group_note();

}  // namespace gputap::inject::torch
