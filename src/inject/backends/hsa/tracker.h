// Follows packets and copies from their submission until their times have been written. Any thread.
//
// The device stamps its start and end into a packet's completion signal. So:
//
// - A packet without a signal gets one from its queue's pool.
// - The application's own signal is left in place, and only read. Nothing is delayed or reordered, and its
//   own timings stay as they are. The stamps last until the signal is used again or destroyed, and both pass
//   here.
// - Where a signal is used again before its earlier work has finished, as a counter is, the later work gets
//   one of gputap's, and a handler passes its completion on.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <variant>
#include <vector>

#include "inject/backends/hsa/calls.h"
#include "inject/backends/hsa/functions.h"
#include "inject/backends/hsa/kernels.h"
#include "inject/backends/hsa/system_clock.h"

namespace gputap::hsa {

struct Work {
  // Holds the device's ticks once it has finished, or no times where they could not be had.
  std::variant<Dispatch, Barrier, Piece> record;
  std::shared_ptr<const Kernel> kernel;
  hsa_agent_t agent{};
  // Held until it is written, if a HIP call that copies or fills has submitted it.
  Transfer* transfer = nullptr;
  // False for a packet that is followed only to know when it has finished.
  bool is_recorded = true;
  // Its number among the Watches, or 0.
  uint64_t watch = 0;
};

struct Lane;

struct Pending : Work {
  enum class Signal : uint8_t { kPooled, kBorrowed, kForwarded };

  Lane* lane = nullptr;
  Signal use{};
  hsa_signal_t signal{};
  // The application's, where `signal` stands in for it.
  hsa_signal_t forward_to{};
  // How a borrowed signal was at submission.
  uint64_t stale_end = 0;
  uint64_t stale_engine_end = 0;
  int64_t first_value = 0;
  uint64_t submitted_ns = 0;
};

// The open work and spare signals of one queue.
struct Lane {
  std::list<Pending> pending;
  std::vector<hsa_signal_t> spare_signals;
};

class Tracker {
 public:
  using Ticket = std::list<Pending>::iterator;

  void open();
  // Writes what has finished, and forgets the rest.
  void close();
  void destroy_spare_signals();

  Lane& add_lane();
  // After its queue has been destroyed.
  void remove_lane(Lane& lane);
  Lane& copy_lane() { return copies_; }

  // Gives the completion signal to submit with. A dispatch gets its id, and all but a barrier their
  // place in their graph.
  hsa_signal_t follow(Lane& lane, Work& work, const Origin& origin, hsa_signal_t signal);
  // For a copy that the runtime refused, with the signal that follow() gave.
  void cancel_copy(hsa_signal_t given, hsa_signal_t original);
  // The application is about to use the signal for something that is not followed, or to destroy it.
  void release(hsa_signal_t signal, bool is_destroyed);

  size_t count_open(Lane& lane);
  // Names an unfinished kernel on another queue of that GPU, if there is one before dispatch `id`. Else 0.
  uint64_t open_dispatch_before(uint64_t id, uint32_t node, uint32_t queue);
  // Until those that have been submitted so far have ended, or for that long.
  void wait_for_dispatches(uint64_t patience_ns);

  // Writes all that has finished. Returns whether work is still under way.
  bool collect();
  // After a fault, the kernels that are still open.
  void write_aborted();
  // Keeps memory flat where work finishes faster than the collector comes round.
  bool is_behind() const { return finished_count_.load(std::memory_order_relaxed) > kMaxFinished; }

 private:
  static constexpr size_t kMaxFinished = 8192;

  struct GraphProgress {
    uint64_t correlation = 0;
    uint64_t nodes = 0;
  };

  // These need `mutex_`.
  void number(Work& work, const Origin& origin);
  bool try_borrow(Ticket entry, hsa_signal_t signal);
  bool use_pooled(Pending& entry);
  bool use_forwarded(Pending& entry, hsa_signal_t original);
  bool read_times(Pending& entry) const;
  bool read_copy_times(Pending& entry) const;
  bool try_finish(Ticket entry);
  void retire(Ticket entry, std::list<Pending>& to);
  bool finish_borrower_of(hsa_signal_t signal);
  void poll(Lane& lane);
  void empty(Lane& lane);

  void forward(Pending& entry);
  Time to_ns(const Pending& entry, Time time) const;
  void write(Pending& entry) const;

  // Held while records are written, and taken first. The runtime cannot shut down meanwhile.
  std::mutex writing_;
  std::mutex mutex_;
  bool is_open_ = false;
  SystemClock clock_;
  std::list<Lane> lanes_;
  Lane copies_;
  // A handler holds a pointer to each of these, so none is ever freed before it has run.
  std::list<Pending> forwarded_;
  std::vector<hsa_signal_t> spare_forwarding_signals_;
  std::list<Pending> finished_;
  std::atomic<size_t> finished_count_{0};
  std::list<Pending> spare_;
  // Keys stay until their signal is destroyed, so that using one again allocates nothing.
  std::unordered_map<uint64_t, std::optional<Ticket>> borrowers_;
  std::unordered_map<uint32_t, GraphProgress> graph_of_thread_;
  uint64_t last_dispatch_id_ = 0;
};

Tracker& tracker();

}  // namespace gputap::hsa
