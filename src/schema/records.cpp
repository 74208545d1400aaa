#include "schema/records.h"

#include <initializer_list>

namespace gputap {
namespace {

// A newer file may hold values that this build has no name for.
template <class Enum>
std::string_view pick(Enum value, std::initializer_list<std::string_view> names) {
  const auto index = static_cast<size_t>(value);
  return index < names.size() ? names.begin()[index] : "unknown";
}

}  // namespace

std::string_view name_of(Backend backend) { return pick(backend, {"none", "opencl", "cuda", "hsa"}); }

std::string_view name_of(AgentKind kind) { return pick(kind, {"other", "gpu", "cpu"}); }

std::string_view name_of(Fate fate) { return pick(fate, {"exited", "killed", "replaced", "left running"}); }

std::string_view name_of(MemoryKind kind) { return pick(kind, {"device", "pinned host", "managed"}); }

std::string_view name_of(Direction direction) {
  return pick(direction, {"unknown", "host to device", "device to host", "device to device", "host to host",
                          "peer to peer", "map", "unmap", "migrate"});
}

std::string_view name_of(LossCause cause) {
  return pick(cause, {"the recorder did not keep up", "the program overwrote gputap's memory",
                      "the vendor's library dropped them", "the device gave no times",
                      "the device gave an end before the start",
                      "the vendor's library stopped serving gputap", "the trace file could not be written"});
}

}  // namespace gputap
