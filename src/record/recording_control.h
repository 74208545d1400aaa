// What happens to a recording while it runs: windows open and close, the user calls, and snapshots are taken.
#pragma once

#include <filesystem>
#include <vector>

#include "record/clients.h"
#include "record/control.h"
#include "record/schedule.h"
#include "record/snapshots.h"

namespace gputap::record {

struct ControlPlan {
  WindowPlan windows;
  // 0 keeps everything.
  uint64_t flight_bytes = 0;
  // 0 does not look for stalls.
  uint64_t stall_ns = 0;
  // Counters and looks inside kernels need every launch.
  bool can_pause = true;
};

class RecordingControl {
 public:
  RecordingControl(const ControlPlan& plan, const std::string& joining_socket,
                   const std::filesystem::path& path, store::TraceWriter& trace, Output& out, Messenger tell);

  int descriptor() const { return control_.descriptor(); }
  bool is_busy() const { return snapshots_.is_copying(); }

  // In each turn of the recorder's loop: before processes are admitted, and after they have been drained.
  void give_orders(Clients& clients);
  void serve(Clients& clients, bool has_new_caller);
  // After each flush. Once the job is ending, no trouble is worth a snapshot.
  void look_for_trouble(Clients& clients, uint64_t elapsed_ns, bool is_ending);
  // Completes the snapshot that is being copied.
  void finish();

 private:
  using Caller = ControlSocket::Caller;

  void take(Caller caller, Clients& clients);
  void confirm_switches(const Clients& clients);
  void begin_snapshot(Clients& clients);
  void copy_snapshot();
  void conclude_snapshot(const Reply& reply);

  ControlPlan plan_;
  store::TraceWriter& trace_;
  Output& out_;
  Messenger tell_;
  ControlSocket control_;
  Schedule schedule_;
  wire::Order order_;
  std::vector<Caller> switching_;

  Snapshots snapshots_;
  // The next snapshot serves all who have asked since the last began.
  std::vector<Caller> next_callers_;
  std::optional<Ending> next_trouble_;
  std::vector<Caller> callers_;
  Ending cause_{};
  bool was_stalled_ = false;
};

}  // namespace gputap::record
