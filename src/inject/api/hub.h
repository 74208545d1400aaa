// Takes the back ends' calls and records, and hands them to the sessions that were collecting when they
// began.
#pragma once

#include <array>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "counters/readings.h"
#include "inject/api/origins.h"
#include "inject/api/sessions.h"
#include "inject/core/host_clock.h"
#include "inject/core/record_sink.h"
#include "schema/device_clocks.h"

namespace gputap::api {

struct OpenRange {
  Origin origin;
  Time begin;
  std::optional<std::string> name;
  std::optional<std::string> domain;
  uint32_t stack = 0;
  uint32_t depth = 0;
};

struct ThreadStacks {
  std::vector<uint64_t> external_ids;
  std::vector<OpenRange> ranges;
  counters::Readings readings;
};

class Hub final : public inject::RecordSink {
 public:
  void enter(inject::ApiCall& call) noexcept override;
  void leave(const inject::ApiCall& call, Time end, int32_t result) noexcept override;
  void note_origin(Backend backend, uint64_t correlation) noexcept override;
  void receive(wire::MessageHeader header, const void* message,
               const inject::ThreadStrings& texts) noexcept override;
  void receive_thread_trace(const Dispatch& dispatch, const char* symbol, uint32_t shader_engine,
                            std::string_view bytes, bool is_full) noexcept override;

  Sessions& sessions() { return sessions_; }

 private:
  using Texts = inject::ThreadStrings;

  Origin origin_here(uint64_t correlation) const;
  Origin origin_of(Backend backend, uint64_t correlation);
  Origins& origins_of(Backend backend) { return origins_[static_cast<size_t>(backend) % origins_.size()]; }
  void offer(gputap_record_t& record, Backend backend, const Origin& origin);
  // A direct buffer gets the dispatch last, which tells it that the counters are complete.
  void offer_counted(gputap_dispatch_t& dispatch, Backend backend, const Origin& origin);
  void offer_counters(gputap_counter_t record, Backend backend, uint64_t sessions);
  OpenRange open_range(Time begin, StringId name, StringId domain, const Texts& texts) const;
  void offer_range(const OpenRange& range, Time end);

  template <class Work>
  void take(const Work& work, uint8_t flags, const Texts& texts);
  void take(const wire::RangePush& push, uint8_t flags, const Texts& texts);
  void take(const wire::RangePop& pop, uint8_t flags, const Texts& texts);
  void take(const wire::RangeStart& start, uint8_t flags, const Texts& texts);
  void take(const wire::RangeStop& stop, uint8_t flags, const Texts& texts);
  void take(const Range& mark, uint8_t flags, const Texts& texts);
  void take(const wire::DeviceClock& sample, uint8_t flags, const Texts& texts);
  static void take(const wire::CounterReading& reading, uint8_t flags, const Texts& texts);
  void take(const wire::SampleEnd& sample, uint8_t flags, const Texts& texts);
  void take(const Loss& loss, uint8_t flags, const Texts& texts);

  Sessions sessions_;
  inject::HostClock clock_;
  std::array<Origins, 4> origins_;
  // Guards the two below.
  std::mutex mutex_;
  wire::DeviceClocks device_clocks_;
  std::unordered_map<uint64_t, OpenRange> started_ranges_;
};

}  // namespace gputap::api
