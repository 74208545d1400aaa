#include "inject/backends/cuda/memory_records.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <map>
#include <numeric>

#include "inject/backends/cuda/correlation.h"
#include "inject/backends/cuda/tracing.h"
#include "inject/core/agent.h"

namespace gputap::cuda {
namespace {

std::atomic<bool> has_managed_record{false};
std::atomic<uint32_t> recent_migrations{0};

struct Reserve {
  uint64_t bytes = 0;
  uint64_t time = 0;
};
// By the pool's address.
using Reserves = std::map<uint64_t, Reserve>;

// Writes by how much the pool has grown or shrunk. Threads' buffers are read in no fixed order.
void record_reserve(const auto& activity, uint64_t pool, uint64_t bytes) {
  Reserve& known = inject::per_process<Reserves>()[pool];
  if (activity.timestamp < known.time) return;
  const uint64_t before = std::exchange(known, {bytes, activity.timestamp}).bytes;
  if (bytes == before) return;
  if (inject::Writer out; out) {
    out.write(Allocation{.time{activity.timestamp},
                         .correlation = correlations.widen(activity.correlationId),
                         .bytes = bytes > before ? bytes - before : before - bytes,
                         .agent = activity.deviceId,
                         .backend = Backend::kCuda,
                         .kind = MemoryKind::kPoolReserve,
                         .action = bytes > before ? MemoryAction::kAllocate : MemoryAction::kFree});
  }
}

Migration cause_of(uint32_t flags) {
  switch (flags) {
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_USER:
      return Migration::kPrefetch;
    // What CUPTI calls a prefetch is the driver moving the neighbours of a page that faulted.
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_COHERENCE:
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_PREFETCH:
      return Migration::kPageFault;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_EVICTION:
      return Migration::kEviction;
    default:
      return Migration::kOther;
  }
}

}  // namespace

void record_memory(const CUpti_ActivityMemory3& memory) {
  if (is_unwanted(memory.correlationId)) return;
  MemoryKind kind = MemoryKind::kDevice;
  if (memory.memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED ||
      memory.memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE) {
    kind = MemoryKind::kPinnedHost;
  } else if (memory.memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED ||
             memory.memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC) {
    kind = MemoryKind::kManaged;
    has_managed_record = true;
  }
  if (kind == MemoryKind::kDevice &&
      memory.memoryPoolConfig.memoryPoolType == CUPTI_ACTIVITY_MEMORY_POOL_TYPE_LOCAL)
    record_reserve(memory, memory.memoryPoolConfig.address, memory.memoryPoolConfig.pool.size);
  const bool is_free = memory.memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE;
  if (inject::Writer out; out) {
    out.write(Allocation{.time{memory.timestamp},
                         .correlation = correlations.widen(memory.correlationId),
                         .address = memory.address,
                         .bytes = memory.bytes,
                         .agent = kind == MemoryKind::kDevice ? Maybe32(memory.deviceId) : Maybe32(),
                         .backend = Backend::kCuda,
                         .kind = kind,
                         .action = is_free ? MemoryAction::kFree : MemoryAction::kAllocate});
  }
}

void record_pool(const CUpti_ActivityMemoryPool2& pool) {
  if (is_unwanted(pool.correlationId) || pool.memoryPoolType != CUPTI_ACTIVITY_MEMORY_POOL_TYPE_LOCAL) return;
  const bool is_gone = pool.memoryPoolOperationType == CUPTI_ACTIVITY_MEMORY_POOL_OPERATION_TYPE_DESTROYED;
  record_reserve(pool, pool.address, is_gone ? 0 : pool.size);
}

void record_migration(const CUpti_ActivityUnifiedMemoryCounter2& moved) {
  Copy copy{.begin{moved.start},
            .end{moved.end},
            .bytes = moved.value,
            .agent = moved.dstId,
            .backend = Backend::kCuda,
            .direction = Direction::kHostToDevice,
            .migration = cause_of(moved.flags)};
  if (moved.counterKind == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH) {
    copy.agent = moved.srcId;
    copy.direction = Direction::kDeviceToHost;
  } else if (moved.counterKind == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD) {
    copy.source_agent = moved.srcId;
    copy.destination_agent = moved.dstId;
    copy.direction = Direction::kPeerToPeer;
  } else if (moved.counterKind != CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD) {
    return;
  }
  recent_migrations.fetch_add(1, std::memory_order_relaxed);
  if (moved.start == 0 || moved.end < moved.start) return inject::report_loss(LossCause::kNoTimes, 1);
  if (inject::Writer out; out) {
    copy.name = out.text("Page migration");
    out.write(copy);
  }
}

// The driver queues migrations until CUPTI fetches them. With CUPTI 13.0 the queue overflowed at about
// 12,000, and nothing counted those that were dropped.
void watch_for_lost_migrations() {
  constexpr uint32_t kNearlyFull = 8192;
  // One fetch can reach gputap over several rounds.
  static std::array<uint32_t, 4> rounds{};
  static bool has_said = false;
  std::shift_right(rounds.begin(), rounds.end(), 1);
  rounds[0] = recent_migrations.exchange(0, std::memory_order_relaxed);
  if (std::reduce(rounds.begin(), rounds.end()) >= kNearlyFull && !std::exchange(has_said, true))
    inject::report_gap(
        "pages migrated in bursts that can overflow the driver's queue, so some migrations may be missing");
}

bool has_recorded_managed_memory() { return has_managed_record; }

}  // namespace gputap::cuda
