// Runs a command and writes its trace.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/system.h"
#include "counters/claims.h"
#include "record/clients.h"
#include "record/command.h"
#include "record/injection.h"
#include "record/native_frames.h"
#include "record/output.h"
#include "record/recording_control.h"
#include "record/run_identity.h"
#include "record/signal_relay.h"
#include "record/telemetry_records.h"
#include "record/unrecorded.h"

namespace gputap::record {

struct RecordOptions {
  std::vector<std::string> command;
  // Where the user wants the trace: a file or a folder, with any placeholders.
  std::string output;
  wire::ApiLevel api = wire::ApiLevel::kDefault;
  wire::Stacks stacks = wire::Stacks::kPython;
  wire::Graphs graphs = wire::Graphs::kNodes;
  wire::Faults faults = wire::Faults::kCandidates;
  wire::Operators operators = wire::Operators::kLearned;
  // 0 is the full depth.
  uint32_t light_period = 0;
  ControlPlan control;
  // Whether roctracer_start and roctracer_stop resume and pause, as they do under rocprof.
  bool follows_roctracer = false;
  // After the command has ended, how long to wait for processes that it left behind and that have not
  // touched a device yet. Those that have are waited for until they end.
  uint64_t linger_ns = 5 * kSecond;
  Environment environment;
  // They are stored in the trace, and shown.
  std::vector<std::string> notices;

  // Null where nothing is counted.
  std::shared_ptr<const counters::Plans> plans;
  // 0 counts dispatches.
  uint64_t sample_interval_ns = 0;
  counters::Choice counted;
  // Never together with `plans`.
  std::optional<InspectionPlan> inspection;
  // The AMD GPUs whose counters either of those takes.
  std::vector<uint32_t> claimed_nodes;
  // The work that goes into the trace.
  counters::Choice kept;
  std::optional<TelemetryPlan> telemetry;
};

struct RecordResult {
  int wait_status = 0;
  Totals totals;
  uint64_t file_bytes = 0;
  // Absent where none were asked for.
  std::optional<uint64_t> inspections;
};

// One for each process, which must have a single thread: it takes over signals and children.
class Recorder {
 public:
  // `warn` gets what is wrong or missing, and `remark` the rest.
  Recorder(RecordOptions options, Messenger warn, Messenger remark);

  pid_t command_pid() const { return command_->pid(); }
  // For the caller to open.
  const std::filesystem::path& wanted_path() const { return place_.path; }
  const InheritedSignals& inherited_signals() const { return signals_.inherited(); }

  // Begins the trace and starts the command. Where it throws, the command has not run.
  void start(UniqueFd file, const std::filesystem::path& path);
  // Records until the command and its descendants have ended, and runs it again where counters or warps need
  // that.
  RecordResult finish();
  // Gives the process its signals back, for one that has more to do, or records again.
  void let_go() const;

 private:
  struct Recording {
    Recording(UniqueFd file, const std::filesystem::path& path, uint64_t flight_bytes, Messenger warn);

    store::TraceWriter trace;
    std::unique_ptr<FlightLog> flight;
    Output out;
    std::optional<CounterRecords> counters;
    std::optional<Inspections> inspections;
    // Of the run that is under way.
    std::optional<Clients> clients;
  };

  void hold_command(size_t run);
  void start_command();
  void finish_run();
  // `run` counts from 0. Where it cannot be had, this says that `what` is missing.
  bool run_again(size_t run, size_t runs, std::string_view what);
  void finish_counting();
  void finish_inspecting();
  void serve(Clients& clients);
  bool admit_waiting(Clients& clients);
  void flush(uint64_t now);
  void warn_of_write_error();
  void reap(Clients& clients);
  bool is_over(const Clients& clients, uint64_t now);

  RecordOptions options_;
  Messenger warn_;
  Messenger remark_;
  SignalRelay signals_;
  counters::CounterClaim claim_{options_.claimed_nodes};
  // A shell that execs gputap leaves it its children, such as the `tee` of a process substitution.
  std::vector<pid_t> inherited_children_;
  Acceptor acceptor_;
  Injection injection_;
  // Of the first run only.
  std::optional<TelemetryRecords> telemetry_;
  std::optional<HeldCommand> command_;
  TracePlace place_;
  std::optional<Recording> recording_;
  std::optional<NativeFrames> native_frames_;
  std::optional<RecordingControl> recording_control_;
  std::optional<Unrecorded> unrecorded_;

  // Where standard input is a file, each run reads it from here.
  off_t input_offset_ = lseek(STDIN_FILENO, 0, SEEK_CUR);
  std::optional<int> wait_status_;
  // It has no path, and runs gputap's own program.
  bool is_probe_ = false;
  bool has_told_outer_recorder_ = false;
  // Processes that were still running when recording stopped.
  size_t abandoned_ = 0;
  bool has_children_ = true;
  bool is_asked_to_stop_ = false;
  bool has_said_waiting_ = false;
  bool has_warned_of_writing_ = false;
  uint64_t flushed_ns_ = 0;
  uint64_t anchored_ns_ = 0;
  uint64_t ended_ns_ = 0;
  uint64_t last_client_ns_ = 0;
  uint64_t next_look_ns_ = 0;
};

}  // namespace gputap::record
