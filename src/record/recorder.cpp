#include "record/recorder.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>

#include "record/proc.h"
#include "schema/plugin_job.h"

namespace gputap::record {
namespace {

// The fastest thread fills a tenth of the pool in one nap.
constexpr int kNapMs = 2;
constexpr int kIdleNapMs = 10;
constexpr size_t kBusyBytes = size_t{1} << 20;
constexpr uint64_t kFlushEvery = 100 * kMillisecond;
constexpr uint64_t kAnchorEvery = 10 * kSecond;
constexpr uint64_t kLookEvery = 20 * kMillisecond;
// For the rest of a job whose main process was stopped by a signal.
constexpr uint64_t kStopGrace = kSecond;

Run describe_run(const std::vector<std::string>& command, Output& out) {
  return {.begin{clock_ns()},
          .host = out.intern(host_name()),
          .boot_id = out.intern(this_boot_id()),
          .command = out.intern(stored_command(command)),
          .gputap_version = out.intern(GPUTAP_VERSION)};
}

ClockAnchor clock_anchor() { return {{clock_ns()}, clock_ns(CLOCK_REALTIME)}; }

std::string request_for(const RecordOptions& options, size_t run) {
  if (options.plans != nullptr)
    return to_text(options.plans->request(run, options.counted, options.sample_interval_ns));
  if (!options.inspection) return {};
  counters::Request request = options.inspection->request;
  request.inspecting.patches = run;
  return to_text(request);
}

int nap_after(size_t drained_bytes, const Clients& clients) {
  if (drained_bytes != 0) return drained_bytes > kBusyBytes ? 0 : kNapMs;
  return clients.empty() ? TreeWatch::kPeriodMs : kIdleNapMs;
}

bool has_any_child() {
  siginfo_t info{};
  return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

}  // namespace

Recorder::Recording::Recording(UniqueFd file, const std::filesystem::path& path, uint64_t flight_bytes,
                               Messenger warn)
    : trace(std::move(file)),
      flight(flight_bytes == 0 ? nullptr
                               : std::make_unique<FlightLog>(trace, path, flight_bytes,
                                                             [this](const TextVisitor& visit) {
                                                               if (clients) clients->visit_texts(visit);
                                                             })),
      out(trace, std::move(warn), flight.get()) {
  trace.keep_room_for_ending();
}

Recorder::Recorder(RecordOptions options, Messenger warn, Messenger remark)
    : options_(std::move(options)),
      warn_(std::move(warn)),
      remark_(std::move(remark)),
      injection_(plan_injection(acceptor_.name(), options_.follows_roctracer, options_.operators,
                                options_.light_period != 0)) {
  if (options_.environment.contains(kPluginJobVariable)) add_plugin_host(injection_, options_.environment);
  if (has_any_child()) {
    for (const ProcessStatus& child : live_children_of(getpid())) inherited_children_.push_back(child.pid);
  }
  if (options_.telemetry) telemetry_.emplace(*options_.telemetry);
  // Daemons become the recorder's children, so it knows when the whole tree has ended.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  hold_command(0);
  place_ = trace_place(options_.output, options_.command, command_pid());
}

void Recorder::hold_command(size_t run) {
  Environment environment = options_.environment;
  environment.insert(injection_.environment.begin(), injection_.environment.end());
  // Also where it is empty, over that of an outer recorder.
  if (const std::string request = request_for(options_, run);
      !request.empty() || !environment_value(counters::kRequestVariable).empty())
    environment[counters::kRequestVariable] = request;
  command_.emplace(options_.command, environment, signals_.inherited());
}

void Recorder::start_command() {
  auto& [trace, flight, out, counters, inspections, clients] = *recording_;
  clients.emplace(wire::Settings{best_clock_source(), options_.api, options_.stacks, options_.graphs,
                                 options_.faults, options_.light_period},
                  out,
                  Consumers{counters ? &*counters : nullptr, inspections ? &*inspections : nullptr,
                            native_frames_ ? &*native_frames_ : nullptr});
  wait_status_.reset();
  has_children_ = true;
  trace.flush();
  command_->start();
}

void Recorder::start(UniqueFd file, const std::filesystem::path& path) {
  if (options_.control.flight_bytes != 0 && !std::filesystem::is_regular_file(path))
    throw std::invalid_argument("--flight-recorder needs a regular file for -o");
  auto& [trace, flight, out, counters, inspections, clients] =
      recording_.emplace(std::move(file), path, options_.control.flight_bytes, warn_);
  options_.control.can_pause = options_.plans == nullptr && !options_.inspection;
  // Its windows are those of full tracing, and it has none unless they are asked for.
  if (options_.light_period != 0 && options_.control.windows == WindowPlan())
    options_.control.windows.starts_paused = true;
  recording_control_.emplace(options_.control, acceptor_.name(), path, trace, out, warn_);
  unrecorded_.emplace(acceptor_.name(), options_.command, command_pid(), out);
  is_probe_ = path.empty();
  if (options_.plans != nullptr) counters.emplace(*options_.plans, out);
  if (options_.inspection) inspections.emplace(*options_.inspection, out, trace);
  if (options_.stacks == wire::Stacks::kNative) {
    native_frames_.emplace(out, [symbols = Symbols()](std::string_view module, uint64_t address) mutable {
      return symbols.find(module, address);
    });
  }
  if (counters || inspections || native_frames_ || !options_.kept.is_everything())
    out.start_watching(options_.kept);
  const Run run = describe_run(options_.command, out);
  out.add(run);
  for (const auto& [key, value] : run_properties(run, place_))
    out.add(Property{0, out.intern(key), out.intern(value)});
  out.add(clock_anchor());
  for (const auto* notices : {&injection_.notices, &options_.notices}) {
    for (const std::string& notice : *notices) out.add_notice(0, notice);
  }
  for (const std::string& gap : injection_.gaps) out.add_gap(0, gap);
  if (!options_.kept.is_everything())
    out.add(Notice{{clock_ns()}, 0, out.intern("only the chosen kernels and GPUs were recorded")});
  if (telemetry_) telemetry_->begin(out);
  start_command();
  unrecorded_->examine_command();
}

void Recorder::finish_run() {
  serve(*recording_->clients);
  // Those that called while the recorder was stopped have given up, and must still be named.
  for (int batch = 0; batch < SOMAXCONN && admit_waiting(*recording_->clients);) ++batch;
  abandoned_ += recording_->clients->abandon_all();
  recording_->clients->complete_stacks();
  unrecorded_->finish();
}

bool Recorder::run_again(size_t run, size_t runs, std::string_view what) {
  Output& out = recording_->out;
  if (*wait_status_ != 0 || is_asked_to_stop_) {
    out.add_gap(0, fmt::format("run {} of {} failed or was stopped, so {} are missing", run, runs, what));
    return false;
  }
  remark_(fmt::format("run {} of {}", run + 1, runs));
  if (input_offset_ >= 0) lseek(STDIN_FILENO, input_offset_, SEEK_SET);
  out.begin_later_run();
  try {
    hold_command(run);
    start_command();
  } catch (const std::runtime_error& error) {
    out.add_gap(0, fmt::format("run {} did not start, so {} are missing: {}", run + 1, what, error.what()));
    return false;
  }
  finish_run();
  return true;
}

void Recorder::finish_counting() {
  auto& [trace, flight, out, counters, inspections, clients] = *recording_;
  const size_t runs = options_.plans->runs();
  counters->end_run();
  for (size_t run = 1;
       run < runs && counters->is_waiting() && run_again(run, runs, "the counters of the later runs"); ++run)
    counters->end_run();
  if (options_.sample_interval_ns != 0) return counters->end_sampling();
  if (!counters->has_readings() && out.totals().kernels != 0 && !options_.counted.is_everything())
    out.add_notice(0, "no kernel was counted; check the filters of kernels, launches and GPUs");
}

void Recorder::finish_inspecting() {
  auto& [trace, flight, out, counters, inspections, clients] = *recording_;
  inspections->end_run();
  if (inspections->is_waiting() && run_again(1, 2, "the warps")) inspections->end_run();
  if (!inspections->has_chosen_any() && out.totals().kernels != 0)
    out.add_notice(
        0, "no kernel was inspected; check --kernel, --launch, --dispatch and --gpu against the report");
}

RecordResult Recorder::finish() {
  auto& [trace, flight, out, counters, inspections, clients] = *recording_;
  finish_run();
  recording_control_->finish();
  if (options_.control.windows != WindowPlan() && options_.light_period == 0 && out.totals().processes != 0 &&
      out.totals().kernels + out.totals().calls + out.totals().ranges == 0)
    out.add_notice(0, "nothing was launched in a window; check the options that say when to record");
  if (telemetry_) telemetry_->end(out);
  telemetry_.reset();
  out.add(clock_anchor());
  const int first_status = *wait_status_;
  const RunEnd end = with_wait_status(RunEnd{.end{clock_ns()}}, first_status);
  if (counters) finish_counting();
  if (inspections) finish_inspecting();
  recording_control_.reset();
  const bool has_ended = trace.finish(end);
  warn_of_write_error();
  if (!has_ended) warn_("cannot write the end of the trace, so it lacks the count of what was lost");
  const std::optional<std::string> forgotten = flight != nullptr ? flight->gap() : std::nullopt;
  if (forgotten) warn_(*forgotten);
  if (abandoned_ != 0 && out.totals().gaps == 0) warn_("stopped recording with processes still running");
  RecordResult result{wait_status_.value_or(first_status), out.written_totals(), trace.size()};
  result.totals.gaps += abandoned_ + (has_ended && !forgotten ? 0 : 1);
  if (inspections) result.inspections = inspections->count();
  return result;
}

void Recorder::let_go() const {
  prctl(PR_SET_CHILD_SUBREAPER, 0);
  signals_.inherited().restore();
}

void Recorder::serve(Clients& clients) {
  std::array<pollfd, 5> watched{{{signals_.descriptor(), POLLIN, 0},
                                 {acceptor_.descriptor(), POLLIN, 0},
                                 {telemetry_ ? telemetry_->descriptor() : -1, POLLIN, 0},
                                 {recording_control_->descriptor(), POLLIN, 0},
                                 {unrecorded_->descriptor(), POLLIN, 0}}};
  flushed_ns_ = anchored_ns_ = clock_ns();
  for (int nap_ms = 0;;) {
    poll(watched.data(), watched.size(), nap_ms);
    if (watched[0].revents != 0) {
      is_asked_to_stop_ = signals_.relay(wait_status_ ? 0 : command_pid()) || is_asked_to_stop_;
      reap(clients);
    }
    recording_control_->give_orders(clients);
    if (watched[1].revents != 0) admit_waiting(clients);
    if (watched[4].revents != 0) unrecorded_->take_notes();
    if (telemetry_) telemetry_->advance(recording_->out, watched[2].revents != 0);
    const size_t bytes = clients.drain();

    const uint64_t now = clock_ns();
    unrecorded_->tree().look(now);
    if (now - flushed_ns_ >= kFlushEvery) flush(now);
    recording_control_->serve(clients, watched[3].revents != 0);
    if (is_over(clients, now)) return;
    nap_ms = recording_control_->is_busy() ? 0 : nap_after(bytes, clients);
  }
}

bool Recorder::admit_waiting(Clients& clients) {
  const std::vector<pid_t> callers = clients.accept_waiting(acceptor_);
  for (const pid_t pid : callers) unrecorded_->tree().on_joined(pid);
  if (!callers.empty() && !is_probe_ && !std::exchange(has_told_outer_recorder_, true)) tell_outer_recorder();
  return !callers.empty();
}

void Recorder::flush(uint64_t now) {
  auto& [trace, flight, out, counters, inspections, clients] = *recording_;
  clients->remove_dead();
  clients->write_pending();
  if (inspections) inspections->write_pending();
  if (now - anchored_ns_ >= kAnchorEvery) {
    out.add(clock_anchor());
    anchored_ns_ = now;
  }
  trace.flush();
  if (const auto trouble = flight != nullptr ? flight->keep_size() : std::nullopt)
    out.add_notice(0, *trouble);
  recording_control_->look_for_trouble(*clients, now - flushed_ns_, wait_status_ || is_asked_to_stop_);
  flushed_ns_ = now;
  warn_of_write_error();
}

void Recorder::warn_of_write_error() {
  const store::TraceWriter& trace = recording_->trace;
  if (trace.error() && !std::exchange(has_warned_of_writing_, true)) {
    warn_(fmt::format("cannot write the trace: {}; the command runs on, and events are lost",
                      trace.error().message()));
  }
}

void Recorder::reap(Clients& clients) {
  int status = 0;
  pid_t pid = 0;
  while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
    clients.on_reaped(pid, status);
    if (pid == command_pid() && !wait_status_) {
      wait_status_ = status;
      ended_ns_ = last_client_ns_ = clock_ns();
    }
  }
  has_children_ = pid == 0;
}

bool Recorder::is_over(const Clients& clients, uint64_t now) {
  if (!wait_status_) return false;
  if (!has_children_) return true;
  if (now < next_look_ns_) return false;
  next_look_ns_ = now + (now - ended_ns_ < kSecond ? kLookEvery : kSecond / 4);

  std::vector<ProcessStatus> left = live_children_of(getpid());
  std::erase_if(left, [&](const ProcessStatus& child) {
    return std::find(inherited_children_.begin(), inherited_children_.end(), child.pid) !=
           inherited_children_.end();
  });
  // A daemon that is just forking can slip through one look. Without inherited children, waitpid is sure.
  if (left.empty()) return !inherited_children_.empty() && clients.empty();

  const std::string who = fmt::format("{} (pid {}){}", left[0].name, left[0].pid,
                                      left.size() > 1 ? fmt::format(" and {} more", left.size() - 1) : "");
  if (!clients.empty()) last_client_ns_ = now;
  const bool is_stopping = is_asked_to_stop_ || WIFSIGNALED(*wait_status_);
  if (is_stopping ? now - ended_ns_ >= kStopGrace
                  : clients.empty() && now - last_client_ns_ >= options_.linger_ns) {
    if (!is_probe_) {
      recording_->out.add_gap(0, fmt::format("stopped recording with {} still running{}", who,
                                             is_stopping ? "" : "; --linger waits longer"));
    }
    return true;
  }
  if (now - ended_ns_ >= kSecond && !std::exchange(has_said_waiting_, true)) {
    remark_(fmt::format("the command has ended; waiting for {}, which it started (Ctrl-C stops)", who));
  }
  return false;
}

}  // namespace gputap::record
