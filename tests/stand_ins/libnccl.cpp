// Stands in for NCCL and RCCL, which need a GPU: groups, and one kernel for each communicator in them. No
// data moves, and no rank waits for another. STAND_IN_NCCL, as a call is made, is "stuck" or "blocked".

#include "stand_ins/libnccl.h"

#include <map>
#include <thread>
#include <utility>

#include "base/system.h"

// NOLINTBEGIN(readability-identifier-naming): NCCL's own
struct ncclComm {
  int size = 0;
  int rank = 0;
  bool blocks = true;
  std::jthread launcher;
};

namespace {

constexpr int kInvalidArgument = 4;
constexpr int kInProgress = 7;

thread_local int group_depth = 0;
thread_local std::map<ncclComm_t, void*> streams;

int launch() {
  const std::string_view mode = gputap::environment_value("STAND_IN_NCCL");
  if (mode == "blocked") gputap::sleep_ns(100 * gputap::kSecond);
  int result = 0;
  for (const auto& [comm, stream] : std::exchange(streams, {})) {
    if (comm->blocks) {
      stand_in_launch_collective(stream, mode == "stuck");
    } else {
      comm->launcher = std::jthread(stand_in_launch_collective, stream, false);
      result = kInProgress;
    }
  }
  return result;
}

int enqueue(ncclComm_t comm, void* stream, size_t count, int peer = 0) {
  if (peer >= comm->size) return kInvalidArgument;
  if (count != 0) streams[comm] = stream;
  return group_depth == 0 ? launch() : 0;
}

}  // namespace

int ncclCommInitRankConfig(ncclComm_t* made, int size, ncclUniqueId /*id*/, int rank, ncclConfig_t* config) {
  *made = new ncclComm{size, rank, config->blocking != 0};
  return config->blocking != 0 ? 0 : kInProgress;
}

// Into pairs.
int ncclCommSplit(ncclComm_t /*parent*/, int color, int key, ncclComm_t* made, ncclConfig_t* /*config*/) {
  *made = color >= 0 ? new ncclComm{2, key} : nullptr;
  return 0;
}

int ncclCommDestroy(ncclComm_t comm) {
  delete comm;
  return 0;
}

int ncclCommCount(ncclComm_t comm, int* size) {
  *size = comm->size;
  return 0;
}

int ncclCommUserRank(ncclComm_t comm, int* rank) {
  *rank = comm->rank;
  return 0;
}

int ncclCommGetAsyncError(ncclComm_t comm, int* state) {
  comm->launcher = {};
  return *state = 0;
}

int ncclGroupStart() {
  ++group_depth;
  return 0;
}

int ncclGroupEnd() { return --group_depth == 0 ? launch() : 0; }

int ncclAllReduce(const void* /*from*/, void* /*to*/, size_t count, int /*type*/, int /*operation*/,
                  ncclComm_t comm, void* stream) {
  return enqueue(comm, stream, count);
}

int ncclAllGather(const void* /*from*/, void* /*to*/, size_t count, int /*type*/, ncclComm_t comm,
                  void* stream) {
  return enqueue(comm, stream, count);
}

// As RCCL does it.
int ncclAllToAll(const void* from, void* to, size_t count, int type, ncclComm_t comm, void* stream) {
  ncclGroupStart();
  for (int peer = 0; peer < comm->size; ++peer) {
    ncclSend(from, count, type, peer, comm, stream);
    ncclRecv(to, count, type, peer, comm, stream);
  }
  return ncclGroupEnd();
}

int ncclBroadcast(const void* /*from*/, void* /*to*/, size_t count, int /*type*/, int root, ncclComm_t comm,
                  void* stream) {
  return enqueue(comm, stream, count, root);
}

int ncclSend(const void* /*from*/, size_t count, int /*type*/, int peer, ncclComm_t comm, void* stream) {
  return enqueue(comm, stream, count, peer);
}

int ncclRecv(void* /*to*/, size_t count, int /*type*/, int peer, ncclComm_t comm, void* stream) {
  return enqueue(comm, stream, count, peer);
}
// NOLINTEND(readability-identifier-naming)
