// The agent stands in front of NCCL's and RCCL's functions, which have the same names in every release. So it
// takes no place among their plugins, of which only one can load.

#include <unistd.h>

#include <array>
#include <numeric>

#include "base/mix.h"
#include "base/system.h"
#include "inject/backends/nccl/handles.h"
#include "inject/core/agent.h"
#include "inject/core/libraries.h"

namespace gputap::nccl {

struct UniqueId {
  std::array<char, 128> bytes;
};

namespace {

using enum CollectiveKind;

// The definition that one of the functions below hides.
class Next {
 public:
  Next(const char* name, const void* caller) : function_(inject::shadowed_for(name, caller)) {}

  const void* address() const { return function_; }

  template <class... Parameters>
  Result operator()(Parameters... arguments) const {
    return function_ != nullptr ? reinterpret_cast<Result (*)(Parameters...)>(function_)(arguments...)
                                : Result::kSystemError;
  }

 private:
  void* function_;
};

void if_wanted(const auto& work) {
  if (!is_in_call() && inject::has_recorder()) inject::guarded(work);
}

// By ncclDataType_t.
Maybe64 bytes_of(size_t count, int type) {
  constexpr std::array<uint64_t, 12> kSizes{1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};
  return static_cast<size_t>(type) < kSizes.size() ? Maybe64(count * kSizes[static_cast<size_t>(type)])
                                                   : Maybe64();
}

// A communicator that is not known is left to NVTX.
Result run_request(Handle handle, void* stream, const auto& make_request, const auto& call) {
  std::optional<Request> request;
  if_wanted([&] {
    std::shared_ptr<Group> group = group_of(handle);
    if (group == nullptr) return;
    take_pytorchs_note(*group);
    request = make_request(std::move(group));
    request->stream = stream;
  });
  if (!request) return call();
  enter(std::move(request));
  const Result result = call();
  leave(result);
  return result;
}

struct Asked {
  CollectiveKind kind{};
  size_t count = 0;
  int type = 0;
  std::optional<int> peer;
};

template <class... Parameters>
Result run(Next next, const Asked& asked, Handle handle, void* stream, Parameters... arguments) {
  const auto make_request = [&](std::shared_ptr<Group> group) {
    return request_of(std::move(group), asked.kind, bytes_of(asked.count, asked.type),
                      asked.peer ? Maybe32(static_cast<uint32_t>(*asked.peer)) : Maybe32());
  };
  return run_request(handle, stream, make_request, [&] { return next(arguments..., handle, stream); });
}

// `expect` says where the new communicators will be.
Result make(const auto& expect, const auto& call) {
  if_wanted(expect);
  enter({});
  const Result result = call();
  leave(result);
  if_wanted([&] { settle_handles(result); });
  return result;
}

void expect_child(Handle parent, Handle* made, Next next, const auto& key_of) {
  if (const std::shared_ptr<Group> group = group_of(parent))
    expect_handle(made, key_of(*group), next.address());
}

Result end(Next next, Handle handle) {
  if_wanted([&] { forget_handle(handle); });
  return next(handle);
}

}  // namespace

#define GPUTAP_NEXT Next(__func__, __builtin_return_address(0))

GPUTAP_EXPORT Result ncclCommInitRank(Handle* made, int size, UniqueId id, int member) {
  const Next next = GPUTAP_NEXT;
  return make([&] { expect_handle(made, key_of_id(&id, size, member), next.address()); },
              [&] { return next(made, size, id, member); });
}

GPUTAP_EXPORT Result ncclCommInitRankConfig(Handle* made, int size, UniqueId id, int member, void* config) {
  const Next next = GPUTAP_NEXT;
  return make([&] { expect_handle(made, key_of_id(&id, size, member), next.address()); },
              [&] { return next(made, size, id, member, config); });
}

GPUTAP_EXPORT Result ncclCommInitRankScalable(Handle* made, int size, int member, int id_count, UniqueId* ids,
                                              void* config) {
  const Next next = GPUTAP_NEXT;
  const auto expect = [&] {
    if (ids != nullptr && id_count > 0) expect_handle(made, key_of_id(ids, size, member), next.address());
  };
  return make(expect, [&] { return next(made, size, member, id_count, ids, config); });
}

GPUTAP_EXPORT Result ncclCommInitAll(Handle* made, int size, const int* devices) {
  const Next next = GPUTAP_NEXT;
  const auto expect = [&] {
    const uint64_t key = mix(clock_ns(), getpid());
    for (int member = 0; made != nullptr && member < size; ++member)
      expect_handle(made + member, key, next.address());
  };
  return make(expect, [&] { return next(made, size, devices); });
}

GPUTAP_EXPORT Result ncclCommSplit(Handle parent, int color, int order, Handle* made, void* config) {
  const Next next = GPUTAP_NEXT;
  const auto key_of = [&](Group& group) { return group.key_of_split(static_cast<uint64_t>(color)); };
  return make([&] { expect_child(parent, made, next, key_of); },
              [&] { return next(parent, color, order, made, config); });
}

GPUTAP_EXPORT Result ncclCommShrink(Handle parent, int* excluded, int count, Handle* made, void* config,
                                    int flags) {
  const Next next = GPUTAP_NEXT;
  const auto key_of = [&](Group& group) {
    // The library sorts the list.
    uint64_t sum = 0;
    for (int at = 0; excluded != nullptr && at < count; ++at) sum += mix(0, excluded[at]);
    return group.key_of_shrink(sum);
  };
  return make([&] { expect_child(parent, made, next, key_of); },
              [&] { return next(parent, excluded, count, made, config, flags); });
}

GPUTAP_EXPORT Result ncclCommDestroy(Handle handle) { return end(GPUTAP_NEXT, handle); }
GPUTAP_EXPORT Result ncclCommAbort(Handle handle) { return end(GPUTAP_NEXT, handle); }

GPUTAP_EXPORT Result ncclGroupStart() {
  enter_group_start();
  const Result result = GPUTAP_NEXT();
  leave(result);
  return result;
}

GPUTAP_EXPORT Result ncclGroupEnd() {
  enter_group_end();
  const Result result = GPUTAP_NEXT();
  leave(result);
  if_wanted([&] { settle_handles(result); });
  return result;
}

// It ends a group, and runs none of it.
GPUTAP_EXPORT Result ncclGroupSimulateEnd(void* estimate) {
  enter_group_end(false);
  const Result result = GPUTAP_NEXT(estimate);
  leave(result);
  return result;
}

GPUTAP_EXPORT Result ncclAllReduce(const void* from, void* to, size_t count, int type, int operation,
                                   Handle handle, void* stream) {
  return run(GPUTAP_NEXT, {kAllReduce, count, type}, handle, stream, from, to, count, type, operation);
}

GPUTAP_EXPORT Result ncclReduceScatter(const void* from, void* to, size_t count, int type, int operation,
                                       Handle handle, void* stream) {
  return run(GPUTAP_NEXT, {kReduceScatter, count, type}, handle, stream, from, to, count, type, operation);
}

GPUTAP_EXPORT Result ncclReduce(const void* from, void* to, size_t count, int type, int operation, int root,
                                Handle handle, void* stream) {
  return run(GPUTAP_NEXT, {kReduce, count, type, root}, handle, stream, from, to, count, type, operation,
             root);
}

#define GPUTAP_WITHOUT_ROOT(name, kind)                                                        \
  GPUTAP_EXPORT Result name(const void* from, void* to, size_t count, int type, Handle handle, \
                            void* stream) {                                                    \
    return run(GPUTAP_NEXT, {kind, count, type}, handle, stream, from, to, count, type);       \
  }
GPUTAP_WITHOUT_ROOT(ncclAllGather, kAllGather)
// NCCL's spelling, and RCCL's.
GPUTAP_WITHOUT_ROOT(ncclAlltoAll, kAllToAll)
GPUTAP_WITHOUT_ROOT(ncclAllToAll, kAllToAll)

#define GPUTAP_WITH_ROOT(name, kind)                                                                     \
  GPUTAP_EXPORT Result name(const void* from, void* to, size_t count, int type, int root, Handle handle, \
                            void* stream) {                                                              \
    return run(GPUTAP_NEXT, {kind, count, type, root}, handle, stream, from, to, count, type, root);     \
  }
GPUTAP_WITH_ROOT(ncclBroadcast, kBroadcast)
GPUTAP_WITH_ROOT(ncclGather, kGather)
GPUTAP_WITH_ROOT(ncclScatter, kScatter)

#define GPUTAP_WITH_ONE_BUFFER(name, kind)                                                                 \
  GPUTAP_EXPORT Result name(void* buffer, size_t count, int type, int peer, Handle handle, void* stream) { \
    return run(GPUTAP_NEXT, {kind, count, type, peer}, handle, stream, buffer, count, type, peer);         \
  }
GPUTAP_WITH_ONE_BUFFER(ncclBcast, kBroadcast)
GPUTAP_WITH_ONE_BUFFER(ncclSend, kSend)
GPUTAP_WITH_ONE_BUFFER(ncclRecv, kReceive)

// RCCL's alone.
GPUTAP_EXPORT Result ncclAllToAllv(const void* from, const size_t* sent, const size_t* sent_at, void* to,
                                   const size_t* received, const size_t* received_at, int type, Handle handle,
                                   void* stream) {
  const Next next = GPUTAP_NEXT;
  const auto make_request = [&](std::shared_ptr<Group> group) {
    const auto sum = [size = group->size().value_or(0)](const size_t* counts) {
      return counts != nullptr ? std::accumulate(counts, counts + size, size_t{0}) : 0;
    };
    return Request{std::move(group), kAllToAll, bytes_of(std::max(sum(sent), sum(received)), type)};
  };
  return run_request(handle, stream, make_request, [&] {
    return next(from, sent, sent_at, to, received, received_at, type, handle, stream);
  });
}

}  // namespace gputap::nccl
