// One of the program's streams, as the threads that give it work see it.
//
// A mark is an event of gputap's own in it, which says that all work ahead has ended, and when. Marks go only
// beside a call that the program makes on that stream: anywhere else, one in the legacy stream would order
// work that was free to overlap.
#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>
#include <variant>
#include <vector>

#include "inject/backends/cuda/light/context.h"
#include "inject/backends/cuda/light/sampling.h"
#include "inject/core/host.h"
#include "schema/records.h"

namespace gputap::cuda::light {

struct Work {
  std::variant<Dispatch, Copy, Fill> record;
  // Lives as long as the process. Null for none.
  const char* name = nullptr;
  // Equal for work that should take equally long.
  uint64_t key = 0;
  // As in Placement.
  uint64_t called_ns = 0;
  uint64_t queued_ns = 0;
  // Its call may return only when it has ended.
  bool may_block = false;
  // A kernel's first launch.
  bool loads_code = false;
  // Where it is timed: how many of its like have come since the last that was.
  uint32_t stands_for = 0;
};

struct Mark {
  // What lies between it and the mark before.
  enum class Follows : uint8_t { kAnything, kObstacle, kNothing, kTimedWork, kGatedWork };

  CUevent event = nullptr;
  // How many pieces of work lie ahead of it.
  uint64_t covers = 0;
  // The host's times between which it completes.
  uint64_t recorded_ns = 0;
  uint64_t over_by_ns = UINT64_MAX;
  Follows follows{};
  // It was made in the call of the next piece.
  bool leads_work = false;
};

// A wait for the whole stream has returned.
struct Drained {
  uint64_t marks = 0;
  uint64_t ns = 0;
};

// All that tells a piece of work from its like.
struct Repeat {
  uint64_t correlation = 0;
  Time called;
  Time queued;
  // Null for the next of the backlog's `work`. It lives as long as the stream.
  const Work* like = nullptr;
};

// What the launching threads leave for the one that polls.
struct Backlog {
  std::vector<Repeat> pieces;
  std::vector<Work> work;
  std::vector<Mark> marks;
  std::vector<Drained> drains;
};

// Any thread. No lock is held while the driver is called, so no thread ever waits for another's call.
class Stream {
 public:
  enum class Handling : uint8_t {
    kUsual,
    // It is always timed, with no gate: a collective, or a launch that may load its code.
    kAlwaysTimed,
    // It may wait for the device or for other kernels, or it copies from or to the host.
    kNoGate,
    // It may overlap the kernel before it, which a mark would prevent.
    kStartsEarly,
  };

  // The work that has one key. It is the stream's own.
  struct alignas(64) Kind {
    // Whether the next may go untimed. It is read without the lock.
    Relaxed<bool> may_repeat;
    uint32_t since_timed = 0;
    Sampling::Tally tally;
    // Gates in a row that the watchdog had to open, and the samples that go without one for that.
    uint32_t blocks = 0;
    uint32_t ungated_left = 0;
    // With it, the kind lasts as long as the stream.
    std::unique_ptr<const Work> pattern;
  };

  // From before a piece of work's call to after it.
  struct Ticket {
    uint64_t key = 0;
    uint64_t changes = 0;
    uint32_t stands_for = 0;
    bool is_timed = false;
    bool is_gated = false;
    bool may_repeat = false;
  };

  Stream(CUstream handle, std::shared_ptr<Context> context, uint32_t queue, bool is_blocking, uint32_t period)
      : handle_(handle),
        context_(std::move(context)),
        queue_(queue),
        is_blocking_(is_blocking),
        sampling_(period) {}

  CUstream handle() const { return handle_; }
  Context& context() const { return *context_; }
  uint32_t queue() const { return queue_; }
  // It and the legacy stream wait for each other.
  bool is_blocking() const { return is_blocking_; }

  Ticket begin_work(uint64_t key, Handling handling);
  // `work` is null where the call failed. Gives its kind, where its like may go by the next two.
  Kind* end_work(const Ticket& ticket, const Work* work);

  // For a piece that needs no timing. False where it must go by the two above.
  bool begin_repeat(const Kind& kind, bool starts_early) {
    if (!kind.may_repeat || has_obstacle_ || open_timings_ != 0 || others_work() != others_work_)
      return false;
    if (is_mark_due(starts_early)) [[unlikely]] {
      inject::guarded([&] { mark(true); });
    }
    count_for_others();
    return true;
  }
  void end_repeat(Kind& kind, Repeat repeat);

  // Marks the work that has no mark behind it yet. Gives the number of marks, for `note_drained`.
  uint64_t mark_tail(bool leads_work = false);
  void note_drained(uint64_t marks);
  // What comes next may have to wait, so it gets a mark ahead of it.
  void note_obstacle();

  // These are for the thread that polls. `empty` comes back full.
  void take_backlog(Backlog& empty);
  void note_duration(uint64_t key, uint64_t ns);
  void ask_for_samples(uint64_t key, uint32_t count);

 private:
  // It follows timed work, or nothing, only where nothing else was added since `changes`. Gives the new
  // `changes`, or 0 where there is no mark.
  uint64_t mark(bool leads_work, Mark::Follows follows = {}, uint64_t changes = 0);

  void end_gate(uint64_t key);
  // Rises with the work that this stream waits for unasked.
  uint64_t others_work() const {
    const bool is_legacy = handle_ == CU_STREAM_LEGACY;
    return is_legacy || is_blocking_ ? uint64_t{context_->work_count(!is_legacy)} : 0;
  }
  void count_for_others() {
    if (handle_ == CU_STREAM_LEGACY || is_blocking_) context_->work_count(!is_blocking_) += 1;
  }
  bool is_mark_due(bool starts_early) const {
    // Among kernels that start early, marks are this much rarer.
    constexpr uint64_t kEarlyFactor = 8;
    return pieces_ >= marked_pieces_ + kLightMarkEvery * (starts_early ? kEarlyFactor : 1);
  }
  // These need the lock.
  Kind& kind_of(uint64_t key);
  Kind* keep_pattern(const Work& work);

  const CUstream handle_;
  const std::shared_ptr<Context> context_;
  const uint32_t queue_;
  const bool is_blocking_;

  // It guards all below, though the relaxed ones are also read without it.
  std::mutex mutex_;
  Relaxed<bool> has_obstacle_;
  // Pieces that are between their marks.
  Relaxed<uint32_t> open_timings_;
  Relaxed<uint64_t> pieces_;
  Relaxed<uint64_t> marked_pieces_;
  // As of its latest work.
  Relaxed<uint64_t> others_work_;
  // Rises with each piece and each mark.
  uint64_t changes_ = 0;
  Sampling sampling_;
  Backlog backlog_;
  std::unordered_map<uint64_t, Kind> kinds_;
  size_t patterns_ = 0;
  uint64_t marks_ = 0;
  uint64_t timed_ = 0;
};

}  // namespace gputap::cuda::light
