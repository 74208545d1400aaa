#include "inject/backends/cuda/cupti_library.h"

#include <sys/auxv.h>

#include <stdexcept>

#include "base/system.h"
#include "counters/cupti_search.h"
#include "inject/backends/cuda/devices.h"
#include "inject/core/agent.h"
#include "inject/core/libraries.h"

namespace gputap::cuda {
namespace {

// CUPTI counted its API versions singly up to CUDA 12.9, and as xxyyzz from 13.0. 18 is shared by 11.8 and
// 12.0, which have the same records. The fields read here lie at the same offsets from 12.0 to 13.2.
bool is_known_version(uint32_t version) { return (version >= 18 && version < 40) || version / 10000 == 13; }
// gputap relies on behaviour that NVIDIA does not document, which tests/gpu checks.
constexpr uint32_t kNewestChecked = 130299;

void* find_cupti() {
  const std::string_view given = environment_value(counters::kProgramVariable);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the auxiliary vector holds addresses as integers
  const std::string_view own = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  return counters::open_best_cupti(given.empty() ? own : given, inject::loaded_libraries(), driver_version());
}

}  // namespace

void open_cupti(void* library) {
  cupti.library = library != nullptr ? library : find_cupti();
#define GPUTAP_FIND(function)                                                                \
  if (!inject::find_function(cupti.library, #function, cupti.function)) {                    \
    throw std::runtime_error("libcupti has no " #function "; gputap needs CUDA 12 or 13's"); \
  }
  GPUTAP_CUPTI_FUNCTIONS(GPUTAP_FIND)
#undef GPUTAP_FIND

  uint32_t version = 0;
  check(cupti.cuptiGetVersion(&version), "ask CUPTI for its version");
  const std::string path = inject::library_path_of(reinterpret_cast<const void*>(cupti.cuptiGetVersion));
  inject::set_property("cupti.path", path);
  inject::set_property("cupti.version", std::to_string(version));
  if (!is_known_version(version)) {
    throw std::runtime_error(path + " has API version " + std::to_string(version) +
                             ", and gputap reads the records of CUDA 12 and 13 only");
  }
  if (version > kNewestChecked) {
    inject::report_gap("CUPTI 13." + std::to_string(version / 100 % 100) +
                       " is newer than any that gputap was checked with (13.2), so work may be missing");
  }
}

void check(CUptiResult result, const char* action) {
  if (result == CUPTI_SUCCESS) return;
  const char* name = "an unknown error";
  cupti.cuptiGetResultString(result, &name);
  std::string message = std::string("cannot ") + action + ": " + name;
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    message += " (another profiler, debugger or sanitizer holds CUPTI; run without it)";
  } else if (result == CUPTI_ERROR_NOT_INITIALIZED) {
    message += " (the driver is older than this CUPTI; set GPUTAP_CUPTI to an older one)";
  }
  throw std::runtime_error(message);
}

}  // namespace gputap::cuda
