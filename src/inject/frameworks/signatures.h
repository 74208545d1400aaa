// Numbers the process's signatures. Each is written once, with its parent, so a chain of operators is one
// number.
#pragma once

#include <mutex>
#include <span>
#include <string_view>
#include <unordered_map>

#include "schema/records.h"

namespace gputap::inject::torch {

// Any thread. Hold no Writer.
class Signatures {
 public:
  struct Link {
    uint32_t parent = 0;
    std::string_view name;
    // As copy_inputs gives them.
    std::span<const uint64_t> inputs;
    Position position{};
    Observation observation{};
  };

  // 0 where it cannot be written.
  uint32_t number(Link link);

 private:
  std::mutex mutex_;
  // By a hash of the link.
  std::unordered_map<uint64_t, uint32_t> known_;
  uint32_t last_id_ = 0;
};

}  // namespace gputap::inject::torch
