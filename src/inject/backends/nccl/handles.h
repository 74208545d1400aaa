// Which communicator each of the program's ncclComm_t is. Any thread.
#pragma once

#include <cstdint>
#include <memory>

#include "inject/backends/nccl/calls.h"

namespace gputap::nccl {

// An ncclComm_t.
using Handle = struct Opaque*;

// The library will put the new one at `place`, within a group only at its end, and where it does not block at
// any later time. `function` is the one that makes it.
void expect_handle(Handle* place, uint64_t key, const void* function);
// After a call that may have made some.
void settle_handles(Result result);
// Null where it was made in a way that gputap does not know.
std::shared_ptr<Group> group_of(Handle handle);
void forget_handle(Handle handle);

// Equal for the members that give the same id and size. With NCCL_COMM_ID set, all ids are the same.
uint64_t key_of_id(const void* unique_id, int size, int member);

}  // namespace gputap::nccl
