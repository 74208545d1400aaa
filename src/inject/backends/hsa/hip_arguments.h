// What HIP's copy and fill functions were asked for, read from their hip_api_data_t without HIP's headers.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace gputap::hsa {

struct TransferFunction;

// Null for a function that neither copies nor fills. The per-thread variants report under the plain names.
const TransferFunction* find_transfer_function(std::string_view name);

struct TransferRequest {
  struct Side {
    const void* address = nullptr;
    // What the call says. HIP goes by the address where it knows it.
    bool is_on_device = false;
  };

  Side to;
  Side from;
  uint64_t bytes = 0;
  bool is_fill = false;
};

struct TransferArguments {
  // Those of no bytes are left out.
  std::vector<TransferRequest> requests;
  // Absent where the function takes none.
  std::optional<void*> stream;
};

TransferArguments read_transfer(const TransferFunction& function, const void* arguments, int hip_major);

}  // namespace gputap::hsa
