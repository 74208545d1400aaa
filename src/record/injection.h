// How the agent gets into the command and all its descendants.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "record/command.h"

#include "schema/wire.h"

namespace gputap::record {

// gputap's own lib folder, found from the running program, so that the tree can be moved.
std::filesystem::path library_folder();
std::filesystem::path agent_library();

// The back ends that this build has.
bool has_opencl_backend();
bool has_cuda_backend();
bool has_hsa_backend();
// Whether it can patch NVIDIA's kernels.
bool has_warp_patches();

struct Injection {
  Environment environment;
  std::vector<std::string> notices;
  std::vector<std::string> gaps;
};

// Adds the agent to the variables that load tools, and keeps what the user has in them. The agent does the
// same for each program that the command starts.
Injection plan_injection(const std::string& socket_name, bool follows_roctracer, wire::Operators operators,
                         bool is_light);
// `variables` has a PluginJob, and what its plugin reads.
void add_plugin_host(Injection& injection, const Environment& variables);

}  // namespace gputap::record
