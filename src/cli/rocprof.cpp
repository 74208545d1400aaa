// Stands in for rocprof, rocprofv2 and rocprofv3: records, and then exports under that tool's names.

#include <fmt/core.h>

#include <filesystem>

#include "base/overloaded.h"
#include "base/words.h"
#include "cli/counter_setup.h"
#include "cli/report.h"
#include "cli/rocprof_flags.h"
#include "cli/text.h"
#include "cli/traces.h"
#include "formats/in/csv_rows.h"
#include "formats/out/rocprof_common.h"
#include "recorder/placeholders.h"

namespace gputap::cli {
namespace {

using Path = std::filesystem::path;

// It is removed where it is empty.
class PrivateFolder {
 public:
  explicit PrivateFolder(const std::string& parent)
      : path_((parent.empty() ? std::filesystem::temp_directory_path() : Path(parent)) / "gputap-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr)
      throw_errno("cannot make a folder in " + Path(path_).parent_path().string());
  }
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;
  ~PrivateFolder() { rmdir(path_.c_str()); }

  Path path() const { return path_; }

 private:
  std::string path_;
};

class RocprofOutput {
 public:
  RocprofOutput(int generation, RocprofJob job, std::vector<std::string> command)
      : generation_(generation), job_(std::move(job)), command_(std::move(command)) {}

  // Before the command runs, so that a name that cannot be used costs no run.
  void check() const {
    if (job_.prints_rows) return;
    Path folder = std::filesystem::absolute(path_of(getpid(), "results")).parent_path();
    while (!std::filesystem::exists(folder)) folder = folder.parent_path();
    if (!std::filesystem::is_directory(folder) || access(folder.c_str(), W_OK) != 0)
      throw std::runtime_error(folder.string() + " is no folder that can be written");
  }

  void write(const std::string& trace_path, const Path& scratch) {
    if (job_.prints_rows) job_.pass = scratch;
    store::TraceFile trace(trace_path);
    analysis::Timeline timeline({&trace, 1}, {});
    timeline.run().set_kernel_names(job_.kernel_names);
    timeline.set_filter([&](const analysis::Event& event) { return wants(event, timeline.run()); });
    // As the original does, it replaces an earlier run's files.
    formats::Staging staging({".", true}, true);
    for (const formats::ExportFormat& format : formats::export_formats()) {
      if (std::ranges::count(job_.formats, format.name) == 0) continue;
      formats::Export job{timeline, staging};
      job.rocprof = {[&](uint32_t pid, std::string_view kind) { return claim(pid, kind); }, job_.has_times,
                     job_.has_statistics, generation_ == 2};
      format.write(job);
    }
    staging.commit();
    if (job_.prints_rows) print_rows();
    if (job_.prints_summary)
      (void)std::fputs(report_page(analysis::summarise({&trace, 1}), page_width(), 0).c_str(), stderr);
    if (!job_.prints_rows && !files_.empty())
      tell(fmt::format("wrote {}{}", *files_.begin(),
                       files_.size() > 1 ? " and " + counted(files_.size() - 1, "more file") : ""));
    warn_of_gaps({&trace, 1});
  }

 private:
  bool wants(const analysis::Event& event, analysis::MergedRun& run) const {
    const bool has_counters = !job_.counters.names.empty();
    return std::visit(
        Overloaded{
            [&](const Dispatch&) { return job_.has_kernels || has_counters || job_.has_hip_work; },
            [&](const Copy&) { return job_.has_copies; }, [&](const Fill&) { return job_.has_copies; },
            [&](const Barrier&) { return job_.has_hip_work; }, [&](const Range&) { return job_.has_markers; },
            [&](const Call& call) {
              return formats::is_hsa_call(run.bytes(call.name)) ? job_.has_hsa_calls : job_.has_hip_calls;
            },
            [](const Counter&) { return true; }, [](const Instruction&) { return true; },
            [](const auto&) { return false; }},
        event);
  }

  static bool is_of_thread_trace(std::string_view kind) {
    return kind.ends_with(".att") || kind.ends_with(".out") || kind.starts_with("stats_ui_output");
  }

  bool wants_file(std::string_view kind) const {
    if (is_of_thread_trace(kind)) return true;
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

  std::string path_of(pid_t pid, std::string_view kind, std::string_view suffix = "") const {
    if (generation_ == 1) return fmt::format("{}.{}", job_.name, kind);
    const auto expand = [&](std::string_view pattern) {
      return recorder::expand_placeholders(pattern, command_, pid);
    };
    const std::string name = expand(job_.name.empty() ? "%pid%" : job_.name).append(suffix);
    if (is_of_thread_trace(kind)) {
      const bool has_name =
          kind.ends_with(".out") || (generation_ == 3 && kind.ends_with(".att")) || !suffix.empty();
      return Path(expand(job_.folder)) / job_.pass /
             (has_name ? fmt::format("{}_{}", name, kind) : std::string(kind));
    }
    return Path(expand(job_.folder)) / job_.pass /
           (kind == "pftrace"  ? name + "_results.pftrace"
            : generation_ == 2 ? fmt::format("{}_{}.csv", kind, name)
                               : fmt::format("{}_{}.csv", name, kind));
  }

  // Processes whose files would have one name are told apart by their pids.
  std::string claim(uint32_t pid, std::string_view kind) {
    if (!wants_file(kind)) return {};
    for (std::string suffix;; suffix += fmt::format("_{}", pid)) {
      std::string path = path_of(static_cast<pid_t>(pid), kind, suffix);
      if (files_.insert(path).second) return path;
    }
  }

  // rocprofv2's cli plugin.
  void print_rows() const {
    for (const std::string& file : files_) {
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

  int generation_;
  RocprofJob job_;
  std::vector<std::string> command_;
  std::set<std::string> files_;
};

void check_windows(const RocprofJob& job) {
  if (job.windows.starts_paused && job.windows.series != recorder::WindowPlan().series)
    throw counters::Refusal("either a period or the program can say when to record, and not both");
  if (job.windows != recorder::WindowPlan() && job.counters.needs_every_launch())
    throw counters::Refusal("counters and thread traces need every launch, so they go with no window");
}

RecordArguments recording_for(RocprofJob& job, int generation, const std::vector<std::string>& command,
                              CountingGpus& gpus) {
  RecordArguments arguments{
      .options{.command = command,
               .api = job.has_hip_calls || job.has_hsa_calls ? wire::ApiLevel::kAll : wire::ApiLevel::kNone,
               .steering{.windows = job.windows},
               .follows_roctracer = generation == 1 && job.windows.starts_paused},
      .is_followed = true};
  check_windows(job);
  plan_counters(job.counters, gpus, arguments.options);
  // rocprofv3's filters are for counters alone, and those of the others also for their tables of kernels.
  if (arguments.options.plans != nullptr && generation != 3)
    arguments.options.kept = arguments.options.counted;
  if (job.counters.names.empty() && !job.has_thread_trace && generation == 3 &&
      !job.counters.choice.is_everything())
    throw counters::Refusal("the kernel filters choose what is counted, and no counter is named");
  return arguments;
}

}  // namespace

int run_rocprof(int generation, const counters::Settings& settings, const std::vector<std::string>& command) {
  recorder::fill_closed_standard_streams();
  std::vector<RocprofJob> jobs;
  std::vector<RecordArguments> recordings;
  const int refused = status_of_recording([&] {
    if (const std::optional<CountersArguments> listing = rocprof_listing(settings))
      return run_counters(*listing);
    if (command.empty()) throw counters::Refusal("no program to run");
    CountingGpus gpus(command[0]);
    jobs = rocprof_jobs(generation, settings);
    for (RocprofJob& job : jobs) {
      recordings.push_back(recording_for(job, generation, command, gpus));
      RocprofOutput(generation, job, command).check();
    }
    return 0;
  });
  if (refused != 0) return refused;
  if (jobs.size() > 1)
    tell(fmt::format("the input file has {} passes, and the command runs for each", jobs.size()));

  const off_t input_offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
  for (size_t at = 0; at < jobs.size(); ++at) {
    const PrivateFolder scratch(jobs[at].temporary_folder);
    const bool keeps_trace = !jobs[at].trace_folder.empty();
    recordings[at].output = (keeps_trace ? Path(jobs[at].trace_folder) : scratch.path()) / "";
    if (input_offset >= 0) lseek(STDIN_FILENO, input_offset, SEEK_SET);
    std::string trace;
    const int status = status_of_recording([&] { return record_planned(recordings[at], trace); });
    if (trace.empty()) return status;
    try {
      RocprofOutput(generation, jobs[at], command).write(trace, scratch.path());
    } catch (const std::exception& error) {
      throw std::runtime_error(fmt::format("{}; the trace is kept as {}", error.what(), trace));
    }
    if (!keeps_trace) std::filesystem::remove(trace);
    if (status != 0) return status;
  }
  return 0;
}

}  // namespace gputap::cli
