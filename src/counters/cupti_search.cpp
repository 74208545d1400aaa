#include "counters/cupti_search.h"

#include <dlfcn.h>
#include <glob.h>

#include <vector>

#include "base/system.h"
#include "counters/expression.h"

namespace gputap::counters {
namespace {

using Path = std::filesystem::path;

constexpr int kOldestMajor = 12;
constexpr int kNewestMajor = 13;

void add_matches(const Path& pattern, std::vector<Path>& paths) {
  glob_t matches{};
  if (glob(pattern.c_str(), 0, nullptr, &matches) == 0) {
    for (const char* match : std::span(matches.gl_pathv, matches.gl_pathc)) paths.emplace_back(match);
  }
  globfree(&matches);
}

// The soname holds only the major version, so the first copy loaded serves the whole process, and an older
// one breaks a later `import torch`. The application's own therefore comes first, even before it is needed.
std::vector<Path> folders_to_search(const Path& program, std::span<const std::string> loaded) {
  std::vector<Path> packages;
  std::vector<Path> beside_runtime;
  for (const std::string& library : loaded) {
    if (const size_t at = library.find("-packages/"); at != std::string::npos) {
      packages.emplace_back(library.substr(0, library.find('/', at)));
    }
    if (library.find("/libcudart") != std::string::npos)
      beside_runtime.push_back(Path(library).parent_path());
  }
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
  for (const Path& toolkit : cuda_toolkits()) {
    for (const char* place : {"lib64", "extras/CUPTI/lib64"}) folders.push_back(toolkit / place);
  }
  return folders;
}

}  // namespace

std::vector<Path> cuda_toolkits() {
  std::vector<Path> toolkits{environment_value("CUDA_HOME"), environment_value("CUDA_PATH"),
                             "/usr/local/cuda", "/opt/cuda"};
  add_matches("/usr/local/cuda-*", toolkits);
  std::erase_if(toolkits, [](const Path& toolkit) { return toolkit.empty(); });
  return toolkits;
}

void* open_sanitizer() {
  constexpr const char* kName = "libsanitizer-public.so";
  std::vector<Path> places{kName};
  for (const Path& toolkit : cuda_toolkits()) places.push_back(toolkit / "compute-sanitizer" / kName);
  if (const Path prefix = environment_value("CONDA_PREFIX"); !prefix.empty())
    places.push_back(prefix / "compute-sanitizer" / kName);
  if (const Path chosen = environment_value("GPUTAP_SANITIZER"); !chosen.empty()) places = {chosen};
  for (const Path& place : places) {
    void* library = dlopen(place.c_str(), RTLD_LAZY);
    dlerror();
    if (library != nullptr) return library;
  }
  throw UsageError(
      "found no libsanitizer-public.so, which patches NVIDIA's kernels; install the CUDA toolkit's Compute "
      "Sanitizer or "
      "conda's cuda-sanitizer-api, or set GPUTAP_SANITIZER to its path");
}

void* open_best_cupti(const Path& program, std::span<const std::string> loaded,
                      std::optional<int> driver_version) {
  if (const std::string chosen(environment_value("GPUTAP_CUPTI")); !chosen.empty()) {
    if (void* library = dlopen(chosen.c_str(), RTLD_LAZY)) return library;
    throw UsageError(std::string("cannot open GPUTAP_CUPTI: ") + dlerror());
  }
  for (const std::string& path : loaded) {
    if (Path(path).filename().string().starts_with("libcupti")) return dlopen(path.c_str(), RTLD_LAZY);
  }
  // An older CUPTI runs on a newer driver, but not the reverse.
  const int newest = std::min(kNewestMajor, driver_version.value_or(kNewestMajor * 1000) / 1000);
  for (const Path& folder : folders_to_search(program, loaded)) {
    for (int major = newest; major >= kOldestMajor; --major) {
      const Path path = folder / ("libcupti.so." + std::to_string(major));
      if (void* library = dlopen(path.c_str(), RTLD_LAZY)) {
        dlerror();
        return library;
      }
    }
  }
  dlerror();
  throw UsageError(
      "found no libcupti.so.12 or .13 that suits the driver; install the CUDA toolkit's CUPTI or the "
      "nvidia-cuda-cupti package, or set GPUTAP_CUPTI to its path");
}

}  // namespace gputap::counters
