// A client of NCCL or RCCL, for a script's `call:nccl:VERB,COUNT,PEER`. Counts are of floats. A verb acts on
// the communicator that this thread last made or chose.

#include <dlfcn.h>

#include <cstdint>
#include <sstream>
#include <string>
#include <tuple>
#include <vector>

#include "base/system.h"
#include "stand_ins/libnccl.h"

namespace {

constexpr int kFloat = 7;

thread_local std::vector<ncclComm_t> made;
thread_local ncclComm_t comm = nullptr;

int number_in(const char* variable) { return std::stoi(std::string(gputap::environment_value(variable))); }

using Names = std::tuple<std::string, std::string>;
#define GPUTAP_DESCRIBE                                                                                \
  "_ZN5torch19ParamCommsDebugInfoC1ESt5tupleIJNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEES7_" \
  "EEiOS7_"                                                                                            \
  "llN3c1010ScalarTypeESt6vectorIlSaIlEESE_iii"

}  // namespace

// PyTorch's own, to which the agent passes the call on.
extern "C" [[gnu::visibility("default")]] void describe_nothing() asm(GPUTAP_DESCRIBE);
void describe_nothing() {}

namespace {

// As PyTorch 2.11 does ahead of each collective.
[[gnu::noinline]] void name_group(const std::string& name, std::string function) {
  using Describe = void (*)(void*, Names, int, std::string&&, int64_t, int64_t, int8_t, std::vector<int64_t>,
                            std::vector<int64_t>, int, int, int);
  const auto describe = reinterpret_cast<Describe>(dlsym(RTLD_DEFAULT, GPUTAP_DESCRIBE));
  int size = 0;
  ncclCommCount(comm, &size);
  // It lies where a further argument would, which a later PyTorch has.
  auto* const beyond = static_cast<volatile uint64_t*>(__builtin_alloca(16 * name.size()));
  *beyond = UINT64_MAX;
  describe(nullptr, {name, "described"}, 0, std::move(function), 0, 0, 0, {}, {}, 0, 1, size);
  if (*beyond != UINT64_MAX) std::abort();
}

void change_communicators(const std::string& verb, int number) {
  ncclConfig_t config{verb == "nonblocking" ? 0 : 1};
  const int rank = number_in("RANK");
  if (verb == "use") {
    comm = made.at(static_cast<size_t>(number));
  } else if (verb == "destroy") {
    ncclCommDestroy(comm);
  } else if (verb == "split") {
    ncclCommSplit(comm, rank / 2, rank % 2, &comm, &config);
    made.push_back(comm);
  } else {
    ncclCommInitRankConfig(&comm, number_in("WORLD_SIZE"), {{static_cast<char>(number)}}, rank, &config);
    made.push_back(comm);
  }
}

}  // namespace

extern "C" void nccl(const char* text) {
  std::istringstream words(text);
  std::string verb;
  std::string first;
  std::string second;
  std::getline(std::getline(std::getline(words, verb, ','), first, ','), second);
  if (verb == "name") return name_group(first, second);
  const size_t count = std::stoul("0" + first);
  int peer = std::stoi("0" + second);
  void* stream = stand_in_stream();
  if (verb == "allreduce") {
    ncclAllReduce(nullptr, nullptr, count, kFloat, 0, comm, stream);
  } else if (verb == "allgather" || verb == "alltoall") {
    (verb == "allgather" ? ncclAllGather : ncclAllToAll)(nullptr, nullptr, count, kFloat, comm, stream);
  } else if (verb == "broadcast") {
    ncclBroadcast(nullptr, nullptr, count, kFloat, peer, comm, stream);
  } else if (verb == "send" || verb == "recv") {
    verb == "send" ? ncclSend(nullptr, count, kFloat, peer, comm, stream)
                   : ncclRecv(nullptr, count, kFloat, peer, comm, stream);
  } else if (verb == "group" || verb == "end") {
    verb == "group" ? ncclGroupStart() : ncclGroupEnd();
  } else if (verb == "finish") {
    ncclCommGetAsyncError(comm, &peer);
  } else {
    change_communicators(verb, static_cast<int>(count));
  }
}
