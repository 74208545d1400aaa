#include "cli/rocprof/flags.h"

#include <fmt/core.h>

#include <array>
#include <filesystem>

#include "cli/rocprof/given.h"
#include "cli/rocprof/periods.h"
#include "cli/rocprof/plugins.h"
#include "cli/rocprof/v3_flags.h"
#include "cli/rocprof/v3_job.h"

namespace gputap::cli {
namespace {

using counters::UsageError;
using enum RocprofFlag::Takes;

constexpr auto kV1Flags = std::to_array<RocprofFlag>({
    {"-i", kValue, "Counters and filters, as .txt or .xml"},
    {"-o", kValue, "NAME.csv (default: after the input file, or results.csv)"},
    {"-d", kValue, "Keep the .gputap trace in this folder"},
    {"-t", kValue, "The folder for temporary files"},
    {"-m", kValue, "More definitions of metrics"},
    {"--list-basic", kNothing, "List the hardware counters"},
    {"--list-derived", kNothing, "List the derived metrics"},
    {"--timestamp", kValue, "on or off: the kernels' times"},
    {"--basenames", kValue, "on or off: kernels' names without parameters, templates and namespaces"},
    {"--stats", kNothing, "Statistics, times, a Chrome trace and a database"},
    {"--hip-trace", kNothing, "HIP's calls and work"},
    {"--hsa-trace", kNothing, "HSA's calls and work"},
    {"--roctx-trace", kNothing, "Markers"},
    {"--sys-trace", kNothing, "HIP and HSA"},
    {"--obj-tracking", kValue, "Only on"},
    {"--trace-start", kValue, "on, or off to wait for roctracer_start"},
    {"--trace-period", kValue, "Record in windows: DELAY:LENGTH:RATE, each in m, s, ms or us"},
    {"--tool-version", kValue, "Only 1"},
});

constexpr auto kV2Flags = std::to_array<RocprofFlag>({
    {"-i,--input", kValue, "Counters and filters; each pmc line is a run"},
    {"-o,--output-file-name", kValue, "The end of each file's name (default: the pid)"},
    {"-d,--output-directory", kValue, "Without this, -o or a plugin, rows are printed"},
    {"-m", kValue, "More definitions of metrics"},
    {"--list-counters", kNothing, "List the counters and metrics"},
    {"--plugin", kValue,
     "file, cli, perfetto, att with an input file of att: lines, or one built for rocprofv2"},
    {"--mode", kValue, "For the att plugin: only csv"},
    {"--plugin-version", kValue, "1 or 2"},
    {"--basenames", kNothing, "Kernels' names without parameters, templates and namespaces"},
    {"--kernel-trace", kNothing, "Kernels"},
    {"--hip-api", kNothing, "HIP's calls"},
    {"--hip-activity,--hip-trace", kNothing, "HIP's calls and work"},
    {"--hsa-api", kNothing, "HSA's calls"},
    {"--hsa-activity,--hsa-trace", kNothing, "HSA's calls and copies"},
    {"--roctx-trace", kNothing, "Markers"},
    {"--sys-trace", kNothing, "HIP, HSA and markers"},
    {"--trace-period", kValue, "Also -tp. Record in windows: DELAY:LENGTH or DELAY:LENGTH:RATE, in ms"},
});

RocprofJob v1_job(const Given& given) {
  given.one_of("obj-tracking", "on");
  given.one_of("tool-version", "1");
  if (!given.text("o").empty() && !given.text("o").ends_with(".csv"))
    throw UsageError("-o needs a name that ends in .csv");
  const std::string named = !given.text("o").empty()   ? given.text("o")
                            : !given.text("i").empty() ? given.text("i")
                                                       : "results";
  RocprofJob job{.counters{.input_file = given.text("i"), .metrics_files = given.list("m")},
                 .name = std::filesystem::path(named).replace_extension(),
                 .trace_folder = given.text("d"),
                 .temporary_folder = given.text("t"),
                 .formats{"rocprof-v1"},
                 .has_kernels = true,
                 .has_hip_calls = given.is_on("hip-trace") || given.is_on("sys-trace"),
                 .has_hsa_calls = given.is_on("hsa-trace") || given.is_on("sys-trace"),
                 .has_markers = given.is_on("roctx-trace")};
  job.has_copies = job.has_hip_calls || job.has_hsa_calls;
  job.has_statistics = given.is_on("stats") || job.has_copies || job.has_markers;
  job.has_times = job.has_statistics || given.is_on("timestamp");
  job.windows.starts_paused = !given.is_on("trace-start", true);
  if (given.has("trace-period")) job.windows.series = {parse_v1_period(given.text("trace-period"))};
  if (given.is_on("basenames")) job.kernel_names = tables::KernelNames::kBase;
  return job;
}

RocprofJob v2_job(const Given& given) {
  RocprofJob job{.counters{.metrics_files = given.list("m")},
                 .folder = given.text("output-directory"),
                 .name = given.text("output-file-name"),
                 .has_kernels = given.is_on("kernel-trace"),
                 .has_markers = given.is_on("roctx-trace") || given.is_on("sys-trace"),
                 .has_hip_work = given.is_on("hip-trace") || given.is_on("sys-trace"),
                 .has_hsa_work = given.is_on("hsa-trace") || given.is_on("sys-trace")};
  job.has_hip_calls = job.has_hip_work || given.is_on("hip-api");
  job.has_hsa_calls = job.has_hsa_work || given.is_on("hsa-api");
  job.has_copies = job.has_hip_work || job.has_hsa_work;
  if (given.has("trace-period")) job.windows.series = {parse_v2_period(given.text("trace-period"))};
  job.plugin = find_plugin(given.text("plugin"));
  const std::string plugin =
      !job.plugin.empty()
          ? ""
          : given.one_of("plugin", job.folder.empty() && job.name.empty() ? "cli, file, perfetto, att"
                                                                          : "file, perfetto, att");
  given.one_of("mode", "csv");
  const bool is_legacy = given.one_of("plugin-version", "2, 1") == "1";
  job.formats = {plugin == "perfetto" ? "perfetto" : is_legacy ? "rocprof-v2-legacy" : "rocprof-v2"};
  job.prints_rows = plugin == "cli";
  job.has_thread_trace = plugin == "att";
  if (is_legacy) {
    for (std::string* pattern : {&job.folder, &job.name}) {
      if (const size_t at = pattern->find("%rank");
          at != std::string::npos && !pattern->substr(at).starts_with("%rank%"))
        pattern->insert(at + 5, "%");
    }
  }
  if (given.is_on("basenames")) job.kernel_names = tables::KernelNames::kBase;
  return job;
}

}  // namespace

int rocprof_generation(std::string_view program) {
  return program == "rocprof" ? 1 : program == "rocprofv2" ? 2 : program == "rocprofv3" ? 3 : 0;
}

std::vector<RocprofFlag> rocprof_flags(int generation) {
  if (generation == 1) return {kV1Flags.begin(), kV1Flags.end()};
  if (generation == 2) return {kV2Flags.begin(), kV2Flags.end()};
  return v3_flags();
}

void take_att_plugin_words(counters::Settings& settings, std::vector<std::string>& command) {
  if (Given(settings).text("plugin") != "att") return;
  if (!command.empty() && command[0] == "auto") command.erase(command.begin());
  if (command.size() < 2 || command[0] != "--mode") return;
  settings["mode"] = {command[1]};
  command.erase(command.begin(), command.begin() + 2);
}

std::optional<CountersArguments> rocprof_listing(const counters::Settings& settings) {
  const Given given(settings);
  const bool lists_all = given.is_on("list-counters");
  const CountersArguments listing{.metrics_files = given.list("m"),
                                  .has_hardware = lists_all || given.is_on("list-basic"),
                                  .has_derived = lists_all || given.is_on("list-derived")};
  return listing.has_hardware || listing.has_derived ? std::optional(listing) : std::nullopt;
}

std::vector<RocprofJob> rocprof_jobs(int generation, const counters::Settings& settings) {
  // It puts all passes into one table.
  if (generation == 1) return {v1_job(Given(settings))};
  const std::string input = Given(settings).text("input");
  const counters::InputFile file =
      input.empty() ? counters::InputFile{{{}}} : counters::read_input_file(input);
  std::vector<RocprofJob> jobs;
  for (const counters::InputJob& entry : file.jobs) {
    if (generation == 2 && !entry.settings.empty())
      throw UsageError("the input file's key " + entry.settings.begin()->first + " is not supported");
    RocprofJob& job = jobs.emplace_back(generation == 2 ? v2_job(Given(settings)) : v3_job(settings, entry));
    job.input_file = input;
    job.remarks.insert(job.remarks.end(), file.warnings.begin(), file.warnings.end());
    job.counters.names.insert(job.counters.names.end(), entry.counters.begin(), entry.counters.end());
    job.counters.choice = job.counters.choice.over(entry.choice);
    if (generation == 2 && job.plugin.empty() && job.has_thread_trace == file.thread_trace.empty())
      throw UsageError("--plugin att and an input file that begins with `att: TARGET_CU=1` need each other");
    job.counters.inspection.insert(file.thread_trace.begin(), file.thread_trace.end());
    job.has_thread_trace = job.counters.inspection.contains("thread-trace");
    if (job.has_thread_trace) job.formats.emplace_back("att");
    if (!entry.counters.empty() || file.jobs.size() > 1)
      job.pass = fmt::format("{}_{}", file.has_job_list ? "pass" : "pmc", jobs.size());
    if (generation == 3) {
      drop_idle_settings(job);
    } else if (!job.records_anything()) {
      throw UsageError(
          "nothing is asked for; give counters, or a flag such as --kernel-trace or --sys-trace");
    }
  }
  return jobs;
}

}  // namespace gputap::cli
