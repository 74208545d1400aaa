#include "record/setup/checkups.h"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "base/system.h"
#include "base/text/counts.h"
#include "record/clock_map.h"
#include "record/injection.h"
#include "record/setup/inspection_setup.h"
#include "record/setup/runtimes.h"
#include "telemetry/modules.h"
#include "waves/thread_trace.h"

namespace gputap::record {
namespace {

Checkup check_runtime(const Runtime& runtime, const ProbeResult& probe) {
  Checkup checkup{std::string(runtime.name), probe.has_device(runtime.backend), {}, runtime.backend};
  if (checkup.works) {
    checkup.lines = {runtime.what_is_recorded(probe)};
  } else if (const std::string failure = probe.failure(runtime.backend); !failure.empty()) {
    checkup.lines = {failure,
                     std::string(runtime.lacks_driver() ? runtime.how_to_get_driver : runtime.how_to_start)};
  } else if (runtime.is_built()) {
    checkup.lines = probe.notices;
    checkup.lines.emplace_back(runtime.hope);
  }
  if (!runtime.is_built())
    checkup.lines.push_back(fmt::format("{}; {}", not_built_text(runtime), runtime.how_to_build));
  return checkup;
}

bool has_nvidia_restricted_counters() {
  std::ifstream parameters("/proc/driver/nvidia/params");
  for (std::string line; std::getline(parameters, line);) {
    if (line == "RmProfilingAdminOnly: 1") return geteuid() != 0;
  }
  return false;
}

Checkup check_counters(const ProbeResult& probe) {
  const bool has_cuda = probe.has_device(Backend::kCuda);
  if (!has_cuda && !probe.has_device(Backend::kHsa))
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
  if (probe.has_device(Backend::kCuda)) {
    try {
      check_warp_patching();
    } catch (const counters::UsageError& refusal) {
      return {"Waves", false, {refusal.what()}};
    }
    return {"Waves", true, {"--thread-trace patches the chosen kernels"}};
  }
  if (!probe.has_device(Backend::kHsa) || !probe.failure("counters").empty())
    return {"Waves", false, {"they need what counters need"}};
  return {"Waves",
          true,
          {waves::can_decode_instructions()
               ? "--thread-trace, with each instruction's timing"
               : "--thread-trace; instruction timing needs AMD's rocprof-trace-decoder and llvm-objdump"}};
}

Checkup check_telemetry() {
  std::vector<std::string> warnings;
  const telemetry::Modules modules({library_folder()},
                                   [&](std::string_view text) { warnings.emplace_back(text); });
  warnings.insert(warnings.begin(), fmt::format("the host and {}; `gputap monitor -l` lists the fields",
                                                counted(modules.gpus().size(), "GPU")));
  return {"Telemetry", !modules.routes().empty(), warnings};
}

Checkup check_nvtx() {
  if (!has_cuda_backend()) return {"NVTX", false, {"it is built together with CUDA"}};
  const std::string_view taken = environment_value("NVTX_INJECTION64_PATH");
  if (!taken.empty())
    return {"NVTX", false, {fmt::format("ranges go to {}; unset NVTX_INJECTION64_PATH", taken)}};
  return {"NVTX", true, {"ranges and marks"}};
}

Checkup check_roctx() {
  return {"ROCTX",
          true,
          {fmt::format("ranges and marks, from AMD's libraries or those in {}",
                       (library_folder() / "compat").string())}};
}

Checkup check_clock() {
  const bool is_fast = best_clock_source() == wire::ClockSource::kCycleCounter;
  return {"Clock",
          true,
          {is_fast ? "the cycle counter"
                   : "CLOCK_BOOTTIME, which is slower to read; the kernel's clocksource is not tsc"}};
}

}  // namespace

std::vector<Checkup> check_machine(const ProbeResult& probe) {
  std::vector<Checkup> checkups;
  for (const Runtime& runtime : runtimes()) checkups.push_back(check_runtime(runtime, probe));
  checkups.insert(checkups.end(), {check_counters(probe), check_waves(probe), check_telemetry(), check_nvtx(),
                                   check_roctx(), check_clock()});
  return checkups;
}

}  // namespace gputap::record
