// Turns one process's messages into trace records. Nothing in a message is trusted.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/system.h"
#include "counters/readings.h"
#include "record/blocked_calls.h"
#include "record/clock_map.h"
#include "record/counter_records.h"
#include "record/inspections.h"
#include "record/launch_audit.h"
#include "record/launch_tracker.h"
#include "record/native_frames.h"
#include "record/output.h"
#include "record/range_tracker.h"
#include "record/shared_pool.h"
#include "record/tensor_rows.h"
#include "schema/device_clocks.h"

namespace gputap::record {

// Longer than the agent takes to fetch a completion, so that what is written as open is slow or stuck.
inline constexpr uint64_t kLongOpen = 150 * kMillisecond;

// What the recorder knows of a process without asking it.
struct Identity {
  uint32_t process = 0;
  uint32_t pid = 0;
  StringId command;
};

// What takes a process's readings and raw data. Each is null where nothing of the kind was asked for.
struct Consumers {
  CounterRecords* counters = nullptr;
  Inspections* inspections = nullptr;
  NativeFrames* native_frames = nullptr;
};

class MessageDecoder final : public ChunkConsumer {
 public:
  MessageDecoder(Identity identity, const ClockMap& clock, Output& out, Consumers consumers = {})
      : identity_(identity),
        clock_(clock),
        out_(out),
        counters_(consumers.counters),
        inspections_(consumers.inspections),
        native_frames_(consumers.native_frames),
        launches_(out),
        audit_(identity.process, identity.pid, out) {}

  void consume(Sender sender, std::span<const std::byte> messages) override;
  void end_thread(Sender sender) override;
  void note_overwritten() override { ++losses_[LossCause::kOverwritten]; }

  void end_of_drain() { launches_.end_of_drain(); }
  void add_dropped(uint64_t events) { losses_[LossCause::kPoolFull] += events; }
  // Call before the trace is flushed.
  void write_pending(Time now);
  bool is_stalled(uint64_t elapsed_ns, uint64_t limit_ns) {
    return launches_.is_stalled(elapsed_ns, limit_ns);
  }
  void visit_open_ranges(const RangeVisitor& visit) const;
  // All that it may yet write.
  void visit_texts(const TextVisitor& visit) const;
  // The process is gone. One that `has_left` of its own accord has handed over all that had finished.
  void finish(bool has_left = false);

 private:
  struct Thread {
    uint32_t id = 0;
    // The file's number for each of the thread's strings. The first stands for "absent".
    std::vector<StringId> texts{StringId{}};
    // Beside them: the function that each names.
    std::vector<AuditedCall> functions;
    LaunchAudit::Thread launched;
    // The string being defined, and afterwards the newest.
    std::string last_text;
    StringId last_text_id;
    RangeStacks ranges;
    counters::Readings readings;
    TensorRows::Thread tensors;
    BlockedCalls blocked;
    // Of the next Capture.
    std::string data;
  };

  template <class Message>
  [[gnu::always_inline]] inline bool read_as(Thread& thread, wire::MessageHeader header,
                                             const std::byte* body);
  [[gnu::noinline]] bool read_any(Thread& thread, wire::MessageHeader header, const std::byte* body);
  bool read_text(Thread& thread, std::span<const std::byte> body);
  bool read_data(Thread& thread, std::span<const std::byte> body);
  void take_capture(Thread& thread, const wire::Capture& capture);
  template <class Message>
  [[gnu::always_inline]] inline void convert(const Thread& thread, uint8_t flags, Message& message) const;
  template <class Message>
  [[gnu::always_inline]] inline void accept(Thread& thread, Message& message);

  Identity identity_;
  const ClockMap& clock_;
  Output& out_;
  CounterRecords* counters_;
  Inspections* inspections_;
  NativeFrames* native_frames_;
  std::unordered_map<uint64_t, Thread> threads_;
  LaunchTracker launches_;
  LaunchAudit audit_;
  StartStopRanges start_stop_ranges_;
  wire::DeviceClocks device_clocks_;
  TensorRows tensors_;
  // Added up between flushes, since a device that gives no times gives none for any kernel.
  std::map<LossCause, uint64_t> losses_;
};

}  // namespace gputap::record
