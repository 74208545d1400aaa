// AMD's runtimes offer their tables to rocprofiler-sdk through this function of librocprofiler-register.

#include <cstdint>
#include <string_view>

#include "inject/backends/hsa/backend.h"
#include "inject/core/host.h"
#include "inject/core/libraries.h"

GPUTAP_EXPORT int rocprofiler_register_library_api_table(const char* library, uint32_t (*import)(),
                                                         uint32_t version, void** tables, uint64_t count,
                                                         void* id) {
  constexpr int kNoTools = 1;
  decltype(&rocprofiler_register_library_api_table) next = nullptr;
  const void* caller = __builtin_return_address(0);
  gputap::inject::guarded([&] {
    next = reinterpret_cast<decltype(next)>(
        gputap::inject::find_shadowed("rocprofiler_register_library_api_table", caller));
  });
  if (next == nullptr) return kNoTools;
  if (library != nullptr && std::string_view(library) == "hsa" && count != 0)
    gputap::hsa::go_beneath_sdk(tables[0]);
  return next(library, import, version, tables, count, id);
}
