#include "cli/rocprof/flags.h"

#include <fmt/core.h>

#include <array>
#include <filesystem>

#include "base/words.h"
#include "cli/rocprof/periods.h"
#include "record/setup/inspection_setup.h"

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
    {"--plugin", kValue, "file, cli, perfetto, or att with an input file of att: lines"},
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

constexpr auto kV3Flags = std::to_array<RocprofFlag>({
    {"-i,--input", kValue, "Counters as .txt, or jobs as .yaml or .json"},
    {"-o,--output-file", kValue, "The start of each file's name (default: %hostname%/%pid%)"},
    {"-d,--output-directory", kValue, "The folder"},
    {"-f,--output-format", kList, "csv (default) and pftrace"},
    {"-E,--extra-counters", kValue, "More definitions of metrics"},
    {"-L,--list-avail", kNothing, "List the counters and metrics"},
    {"--pmc", kList, "Counters, of any number of passes"},
    {"--kernel-include-regex", kValue, "Count only these kernels"},
    {"--kernel-exclude-regex", kValue, "Do not count these kernels"},
    {"--kernel-iteration-range", kList, "Count only these launches of each kernel, such as [1-3]"},
    {"--advanced-thread-trace,--att", kNothing, "A thread trace of each chosen kernel's first launch"},
    {"--att-gpu-index", kValue, "Only on these GPUs"},
    {"-T,--truncate-kernels", kNothing, "Kernels' names without parameters, templates and namespaces"},
    {"-M,--mangled-kernels", kNothing, "Kernels' symbols"},
    {"--kernel-trace", kNothing, "Kernels"},
    {"--memory-copy-trace", kNothing, "Copies"},
    {"--hip-runtime-trace,--hip-trace", kNothing, "HIP's calls"},
    {"--hsa-trace", kNothing, "HSA's calls"},
    {"--marker-trace", kNothing, "Markers"},
    {"-r,--runtime-trace", kNothing, "Kernels, copies, HIP's calls and markers"},
    {"-s,--sys-trace", kNothing, "Those, and HSA's calls"},
    {"-P,--collection-period", kList, "Record in windows: DELAY:LENGTH:REPEATS, where 0 repeats has no end"},
    {"--collection-period-unit", kValue, kV3PeriodUnits},
    {"--selected-regions", kNothing, "Wait for roctxProfilerResume"},
    {"--stats", kNothing, "Statistics of what is traced"},
    {"-S,--summary", kNothing, "Print gputap's report on standard error"},
});

std::string dashed(const std::string& name) { return (name.size() == 1 ? "-" : "--") + name; }

class Given {
 public:
  explicit Given(const counters::Settings& settings) : settings_(settings) {}

  bool has(const std::string& name) const { return settings_.contains(name); }
  std::vector<std::string> list(const std::string& name) const {
    return has(name) ? settings_.at(name) : std::vector<std::string>();
  }
  std::string text(const std::string& name) const { return list(name).empty() ? "" : list(name).back(); }

  // The first of `allowed` is the default.
  std::string one_of(const std::string& name, std::string_view allowed) const {
    const std::vector<std::string_view> values = split(allowed, ", ");
    std::string value = text(name).empty() ? std::string(values[0]) : lower_case(text(name));
    if (std::ranges::count(values, value) == 0)
      throw UsageError(fmt::format("{} {} is not supported; it takes {}", dashed(name), value, allowed));
    return value;
  }

  bool is_on(const std::string& name, bool by_default = false) const {
    if (text(name).empty()) return by_default;
    const std::string value = one_of(name, "on, off, yes, no, true, false, 1, 0");
    return value == "on" || value == "yes" || value == "true" || value == "1";
  }

 private:
  const counters::Settings& settings_;
};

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
  const std::string plugin = given.one_of(
      "plugin", job.folder.empty() && job.name.empty() ? "cli, file, perfetto, att" : "file, perfetto, att");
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

RocprofJob v3_job(const Given& given) {
  const bool has_runtime = given.is_on("runtime-trace") || given.is_on("sys-trace");
  RocprofJob job{
      .counters{.metrics_files = given.list("extra-counters"),
                .choice{.kernel = given.text("kernel-include-regex"),
                        .not_kernel = given.text("kernel-exclude-regex"),
                        .launches = counters::parse_launches(given.list("kernel-iteration-range"))}},
      .folder = given.text("output-directory"),
      .name = given.text("output-file").empty() ? "%hostname%/%pid%" : given.text("output-file"),
      .prints_summary = given.is_on("summary"),
      .has_kernels = given.is_on("kernel-trace", has_runtime),
      .has_copies = given.is_on("memory-copy-trace", has_runtime),
      .has_hip_calls = given.is_on("hip-trace", has_runtime),
      .has_hsa_calls = given.is_on("hsa-trace", given.is_on("sys-trace")),
      .has_markers = given.is_on("marker-trace", has_runtime),
      .has_statistics = given.is_on("stats")};
  for (const std::string& list : given.list("pmc"))
    std::ranges::move(counters::split_names(list), std::back_inserter(job.counters.names));
  job.windows.starts_paused = given.is_on("selected-regions");
  const std::string unit = given.one_of("collection-period-unit", kV3PeriodUnits);
  if (const auto periods = given.list("collection-period"); !periods.empty())
    job.windows.series = parse_v3_periods(periods, unit);
  job.has_thread_trace = given.is_on("att");
  // With one of AMD's settings, it is refused on NVIDIA, which has no .att files to give.
  if (job.has_thread_trace) job.counters.inspection = {{"thread-trace", {"waves"}}, {"att-target-cu", {"1"}}};
  if (!job.has_thread_trace && !given.text("att-gpu-index").empty())
    throw UsageError("--att-gpu-index needs --att");
  for (const record::ThreadTraceFlag& flag : record::thread_trace_flags()) {
    if (const std::string name(flag.name.substr(2)); !given.list(name).empty())
      job.counters.inspection[name] = given.list(name);
  }
  if (job.has_thread_trace) job.counters.choice.gpus = counters::parse_ranges(given.text("att-gpu-index"));
  std::set<std::string> formats;
  for (const std::string& list : given.list("output-format")) {
    for (const std::string& format : counters::split_names(list))
      formats.insert(Given({{"output-format", {format}}}).one_of("output-format", "csv, pftrace") == "csv"
                         ? "rocprof-v3"
                         : "perfetto");
  }
  job.formats.assign(formats.begin(), formats.end());
  if (formats.empty()) job.formats = {"rocprof-v3"};
  if (given.is_on("mangled-kernels")) job.kernel_names = tables::KernelNames::kSymbol;
  if (given.is_on("truncate-kernels")) job.kernel_names = tables::KernelNames::kBase;
  return job;
}

// The command line wins.
counters::Settings with_job(counters::Settings settings, const counters::InputJob& job, int generation) {
  for (const auto& [key, values] : job.settings) {
    const auto has_key = [&key = key](const RocprofFlag& flag) {
      return std::ranges::count(split(flag.names, ","), "--" + key) != 0;
    };
    const std::vector<RocprofFlag> flags = rocprof_flags(3);
    const auto flag = std::ranges::find_if(flags, has_key);
    if (generation != 3 || flag == flags.end() || key == "input" || key == "list-avail")
      throw UsageError(fmt::format("the input file's key {} is not supported", key));
    settings.try_emplace(std::string(flag->names.substr(flag->names.rfind("--") + 2)), values);
  }
  return settings;
}

}  // namespace

int rocprof_generation(std::string_view program) {
  return program == "rocprof" ? 1 : program == "rocprofv2" ? 2 : program == "rocprofv3" ? 3 : 0;
}

std::vector<RocprofFlag> rocprof_flags(int generation) {
  if (generation == 1) return {kV1Flags.begin(), kV1Flags.end()};
  if (generation == 2) return {kV2Flags.begin(), kV2Flags.end()};
  std::vector<RocprofFlag> flags(kV3Flags.begin(), kV3Flags.end());
  for (const auto& [name, help] : record::thread_trace_flags())
    flags.push_back({name, name.ends_with("path") ? kList : kValue, help});
  return flags;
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
  const bool lists_all = given.is_on("list-counters") || given.is_on("list-avail");
  const CountersArguments listing{
      .metrics_files = given.list(settings.contains("m") ? "m" : "extra-counters"),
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
    const counters::Settings merged = with_job(settings, entry, generation);
    RocprofJob& job = jobs.emplace_back(generation == 2 ? v2_job(Given(merged)) : v3_job(Given(merged)));
    job.input_file = input;
    job.counters.names.insert(job.counters.names.end(), entry.counters.begin(), entry.counters.end());
    job.counters.choice = job.counters.choice.over(entry.choice);
    if (generation == 2 && job.has_thread_trace == file.thread_trace.empty())
      throw UsageError("--plugin att and an input file that begins with `att: TARGET_CU=1` need each other");
    job.counters.inspection.insert(file.thread_trace.begin(), file.thread_trace.end());
    job.has_thread_trace = job.counters.inspection.contains("thread-trace");
    if (job.has_thread_trace) job.formats.emplace_back("att");
    if (!entry.counters.empty() || file.jobs.size() > 1)
      job.pass = fmt::format("{}_{}", file.has_job_list ? "pass" : "pmc", jobs.size());
    if (job.counters.names.empty() && !job.has_kernels && !job.has_copies && !job.has_hip_calls &&
        !job.has_hsa_calls && !job.has_markers && job.counters.inspection.empty())
      throw UsageError(
          "nothing is asked for; give counters, or a flag such as --kernel-trace or --sys-trace");
  }
  return jobs;
}

}  // namespace gputap::cli
