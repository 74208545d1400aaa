#include "cli/rocprof/output.h"

#include <fmt/core.h>

#include "base/overloaded.h"
#include "base/text/counts.h"
#include "base/text/output/terminal.h"
#include "base/words.h"
#include "cli/inputs.h"
#include "cli/traces.h"
#include "export/earlier_files.h"
#include "export/kernel_renames.h"
#include "export/rocprof_common.h"
#include "import/csv_rows.h"
#include "schema/job.h"

namespace gputap::cli {
namespace {

bool is_of_thread_trace(std::string_view kind) {
  return kind.ends_with(".att") || kind.ends_with(".out") || kind.starts_with("stats_ui_output");
}

// Those of rocprofv3's files that are not CSV.
std::vector<std::string> other_v3_kinds(const RocprofJob& job) {
  return {"results.json", "results.db", "config.json", "summary.txt", job.v3.summaries.output};
}

// By process, what rocprofv3's own records of the events would take.
std::map<uint32_t, uint64_t> v3_bytes_of(formats::EventStream& events) {
  using enum formats::V3Domain;
  std::map<uint32_t, uint64_t> bytes;
  const auto add = [&](const auto& record, formats::V3Domain domain) {
    bytes[events.trace().process(record.process).pid] += names_in(domain).record_bytes;
  };
  events.play_records(Overloaded{
      [&](const Dispatch& record) { add(record, kKernel); }, [&](const Copy& record) { add(record, kCopy); },
      [&](const Allocation& record) { add(record, kAllocation); },
      [&](const Call& record) { add(record, kHip); }, [&](const Range& record) { add(record, kMarker); },
      [](const auto& /*record*/) {}});
  return bytes;
}

}  // namespace

RocprofOutput::RocprofOutput(int generation, RocprofJob job, std::vector<std::string> command,
                             std::vector<std::filesystem::path> inputs)
    : generation_(generation),
      job_(std::move(job)),
      command_(std::move(command)),
      inputs_(std::move(inputs)),
      identity_(path_of("", {generation == 1 ? 1 : 3, "", 0, "", {formats::kAnyNumber, formats::kAnyText}})) {
}

void RocprofOutput::check() const {
  if (job_.prints_rows) return;
  const Naming naming{generation_, job_.pass, getpid()};
  std::filesystem::path folder = std::filesystem::absolute(path_of("results", naming)).parent_path();
  while (!std::filesystem::exists(folder)) folder = folder.parent_path();
  if (!std::filesystem::is_directory(folder) || access(folder.c_str(), W_OK) != 0)
    throw std::runtime_error(folder.string() + " is no folder that can be written");

  const std::vector<std::string> v3_kinds = other_v3_kinds(job_);
  std::vector<std::string_view> kinds(v3_kinds.begin(), v3_kinds.end());
  kinds.emplace_back("pftrace");
  if (std::ranges::any_of(job_.formats, [](std::string_view name) {
        return name.starts_with("rocprof-") && !name.ends_with("json");
      }))
    std::ranges::copy(formats::rocprof_kinds(generation_), std::back_inserter(kinds));
  for (const std::string_view kind : kinds) {
    if (!wants_file(kind)) continue;
    const std::filesystem::path path = path_of(kind, naming);
    check_not_an_input(path, inputs_);
    if (formats::origin_of(path) == formats::Origin::kUnknown || std::filesystem::is_directory(path))
      throw counters::UsageError(path.string() +
                                 " exists and is no profiler's output; give another name with -o");
  }
}

// The folder, as far as no placeholder in it differs among the ranks.
std::filesystem::path RocprofOutput::root() const {
  const bool is_in_name =
      generation_ == 1 || job_.name.starts_with('/') || (job_.folder.empty() && job_.pass.empty());
  const std::string start = is_in_name
                                ? identity_
                                : record::expand_placeholders(job_.folder, command_, 0,
                                                              {formats::kAnyNumber, formats::kAnyNumber}) +
                                      "/.";
  const size_t end = std::min(start.find(formats::kAnyNumber), start.find(formats::kAnyText));
  if (!is_in_name && job_.folder.empty()) return ".";
  return (std::filesystem::path(start.substr(0, end)).parent_path() / ".").lexically_normal();
}

RocprofPlace::Names RocprofOutput::names() const {
  RocprofPlace::Names names{root(), identity_};
  if (job_.prints_rows) return names;
  const auto with_signs = [](std::string_view text) {
    return fmt::format(fmt::runtime(text), formats::kAnyNumber, formats::kAnyText);
  };
  // The later two share their options, so one can follow the other into a place.
  for (const int generation : generation_ == 1 ? std::vector{1} : std::vector{2, 3}) {
    for (const std::string_view pass : {"", "pmc_{0}", "pass_{0}"}) {
      const Naming naming{generation, with_signs(pass), 0, "", {formats::kAnyNumber}};
      for (const std::string_view kind : formats::rocprof_kinds(generation))
        names.patterns.push_back(path_of(kind, naming));
      if (generation == 1) break;
      for (const std::string_view kind : {"pftrace", "code_object_id_{0}_at_{1}.out"})
        names.patterns.push_back(path_of(with_signs(kind), naming));
      if (generation == 3) {
        names.patterns.push_back(path_of(with_signs("{0}_shader_engine_{0}_{0}.att"), naming));
        for (const std::string& kind : other_v3_kinds(job_)) names.patterns.push_back(path_of(kind, naming));
      }
      names.shared_patterns.push_back(path_of(
          with_signs(generation == 3 ? "stats_ui_output_agent_{0}_dispatch_{0}.csv" : "{1}_v{0}_se{0}.att"),
          naming));
    }
  }
  return names;
}

void RocprofOutput::write(const std::string& trace_path, const std::filesystem::path& scratch,
                          RocprofPlace& place) {
  if (job_.prints_rows) job_.pass = scratch;
  store::TraceFile trace(trace_path);
  const trace::Trace indexed({&trace, 1});
  formats::EventStream events(indexed, {}, job_.kernel_names);
  events.set_filter([&](const formats::Event& event) { return wants(event, indexed); });
  // `place` sees to it that nothing is replaced. A trace that is not kept has a private folder for its own
  // sake only.
  formats::Staging::Options options{.out = ".", .is_forced = true, .inputs = inputs_};
  if (!job_.trace_folder.empty()) options.sources = {trace_path};
  formats::Staging staging(options, true);
  leave_out_small_processes(events);
  std::optional<formats::KernelRenames> renames;
  if (job_.renames_kernels) job_.v3.renames = &renames.emplace(indexed);
  const auto write_with = [&](void (*writer)(formats::Export&)) {
    formats::Export job{events, staging};
    job.rocprof = {[&](uint32_t pid, std::string_view kind) { return claim(pid, kind); }, job_.has_times,
                   job_.has_statistics, generation_ == 2, job_.v3};
    writer(job);
  };
  for (const formats::ExportFormat& format : formats::export_formats()) {
    if (!has_format(format.name)) continue;
    // rocprofv3's own formats have a place for both names.
    if (renames && format.name == "perfetto")
      events.set_kernel_names([&](const Dispatch& kernel) { return renames->of(kernel); });
    write_with(format.write);
    events.set_kernel_names({});
  }
  if (job_.writes_config) write_with(formats::write_rocprof_v3_config);
  if (job_.v3.summaries.is_any_wanted()) write_with(formats::write_rocprof_v3_summaries);
  if (job_.prints_rows) {
    staging.commit();
    print_rows();
  } else {
    place.commit(staging, trace, files_);
  }
  if (const std::vector<std::filesystem::path> paths = staging.paths(); !job_.prints_rows && !paths.empty())
    tell(fmt::format("wrote {}{}", std::ranges::min(paths).string(),
                     paths.size() > 1 ? " and " + counted(paths.size() - 1, "more file") : ""));
  warn_of_gaps({&trace, 1});
}

void RocprofOutput::leave_out_small_processes(formats::EventStream& events) {
  if (job_.least_output_bytes == 0) return;
  std::map<uint32_t, uint64_t> bytes = v3_bytes_of(events);
  for (const Process& process : events.trace().all<Process>()) {
    if (bytes[process.pid] < job_.least_output_bytes) small_pids_.insert(process.pid);
  }
  are_all_small_ =
      std::ranges::all_of(bytes, [&](const auto& each) { return each.second < job_.least_output_bytes; });
  if (!small_pids_.empty())
    tell(fmt::format("no files for {} with less than --minimum-output-data",
                     counted(small_pids_.size(), "process", "processes")));
}

bool RocprofOutput::has_format(std::string_view name) const {
  return std::ranges::count(job_.formats, name) != 0;
}

bool RocprofOutput::wants(const formats::Event& event, const trace::Trace& trace) const {
  const auto is_of_small_process = [&](const auto& record) {
    if constexpr (requires { record.process; })
      return small_pids_.contains(trace.process(record.process).pid);
    return false;
  };
  if (!small_pids_.empty() && std::visit(is_of_small_process, event)) return false;
  const bool has_counters = !job_.counters.names.empty();
  return std::visit(
      Overloaded{[&](const Dispatch&) { return job_.has_kernels || has_counters || job_.has_hip_work; },
                 [&](const Copy&) { return job_.has_copies; }, [&](const Fill&) { return job_.has_copies; },
                 [&](const Barrier&) { return job_.has_hip_work; },
                 [&](const Range&) { return job_.has_markers; },
                 [&](const Call& call) {
                   const std::string_view name = trace.string(call.name);
                   return (formats::is_hsa_call(name) ? job_.has_hsa_calls : job_.has_hip_calls) &&
                          std::ranges::count(job_.left_out_calls, formats::v3_kind_of_call(name)) == 0;
                 },
                 [&](const Allocation& each) {
                   return job_.has_allocations && each.kind != MemoryKind::kTensor &&
                          each.action != MemoryAction::kFail;
                 },
                 [](const Counter&) { return true; }, [](const auto&) { return false; }},
      event);
}

bool RocprofOutput::wants_file(std::string_view kind) const {
  if (is_of_thread_trace(kind)) return true;
  if (kind == "pftrace") return has_format("perfetto");
  if (kind == "results.json") return has_format("rocprof-v3-json");
  if (kind == "results.db") return has_format("rocpd");
  if (kind == "config.json") return job_.writes_config;
  if (kind == "summary.txt" || kind == job_.v3.summaries.output)
    return job_.v3.summaries.is_any_wanted() && kind == job_.v3.summaries.output && kind.ends_with(".txt");
  if (kind == "hip_stats.csv") return job_.has_hip_calls;
  if (kind == "hsa_stats.csv") return job_.has_hsa_calls;
  if (kind == "copy_stats.csv") return job_.has_copies;
  if (generation_ == 1) return kind == "csv" || job_.has_statistics;
  if (kind == "results") return job_.has_kernels || !job_.counters.names.empty();
  if (kind == "hcc_ops_trace") return job_.has_hip_work;
  if (kind == "async_copy_trace") return job_.has_hsa_work;
  if (kind.starts_with("kernel_") && !job_.has_kernels) return false;
  return job_.has_statistics || !kind.ends_with("_stats");
}

std::filesystem::path RocprofOutput::path_of(std::string_view kind, const Naming& naming) const {
  const auto& [generation, pass, pid, suffix, wildcards] = naming;
  if (generation == 1)
    return std::filesystem::path(fmt::format("{}{}.{}", job_.name, suffix, kind)).lexically_normal();
  const auto expand = [&](std::string_view pattern) {
    return record::expand_placeholders(pattern, command_, naming.pid, naming.wildcards);
  };
  const std::string name = expand(job_.name.empty() ? "%pid%" : job_.name) + suffix;
  std::string file = kind == "pftrace"     ? name + "_results.pftrace"
                     : generation == 2     ? fmt::format("{}_{}.csv", kind, name)
                     : contains(kind, ".") ? fmt::format("{}_{}", name, expand(kind))
                                           : fmt::format("{}_{}.csv", name, kind);
  if (is_of_thread_trace(kind)) {
    const bool has_name =
        kind.ends_with(".out") || (generation == 3 && kind.ends_with(".att")) || !suffix.empty();
    file = has_name ? fmt::format("{}_{}", name, kind) : std::string(kind);
  }
  return (std::filesystem::path(expand(job_.folder)) / pass / file).lexically_normal();
}

// Processes whose files would have one name are told apart by their pids.
std::string RocprofOutput::claim(uint32_t pid, std::string_view kind) {
  // Perfetto's one file is for all processes.
  const bool is_small = small_pids_.contains(pid) && (kind != "pftrace" || are_all_small_);
  if (!wants_file(kind) || is_small) return {};
  for (Naming naming{generation_, job_.pass, static_cast<pid_t>(pid)};;
       naming.suffix += fmt::format("_{}", pid)) {
    const std::filesystem::path path = path_of(kind, naming);
    if (files_.contains(path)) continue;
    // In containers, every rank can have the same pid.
    naming.suffix += fmt::format("_{}", pid);
    if (const Maybe32 rank = process_rank()) naming.suffix += fmt::format("_{}", *rank);
    files_[path] = std::filesystem::path(path).replace_filename(path_of(kind, naming).filename());
    return path;
  }
}

// rocprofv2's cli plugin.
void RocprofOutput::print_rows() const {
  for (const auto& [file, other] : files_) {
    formats::CsvRows rows(file, [](const std::vector<std::string>& header) { return header.size() > 1; });
    std::filesystem::remove(file);
    while (rows.next()) {
      std::string line;
      for (size_t at = 0; at < std::min(rows.cells().size(), rows.header().size()); ++at) {
        if (!rows.cells()[at].empty())
          line += fmt::format("{}{}({})", at != 0 ? ", " : "", rows.header()[at], rows.cells()[at]);
      }
      print(printable(line) + "\n");
    }
  }
}

}  // namespace gputap::cli
