// What a collective does, whatever its library calls it.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace gputap {

enum class CollectiveKind : uint8_t {
  kOther,
  kAllReduce,
  kAllGather,
  kReduceScatter,
  kAllToAll,
  kBarrier,
  kBroadcast,
  kReduce,
  kGather,
  kScatter,
  kSend,
  kReceive,
};

// As recordings and reports spell it. Scripts rely on these.
inline const char* key_of(CollectiveKind kind) {
  constexpr std::array kKeys{"other",     "allreduce", "allgather", "reducescatter", "alltoall", "barrier",
                             "broadcast", "reduce",    "gather",    "scatter",       "send",     "recv"};
  return kKeys[static_cast<size_t>(kind)];
}

// Of one of those, or of PyTorch's name for it, such as "_reduce_scatter_base".
CollectiveKind kind_of_collective(std::string_view name);

inline bool is_point_to_point(CollectiveKind kind) { return kind >= CollectiveKind::kSend; }

// No member can finish it before all have begun. A root or a sender can, where the data fits in a buffer.
inline bool needs_all_members(CollectiveKind kind) { return kind < CollectiveKind::kBroadcast; }

// Its buffer holds one piece for each member.
inline bool has_pieces(CollectiveKind kind) {
  using enum CollectiveKind;
  return kind == kAllGather || kind == kReduceScatter || kind == kAllToAll || kind == kGather ||
         kind == kScatter;
}

// The share of its bytes that crosses the busiest link, as nccl-tests has it for the bus bandwidth.
inline double bus_factor(CollectiveKind kind, uint32_t members) {
  const double others = members != 0 ? 1 - 1.0 / members : 0;
  return kind == CollectiveKind::kAllReduce ? 2 * others : has_pieces(kind) ? others : 1;
}

}  // namespace gputap
