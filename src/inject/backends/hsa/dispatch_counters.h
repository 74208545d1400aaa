// Puts counter or thread-trace packets around the chosen dispatches, and gives each of those its GPU to
// itself. Any thread.
//
// No thread of the application waits for its turn. A dispatch that must not run beside an earlier one on
// another queue gets a barrier before it, its gate, which a thread opens once that one has finished.
// Dispatches that are not chosen never hold each other up. Where the earlier one waits for the later, the
// gate opens after a while all the same, and the results are given up.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "inject/backends/hsa/profile.h"
#include "inject/backends/hsa/tracker.h"
#include "inject/core/counting.h"
#include "inject/core/ticker.h"

namespace gputap::hsa {

class DispatchCounters {
 public:
  // Held from when a dispatch gets its id until it is wrapped, since ids decide who waits for whom.
  std::unique_lock<std::mutex> take_turn() { return std::unique_lock(mutex_); }
  // Appends the kernel's packet, with whatever must stand around it. `lent` is a meter's, which reads it out.
  void wrap(const Work& work, Packet packet, const std::shared_ptr<inject::Counting>& counting,
            const std::shared_ptr<Profile>& lent, std::vector<Packet>& packets);
  // Appends a gate that opens once the queue's watches up to that number are no longer awaited.
  void await_watches(uint32_t queue, uint64_t up_to, std::vector<Packet>& packets);

  // For a dispatch that has finished, just before it is written. Says whether it was serialised.
  bool write_results(const Dispatch& dispatch, const Kernel* kernel);
  // Where many wait to be written, it frees their buffers for others. Those of thread traces are large, so it
  // waits a while for the device to finish with one.
  void catch_up();

  // Frees the spare buffers of a session that has stopped.
  void settle();
  void destroy_spare_profiles();
  // Before it is destroyed, since its last counter packets come after the signal that the application awaits.
  void finish_queue(uint32_t queue);
  // Before the runtime shuts down.
  void close();

 private:
  // The pending entry of a dispatch. The tracker has its kernel and its signal.
  struct Counted {
    uint64_t id = 0;
    std::shared_ptr<Profile> profile;
    std::shared_ptr<inject::Counting> counting;
    bool is_disturbed = false;
    bool is_lent = false;
  };

  // Its signal is 1 while shut, 0 once open, and -1 when the barrier has passed.
  struct Gate {
    uint64_t id = 0;
    bool is_counted = false;
    // Where this is not 0, it waits for a client instead.
    uint64_t watch = 0;
    hsa_signal_t signal{};
    uint64_t obstacle = 0;
    uint64_t since_ns = 0;
  };

  // Of one queue, each in order.
  struct Line {
    uint32_t node = 0;
    std::deque<Counted> counted;
    std::deque<Gate> shut;
  };

  // These need `mutex_`.
  std::shared_ptr<Profile> profile_for(const Work& work);
  uint64_t obstacle_to(uint32_t queue, uint64_t id, bool is_counted);
  bool add_gate(Line& line, Gate gate, std::vector<Packet>& packets);
  bool may_open(uint32_t queue, Gate& gate);

  uint64_t open_gates();

  std::mutex mutex_;
  std::shared_ptr<inject::Counting> counting_;
  std::map<uint32_t, Line> lines_;
  // By node.
  std::map<uint32_t, std::vector<std::shared_ptr<Profile>>> spare_profiles_;
  std::set<uint32_t> failed_nodes_;
  std::deque<hsa_signal_t> opened_;
  // One that has kept a gate shut for too long already.
  uint64_t stuck_id_ = 0;
  std::atomic<size_t> open_count_{0};
  // How many thread traces may be open before launches wait. 0 for counters.
  std::atomic<size_t> max_open_traces_{0};
  // A wait for that has run out, and none has been written since.
  std::atomic<bool> is_stalled_{false};
  std::unique_ptr<inject::Ticker> gatekeeper_;
};

DispatchCounters& dispatch_counters();

}  // namespace gputap::hsa
