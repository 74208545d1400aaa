// The functions of NCCL and RCCL that the stand-in has, as their header declares them.
#pragma once

#include <array>
#include <cstddef>

// NOLINTBEGIN(readability-identifier-naming): NCCL's own
struct ncclUniqueId {
  std::array<char, 128> internal;
};

struct ncclConfig_t {
  int blocking;
};

using ncclComm_t = struct ncclComm*;

extern "C" {

int ncclCommInitRankConfig(ncclComm_t* made, int size, ncclUniqueId id, int rank, ncclConfig_t* config);
int ncclCommSplit(ncclComm_t parent, int color, int key, ncclComm_t* made, ncclConfig_t* config);
int ncclCommDestroy(ncclComm_t comm);
int ncclCommCount(ncclComm_t comm, int* size);
int ncclCommUserRank(ncclComm_t comm, int* rank);
int ncclCommGetAsyncError(ncclComm_t comm, int* state);
int ncclGroupStart();
int ncclGroupEnd();
int ncclAllReduce(const void* from, void* to, size_t count, int type, int operation, ncclComm_t comm,
                  void* stream);
int ncclAllGather(const void* from, void* to, size_t count, int type, ncclComm_t comm, void* stream);
int ncclAllToAll(const void* from, void* to, size_t count, int type, ncclComm_t comm, void* stream);
int ncclBroadcast(const void* from, void* to, size_t count, int type, int root, ncclComm_t comm,
                  void* stream);
int ncclSend(const void* from, size_t count, int type, int peer, ncclComm_t comm, void* stream);
int ncclRecv(void* to, size_t count, int type, int peer, ncclComm_t comm, void* stream);

// The program's, for whichever runtime it has. The kernel of a stuck one never ends.
void* stand_in_stream();
void stand_in_launch_collective(void* stream, bool is_stuck);
}
// NOLINTEND(readability-identifier-naming)
