// How the C API's sessions get the records that the recorder gets, inside the process.
#pragma once

#include <atomic>
#include <cstdint>

#include "schema/wire.h"

namespace gputap::inject {

class ThreadStrings;

enum class Api : uint8_t { kOpenCl, kCudaRuntime, kCudaDriver, kHip, kHsa };

inline constexpr uint32_t kAllApis = 0x1f;
constexpr uint32_t bit_of(Api api) { return 1U << static_cast<unsigned>(api); }

constexpr Backend backend_of(Api api) {
  if (api == Api::kOpenCl) return Backend::kOpenCl;
  return api == Api::kHip || api == Api::kHsa ? Backend::kHsa : Backend::kCuda;
}

// A call of a vendor's function, while it lasts.
struct ApiCall {
  // Lives as long as the process.
  const char* name = nullptr;
  // In the vendor's own layout, or null.
  const void* arguments = nullptr;
  uint64_t correlation = 0;
  Time begin;
  // The sink's note of who saw the call enter.
  uint64_t sessions = 0;
  uint32_t function = 0;
  uint32_t frame = 0;
  uint32_t signature = 0;
  Api api{};
  // Whether it is one of those recorded by default. One that turns out to give the device work is, too.
  bool matters = false;
  bool gave_work = false;
  bool is_attributed = false;
};

using SinkMessages =
    TypeList<wire::RangePush, wire::RangePop, wire::RangeStart, wire::RangeStop, Range, Dispatch, Copy, Fill,
             Barrier, Allocation, CodeObject, wire::DeviceClock, Loss, wire::CounterReading, wire::SampleEnd>;

// Called on any thread. Never destroyed.
class RecordSink {
 public:
  virtual void enter(ApiCall& call) noexcept = 0;
  virtual void leave(const ApiCall& call, Time end, int32_t result) noexcept = 0;
  // This thread is giving a device work outside any call.
  virtual void note_origin(Backend backend, uint64_t correlation) noexcept = 0;
  // `texts` holds the message's strings.
  virtual void receive(wire::MessageHeader header, const void* message,
                       const ThreadStrings& texts) noexcept = 0;
  // One shader engine's raw thread trace. The dispatch has CLOCK_BOOTTIME times.
  virtual void receive_thread_trace(const Dispatch& dispatch, const char* symbol, uint32_t shader_engine,
                                    std::string_view bytes, bool is_full) noexcept = 0;

 protected:
  ~RecordSink() = default;
};

// What is wanted just now.
struct Demand {
  // Sets of APIs.
  uint32_t calls_that_matter = 0;
  uint32_t all_calls = 0;
  bool device_work = false;

  constexpr uint32_t bits() const {
    return all_calls | (all_calls | calls_that_matter) << 8 | (device_work ? 1U << 16 : 0);
  }
};

namespace detail {

inline std::atomic<RecordSink*> record_sink{nullptr};
// The recorder's demand in the upper half, and the sink's in the lower.
inline std::atomic<uint64_t> demand{0};
// The recorder's outside its pauses.
inline std::atomic<uint32_t> full_demand{0};

inline bool is_wanted(uint64_t bits) {
  return (demand.load(std::memory_order_relaxed) & (bits | bits << 32)) != 0;
}

}  // namespace detail

inline RecordSink* record_sink() { return detail::record_sink.load(std::memory_order_acquire); }

inline bool is_call_wanted(Api api, bool matters) {
  return detail::is_wanted(bit_of(api) << (matters ? 8 : 0));
}
// Now, or in the recorder's next window.
inline bool may_call_be_wanted(Api api, bool matters) {
  return is_call_wanted(api, matters) || (detail::full_demand & bit_of(api) << (matters ? 8 : 0)) != 0;
}
inline bool is_work_wanted() { return detail::is_wanted(Demand{.device_work = true}.bits()); }

inline void set_sink_demand(Demand demand) {
  uint64_t seen = detail::demand.load();
  while (!detail::demand.compare_exchange_weak(seen, (seen >> 32 << 32) | demand.bits())) continue;
}

inline void set_record_sink(RecordSink* sink) { detail::record_sink.store(sink, std::memory_order_release); }

inline void set_recorder_level(wire::ApiLevel level) {
  const Demand demand{level != wire::ApiLevel::kNone ? kAllApis : 0,
                      level == wire::ApiLevel::kAll ? kAllApis : 0, true};
  detail::full_demand = demand.bits();
}

inline void set_recorder_demand(bool is_recording) {
  if (is_recording) {
    detail::demand |= uint64_t{detail::full_demand} << 32;
  } else {
    detail::demand &= UINT32_MAX;
  }
}

}  // namespace gputap::inject
