#include "record/injection.h"

#include <fmt/core.h>

#include "base/system.h"
#include "base/words.h"
#include "counters/request.h"
#include "schema/hsa_tools.h"
#include "schema/injection.h"
#include "schema/wire.h"

namespace gputap::record {
namespace {

using wire::Rule;

// What the user has in a variable: its value, less what an outer gputap has put there.
std::string users_value(const char* variable) {
  std::string value(environment_value(variable));
  std::string_view outer = environment_value(wire::kInjectionVariable);
  while (const std::optional<wire::Setting> setting = wire::take_setting(outer)) {
    if (setting->name != variable || setting->entry.empty()) continue;
    const size_t at = setting->rule == Rule::kLast ? value.rfind(setting->entry) : value.find(setting->entry);
    // With the separator after it, or at the end with the one before.
    if (at != std::string::npos)
      value.erase(at != 0 && at + setting->entry.size() == value.size() ? at - 1 : at,
                  setting->entry.size() + 1);
  }
  return value;
}

void add_setting(Environment& environment, Rule rule, const char* variable, const std::string& entry = "") {
  environment[wire::kInjectionVariable] += fmt::format("{},{}={}:", static_cast<char>(rule), variable, entry);
  if (entry.empty()) return;
  const wire::Setting setting{rule, variable, entry};
  std::string& value = environment.try_emplace(variable, users_value(variable)).first->second;
  if (setting.is_met_by(value)) return;
  const auto [first, second, third] = setting.mended(value);
  value = fmt::format("{}{}{}", first, second, third);
}

// Last, so that the user's own preloads see the program's calls first, as they do without gputap.
void add_preload(Environment& environment, const std::filesystem::path& library) {
  if (access(library.c_str(), R_OK) != 0)
    throw_errno("cannot read " + library.string() + " (keep bin/ and lib/ side by side)");
  // A space separates entries in LD_PRELOAD, but not in the search path.
  const bool has_space = contains(library.native(), " ");
  if (has_space) add_setting(environment, Rule::kLast, "LD_LIBRARY_PATH", library.parent_path());
  add_setting(environment, Rule::kLast, "LD_PRELOAD", has_space ? library.filename() : library);
}

void add_cupti(Injection& injection, const std::string& agent) {
  constexpr const char* kCudaVariable = "CUDA_INJECTION64_PATH";
  if (const std::string own = users_value(kCudaVariable);
      wire::Setting{Rule::kChain, kCudaVariable, agent}.chains_to(own)) {
    injection.environment[wire::kNextInjectionVariable] = own;
    injection.notices.push_back(fmt::format("{} is set; {} is started after gputap", kCudaVariable, own));
  }
  add_setting(injection.environment, Rule::kChain, kCudaVariable, agent);
}

// It leaves the driver's place for a tool to whoever wants it, such as Nsight.
void add_driver_hooks(Environment& environment) {
  add_setting(environment, Rule::kSet, wire::kLightVariable, "1");
  add_preload(environment, library_folder() / "libgputap-driver.so");
}

void add_cuda(Injection& injection, const std::string& agent, bool is_light) {
  is_light ? add_driver_hooks(injection.environment) : add_cupti(injection, agent);
  constexpr const char* kNvtxVariable = "NVTX_INJECTION64_PATH";
  if (const std::string own = users_value(kNvtxVariable); own.empty() || own == agent) {
    add_setting(injection.environment, Rule::kSole, kNvtxVariable, agent);
  } else {
    injection.gaps.push_back(fmt::format("NVTX ranges go to {} and are not recorded; unset {} to record them",
                                         own, kNvtxVariable));
  }
  for (const char* variable : {"GPUTAP_CUPTI", "GPUTAP_SANITIZER"})
    add_setting(injection.environment, Rule::kOffer, variable);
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

Injection plan_injection(const std::string& socket_name, bool follows_roctracer, wire::Operators operators,
                         bool is_light) {
  const std::string agent = agent_library();
  if (agent.find(':') != std::string::npos) {
    throw std::runtime_error("the dynamic linker cannot load " + agent +
                             "; move gputap to a path without a colon");
  }
  Injection injection;
  Environment& environment = injection.environment;
  add_setting(environment, Rule::kSet, wire::kSocketVariable, socket_name);
  add_setting(environment, Rule::kSet, counters::kRequestVariable);
  add_setting(environment, Rule::kSet, wire::kOperatorsVariable,
              operators == wire::Operators::kAll       ? "all"
              : operators == wire::Operators::kLearned ? "auto"
                                                       : "none");

  add_preload(environment, agent);
  if (follows_roctracer) {
    // In the place of the copy that the program is linked to.
    add_preload(environment, library_folder() / "compat/libroctracer64.so.4");
    add_setting(environment, Rule::kSet, wire::kFollowRoctracerVariable, "1");
  }
  // A program built with AddressSanitizer refuses to start behind any preload unless told this.
  add_setting(environment, Rule::kFirst, "ASAN_OPTIONS", "verify_asan_link_order=0");

  // First is nearest the driver, so other layers do not see gputap's own calls.
  if (has_opencl_backend()) add_setting(environment, Rule::kFirst, "OPENCL_LAYERS", agent);
  if (has_hsa_backend()) {
    add_setting(environment, Rule::kFirstWord, kHsaToolsVariable, hsa_tools_entry(agent));
    add_setting(environment, Rule::kSet, kHsaKeepToolsVariable, "1");
    add_setting(environment, Rule::kOffer, kSdkInterpositionVariable, "0");
  }
  if (has_cuda_backend()) add_cuda(injection, agent, is_light);
  return injection;
}

void add_plugin_host(Injection& injection, const Environment& variables) {
  add_preload(injection.environment, library_folder() / "compat/librocprofiler64.so.2");
  for (const auto& [name, value] : variables) add_setting(injection.environment, Rule::kOffer, name.c_str());
}

}  // namespace gputap::record
