// Checks that one process's launch calls led to kernels. A runtime can have a way past a back end's hooks
// that nobody knew of, and the trace would then look whole.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "record/launch_tracker.h"

namespace gputap::record {

enum class AuditedCall : uint8_t {
  kOther,
  kLaunchesKernel,
  kLaunchesGraph,
  kBeginsCapture,
  kEndsCapture,
  kWaitsForDevice
};

AuditedCall audited_call(std::string_view function);

class LaunchAudit {
 public:
  // The launches that a thread has written since its last call.
  struct Thread {
    uint64_t correlation = 0;
    uint64_t launches = 0;
    Time latest;
  };

  LaunchAudit(uint32_t process, uint32_t pid, Output& out) : process_(process), pid_(pid), out_(out) {}

  void add(Thread& thread, const Launch& launch) {
    if (launch.correlation != thread.correlation) thread = {launch.correlation};
    ++thread.launches;
    thread.latest = launch.time;
    ++of(launch.backend).launches;
    ++of(launch.backend).stray_launches;
  }
  void add(Thread& thread, const Call& call, AuditedCall kind) {
    if (kind != AuditedCall::kOther || thread.launches != 0) [[unlikely]] {
      check(thread, call, kind);
    }
  }
  void add(const Dispatch& dispatch) { of(dispatch.backend).kernels += dispatch.graph_node == 0 ? 1 : 0; }
  void add_transfer(Backend backend) { ++of(backend).transfers; }
  void note_pause() { has_paused_ = true; }
  // What was lost explains any mismatch, and has been counted.
  void note_loss() { has_losses_ = true; }

  // Speaks up early where nothing at all arrives, so that snapshots and the user need not wait for the end.
  void look(Time now);
  void finish(const LaunchTracker& launches);

 private:
  struct Counts {
    uint64_t launches = 0;
    // Outside graphs. One can come without its launch.
    uint64_t kernels = 0;
    uint64_t transfers = 0;
    // A runtime can submit a call's kernel from another thread, so these two cancel out.
    uint64_t bare_calls = 0;
    uint64_t stray_launches = 0;
    uint64_t graph_calls = 0;
    Time first_bare_call;
    // The start of the latest wait for a whole device that returned.
    Time waited;
  };

  Counts& of(Backend backend) { return counts_[static_cast<size_t>(backend) % counts_.size()]; }
  void check(Thread& thread, const Call& call, AuditedCall kind);
  void report(uint64_t calls, bool is_final);

  uint32_t process_;
  uint32_t pid_;
  Output& out_;
  std::array<Counts, 4> counts_{};
  // On HIP, a launch into a capture leaves no sign of itself.
  uint32_t captures_ = 0;
  bool has_paused_ = false;
  bool has_losses_ = false;
  bool has_reported_ = false;
};

}  // namespace gputap::record
