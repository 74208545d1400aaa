#include <fmt/core.h>

#include <filesystem>
#include <fstream>

#include "cli/commands.h"
#include "cli/diagnosis.h"
#include "cli/inspection_setup.h"
#include "cli/probe.h"
#include "record/clock_map.h"
#include "record/injection.h"
#include "report/report.h"
#include "report/text.h"
#include "telemetry/modules.h"
#include "waves/thread_trace.h"

namespace gputap::cli {
namespace {

struct Checkup {
  std::string topic;
  bool works = false;
  std::vector<std::string> lines;
};

Checkup with_devices(std::string topic, const std::vector<analysis::DeviceDescription>& devices,
                     std::string how) {
  Checkup finding{std::move(topic), true, {std::move(how)}};
  for (const analysis::DeviceDescription& device : devices) finding.lines.push_back(device_title(device));
  return finding;
}

Checkup check_opencl(const ProbeResult& probe) {
  if (!record::has_opencl_backend()) {
    return {"OpenCL",
            false,
            {"this gputap was built without it", "install the OpenCL headers and run ./dev build"}};
  }
  const auto devices = probe.agents(Backend::kOpenCl);
  if (devices.empty()) {
    return {"OpenCL",
            false,
            {probe.failure(Backend::kOpenCl),
             "install your GPU's OpenCL driver, or pocl-opencl-icd to run on the CPU"}};
  }
  return with_devices("OpenCL", devices,
                      probe.property("opencl.way_in") == "layer"
                          ? "kernels, copies and calls, through a loader layer"
                          : "kernels, copies and calls of programs linked to libOpenCL; this loader has no "
                            "layers, so one that opens it with dlopen needs ocl-icd 2.3 or newer");
}

Checkup check_cuda(const ProbeResult& probe) {
  const std::string failure = probe.failure(Backend::kCuda);
  Checkup finding{"CUDA", false, {}};
  if (!failure.empty()) {
    finding.lines = {failure, "it needs an NVIDIA GPU and its driver; start a container with --gpus all"};
  }
  if (!record::has_cuda_backend()) {
    finding.lines.emplace_back(
        "this gputap was built without CUDA; get the toolkit or run ./dev cuda-headers, then ./dev build");
  }
  if (!finding.lines.empty()) return finding;
  const auto devices = probe.agents(Backend::kCuda);
  if (devices.empty()) {
    finding.lines = probe.summary.notices;
    finding.lines.emplace_back(
        "a program that brings its own libcupti, as PyTorch does, may still be recorded");
    return finding;
  }
  return with_devices(
      "CUDA", devices,
      fmt::format("kernels, copies, graphs and calls, through the program's own libcupti or else {} (API {})",
                  probe.property("cupti.path"), probe.property("cupti.version")));
}

Checkup check_amd(const ProbeResult& probe) {
  const auto devices = probe.agents(Backend::kHsa);
  if (!devices.empty())
    return with_devices("HIP, HSA", devices,
                        "kernels, copies, barriers, graphs and calls, as a tool of the HSA runtime");
  Checkup finding{"HIP, HSA", false, {probe.failure(Backend::kHsa)}};
  if (!finding.lines[0].empty()) {
    finding.lines.emplace_back(has_amd_driver()
                                   ? "install ROCm or set ROCM_PATH, and join the group that owns /dev/kfd"
                                   : "it needs an AMD GPU and its driver; start a container with --device "
                                     "/dev/kfd --device /dev/dri");
  } else {
    finding.lines = probe.summary.notices;
  }
  if (!record::has_hsa_backend())
    finding.lines.emplace_back(
        "this gputap was built without HSA; install libhsa-runtime-dev or set ROCM_PATH, then ./dev build");
  return finding;
}

bool has_nvidia_restricted_counters() {
  std::ifstream parameters("/proc/driver/nvidia/params");
  for (std::string line; std::getline(parameters, line);) {
    if (line == "RmProfilingAdminOnly: 1") return geteuid() != 0;
  }
  return false;
}

Checkup check_counters(const ProbeResult& probe) {
  const bool has_cuda = !probe.agents(Backend::kCuda).empty();
  if (!has_cuda && probe.agents(Backend::kHsa).empty())
    return {"Counters", false, {"they need a CUDA or HSA device"}};
  if (has_cuda && has_nvidia_restricted_counters())
    return {"Counters",
            false,
            {"NVIDIA's driver keeps them for root",
             "run as root, or load the nvidia module with NVreg_RestrictProfilingToAdminUsers=0"}};
  if (const std::string failure = probe.failure("counters"); !has_cuda && !failure.empty())
    return {"Counters",
            false,
            {failure, "install ROCm's hsa-amd-aqlprofile package, or add its folder to LD_LIBRARY_PATH"}};
  return {"Counters", true, {"`gputap counters` lists them"}};
}

Checkup check_waves(const ProbeResult& probe) {
  if (!probe.agents(Backend::kCuda).empty()) {
    try {
      check_warp_patching();
    } catch (const counters::UsageError& refusal) {
      return {"Waves", false, {refusal.what()}};
    }
    return {"Waves", true, {"--thread-trace patches the chosen kernels"}};
  }
  if (probe.agents(Backend::kHsa).empty() || !probe.failure("counters").empty())
    return {"Waves", false, {"they need what counters need"}};
  return {"Waves",
          true,
          {waves::can_decode_instructions()
               ? "--thread-trace, with each instruction's timing"
               : "--thread-trace; instruction timing needs AMD's rocprof-trace-decoder and llvm-objdump"}};
}

Checkup check_telemetry() {
  std::vector<std::string> warnings;
  const telemetry::Modules modules({record::library_folder()},
                                   [&](std::string_view text) { warnings.emplace_back(text); });
  warnings.insert(warnings.begin(), fmt::format("the host and {}; `gputap monitor -l` lists the fields",
                                                counted(modules.gpus().size(), "GPU")));
  return {"Telemetry", !modules.routes().empty(), warnings};
}

Checkup check_nvtx() {
  if (!record::has_cuda_backend()) return {"NVTX", false, {"it is built together with CUDA"}};
  const std::string_view taken = environment_value("NVTX_INJECTION64_PATH");
  if (!taken.empty())
    return {"NVTX", false, {fmt::format("ranges go to {}; unset NVTX_INJECTION64_PATH", taken)}};
  return {"NVTX", true, {"ranges and marks"}};
}

Checkup check_roctx() {
  return {"ROCTX",
          true,
          {fmt::format("ranges and marks, from AMD's libraries or those in {}",
                       (record::library_folder() / "compat").string())}};
}

Checkup check_clock() {
  const bool is_fast = record::best_clock_source() == wire::ClockSource::kCycleCounter;
  return {"Clock",
          true,
          {is_fast ? "the cycle counter"
                   : "CLOCK_BOOTTIME, which is slower to read; the kernel's clocksource is not tsc"}};
}

}  // namespace

int run_doctor() {
  const ProbeResult probe = probe_machine();
  std::string text = fmt::format("gputap {} on {} can record:\n\n", GPUTAP_VERSION, host_name());
  for (const Checkup& finding :
       {check_opencl(probe), check_cuda(probe), check_amd(probe), check_counters(probe), check_waves(probe),
        check_telemetry(), check_nvtx(), check_roctx(), check_clock()}) {
    std::string label = fmt::format("  {:<10}{:<5}", finding.topic, finding.works ? "yes" : "no");
    for (const std::string& line : finding.lines) {
      if (!line.empty())
        text += std::exchange(label, std::string(label.size(), ' ')) + printable(line) + "\n";
    }
  }
  for (const std::string& problem : probe.summary.problems)
    text += "\nA driver crashed or hung: " + printable(problem) + "\n";
  print(text);
  return 0;
}

}  // namespace gputap::cli
