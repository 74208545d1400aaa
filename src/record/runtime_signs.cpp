#include "record/runtime_signs.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/whole_file.h"
#include "base/words.h"

namespace gputap::record {

std::string_view runtime_named_in(std::string_view bytes) {
  for (const std::string_view name :
       {"libcuda.so", "libcudart.so", "libamdhip64", "libhsa-runtime64", "libOpenCL.so", "libroctx64",
        "librocprofiler-sdk-roctx", "libnvToolsExt", "/dev/kfd"}) {
    if (memmem(bytes.data(), bytes.size(), name.data(), name.size()) != nullptr) return name;
  }
  return {};
}

std::string_view runtime_named_in_file(const std::filesystem::path& path) {
  constexpr size_t kPiece = size_t{1} << 20;
  constexpr size_t kOverlap = 64;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return {};
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  for (uint64_t offset = 0;; offset += kPiece) {
    const std::string piece = read_at(file.get(), offset, kPiece + kOverlap);
    const std::string_view name = runtime_named_in(piece);
    if (!name.empty() || piece.size() <= kPiece) return name;
  }
}

bool is_launcher(std::string_view name) {
  constexpr std::array kLaunchers{"docker", "podman", "ssh", "srun", "sbatch", "kubectl", "systemd-run"};
  // Root's own children keep the agent.
  return std::ranges::find(kLaunchers, name) != kLaunchers.end() ||
         (geteuid() != 0 && (name == "sudo" || name == "su"));
}

bool launches_work(const std::vector<std::string>& command) {
  if (command.empty()) return false;
  const std::string name = std::filesystem::path(command[0]).filename();
  if (name == "docker" || name == "podman" || name == "kubectl")
    return std::ranges::any_of(command,
                               [](const std::string& word) { return word == "run" || word == "exec"; });
  // The daemons of Open MPI and MPICH, and the launchers of Python's frameworks.
  const auto starts_ranks = [](const std::string& word) {
    return std::ranges::any_of(std::array{"orted", "prted", "hydra_pmi_proxy", "python", "torchrun"},
                               [&](const char* program) { return contains(word, program); });
  };
  return name == "srun" || (name == "ssh" && std::ranges::any_of(command, starts_ranks));
}

}  // namespace gputap::record
