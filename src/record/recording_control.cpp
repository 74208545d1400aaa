#include "record/recording_control.h"

#include <fmt/core.h>

namespace gputap::record {
namespace {

// Forty rounds of a process's collector.
constexpr uint64_t kSwitchPatience = 2 * kSecond;
// A longer wait between two looks means that the recorder was stopped, and probably the job with it.
constexpr uint64_t kLongestLook = kSecond;

}  // namespace

RecordingControl::RecordingControl(const ControlPlan& plan, const std::string& joining_socket,
                                   const std::filesystem::path& path, store::TraceWriter& trace, Output& out,
                                   Messenger tell)
    : plan_(plan),
      trace_(trace),
      out_(out),
      tell_(std::move(tell)),
      control_(joining_socket, path),
      schedule_(plan.windows, clock_ns()),
      snapshots_(path, trace) {}

void RecordingControl::give_orders(Clients& clients) {
  order_ = schedule_.order_at(clock_ns(), clock_ns(CLOCK_REALTIME));
  clients.give_order(order_);
}

void RecordingControl::serve(Clients& clients, bool has_new_caller) {
  if (has_new_caller) control_.accept_waiting();
  for (Caller& caller : control_.take_callers()) take(std::move(caller), clients);
  if (!switching_.empty()) confirm_switches(clients);
  if (!snapshots_.is_copying() && (next_trouble_ || !next_callers_.empty())) begin_snapshot(clients);
  if (snapshots_.is_copying()) copy_snapshot();
}

void RecordingControl::take(Caller caller, Clients& clients) {
  if (caller.request == Request::kSnapshot) return next_callers_.push_back(std::move(caller));
  if (caller.request != Request::kPause && caller.request != Request::kResume)
    return caller.answer({false, "it does not know this request; use the gputap that started it"});
  if (!plan_.can_pause)
    return caller.answer({false, "it collects counters or looks inside kernels, so it cannot pause"});
  schedule_.ask_to_pause(caller.request == Request::kPause);
  give_orders(clients);
  switching_.push_back(std::move(caller));
}

void RecordingControl::confirm_switches(const Clients& clients) {
  const size_t late = clients.count_late_for(order_);
  if (late != 0 && clock_ns() - switching_.front().since_ns < kSwitchPatience) return;
  for (const Caller& caller : std::exchange(switching_, {})) {
    const bool is_held = caller.request == Request::kResume && order_.scheduled == Coverage::kPaused;
    caller.answer({true, late != 0 ? fmt::format("{} of its processes will follow when they run again", late)
                         : is_held ? "it stays paused outside the times that it was started with"
                                   : ""});
  }
}

void RecordingControl::look_for_trouble(Clients& clients, uint64_t elapsed_ns, bool is_ending) {
  snapshots_.follow_trace_mode();
  const bool has_kill = clients.take_kills() != 0 && plan_.flight_bytes != 0;
  const bool is_stalled =
      plan_.stall_ns != 0 && clients.is_any_stalled(std::min(elapsed_ns, kLongestLook), plan_.stall_ns);
  const bool begins_to_stall = !std::exchange(was_stalled_, is_stalled) && is_stalled;
  if (!is_ending && (has_kill || begins_to_stall)) next_trouble_ = has_kill ? Ending::kKill : Ending::kStall;
}

void RecordingControl::begin_snapshot(Clients& clients) {
  cause_ = next_callers_.empty() ? *std::exchange(next_trouble_, std::nullopt) : Ending::kRequest;
  callers_ = std::exchange(next_callers_, {});
  clients.complete_stacks();
  clients.write_pending();
  std::vector<Range> open = clients.open_ranges();
  for (Range& range : open) {
    for_each_field(range, [&]<class Field>(Field& field) {
      if constexpr (std::is_same_v<Field, StringId>) field = out_.stored(field);
    });
  }
  trace_.flush();
  try {
    snapshots_.begin(open, cause_);
  } catch (const std::runtime_error& error) {
    conclude_snapshot({false, error.what()});
  }
}

void RecordingControl::copy_snapshot() {
  try {
    if (const auto path = snapshots_.copy_more()) conclude_snapshot({true, *path});
  } catch (const std::runtime_error& error) {
    conclude_snapshot({false, error.what()});
  }
}

void RecordingControl::conclude_snapshot(const Reply& reply) {
  for (const Caller& caller : std::exchange(callers_, {})) caller.answer(reply);
  if (cause_ == Ending::kRequest) return;
  tell_(fmt::format("{}; {}{}",
                    cause_ == Ending::kKill ? "a process was killed" : "launched work has stalled",
                    reply.is_done ? "wrote " : "", reply.text));
}

void RecordingControl::finish() {
  while (snapshots_.is_copying()) copy_snapshot();
  for (const Caller& caller : std::exchange(switching_, {})) caller.answer({false, "its command has ended"});
  for (const Caller& caller : std::exchange(next_callers_, {}))
    caller.answer({false, "its command has ended"});
}

}  // namespace gputap::record
