#include "backends/cuda/cupti_library.h"

#include <glob.h>
#include <sys/auxv.h>

#include <filesystem>
#include <span>
#include <stdexcept>

#include "agent/agent.h"
#include "agent/libraries.h"
#include "backends/cuda/devices.h"
#include "base/system.h"

namespace gputap::cuda {
namespace {

using Path = std::filesystem::path;

constexpr int kOldestMajor = 12;
constexpr int kNewestMajor = 13;

// CUPTI counted its API versions singly up to CUDA 12.9, and as xxyyzz from 13.0. 18 is shared by 11.8 and
// 12.0, which have the same records. The fields read here lie at the same offsets from 12.0 to 13.2.
bool is_known_version(uint32_t version) {
  return (version >= 18 && version < 40) || version / 10000 == kNewestMajor;
}

void add_matches(const Path& pattern, std::vector<Path>& paths) {
  glob_t matches{};
  if (glob(pattern.c_str(), 0, nullptr, &matches) == 0) {
    for (const char* match : std::span(matches.gl_pathv, matches.gl_pathc)) paths.emplace_back(match);
  }
  globfree(&matches);
}

// The soname holds only the major version, so the first copy loaded serves the whole process, and an older
// one breaks a later `import torch`. The application's own therefore comes first, even before it is needed.
std::vector<Path> folders_to_search(const std::vector<std::string>& loaded) {
  std::vector<Path> packages;
  std::vector<Path> beside_runtime;
  for (const std::string& library : loaded) {
    if (const size_t at = library.find("-packages/"); at != std::string::npos) {
      packages.emplace_back(library.substr(0, library.find('/', at)));
    }
    if (library.find("/libcudart") != std::string::npos)
      beside_runtime.push_back(Path(library).parent_path());
  }
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the auxiliary vector holds addresses as integers
  const Path program = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  std::vector<Path> prefixes{program.parent_path().parent_path()};
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"})
    prefixes.emplace_back(environment_value(variable));
  std::erase_if(prefixes, [](const Path& prefix) { return prefix.empty(); });
  for (const Path& prefix : prefixes) add_matches(prefix / "lib/python3*/site-packages", packages);

  std::vector<Path> folders;
  for (const Path& root : packages) {
    for (const char* wheel : {"nvidia/cu13/lib", "nvidia/cuda_cupti/lib", "torch/lib"})
      folders.push_back(root / wheel);
  }
  folders.insert(folders.end(), beside_runtime.begin(), beside_runtime.end());
  for (const Path& prefix : prefixes) folders.push_back(prefix / "lib");
  folders.emplace_back();  // the loader's own search
  std::vector<Path> toolkits{environment_value("CUDA_HOME"), environment_value("CUDA_PATH"),
                             "/usr/local/cuda", "/opt/cuda"};
  add_matches("/usr/local/cuda-*", toolkits);
  for (const Path& toolkit : toolkits) {
    if (toolkit.empty()) continue;
    for (const char* place : {"lib64", "extras/CUPTI/lib64"}) folders.push_back(toolkit / place);
  }
  return folders;
}

void* find_cupti() {
  if (const std::string chosen(environment_value("GPUTAP_CUPTI")); !chosen.empty()) {
    if (void* library = dlopen(chosen.c_str(), RTLD_LAZY)) return library;
    throw std::runtime_error(std::string("cannot open GPUTAP_CUPTI: ") + dlerror());
  }
  const std::vector<std::string> loaded = agent::loaded_libraries();
  for (const std::string& path : loaded) {
    if (Path(path).filename().string().starts_with("libcupti")) return dlopen(path.c_str(), RTLD_LAZY);
  }
  // An older CUPTI runs on a newer driver, but not the reverse.
  const int newest = std::min(kNewestMajor, driver_version().value_or(kNewestMajor * 1000) / 1000);
  for (const Path& folder : folders_to_search(loaded)) {
    for (int major = newest; major >= kOldestMajor; --major) {
      const Path path = folder / ("libcupti.so." + std::to_string(major));
      if (void* library = dlopen(path.c_str(), RTLD_LAZY)) {
        dlerror();
        return library;
      }
    }
  }
  dlerror();
  throw std::runtime_error(
      "found no libcupti.so.12 or .13 that suits the driver; install the CUDA toolkit's CUPTI or the "
      "nvidia-cuda-cupti package, or set GPUTAP_CUPTI to its path");
}

}  // namespace

void open_cupti(void* library) {
  cupti.library = library != nullptr ? library : find_cupti();
#define GPUTAP_FIND(function)                                                                \
  if (!agent::find_function(cupti.library, #function, cupti.function)) {                     \
    throw std::runtime_error("libcupti has no " #function "; gputap needs CUDA 12 or 13's"); \
  }
  GPUTAP_CUPTI_FUNCTIONS(GPUTAP_FIND)
#undef GPUTAP_FIND

  uint32_t version = 0;
  check(cupti.cuptiGetVersion(&version), "ask CUPTI for its version");
  const std::string path = agent::library_path_of(reinterpret_cast<const void*>(cupti.cuptiGetVersion));
  agent::set_property("cupti.path", path);
  agent::set_property("cupti.version", std::to_string(version));
  if (!is_known_version(version)) {
    throw std::runtime_error(path + " has API version " + std::to_string(version) +
                             ", and gputap reads the records of CUDA 12 and 13 only");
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
