#include "inject/backends/nvtx/nccl_ranges.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <map>
#include <mutex>
#include <string_view>

#include "inject/backends/nccl/calls.h"
#include "inject/backends/nvtx/schemas.h"

namespace gputap::nvtx {
namespace {

// NCCL numbers its schemas from here, and never uses a number again.
constexpr uint64_t kFirstSchema = uint64_t{1} << 24;
constexpr auto kKindsOfSchemas = std::to_array<std::pair<uint64_t, CollectiveKind>>({
    {4, CollectiveKind::kAllGather},
    {5, CollectiveKind::kAllReduce},
    {6, CollectiveKind::kBroadcast},
    {7, CollectiveKind::kReduceScatter},
    {8, CollectiveKind::kReduce},
    {9, CollectiveKind::kSend},
    {10, CollectiveKind::kReceive},
    {16, CollectiveKind::kAllToAll},
    {17, CollectiveKind::kGather},
    {18, CollectiveKind::kScatter},
});
// Of ncclCommInitRank and its variants.
constexpr std::array<uint64_t, 3> kSchemasOfInit{0, 11, 12};

struct CallPayload {
  uint64_t hash = 0;
  uint64_t bytes = 0;
  uint32_t peer = 0;
};

struct InitPayload {
  uint64_t hash = 0;
  uint32_t size = 0;
  uint32_t member = 0;
};

struct Groups {
  std::mutex mutex;
  // Null where one process has several members, which a call's hash does not tell apart.
  std::map<uint64_t, std::shared_ptr<nccl::Group>> by_hash;
};

// Of the range that stands for a call, or -1.
GPUTAP_THREAD_LOCAL int entered_level = -1;

// Its hash is 0 where it has none.
template <class Fields>
Fields fields_of(const Payload& payload) {
  const Schema* schema = payload_type(nccl_domain, payload.schema).schema;
  Fields fields;
  if (payload.data != nullptr && schema != nullptr && !schema->members.empty() &&
      schema->members[0].name == "NCCL communicator ID")
    std::memcpy(static_cast<void*>(&fields), payload.data, std::min(sizeof fields, payload.size));
  return fields;
}

std::optional<nccl::Request> request_in(const nvtxEventAttributes_t& event) {
  if (event.payloadType != kExtendedPayload || event.reserved0 < 1) return {};
  const Payload& payload = *std::bit_cast<const Payload*>(event.payload.ullValue);
  const auto* known = std::ranges::find(kKindsOfSchemas, payload.schema - kFirstSchema,
                                        [](const auto& each) { return each.first; });
  const auto call = fields_of<CallPayload>(payload);
  if (known == kKindsOfSchemas.end() || call.hash == 0) return {};
  auto& [mutex, by_hash] = inject::per_process<Groups>();
  std::unique_lock lock(mutex);
  if (!by_hash.contains(call.hash)) by_hash[call.hash] = std::make_shared<nccl::Group>(call.hash);
  std::shared_ptr<nccl::Group> group = by_hash[call.hash];
  lock.unlock();
  if (group == nullptr) return {};
  nccl::take_pytorchs_note(*group);
  return nccl::request_of(std::move(group), known->second, call.bytes,
                          needs_all_members(known->second) ? Maybe32() : call.peer);
}

void note_init(const Payload& payload) {
  // ncclCommInitAll's has only the hash and the number of devices.
  const bool is_for_all = payload.schema == kFirstSchema + 1;
  const auto init = fields_of<InitPayload>(payload);
  if (init.hash == 0 ||
      (!is_for_all && std::ranges::count(kSchemasOfInit, payload.schema - kFirstSchema) == 0))
    return;
  auto& [mutex, by_hash] = inject::per_process<Groups>();
  const std::lock_guard lock(mutex);
  std::shared_ptr<nccl::Group> group =
      is_for_all || by_hash.contains(init.hash) ? nullptr : std::make_shared<nccl::Group>(init.hash);
  if (group != nullptr) group->set_place(init.size, init.member);
  by_hash[init.hash] = std::move(group);
}

}  // namespace

void note_nccl_range(int level, const char* name, const nvtxEventAttributes_t& event) noexcept {
  if (nccl::is_in_call() || name == nullptr || !inject::has_recorder()) return;
  const std::string_view function = name;
  if (function == "ncclGroupStart") {
    nccl::enter_group_start();
  } else if (function == "ncclGroupEnd" || function == "ncclGroupSimulateEnd") {
    nccl::enter_group_end(function == "ncclGroupEnd");
  } else {
    std::optional<nccl::Request> request;
    inject::guarded([&] { request = request_in(event); });
    if (!request) return;
    nccl::enter(std::move(request));
  }
  entered_level = level;
}

void end_nccl_range(int level, std::span<const Payload> payloads) noexcept {
  if (level >= 0 && level == entered_level) {
    entered_level = -1;
    return nccl::leave(nccl::Result::kSuccess);
  }
  if (!nccl::is_in_call() && !payloads.empty() && inject::has_recorder())
    inject::guarded([&] { note_init(payloads[0]); });
}

}  // namespace gputap::nvtx
