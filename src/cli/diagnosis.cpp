#include "cli/diagnosis.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/system.h"
#include "base/words.h"
#include "recorder/injection.h"

namespace gputap::cli {
namespace {

bool exists(const char* path) { return access(path, F_OK) == 0; }

bool is_set_id(const std::string& program) {
  struct stat status {};
  return stat(find_program(program).c_str(), &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID)) != 0;
}

std::string about_command(const std::vector<std::string>& command) {
  const std::string name = std::filesystem::path(command[0]).filename();
  constexpr std::array kLaunchers{"docker",  "podman", "ssh", "srun",       "sbatch",
                                  "kubectl", "sudo",   "su",  "systemd-run"};
  if (std::find(kLaunchers.begin(), kLaunchers.end(), name) != kLaunchers.end()) {
    return fmt::format(
        "{0} starts the program out of gputap's reach; swap them: {0} ... gputap record -- PROGRAM", name);
  }
  if (is_set_id(command[0]))
    return fmt::format("{} is set-uid or set-gid, so the system loads no tool into it", name);
  return "the program used no device or marker, is linked statically, or was started with a cleared "
         "environment";
}

}  // namespace

std::string find_program(const std::string& program) {
  if (contains(program, "/")) return program;
  for (const std::string_view folder : split(environment_value("PATH"), ":")) {
    if (std::string path = std::filesystem::path(folder) / program; exists(path.c_str())) return path;
  }
  return program;
}

// The second is where WSL has it.
bool has_nvidia_driver() { return exists("/dev/nvidiactl") || exists("/usr/lib/wsl/lib/libcuda.so.1"); }

bool has_amd_driver() { return exists("/dev/kfd"); }

std::vector<std::string> why_nothing_attached(const std::vector<std::string>& command) {
  std::vector<std::string> lines{"no back end attached: " + about_command(command)};
  if (!has_nvidia_driver()) {
    lines.emplace_back("  CUDA: this machine shows no NVIDIA driver");
  } else if (!recorder::has_cuda_backend()) {
    lines.emplace_back("  CUDA: this gputap was built without the CUDA headers");
  }
  if (!recorder::has_opencl_backend())
    lines.emplace_back("  OpenCL: this gputap was built without the OpenCL headers");
  if (!has_amd_driver()) {
    lines.emplace_back("  HIP and HSA: this machine shows no AMD GPU driver");
  } else if (!recorder::has_hsa_backend()) {
    lines.emplace_back("  HIP and HSA: this gputap was built without the HSA headers");
  }
  lines.emplace_back("  `gputap doctor` shows what can be recorded here");
  return lines;
}

}  // namespace gputap::cli
