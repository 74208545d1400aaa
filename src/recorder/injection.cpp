#include "recorder/injection.h"

#include <fmt/core.h>

#include <sstream>

#include "base/system.h"
#include "schema/hsa_tools.h"
#include "schema/wire.h"

namespace gputap::recorder {
namespace {

// The list in a variable, less any agent that an outer `gputap record` put there.
std::string users_list(const char* variable) {
  std::istringstream entries{std::string(environment_value(variable))};
  std::string kept;
  for (std::string entry; std::getline(entries, entry, ':');) {
    if (entry.empty() || std::filesystem::path(entry).filename() == agent_library().filename()) continue;
    kept += kept.empty() ? entry : ":" + entry;
  }
  return kept;
}

std::string join(std::string_view first, std::string_view second) {
  return fmt::format("{}{}{}", first, first.empty() || second.empty() ? "" : ":", second);
}

// Last, so that the user's own preloads see the program's calls first, as they do without gputap.
void add_preload(const std::filesystem::path& library, Environment& environment) {
  if (access(library.c_str(), R_OK) != 0)
    throw_errno("cannot read " + library.string() + " (keep bin/ and lib/ side by side)");
  const auto append = [&](const char* variable, std::string_view inherited, const std::string& entry) {
    std::string& list = environment.try_emplace(variable, inherited).first->second;
    list = join(list, entry);
  };
  // A space separates entries in LD_PRELOAD, but not in the search path.
  const bool has_space = library.string().find(' ') != std::string::npos;
  if (has_space) append("LD_LIBRARY_PATH", environment_value("LD_LIBRARY_PATH"), library.parent_path());
  append("LD_PRELOAD", users_list("LD_PRELOAD"), has_space ? library.filename() : library);
}

}  // namespace

std::filesystem::path library_folder() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib";
}

std::filesystem::path agent_library() { return library_folder() / "libgputap-agent.so"; }

bool has_opencl_backend() { return GPUTAP_HAS_OPENCL != 0; }

bool has_cuda_backend() { return GPUTAP_HAS_CUDA != 0; }

bool has_hsa_backend() { return GPUTAP_HAS_HSA != 0; }

bool has_warp_patches() { return GPUTAP_HAS_PATCHES != 0; }

Injection plan_injection(const std::string& socket_name, bool follows_roctracer) {
  const std::string agent = agent_library();
  if (agent.find(':') != std::string::npos) {
    throw std::runtime_error("the dynamic linker cannot load " + agent +
                             "; move gputap to a path without a colon");
  }
  Injection injection;
  Environment& environment = injection.environment;
  environment[wire::kSocketVariable] = socket_name;

  add_preload(agent, environment);
  if (follows_roctracer) {
    // In the place of the copy that the program is linked to.
    add_preload(library_folder() / "compat/libroctracer64.so.4", environment);
    environment[wire::kFollowRoctracerVariable] = "1";
  }
  // A program built with AddressSanitizer refuses to start behind any preload unless told this.
  environment["ASAN_OPTIONS"] = join("verify_asan_link_order=0", environment_value("ASAN_OPTIONS"));

  // First is nearest the driver, so other layers do not see gputap's own calls.
  if (has_opencl_backend()) environment["OPENCL_LAYERS"] = join(agent, users_list("OPENCL_LAYERS"));

  if (has_hsa_backend()) {
    const std::string_view others = environment_value(kHsaToolsVariable);
    environment[kHsaToolsVariable] =
        fmt::format("{}{}{}", hsa_tools_entry(agent), others.empty() ? "" : " ", others);
    environment[kHsaKeepToolsVariable] = "1";
    if (environment_value(kSdkInterpositionVariable).empty()) environment[kSdkInterpositionVariable] = "0";
  }

  if (has_cuda_backend()) {
    constexpr const char* kCudaVariable = "CUDA_INJECTION64_PATH";
    if (const std::string own = users_list(kCudaVariable); !own.empty() && own != "none") {
      environment[wire::kNextInjectionVariable] = own;
      injection.notices.push_back(fmt::format("{} is set; {} is started after gputap", kCudaVariable, own));
    }
    environment[kCudaVariable] = agent;
    constexpr const char* kNvtxVariable = "NVTX_INJECTION64_PATH";
    if (const std::string own = users_list(kNvtxVariable); own.empty()) {
      environment[kNvtxVariable] = agent;
    } else {
      injection.notices.push_back(fmt::format(
          "NVTX ranges go to {} and are not recorded; unset {} to record them", own, kNvtxVariable));
    }
  }
  return injection;
}

}  // namespace gputap::recorder
