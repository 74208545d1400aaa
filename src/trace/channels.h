// What tells that two ranks' rows are of one collective.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "base/mix.h"
#include "schema/collective_kinds.h"
#include "schema/records.h"

namespace gputap::trace {

// Equal in all its members. `text` gives a string of its file.
uint64_t identity_of(const Communicator& group, const auto& text) {
  const std::hash<std::string_view> hash;
  return group.key != 0 ? group.key : mix(hash(text(group.name)), hash(text(group.ranks)));
}

// Within a communicator, what shares a sequence: all collectives, or the transfers from one member to
// another.
using Channel = uint64_t;
inline constexpr Channel kAllMembers = UINT64_MAX;

inline uint32_t sender_of(Channel channel) { return static_cast<uint32_t>(channel >> 32); }
inline uint32_t receiver_of(Channel channel) { return static_cast<uint32_t>(channel); }

// Absent for a transfer whose ends are not known.
inline std::optional<Channel> channel_of(const Communicator& group, CollectiveKind kind, Maybe32 peer) {
  if (!is_point_to_point(kind)) return kAllMembers;
  if (!group.member || (!peer && group.size != 2)) return {};
  const uint64_t own = *group.member;
  const uint64_t other = peer ? *peer : 1 - *group.member;
  return kind == CollectiveKind::kSend ? own << 32 | other : other << 32 | own;
}

}  // namespace gputap::trace
