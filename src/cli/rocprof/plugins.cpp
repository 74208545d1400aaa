#include "cli/rocprof/plugins.h"

#include <fmt/core.h>

#include <fstream>

#include "base/system.h"
#include "base/words.h"
#include "counters/expression.h"
#include "counters/rocm_search.h"
#include "record/injection.h"
#include "record/placeholders.h"
#include "schema/att_header.h"
#include "schema/plugin_job.h"

namespace gputap::cli {
namespace {

// The library does the counting, since the plugin asks it for the counters' names.
PluginJob take_plugin_job(const RocprofJob& job, record::RecordOptions& options) {
  PluginJob made{.numbers{.has_kernels = job.has_kernels ? 1U : 0U,
                          .has_hip_calls = job.has_hip_calls ? 1U : 0U,
                          .has_hip_work = job.has_hip_work ? 1U : 0U,
                          .has_hsa_calls = job.has_hsa_calls ? 1U : 0U,
                          .has_hsa_work = job.has_hsa_work ? 1U : 0U,
                          .has_markers = job.has_markers ? 1U : 0U},
                 .plugin = job.plugin};
  for (const std::string& name : job.counters.names)
    made.counters += (made.counters.empty() ? "" : " ") + name;
  for (const std::string& file : job.counters.metrics_files)
    made.metrics_file = std::filesystem::absolute(file);
  counters::Request request{job.counters.choice};
  if (options.inspection) {
    request = options.inspection->request;
    made.numbers.att_header =
        gfx9_att_header(request.inspecting.simd_mask, request.inspecting.target_unit, 0);
  }
  made.request = counters::to_text(request);
  if (job.windows != record::WindowPlan()) {
    const record::WindowSeries& series = job.windows.series[0];
    made.numbers.delay_ns = series.first_ns;
    made.numbers.length_ns = series.length_ns;
    made.numbers.every_ns = series.count == 0 ? series.every_ns : 0;
  }
  options = {.command = options.command,
             .api = wire::ApiLevel::kNone,
             .stacks = wire::Stacks::kNone,
             .operators = wire::Operators::kNone};
  return made;
}

// What AMD's script sets for plugins to read.
void add_plugin_variables(const RocprofJob& job, const PluginJob& planned, record::RecordOptions& options) {
  const auto expand = [&](const std::string& pattern) {
    return record::expand_placeholders(pattern, options.command, getpid());
  };
  record::Environment& environment = options.environment;
  if (!job.folder.empty() || (!job.name.empty() && !job.pass.empty())) {
    const std::filesystem::path folder = std::filesystem::current_path() / expand(job.folder) / job.pass;
    std::filesystem::create_directories(folder);
    environment["OUTPUT_PATH"] = std::filesystem::canonical(folder);
  }
  if (!job.name.empty()) environment["OUT_FILE_NAME"] = expand(job.name);
  if (!planned.counters.empty()) environment["ROCPROFILER_COUNTERS"] = "pmc: " + planned.counters;
  if (job.has_thread_trace) environment["COUNTERS_PATH"] = std::filesystem::absolute(job.input_file);
  if (job.kernel_names == tables::KernelNames::kBase) environment["ROCPROFILER_TRUNCATE_KERNEL_PATH"] = "1";
}

}  // namespace

std::string find_plugin(const std::string& given) {
  const std::string name = given.empty() ? std::string(environment_value("ROCPROFILER_PLUGIN_LIB")) : given;
  if (name.empty() || std::ranges::count(split("cli file perfetto att", " "), lower_case(name)) != 0)
    return {};
  const bool is_file = contains(name, "/") || contains(name, ".so");
  const std::string file = is_file ? name : "lib" + name + "_plugin.so";
  std::vector<std::filesystem::path> folders;
  if (is_file) folders.emplace_back(".");
  if (!contains(name, "/")) {
    for (const std::string_view folder : split(environment_value("LD_LIBRARY_PATH"), ":"))
      folders.emplace_back(folder);
    for (const std::filesystem::path& rocm : counters::rocm_folders())
      folders.push_back(rocm / "lib/rocprofiler");
  }
  for (const std::filesystem::path& folder : folders) {
    if (std::error_code ignored; std::filesystem::is_regular_file(folder / file, ignored))
      return std::filesystem::absolute(folder / file);
  }
  throw counters::UsageError(
      fmt::format("there is no {}{}; --plugin takes file, cli, perfetto, att, or the name or path of a "
                  "plugin built for rocprofv2",
                  file, contains(name, "/") ? "" : " in LD_LIBRARY_PATH or in ROCm's lib/rocprofiler"));
}

void check_plugin_job(const RocprofJob& job, const record::RecordOptions& options) {
  if (!record::has_hsa_backend())
    throw counters::UsageError(
        "rocprofv2's plugins need the HSA back end, which this gputap was built without");
  if (options.plans != nullptr && options.plans->runs() > 1)
    throw counters::UsageError(fmt::format(
        "a pmc line needs {} passes, and a plugin gets one for each line; split it", options.plans->runs()));
  if (job.counters.metrics_files.size() > 1) throw counters::UsageError("with a plugin, -m takes one file");
}

int run_with_plugin(const RocprofJob& job, RecordArguments recording, const std::filesystem::path& scratch) {
  record::RecordOptions& options = recording.options;
  PluginJob planned = take_plugin_job(job, options);
  planned.failure_file = std::filesystem::absolute(scratch / "failure");
  options.output = scratch / "";
  options.environment[kPluginJobVariable] = planned.to_text();
  add_plugin_variables(job, planned, options);
  std::string trace;
  const int status = record_planned(recording, trace);
  std::string failure;
  std::getline(std::ifstream(planned.failure_file), failure, '\0');
  for (const std::string& file : {trace, planned.failure_file}) std::filesystem::remove(file);
  if (!failure.empty())
    throw std::runtime_error(fmt::format("the output of {} is incomplete: {}", job.plugin, failure));
  return status;
}

}  // namespace gputap::cli
