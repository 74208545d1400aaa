// What a timeline is made of. Times count from the start of the earliest trace, as --from does.
#pragma once

#include <array>
#include <bit>
#include <compare>
#include <cstdint>
#include <string_view>

#include "trace/trace.h"

namespace gputap::timeline {

// In the order in which they are shown.
enum class TrackKind : uint32_t {
  // Of a process.
  kPauses,
  kFaults,
  kUnfinished,
  kSteps,
  kPhases,
  // Of a device.
  kDeviceSteps,
  kDevicePhases,
  kDeviceModules,
  kDeviceOperators,
  kStream,
  kCollectives,
  kIdle,
  kMemory,
  kCounter,
  // Of a thread.
  kRanges,
  kOpenRanges,
  kStack,
  kFrames,
  kModules,
  kOperators,
  kCalls,
  // Of a host.
  kTelemetry,
};

inline constexpr std::array<std::string_view, 22> kTrackKinds{
    "pauses",        "faults", "unfinished",  "steps",     "phases", "gpu_steps", "gpu_phases", "gpu_modules",
    "gpu_operators", "stream", "collectives", "idle",      "memory", "counter",   "ranges",     "open_ranges",
    "stack",         "frames", "modules",     "operators", "calls",  "telemetry"};

inline std::string_view key_of(TrackKind kind) { return name_at(kTrackKinds, static_cast<size_t>(kind)); }

// A curve's slices have a value in the place of a label.
inline bool is_curve(TrackKind kind) {
  return kind == TrackKind::kMemory || kind == TrackKind::kCounter || kind == TrackKind::kTelemetry;
}

struct TrackKey {
  auto operator<=>(const TrackKey&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm

  static TrackKey of(const trace::DeviceKey& device, TrackKind kind, uint64_t part = 0) {
    const auto [process, backend, agent] = device;
    return {process, kind, static_cast<uint64_t>(backend) << 32 | agent, part};
  }
  static TrackKey of_stream(const auto& work) {
    return of({work.process, work.backend, work.agent}, TrackKind::kStream, work.queue);
  }
  static TrackKey of_thread(const auto& record, TrackKind kind) {
    return {record.process, kind, record.thread};
  }

  bool is_of_device() const { return kind >= TrackKind::kDeviceSteps && kind <= TrackKind::kCounter; }
  bool is_of_thread() const { return kind >= TrackKind::kRanges && kind <= TrackKind::kCalls; }
  trace::DeviceKey device() const {
    return {process, static_cast<Backend>(owner >> 32), static_cast<uint32_t>(owner)};
  }

  uint32_t process = 0;
  TrackKind kind{};
  // The device or the thread. Of telemetry, the host's name and the GPU.
  uint64_t owner = 0;
  // The queue, or which curve it is.
  uint64_t part = 0;
};

// 0 is none.
using LabelId = uint32_t;

// Those of one row are in order and apart, and no two begin together.
struct Slice {
  uint64_t ns() const { return end - begin; }

  uint64_t begin = 0;
  uint64_t end = 0;
  LabelId label = 0;
};

// Some slices that follow each other in a row. They lie within its times.
struct Run {
  uint64_t begin = 0;
  uint64_t end = 0;
  // Of the longest, or of a curve's highest.
  LabelId label = 0;
  uint64_t count = 0;
  uint64_t busy_ns = 0;
};

// These keep the order of the values.
inline LabelId label_of_value(double value) {
  const auto bits = std::bit_cast<uint32_t>(static_cast<float>(std::clamp(value, -1e38, 1e38)));
  return bits >> 31 != 0 ? ~bits : bits | 1U << 31;
}
inline float value_of_label(LabelId label) {
  return std::bit_cast<float>(label >> 31 != 0 ? label & ~(1U << 31) : ~label);
}

enum class LabelKind : uint32_t {
  kText,
  kKernel,
  kCommunication,
  kCopy,
  kBarrier,
  kCall,
  kRange,
  kOperator,
  kUserFrame,
  kLibraryFrame,
  kModule,
  kPhase,
  kStep,
  kIdle,
  kPause,
  kUnended,
  kFault,
};

inline constexpr std::array<std::string_view, 17> kLabelKinds{
    "text",    "kernel", "communication", "copy", "barrier", "call",  "range",   "operator", "user",
    "library", "module", "phase",         "step", "idle",    "pause", "unended", "fault"};

inline std::string_view key_of(LabelKind kind) { return name_at(kLabelKinds, static_cast<size_t>(kind)); }

// Of a kernel's brief name, in tables and on the timeline alike.
inline constexpr size_t kBriefWidth = 96;

struct Label {
  LabelKind kind{};
  std::string_view name;
  // Empty where the name is brief enough.
  std::string_view brief;
  // A frame's file, a module's class, an operator's inputs, a range's domain, or the key of a cause of
  // idling.
  std::string_view note;
  Maybe32 line;
  // A frame's caller, or the frame that is to blame for idling.
  LabelId parent = 0;
};

// A page's numbers are doubles, which hold 104 days exactly. Only a damaged file has more.
inline constexpr uint64_t kLatestTime = uint64_t{1} << 53;

inline uint64_t since_start(const trace::Trace& trace, uint64_t time) {
  return std::min(time - std::min(time, trace.axis().begin_ns), kLatestTime);
}
inline trace::Interval since_start(const trace::Trace& trace, trace::Interval time) {
  return {since_start(trace, time.begin), since_start(trace, std::max(time.begin, time.end))};
}
inline trace::Interval on_axis(const trace::Trace& trace, trace::Interval time) {
  return {trace.axis().begin_ns + time.begin, trace.axis().begin_ns + time.end};
}

}  // namespace gputap::timeline
