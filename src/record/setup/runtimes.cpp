#include "record/setup/runtimes.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>

#include "record/injection.h"

namespace gputap::record {
namespace {

bool is_there(const char* path) { return access(path, F_OK) == 0; }

constexpr std::string_view kNeedsNvidia =
    "it needs an NVIDIA GPU and its driver; start a container with --gpus all";

constexpr std::array kRuntimes{
    Runtime{
        .backend = Backend::kOpenCl,
        .name = "OpenCL",
        .is_built = has_opencl_backend,
        .headers = "OpenCL",
        .how_to_build = "install them and run ./dev build",
        .how_to_start = "install your GPU's OpenCL driver, or pocl-opencl-icd to run on the CPU",
        .what_is_recorded = [](const ProbeResult& probe) -> std::string {
          if (probe.property("opencl.way_in") == "layer")
            return "kernels, copies and calls, through a loader layer";
          return "kernels, copies and calls of programs linked to libOpenCL; this loader has no layers, so "
                 "one "
                 "that opens it with dlopen needs ocl-icd 2.3 or newer";
        },
    },
    Runtime{
        .backend = Backend::kCuda,
        .name = "CUDA",
        .is_built = has_cuda_backend,
        .headers = "CUDA",
        .how_to_build = "get the toolkit or run ./dev cuda-headers, then ./dev build",
        // The second is where WSL has it.
        .has_driver = [] { return is_there("/dev/nvidiactl") || is_there("/usr/lib/wsl/lib/libcuda.so.1"); },
        .driver = "NVIDIA driver",
        .how_to_start = kNeedsNvidia,
        .how_to_get_driver = kNeedsNvidia,
        .hope = "a program that brings its own libcupti, as PyTorch does, may still be recorded",
        .what_is_recorded =
            [](const ProbeResult& probe) {
              return fmt::format(
                  "kernels, copies, graphs and calls, through the program's own libcupti or else {} (API {})",
                  probe.property("cupti.path"), probe.property("cupti.version"));
            },
    },
    Runtime{
        .backend = Backend::kHsa,
        .name = "HIP, HSA",
        .is_built = has_hsa_backend,
        .headers = "HSA",
        .how_to_build = "install libhsa-runtime-dev or set ROCM_PATH, then ./dev build",
        .has_driver = [] { return is_there("/dev/kfd"); },
        .driver = "AMD GPU driver",
        .how_to_start = "install ROCm or set ROCM_PATH, and join the group that owns /dev/kfd",
        .how_to_get_driver =
            "it needs an AMD GPU and its driver; start a container with --device /dev/kfd --device /dev/dri",
        .what_is_recorded = [](const ProbeResult&) -> std::string {
          return "kernels, copies, barriers, graphs and calls, as a tool of the HSA runtime";
        },
    },
};

}  // namespace

std::span<const Runtime> runtimes() { return kRuntimes; }

std::string not_built_text(const Runtime& runtime) {
  return fmt::format("this gputap was built without the {} headers", runtime.headers);
}

}  // namespace gputap::record
