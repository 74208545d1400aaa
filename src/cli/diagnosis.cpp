#include "cli/diagnosis.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/program_file.h"
#include "base/system.h"
#include "record/injection.h"
#include "record/runtime_signs.h"

namespace gputap::cli {
namespace {

bool exists(const char* path) { return access(path, F_OK) == 0; }

std::string about_command(const std::vector<std::string>& command) {
  const std::string name = std::filesystem::path(command[0]).filename();
  if (record::is_launcher(name)) {
    return fmt::format(
        "{0} starts the program out of gputap's reach; swap them: {0} ... gputap record -- PROGRAM", name);
  }
  return "the program used no device or marker that gputap could reach";
}

}  // namespace

std::string find_program(const std::string& program) {
  PathBuffer buffer;
  return search_path(program.c_str(), std::getenv("PATH"), buffer);
}

// The second is where WSL has it.
bool has_nvidia_driver() { return exists("/dev/nvidiactl") || exists("/usr/lib/wsl/lib/libcuda.so.1"); }

bool has_amd_driver() { return exists("/dev/kfd"); }

std::vector<std::string> why_nothing_attached(const std::vector<std::string>& command) {
  std::vector<std::string> lines{"no back end attached: " + about_command(command)};
  if (!has_nvidia_driver()) {
    lines.emplace_back("  CUDA: this machine shows no NVIDIA driver");
  } else if (!record::has_cuda_backend()) {
    lines.emplace_back("  CUDA: this gputap was built without the CUDA headers");
  }
  if (!record::has_opencl_backend())
    lines.emplace_back("  OpenCL: this gputap was built without the OpenCL headers");
  if (!has_amd_driver()) {
    lines.emplace_back("  HIP and HSA: this machine shows no AMD GPU driver");
  } else if (!record::has_hsa_backend()) {
    lines.emplace_back("  HIP and HSA: this gputap was built without the HSA headers");
  }
  lines.emplace_back("  `gputap doctor` shows what can be recorded here");
  return lines;
}

}  // namespace gputap::cli
