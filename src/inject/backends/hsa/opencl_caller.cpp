#include "inject/backends/hsa/opencl_caller.h"

#include <link.h>
#include <unwind.h>

#include <span>
#include <string_view>

#include "inject/backends/hsa/clients.h"

namespace gputap::hsa {
namespace {

struct LibraryCode {
  bool contains(uintptr_t address) const { return address >= begin && address < end; }

  std::atomic<uintptr_t> begin{0};
  std::atomic<uintptr_t> end{0};
};

LibraryCode opencl_code;
LibraryCode hip_code;

int note_library(dl_phdr_info* library, size_t /*size*/, void* found_opencl) {
  const std::string_view path = library->dlpi_name;
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const bool is_opencl = name.starts_with("libamdocl64");
  if (!is_opencl && !name.starts_with("libamdhip64")) return 0;
  LibraryCode& code = is_opencl ? opencl_code : hip_code;
  for (const auto& segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
    code.begin = library->dlpi_addr + segment.p_vaddr;
    code.end = code.begin + segment.p_memsz;
  }
  if (is_opencl) *static_cast<bool*>(found_opencl) = true;
  return 0;
}

}  // namespace

void look_for_opencl() {
  bool found = false;
  dl_iterate_phdr(note_library, &found);
  // A client of the rocprofiler libraries would see none of its kernels. A recorder must not see them twice.
  has_opencl.store(found && (!has_clients() || inject::has_recorder()), std::memory_order_release);
}

// A return address would not do, as other tools may lie between. The nearer library decides, since one's
// callback may call the other.
bool is_opencl_on_stack() {
  struct Search {
    int frames_left = 24;
    bool found = false;
  } search;
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* data) {
        auto& state = *static_cast<Search*>(data);
        const uintptr_t address = _Unwind_GetIP(context);
        state.found = opencl_code.contains(address);
        return state.found || hip_code.contains(address) || --state.frames_left == 0 ? _URC_END_OF_STACK
                                                                                     : _URC_NO_REASON;
      },
      &search);
  return search.found;
}

}  // namespace gputap::hsa
