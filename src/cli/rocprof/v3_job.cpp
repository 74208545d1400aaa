#include "cli/rocprof/v3_job.h"

#include <fmt/core.h>

#include <map>
#include <set>
#include <thread>
#include <utility>

#include "base/text/names.h"
#include "base/words.h"
#include "cli/rocprof/given.h"
#include "cli/rocprof/periods.h"
#include "cli/rocprof/v3_flags.h"
#include "counters/ecmascript.h"
#include "import/json_text.h"
#include "record/setup/inspection_setup.h"
#include "store/secrets.h"

namespace gputap::cli {
namespace {

using counters::UsageError;

std::vector<std::string> names_given(const Given& given, const std::string& flag) {
  std::vector<std::string> names;
  for (const std::string& list : given.list(flag))
    std::ranges::move(counters::split_names(list), std::back_inserter(names));
  return names;
}

uint64_t number_given(const Given& given, const std::string& flag) {
  const auto number = given.has(flag) ? whole_number<uint32_t>(trimmed(given.text(flag))) : 0;
  if (!number)
    throw UsageError(fmt::format("{} takes a whole number, not \"{:.60}\"", flag, given.text(flag)));
  return *number;
}

void take_traces(const Given& given, RocprofJob& job) {
  const bool has_system = given.is_on("sys-trace");
  const bool has_runtime = given.is_on("runtime-trace") || has_system;
  job.has_kernels = job.v3.has_kernel_trace = given.is_on("kernel-trace", has_runtime);
  job.has_copies = given.is_on("memory-copy-trace", has_runtime);
  job.has_allocations = given.is_on("memory-allocation-trace", has_runtime);
  job.has_markers = given.is_on("marker-trace", has_runtime);
  const auto take_calls = [&](const std::string& flag, std::string_view kind, bool by_default,
                              bool& has_any) {
    given.is_on(flag, by_default) ? void(has_any = true) : job.left_out_calls.push_back(kind);
  };
  const bool has_hip = given.is_on("hip-trace", has_system);
  const bool has_hsa = given.is_on("hsa-trace", has_system);
  take_calls("hip-runtime-trace", "HIP_RUNTIME_API", given.is_on("hip-trace", has_runtime),
             job.has_hip_calls);
  take_calls("hip-compiler-trace", "HIP_COMPILER_API", has_hip, job.has_hip_calls);
  take_calls("hsa-core-trace", "HSA_CORE_API", has_hsa, job.has_hsa_calls);
  take_calls("hsa-amd-trace", "HSA_AMD_EXT_API", has_hsa, job.has_hsa_calls);
  std::string lacking;
  for (const std::string kind : {"scratch-memory", "rccl", "rocdecode", "rocjpeg"}) {
    if (given.is_on(kind + "-trace", has_runtime)) lacking += (lacking.empty() ? "" : ", ") + kind;
  }
  if (!lacking.empty())
    job.remarks.push_back("rocprofv3 would also trace these, and gputap does not: " + lacking);

  job.windows.starts_paused = given.is_on("selected-regions");
  const std::string unit = given.one_of("collection-period-unit", kV3PeriodUnits);
  if (given.has("collection-period"))
    job.windows.series = parse_v3_periods(given.list("collection-period"), unit);
}

void take_names_and_filters(const Given& given, const counters::Choice& in_file, RocprofJob& job) {
  using counters::Searched;
  const bool is_short = given.is_on("truncate-kernels");
  const bool is_mangled = given.is_on("mangled-kernels");
  job.kernel_names = is_short     ? tables::KernelNames::kBase
                     : is_mangled ? tables::KernelNames::kSymbol
                                  : tables::KernelNames::kDemangled;
  job.renames_kernels = given.is_on("kernel-rename");
  const Searched printed = is_short     ? Searched::kBaseName
                           : is_mangled ? Searched::kSymbol
                                        : Searched::kDemangled;
  counters::Choice& choice = job.counters.choice;
  choice.kernel = given.text("kernel-include-regex");
  choice.not_kernel = given.text("kernel-exclude-regex");
  // The words of a `kernel:` line stay the input file's, and are looked for as in rocprof.
  if (choice.kernel.empty() && in_file.kernel_in != Searched()) choice.kernel = in_file.kernel;
  if (choice.not_kernel.empty()) choice.not_kernel = in_file.not_kernel;
  if (!choice.kernel.empty()) choice.kernel_in = printed;
  if (!choice.not_kernel.empty()) choice.not_kernel_in = printed;
  choice.launches = counters::parse_launches(given.list("kernel-iteration-range"));
  counters::check_patterns(choice);
}

void take_counters(const Given& given, const counters::InputJob& entry, RocprofJob& job) {
  record::CounterArguments& arguments = job.counters;
  arguments.metrics_files = given.list("extra-counters");
  arguments.names = names_given(given, "pmc");
  if (given.has("pmc-groups") && !(arguments.names.empty() && entry.counters.empty()))
    throw UsageError("a job has either pmc or pmc_groups, and not both");
  for (const std::string& group : given.list("pmc-groups")) {
    const std::vector<std::string> names = counters::split_names(group);
    arguments.names.insert(arguments.names.end(), names.begin(), names.end());
    arguments.rotation.group_sizes.push_back(names.size());
  }
  arguments.rotation.interval = std::max<uint64_t>(number_given(given, "pmc-group-interval"), 1);
  if (given.has("pmc-group-interval") && !given.has("pmc-groups"))
    job.remarks.emplace_back("pmc_group_interval does nothing without pmc_groups");

  job.has_thread_trace = given.is_on("att");
  // With one of AMD's settings, it is refused on NVIDIA, which has no .att files to give.
  if (job.has_thread_trace) arguments.inspection = {{"thread-trace", {"waves"}}, {"att-target-cu", {"1"}}};
  if (!job.has_thread_trace && !given.text("att-gpu-index").empty())
    throw UsageError("--att-gpu-index needs --att");
  for (const record::ThreadTraceFlag& flag : record::thread_trace_flags()) {
    if (const std::string name(flag.name.substr(2)); given.has(name))
      arguments.inspection[name] = given.list(name);
  }
  arguments.choice.gpus = counters::parse_ranges(given.text("att-gpu-index"));
}

void take_formats(const Given& given, RocprofJob& job) {
  const std::map<std::string, std::string> exports{
      {"csv", "rocprof-v3"}, {"json", "rocprof-v3-json"}, {"pftrace", "perfetto"}, {"rocpd", "rocpd"}};
  std::set<std::string> formats;
  for (const std::string& format : names_given(given, "output-format"))
    formats.insert(
        Given({{"output-format", {format}}}).one_of("output-format", "csv, json, pftrace, rocpd, otf2"));
  if (formats.erase("otf2") != 0) {
    if (formats.empty()) throw UsageError("gputap does not write otf2; add csv, json, pftrace or rocpd");
    job.remarks.emplace_back("there will be only the other formats: gputap does not write otf2");
  }
  if (formats.empty()) formats.insert("csv");
  for (const std::string& format : formats) job.formats.push_back(exports.at(format));

  if (given.one_of("perfetto-backend", "inprocess, system") == "system")
    throw UsageError(
        "--perfetto-backend system is not supported: gputap writes the file itself, with no daemon");
  given.one_of("perfetto-buffer-fill-policy", "discard, ring_buffer");
  if (number_given(given, "perfetto-buffer-size") + number_given(given, "perfetto-shmem-size-hint") != 0 ||
      given.has("perfetto-buffer-fill-policy"))
    job.remarks.emplace_back("the settings of Perfetto's buffer are not needed: its file gets every event");
  for (const std::string flag : {"group-by-queue", "disable-signal-handlers", "suppress-marker-preload"}) {
    if (!given.is_on(flag, true))
      job.remarks.push_back("--" + flag + " is always on in gputap; --help says why");
  }
  job.v3.numbers_agents_by_type =
      given.one_of("agent-index", "relative, absolute, type-relative") == "type-relative";
  job.v3.host_cores = std::thread::hardware_concurrency();
  job.least_output_bytes = number_given(given, "minimum-output-data") << 10;
  job.writes_config = given.is_on("output-config");
}

void take_summaries(const Given& given, RocprofJob& job) {
  job.has_statistics = given.is_on("stats");
  formats::V3Summaries& summaries = job.v3.summaries;
  summaries.has_whole = given.is_on("summary");
  summaries.has_each_domain = given.is_on("summary-per-domain");
  summaries.unit = given.one_of("summary-units", "nsec, usec, msec, sec");
  if (const std::string file = given.text("summary-output-file"); !file.empty())
    summaries.output =
        lower_case(file) == "stdout" || lower_case(file) == "stderr" ? lower_case(file) : file + ".txt";
  for (const std::string& pattern : given.list("summary-groups")) {
    // Alone first, so that an error quotes what was typed.
    const counters::EcmaScriptPattern typed(pattern);
    const counters::EcmaScriptPattern whole("^(?:" + pattern + ")$");
    std::vector<formats::V3Domain>& group = summaries.groups.emplace_back();
    std::string all;
    for (size_t at = 0; at < formats::kV3Domains.size(); ++at) {
      if (whole.is_found_in(formats::kV3Domains[at].name))
        group.push_back(static_cast<formats::V3Domain>(at));
      all += fmt::format(" {}", formats::kV3Domains[at].name);
    }
    if (group.empty())
      job.remarks.push_back(
          fmt::format("the summary group \"{:.100}\" matches none of these in full:{}", pattern, all));
  }
  if (!summaries.is_any_wanted() && (given.has("summary-units") || given.has("summary-output-file")))
    job.remarks.emplace_back("there is no summary without -S, -D or --summary-groups");
}

// As in the metadata of rocprofv3's JSON.
std::string config_of(const Given& given, const RocprofJob& job) {
  std::string json;
  const auto key = [&](std::string_view name) -> std::string& {
    return json += fmt::format(R"({}"{}":)", json.empty() ? "{" : ",", name);
  };
  const auto append = [&](const std::string& text) {
    formats::append_json_string(json, valid_text(store::masked_text(text).value_or(text)));
  };
  const formats::V3Summaries& summaries = job.v3.summaries;
  for (const auto& [name, text] : std::initializer_list<std::pair<std::string_view, std::string>>{
           {"raw_output_path", job.folder},
           {"raw_output_file", job.name},
           {"summary_unit", summaries.unit},
           {"summary_file", summaries.output.substr(0, summaries.output.rfind(".txt"))},
           {"kernel_filter_include", job.counters.choice.kernel},
           {"kernel_filter_exclude", job.counters.choice.not_kernel}}) {
    key(name);
    append(text);
  }
  key("summary_groups") += '[';
  for (const std::string& pattern : given.list("summary-groups")) {
    if (!json.ends_with('[')) json += ',';
    append(pattern);
  }
  json += ']';
  const auto has_format = [&](std::string_view name) { return std::ranges::count(job.formats, name) != 0; };
  const auto has_calls = [&](std::string_view kind) {
    return std::ranges::count(job.left_out_calls, kind) == 0;
  };
  for (const auto& [name, is_on] : std::initializer_list<std::pair<std::string_view, bool>>{
           {"summary", summaries.has_whole},
           {"summary_per_domain", summaries.has_each_domain},
           {"summary_output", summaries.is_any_wanted()},
           {"csv_output", has_format("rocprof-v3")},
           {"json_output", has_format("rocprof-v3-json")},
           {"pftrace_output", has_format("perfetto")},
           {"rocpd_output", has_format("rocpd")},
           {"otf2_output", false},
           {"kernel_rename", job.renames_kernels},
           {"group_by_queue", true},
           {"kernel_trace", job.has_kernels},
           {"memory_copy_trace", job.has_copies},
           {"memory_allocation_trace", job.has_allocations},
           {"marker_api_trace", job.has_markers},
           {"hip_runtime_api_trace", has_calls("HIP_RUNTIME_API")},
           {"hip_compiler_api_trace", has_calls("HIP_COMPILER_API")},
           {"hsa_core_api_trace", has_calls("HSA_CORE_API")},
           {"hsa_amd_ext_api_trace", has_calls("HSA_AMD_EXT_API")},
           {"advanced_thread_trace", job.has_thread_trace},
           {"selected_regions", job.windows.starts_paused},
           {"demangle", !given.is_on("mangled-kernels")},
           {"truncate", given.is_on("truncate-kernels")}})
    key(name) += is_on ? "true" : "false";
  return json + '}';
}

}  // namespace

RocprofJob v3_job(const counters::Settings& command_line, const counters::InputJob& entry) {
  const counters::Settings settings = v3_settings(command_line, entry);
  const Given given(settings);
  RocprofJob job{.folder = given.text("output-directory"),
                 .name = given.text("output-file").empty() ? "%hostname%/%pid%" : given.text("output-file"),
                 .lists_counters = given.is_on("list-avail"),
                 .only_echoes = given.is_on("echo")};
  for (const std::string& library : given.list("preload"))
    job.preload += (job.preload.empty() ? "" : ":") + library;
  take_traces(given, job);
  take_names_and_filters(given, entry.choice, job);
  take_counters(given, entry, job);
  take_formats(given, job);
  take_summaries(given, job);
  job.v3.config = config_of(given, job);
  // rocprofv3's environment only carries its settings.
  const std::string level = given.one_of("log-level", "warning, error, fatal, info, trace, env, config");
  if (level != "warning" && level != "error" && level != "fatal")
    job.remarks.push_back("settings: " + job.v3.config);
  return job;
}

void drop_idle_settings(RocprofJob& job) {
  record::CounterArguments& arguments = job.counters;
  if (!job.records_anything()) {
    // An input file that asks for nothing has been emptied, or is the wrong one.
    if (job.has_statistics || job.v3.summaries.is_any_wanted() ||
        (!job.input_file.empty() && !job.lists_counters))
      throw UsageError(
          "nothing is asked for; give counters, or a flag such as --kernel-trace or --sys-trace");
    job.remarks.emplace_back(
        "nothing is traced; give counters, or a flag such as --kernel-trace or --sys-trace");
    job.formats.clear();
  }
  if (!arguments.names.empty() || !arguments.inspection.empty()) return;
  if (!std::exchange(arguments.choice, {}).is_everything())
    job.remarks.emplace_back("the kernel filters choose what is counted, and no counter is named");
  if (!job.lists_counters && !std::exchange(arguments.metrics_files, {}).empty())
    job.remarks.emplace_back("-E defines counters, and none is named");
}

}  // namespace gputap::cli
