// The part of a filter that needs the profiling hardware: its request, and the records that its plans make of
// readings. Any thread.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "counters/plans.h"
#include "gputap/gputap.h"
#include "inject/api/buffer.h"
#include "inject/core/counting.h"
#include "schema/agent_api.h"

namespace gputap::api {

inline constexpr uint32_t kHardwareKinds =
    GPUTAP_KIND_COUNTER | GPUTAP_KIND_SAMPLE | GPUTAP_KIND_THREAD_TRACE;

class CounterFilter {
 public:
  // Plans for the GPUs that gputap_initialize found. Throws counters::UsageError, or Error.
  CounterFilter(const gputap_filter_t& given, const FilterExtras& extras);

  // For each start of the session.
  std::shared_ptr<inject::Counting> make_counting() const;
  std::vector<uint32_t> amd_nodes() const;

  // `record` lacks only what differs between counters.
  void deliver(gputap_counter_t record, const inject::KnownDevice& device,
               std::span<const counters::Reading> readings, Buffer& buffer) const;

 private:
  uint32_t kind_;
  uint64_t most_dispatches_;
  counters::Request request_;
  // Absent for a thread trace.
  std::optional<counters::Plans> plans_;
};

}  // namespace gputap::api
