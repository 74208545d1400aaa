#include "cli/rocprof/v3_flags.h"

#include <fmt/core.h>

#include <array>

#include "base/system.h"
#include "base/words.h"
#include "cli/rocprof/given.h"
#include "cli/rocprof/periods.h"
#include "record/setup/inspection_setup.h"

namespace gputap::cli {
namespace {

using enum RocprofFlag::Takes;

constexpr auto kTruth = kTruthOrNothing;

constexpr auto kV3Flags = std::to_array<RocprofFlag>({
    {"-i,--input", kValue, "Counters as .txt, or jobs as .yaml or .json"},
    {"-o,--output-file", kValue, "The start of each file's name (default: %hostname%/%pid%)"},
    {"-d,--output-directory", kValue, "The folder"},
    {"-f,--output-format", kList,
     "csv (default), json, pftrace and rocpd. Beside those, otf2 gets a warning"},
    {"--output-config", kTruth, "Also write the settings, as config.json"},
    {"--minimum-output-data", kValue, "No files for a process with fewer KiB of records"},
    {"--log-level", kValue, "config, env, info and trace print the settings"},
    {"--echo", kTruth, "Print the command, and do not run it"},
    {"--preload", kList, "Libraries for the start of LD_PRELOAD"},
    {"-E,--extra-counters", kValue, "More definitions of metrics"},
    {"-L,--list-metrics,--list-avail", kTruth, "List the counters and metrics"},
    {"--pmc", kList, "Counters, of any number of passes. NAME:device=N is for one GPU"},
    {"--kernel-include-regex", kValue, "Count only kernels whose printed name has a match (ECMAScript)"},
    {"--kernel-exclude-regex", kValue, "Do not count these kernels"},
    {"--kernel-iteration-range", kList, "Count only these launches of each kernel, such as [1-3]"},
    {"--advanced-thread-trace,--att", kTruth, "A thread trace of each chosen kernel's first launch"},
    {"--att-gpu-index", kValue, "Only on these GPUs"},
    {"-T,--truncate-kernels", kTruth, "Kernels' names without parameters, templates and namespaces"},
    {"-M,--mangled-kernels", kTruth, "Kernels' symbols"},
    {"--kernel-rename", kTruth, "Call each kernel after the marker under which it was launched"},
    {"-A,--agent-index", kValue, R"(relative or absolute for "Agent 2", or type-relative for "GPU 0")"},
    {"--kernel-trace", kTruth, "Kernels"},
    {"--memory-copy-trace", kTruth, "Copies"},
    {"--memory-allocation-trace", kTruth, "Allocations and frees"},
    {"--hip-trace", kTruth, "HIP's calls: the next two"},
    {"--hip-runtime-trace", kTruth, "Those that begin with hip"},
    {"--hip-compiler-trace", kTruth, "Those that begin with __hip"},
    {"--hsa-trace", kTruth, "HSA's calls: the next two"},
    {"--hsa-core-trace", kTruth, "Those of the standard"},
    {"--hsa-amd-trace", kTruth, "Those that begin with hsa_amd_"},
    {"--marker-trace", kTruth, "Markers"},
    {"-r,--runtime-trace", kTruth, "Kernels, copies, allocations, markers and --hip-runtime-trace"},
    {"-s,--sys-trace", kTruth, "Those, and all of HIP's and HSA's calls"},
    {"-P,--collection-period", kList, "Record in windows: DELAY:LENGTH:REPEATS, where 0 repeats has no end"},
    {"--collection-period-unit", kValue, kV3PeriodUnits},
    {"--selected-regions", kTruth, "Wait for roctxProfilerResume"},
    {"--stats", kTruth, "Statistics of what is traced"},
    {"-S,--summary", kTruth, "One table of all that is traced"},
    {"-D,--summary-per-domain", kTruth, "A table for each domain"},
    {"--summary-groups", kList, "A table for each pattern of domains, such as KERNEL_DISPATCH|MEMORY_COPY"},
    {"--summary-output-file", kValue, "stderr (default), stdout, or the NAME of PREFIX_NAME.txt"},
    {"-u,--summary-units", kValue, "nsec (default), usec, msec or sec"},
    {"--perfetto-backend", kValue, "Only inprocess"},
    {"--perfetto-buffer-size", kValue, "Not needed: Perfetto's file gets every event"},
    {"--perfetto-fill-policy,--perfetto-buffer-fill-policy", kValue, "The same"},
    {"--perfetto-shmem-size-hint", kValue, "The same"},
    {"--group-by-queue", kTruth, "Always on: Perfetto has a track for each queue"},
    {"--disable-signal-handlers", kTruth, "Always on: the files are written even after a crash"},
    {"--suppress-marker-preload", kTruth, "Always on: markers need no library of AMD's"},
});

constexpr std::string_view kNoPcSampling =
    "Refused: gputap does not sample PCs on AMD; --att gives each instruction's stalls";
constexpr std::string_view kNoSdk = "Refused: gputap does not load rocprofiler-sdk";

// Jobs often name them to switch them off.
constexpr auto kRefusedV3Flags = std::to_array<RocprofFlag>({
    {"--scratch-memory-trace", kTruth,
     "Refused: gputap records each kernel's scratch size, and not the runtime's allocations of it"},
    {"--rccl-trace", kTruth, "Refused: gputap traces RCCL's kernels, and not its calls"},
    {"--rocdecode-trace", kTruth, "Refused: gputap does not trace rocDecode's calls"},
    {"--rocjpeg-trace", kTruth, "Refused: gputap does not trace rocJPEG's calls"},
    {"--hsa-image-trace", kTruth, "Refused: gputap does not trace the calls of HSA's image extension"},
    {"--hsa-finalize-trace,--hsa-finalizer-trace", kTruth,
     "Refused: gputap does not trace the calls of HSA's finalizer"},
    {"--kokkos-trace", kTruth,
     "Refused: gputap has no Kokkos tool; use Kokkos Tools' ROCTX connector, with --marker-trace "
     "--kernel-rename"},
    {"--pc-sampling-beta-enabled", kTruth, kNoPcSampling},
    {"--pc-sampling-unit", kValue, kNoPcSampling},
    {"--pc-sampling-method", kValue, kNoPcSampling},
    {"--pc-sampling-interval", kValue, kNoPcSampling},
    {"--att-serialize-all", kTruth, "Refused: gputap serialises only the kernels that it looks inside"},
    {"--rocm-root", kValue,
     "Refused: gputap uses the program's own ROCm; ROCM_PATH says where counters are defined"},
    {"--sdk-version", kValue, kNoSdk},
    {"--sdk-soversion", kValue, kNoSdk},
    {"--readlink", kTruth, kNoSdk},
    {"--realpath", kTruth, kNoSdk},
    {"--benchmark-mode", kValue, "Refused: it measures rocprofiler-sdk, which gputap does not load"},
    {"-p,--pid", kList, "Refused: gputap does not attach to a running process; a period is -P"},
});

// These have no flag.
constexpr auto kV3JobKeys =
    std::to_array<RocprofFlag>({{"--pmc-groups", kList}, {"--pmc-group-interval", kValue}});

std::string name_in_settings(const RocprofFlag& flag) {
  return std::string(flag.names.substr(flag.names.rfind("--") + 2));
}

}  // namespace

std::vector<RocprofFlag> v3_flags() {
  std::vector<RocprofFlag> flags(kV3Flags.begin(), kV3Flags.end());
  for (const auto& [name, help] : record::thread_trace_flags())
    flags.push_back({name, name.ends_with("path") ? kList : kValue, help});
  flags.insert(flags.end(), kRefusedV3Flags.begin(), kRefusedV3Flags.end());
  return flags;
}

counters::Settings v3_settings(counters::Settings command_line, const counters::InputJob& job) {
  counters::Settings settings = std::move(command_line);
  std::vector<RocprofFlag> keys = v3_flags();
  keys.insert(keys.end(), kV3JobKeys.begin(), kV3JobKeys.end());
  try {
    for (const RocprofFlag& flag : keys) {
      if (flag.takes == kTruth) Given(settings).is_on(name_in_settings(flag));
    }
  } catch (const counters::UsageError& refusal) {
    throw counters::UsageError(fmt::format("{}; the program must follow `--`", refusal.what()));
  }
  for (const auto& [key, values] : job.settings) {
    const auto flag = std::ranges::find_if(keys, [name = "--" + key](const RocprofFlag& each) {
      return std::ranges::count(split(each.names, ","), name) != 0;
    });
    if (flag == keys.end() || key == "input")
      throw counters::UsageError(
          fmt::format("the input file's key {:.100} is none that a job of rocprofv3 has", key));
    if (values.size() > 1 && flag->takes != kList && key != "att-perfcounters")
      throw counters::UsageError(
          fmt::format("the input file's key {} takes one value, and has {}", key, values.size()));
    if (!values.empty()) settings.try_emplace(name_in_settings(*flag), values);
  }
  for (const auto& [name, variable] :
       {std::pair("output-file", "ROCPROF_OUTPUT_FILE_NAME"),
        std::pair("output-directory", "ROCPROF_OUTPUT_PATH"), std::pair("preload", "ROCPROF_PRELOAD")}) {
    if (const std::string value(environment_value(variable)); !value.empty())
      settings.try_emplace(name, 1, value);
  }
  const Given given(settings);
  for (const RocprofFlag& flag : kRefusedV3Flags) {
    if (const std::string name = name_in_settings(flag);
        flag.takes == kTruth ? given.is_on(name) : given.has(name))
      throw counters::UsageError(
          fmt::format("--{} is not supported{}", name, flag.help.substr(flag.help.find(':'))));
  }
  return settings;
}

}  // namespace gputap::cli
