#include "inject/backends/cuda/cupti_proxy_clock.h"

#include <cmath>
#include <cstddef>
#include <cstring>
#include <initializer_list>

#include "base/system.h"
#include "inject/core/agent.h"

namespace gputap::cuda {
namespace {

template <class Record, class Visitor>
void visit_span(Visitor& visit) {
  visit(offsetof(Record, start));
  visit(offsetof(Record, end));
}

// Calls `visit` with the offset of each time in a record of this kind.
template <class Visitor>
void for_each_time(CUpti_ActivityKind kind, Visitor&& visit) {
  switch (kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      visit(offsetof(CUpti_ActivityKernel9, completed));
      visit(offsetof(CUpti_ActivityKernel9, queued));
      visit(offsetof(CUpti_ActivityKernel9, submitted));
      return visit_span<CUpti_ActivityKernel9>(visit);
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return visit_span<CUpti_ActivityMemcpy5>(visit);
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return visit_span<CUpti_ActivityMemcpyPtoP4>(visit);
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return visit_span<CUpti_ActivityMemset4>(visit);
    case CUPTI_ACTIVITY_KIND_DRIVER:
    case CUPTI_ACTIVITY_KIND_RUNTIME:
      return visit_span<CUpti_ActivityAPI>(visit);
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
      return visit_span<CUpti_ActivityOverhead>(visit);
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION:
      return visit_span<CUpti_ActivitySynchronization>(visit);
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
      return visit_span<CUpti_ActivityGraphTrace>(visit);
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
      return visit_span<CUpti_ActivityUnifiedMemoryCounter2>(visit);
    case CUPTI_ACTIVITY_KIND_MEMORY2:
      return visit(offsetof(CUpti_ActivityMemory3, timestamp));
    case CUPTI_ACTIVITY_KIND_MARKER:
      return visit(offsetof(CUpti_ActivityMarker2, timestamp));
    default:
      return;
  }
}

}  // namespace

void CuptiProxyClock::choose(CUpti_TimestampCallbackFunc clock) {
  clock_ = clock;
  first_ = last_ = read();
}

uint64_t CuptiProxyClock::now() const { return clock_ != nullptr ? clock_() : clock_ns(CLOCK_REALTIME); }

CuptiProxyClock::Reading CuptiProxyClock::read() const {
  Reading best;
  uint64_t best_width = UINT64_MAX;
  for (int attempt = 0; attempt < 4; ++attempt) {
    const uint64_t before = inject::now().value;
    const uint64_t theirs = now();
    const uint64_t width = inject::now().value - before;
    if (width >= best_width) continue;
    best_width = width;
    best = {before + width / 2, theirs, theirs - before <= width};
  }
  return best;
}

void CuptiProxyClock::synchronise() { last_ = read(); }

uint64_t CuptiProxyClock::convert(uint64_t ours) const {
  const auto since = [](uint64_t later, uint64_t earlier) {
    return static_cast<double>(static_cast<int64_t>(later - earlier));
  };
  const double rate = since(last_.theirs, first_.theirs) / since(last_.ours, first_.ours);
  return last_.theirs + static_cast<uint64_t>(std::llround(since(ours, last_.ours) * rate));
}

void CuptiProxyClock::convert(CUpti_Activity& record) const {
  if (last_.is_same_clock || last_.ours == first_.ours) return;
  for_each_time(record.kind, [&](size_t offset) {
    std::byte* field = reinterpret_cast<std::byte*>(&record) + offset;
    uint64_t time = 0;
    std::memcpy(&time, field, sizeof time);
    if (time != CUPTI_TIMESTAMP_UNKNOWN) time = convert(time);
    std::memcpy(field, &time, sizeof time);
  });
}

}  // namespace gputap::cuda
