// Stands in for rocprof, rocprofv2 and rocprofv3: records, and then exports under that tool's names.

#include <fmt/core.h>

#include <filesystem>
#include <set>

#include "base/system.h"
#include "base/text/output/terminal.h"
#include "cli/inputs.h"
#include "cli/rocprof/flags.h"
#include "cli/rocprof/output.h"
#include "cli/rocprof/plugins.h"
#include "record/setup/counter_setup.h"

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

void check_windows(const RocprofJob& job) {
  if (job.windows.starts_paused && job.windows.series != record::WindowPlan().series)
    throw counters::UsageError("either a period or the program can say when to record, and not both");
  if (job.windows != record::WindowPlan() && job.counters.needs_every_launch())
    throw counters::UsageError("counters and thread traces need every launch, so they go with no window");
}

wire::ApiLevel api_level_for(const RocprofJob& job) {
  if (job.has_hip_calls || job.has_hsa_calls) return wire::ApiLevel::kAll;
  // Only its call says which thread asked for a copy or memory, and under which marker for a kernel.
  return job.renames_kernels || job.has_copies || job.has_allocations ? wire::ApiLevel::kDefault
                                                                      : wire::ApiLevel::kNone;
}

// The recorder builds the command's LD_PRELOAD from its own.
void preload_before(const std::string& users, const std::string& libraries) {
  const std::string all = libraries + (libraries.empty() || users.empty() ? "" : ":") + users;
  all.empty() ? unsetenv("LD_PRELOAD") : setenv("LD_PRELOAD", all.c_str(), 1);
}

// Does what the jobs ask for besides a run, and keeps those that need one.
void do_preliminaries(int generation, std::vector<RocprofJob>& jobs,
                      const std::vector<std::string>& command) {
  std::set<std::string> said;
  for (const RocprofJob& job : jobs) {
    if (command.empty() && !job.lists_counters && !job.only_echoes)
      throw counters::UsageError(generation == 3 ? "no program to run; it follows `--`"
                                                 : "no program to run");
    if (job.lists_counters) run_counters({.metrics_files = job.counters.metrics_files});
    for (const std::string& remark : job.remarks) {
      if (!command.empty() && said.insert(remark).second) tell(remark);
    }
    if (!job.only_echoes) continue;
    std::string words;
    for (const std::string& word : command) words += (words.empty() ? "'" : ", '") + word + "'";
    print("command: [" + words + "]\n");
  }
  std::erase_if(jobs, [&](const RocprofJob& job) { return job.only_echoes || command.empty(); });
}

RecordArguments recording_for(RocprofJob& job, int generation, const std::vector<std::string>& command,
                              record::CountingGpus& gpus) {
  RecordArguments arguments{.options{.command = command,
                                     .api = api_level_for(job),
                                     .control{.windows = job.windows},
                                     .follows_roctracer = generation == 1 && job.windows.starts_paused},
                            .is_followed = true};
  check_windows(job);
  if (job.lists_counters && job.counters.names.empty() && !job.has_thread_trace)
    job.counters.metrics_files.clear();
  record::plan_counters(job.counters, gpus, arguments.options);
  // rocprofv3's filters are for counters alone, and those of the others also for their tables of kernels.
  if (arguments.options.plans != nullptr && generation != 3)
    arguments.options.kept = arguments.options.counted;
  return arguments;
}

std::vector<Path> inputs_of_jobs(const std::vector<RocprofJob>& jobs,
                                 const std::vector<std::string>& command) {
  std::vector<Path> inputs;
  for (const RocprofJob& job : jobs) {
    std::ranges::move(inputs_of(command, job.counters, {}), std::back_inserter(inputs));
    inputs.emplace_back(job.input_file);
  }
  return inputs;
}

Path trace_folder_of(const RocprofJob& job, const PrivateFolder& scratch) {
  return (job.trace_folder.empty() ? scratch.path() : Path(job.trace_folder)) / "";
}

void write_files(const RocprofJob& job, RocprofOutput& output, const std::string& trace,
                 const PrivateFolder& scratch, RocprofPlace& place) {
  try {
    output.write(trace, scratch.path(), place);
  } catch (const std::exception& error) {
    throw std::runtime_error(fmt::format("{}; the trace is kept as {}", error.what(), trace));
  }
  if (job.trace_folder.empty()) std::filesystem::remove(trace);
}

}  // namespace

int run_rocprof(int generation, const counters::Settings& settings, const std::vector<std::string>& command) {
  record::fill_closed_standard_streams();
  std::vector<RocprofJob> jobs;
  std::vector<RecordArguments> recordings;
  std::vector<RocprofOutput> outputs;
  // Jobs of an input file can have a place each.
  std::map<std::string, RocprofPlace> places;
  const int refused = status_of_recording([&] {
    if (const std::optional<CountersArguments> listing = rocprof_listing(settings))
      return run_counters(*listing);
    jobs = rocprof_jobs(generation, settings);
    do_preliminaries(generation, jobs, command);
    if (jobs.empty()) return 0;
    record::CountingGpus gpus(command[0]);
    const std::vector<Path> inputs = inputs_of_jobs(jobs, command);
    for (RocprofJob& job : jobs) {
      recordings.push_back(recording_for(job, generation, command, gpus));
      if (!job.plugin.empty()) {
        check_plugin_job(job, recordings.back().options);
        continue;
      }
      const RocprofOutput& output = outputs.emplace_back(generation, job, command, inputs);
      output.check();
      places.try_emplace(output.place_identity(), output.names(), inputs, job.has_thread_trace);
    }
    return 0;
  });
  if (refused != 0) return refused;
  if (jobs.size() > 1)
    tell(fmt::format("the input file has {} passes, and the command runs for each", jobs.size()));

  const off_t input_offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
  const std::string users_preload(environment_value("LD_PRELOAD"));
  for (size_t at = 0; at < jobs.size(); ++at) {
    preload_before(users_preload, jobs[at].preload);
    const PrivateFolder scratch(jobs[at].temporary_folder);
    recordings[at].options.output = trace_folder_of(jobs[at], scratch);
    if (input_offset >= 0) lseek(STDIN_FILENO, input_offset, SEEK_SET);
    if (!jobs[at].plugin.empty()) {
      const int status =
          status_of_recording([&] { return run_with_plugin(jobs[at], recordings[at], scratch.path()); });
      if (status != 0) return status;
      continue;
    }
    std::string trace;
    const int status = status_of_recording([&] { return record_planned(recordings[at], trace); });
    if (trace.empty()) return status;
    write_files(jobs[at], outputs[at], trace, scratch, places.at(outputs[at].place_identity()));
    if (status != 0) return status;
  }
  return 0;
}

}  // namespace gputap::cli
