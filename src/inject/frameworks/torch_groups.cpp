// Ahead of each collective, PyTorch makes a ParamCommsDebugInfo for profilers, whether or not one runs.
// Standing in front of its constructor gives the process group's name without a callback for operators.

#include "inject/frameworks/torch_groups.h"

#include <string_view>
#include <utility>

#include "inject/core/host.h"
#include "inject/core/libraries.h"
#include "inject/frameworks/torch_abi.h"

namespace gputap::inject::torch {
namespace {

using Note = std::optional<GroupNote>;

// Both of libstdc++'s strings begin with the address of their characters, and its tuples lie in reverse.
void note_group(const void* names, size_t string_bytes, const void* function, int size) {
  const std::string_view action = field_at<const char*>(function, 0);
  Note* note = per_thread<Note>();
  // A communicator is made between a collective's note and its call.
  if (note == nullptr || action == "init") return;
  note->reset();
  if (action == "wait") return;
  *note = {field_at<const char*>(names, string_bytes), field_at<const char*>(names, 0),
           static_cast<uint32_t>(size), kind_of_collective(action)};
}

}  // namespace

Note take_group_note() {
  Note* note = per_thread<Note>();
  return note != nullptr ? std::exchange(*note, {}) : Note();
}

// The names fix the parameters. Every argument has a register or a word of the stack, so one list passes on
// counts of either width. It must have no word too many: a tail call would write that into the caller's
// frame.
#define GPUTAP_CONSTRUCTOR(own_name, string_bytes, parameters, ...)                                  \
  __attribute__((visibility("default"))) void own_name(GPUTAP_PARAMETERS __VA_OPT__(                 \
      , bool __VA_ARGS__)) asm("_ZN5torch19ParamCommsDebugInfoC1ESt5tupleIJ" parameters);            \
  void own_name(GPUTAP_PARAMETERS __VA_OPT__(, bool __VA_ARGS__)) {                                  \
    guarded([&] { note_group(names, string_bytes, function, size); });                               \
    if (const auto next = reinterpret_cast<decltype(&(own_name))>(shadowed_for(                      \
            "_ZN5torch19ParamCommsDebugInfoC1ESt5tupleIJ" parameters, __builtin_return_address(0)))) \
      next(self, names, rank, function, in, out, type, in_splits, out_splits, first_rank, stride,    \
           size __VA_OPT__(, __VA_ARGS__));                                                          \
  }
#define GPUTAP_PARAMETERS                                                                                   \
  void *self, void *names, int rank, void *function, int64_t in, int64_t out, int8_t type, void *in_splits, \
      void *out_splits, int first_rank, int stride, int size
#define GPUTAP_STRINGS "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEES7_EEiOS7_"
#define GPUTAP_SPLITS "N3c1010ScalarTypeESt6vectorIlSaIlEESE_"
#define GPUTAP_OLD_SPLITS "N3c1010ScalarTypeESt6vectorIlSaIlEES8_"

// Counts became 64 bits wide after 2.4, and wheels before 2.7 have libstdc++'s old strings.
GPUTAP_CONSTRUCTOR(describe_narrow, 32, GPUTAP_STRINGS "ii" GPUTAP_SPLITS "iii")
GPUTAP_CONSTRUCTOR(describe_wide, 32, GPUTAP_STRINGS "ll" GPUTAP_SPLITS "iii")
GPUTAP_CONSTRUCTOR(describe_newest, 32, GPUTAP_STRINGS "ll" GPUTAP_SPLITS "iiib", is_asynchronous)
GPUTAP_CONSTRUCTOR(describe_old_narrow, 8, "SsSsEEiOSsii" GPUTAP_OLD_SPLITS "iii")
GPUTAP_CONSTRUCTOR(describe_old_wide, 8, "SsSsEEiOSsll" GPUTAP_OLD_SPLITS "iii")

}  // namespace gputap::inject::torch
