#include <fmt/core.h>
#include <sys/wait.h>

#include <filesystem>

#include "base/shell_words.h"
#include "base/text/counts.h"
#include "base/text/output/quantities.h"
#include "base/text/output/terminal.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/record_plugins.h"
#include "cli/slow_steps.h"
#include "record/setup/counter_setup.h"
#include "record/setup/diagnosis.h"
#include "record/trace_destination.h"

namespace gputap::cli {
namespace {

void check_output(const RecordArguments& arguments, const std::filesystem::path& path) {
  std::error_code ignored;
  if (arguments.slow_step_factor != 0 && std::filesystem::is_other(path, ignored))
    throw std::invalid_argument("--slow-step reads the trace as it grows, so it needs a regular file for -o");
  check_not_an_input(path, inputs_of(arguments.options.command, arguments.counters, arguments.plugins));
  // Most plugins take it for the file to write.
  if (const std::string& other = arguments.plugins.argument;
      !other.empty() && std::filesystem::weakly_canonical(std::filesystem::absolute(other), ignored) ==
                            std::filesystem::weakly_canonical(std::filesystem::absolute(path)))
    throw std::invalid_argument(other + " is the trace, so it cannot be a plugin's argument");
}

std::string losses_text(const record::Totals& totals) {
  if (totals.lost != 0)
    return count_text(totals.lost) + (totals.gaps == 0 ? " lost" : " lost, and more work is not recorded");
  if (totals.gaps != 0) return "some work is not recorded";
  if (totals.killed != 0) return counted(totals.killed, "process", "processes") + " killed";
  return totals.processes != 0 ? "nothing lost" : "nothing attached";
}

void print_summary(const record::RecordResult& result, const std::string& path) {
  const record::Totals& totals = result.totals;
  tell(fmt::format(
      "recorded {}, {}, {} and {} from {}; {}{}",
      counted(totals.kernels, "kernel") +
          (result.inspections            ? " (" + counted(*result.inspections, "inspection") + ")"
           : totals.counted_kernels != 0 ? " (" + count_text(totals.counted_kernels) + " with counters)"
                                         : ""),
      counted(totals.transfers, "copy or fill", "copies and fills"), counted(totals.calls, "call"),
      counted(totals.ranges, "marker"), counted(totals.processes, "process", "processes"),
      losses_text(totals),
      totals.unfinished == 0 ? "" : ", " + counted(totals.unfinished, "launch", "launches") + " unfinished"));
  tell(fmt::format("wrote {}; see it with: {}", bytes_text(result.file_bytes),
                   quote_command({"gputap", "report", path})));
}

void check_control(const RecordArguments& arguments) {
  const record::RecordOptions& options = arguments.options;
  const bool leaves_out = options.control.windows != record::WindowPlan() ||
                          options.control.flight_bytes != 0 || options.light_period != 0 ||
                          options.graphs == wire::Graphs::kWhole;
  if (leaves_out && arguments.counters.needs_every_launch()) {
    throw std::invalid_argument(
        "counters and looks inside kernels need every launch, so they go with no window, --light, "
        "--flight-recorder or --graphs whole; choose kernels with --kernel, --launch or --dispatch");
  }
}

}  // namespace

int record_planned(const RecordArguments& arguments, std::string& trace) {
  if (!can_load_plugins(arguments.plugins)) return kExitCannotRecord;
  const auto remark = [&](std::string_view text) {
    if (!arguments.is_quiet) tell(text);
  };
  record::Recorder recorder(arguments.options, tell, remark);
  check_output(arguments, recorder.wanted_path());
  record::TraceDestination destination(recorder.wanted_path());
  const counters::Plans* plans = arguments.options.plans.get();
  if (plans != nullptr && !record::cost_of(*plans).empty()) remark(record::cost_of(*plans));
  const bool runs_twice = arguments.options.inspection && arguments.options.inspection->needs_second_run;
  if (runs_twice) remark("NVIDIA's kernels are patched in a run of their own, so the command runs 2 times");
  // After the destination is open, since it may be /dev/stdout. A later run needs them too.
  if (!arguments.is_followed && !runs_twice && (plans == nullptr || plans->runs() == 1))
    record::let_go_of_input_and_output();

  try {
    recorder.start(destination.take_file(), std::filesystem::absolute(destination.path()));
  } catch (...) {
    destination.undo();
    throw;
  }
  if (!destination.remark().empty()) tell(destination.remark());

  std::optional<SlowStepWatch> watch;
  if (arguments.slow_step_factor != 0)
    watch.emplace(std::filesystem::absolute(destination.path()), arguments.slow_step_factor);
  const record::RecordResult result = recorder.finish();
  watch.reset();
  if (result.totals.processes == 0) {
    for (const std::string& line : record::why_nothing_attached(arguments.options.command)) tell(line);
  }
  trace = destination.path();
  if (arguments.is_followed) recorder.let_go();
  if (!arguments.is_followed && !arguments.is_quiet) {
    print_summary(result, destination.path());
  } else if (result.totals.lost != 0) {
    tell(counted(result.totals.lost, "event") + " lost" +
         (arguments.is_followed ? "" : "; `gputap report` says why"));
  }
  run_plugins(arguments.plugins, destination.path(), recorder.inherited_signals());
  return WIFSIGNALED(result.wait_status) ? 128 + WTERMSIG(result.wait_status)
                                         : WEXITSTATUS(result.wait_status);
}

int status_of_recording(const std::function<int()>& work) {
  try {
    return work();
  } catch (const counters::UsageError& refusal) {
    tell(refusal.what());
    return kExitUsage;
  } catch (const record::CommandNotStarted& error) {
    tell(error.what());
    return error.exit_status();
  } catch (const std::invalid_argument& error) {
    tell(error.what());
    return kExitUsage;
  } catch (const std::exception& error) {
    tell(error.what());
    return kExitCannotRecord;
  }
}

int run_record(RecordArguments arguments) {
  return status_of_recording([&] {
    record::fill_closed_standard_streams();
    check_control(arguments);
    record::CountingGpus gpus(arguments.options.command[0]);
    record::plan_counters(arguments.counters, gpus, arguments.options);
    if (arguments.has_telemetry) arguments.options.telemetry = arguments.telemetry;
    std::string trace;
    return record_planned(arguments, trace);
  });
}

}  // namespace gputap::cli
