#include "inject/stacks/native.h"

#include <link.h>
#include <unwind.h>

#include <filesystem>

#include "inject/core/host.h"

namespace gputap::inject::native {
namespace {

// One loaded part of a module.
struct Segment {
  bool holds(uintptr_t address) const { return address - begin < size; }

  uintptr_t begin = 0;
  uintptr_t size = 0;
  uintptr_t bias = 0;
  const char* path = nullptr;
};

// Unlike dladdr, this does not wait for another thread's dlopen.
Segment segment_of(uintptr_t address) {
  Segment found{address};
  dl_iterate_phdr(
      [](dl_phdr_info* module, size_t /*size*/, void* out) {
        auto& wanted = *static_cast<Segment*>(out);
        for (const auto& header : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
          const Segment segment{module->dlpi_addr + header.p_vaddr, header.p_memsz, module->dlpi_addr,
                                module->dlpi_name};
          if (header.p_type != PT_LOAD || !segment.holds(wanted.begin)) continue;
          wanted = segment;
          return 1;
        }
        return 0;
      },
      &found);
  return found;
}

struct OwnSegment : Segment {
  OwnSegment() : Segment(segment_of(reinterpret_cast<uintptr_t>(&segment_of))) {}
};

GPUTAP_THREAD_LOCAL Segment last_stop;

}  // namespace

size_t walk(std::span<RawFrame> frames, const void* stop) {
  const auto stop_address = reinterpret_cast<uintptr_t>(stop);
  if (stop != nullptr && !last_stop.holds(stop_address)) last_stop = segment_of(stop_address);
  struct Walk {
    std::span<RawFrame> rest;
    Segment own;
    Segment stop;
  } state{frames, per_process<OwnSegment>(), stop != nullptr ? last_stop : Segment()};
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* out) {
        auto& [rest, own, end] = *static_cast<Walk*>(out);
        const uintptr_t address = _Unwind_GetIP(context);
        if (rest.empty() || address == 0 || end.holds(address)) return _URC_END_OF_STACK;
        if (own.holds(address)) return _URC_NO_REASON;
        rest[0] = {address};
        rest = rest.subspan(1);
        return _URC_NO_REASON;
      },
      &state);
  return frames.size() - state.rest.size();
}

std::optional<FrameText> describe(const RawFrame& frame) {
  const Segment segment = segment_of(frame.code);
  if (segment.path == nullptr) return std::nullopt;
  std::error_code error;
  const std::filesystem::path path =
      std::filesystem::canonical(segment.path[0] != '\0' ? segment.path : "/proc/self/exe", error);
  // A return address lies after its call, and so perhaps on the next line.
  return FrameText{.file = error ? segment.path : path.string(),
                   .address = frame.code - 1 - segment.bias,
                   .kind = FrameKind::kNative};
}

}  // namespace gputap::inject::native
