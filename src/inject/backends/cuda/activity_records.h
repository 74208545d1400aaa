// CUPTI's activity records, turned into gputap's.
#pragma once

#include <cupti.h>

#include <array>

#include "schema/records.h"

namespace gputap::cuda {

// CONCURRENT_KERNEL, because plain KERNEL would serialise the GPU.
inline constexpr std::array kActivityKinds{
    CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
    CUPTI_ACTIVITY_KIND_MEMCPY2,           CUPTI_ACTIVITY_KIND_MEMSET,
    CUPTI_ACTIVITY_KIND_MEMORY2,           CUPTI_ACTIVITY_KIND_MEMORY_POOL};
// These two are newer than the oldest headers that gputap is built with.
inline constexpr auto kDeviceGraphKind = static_cast<CUpti_ActivityKind>(53);
inline constexpr auto kDecompressionKind = static_cast<CUpti_ActivityKind>(54);

inline constexpr std::array kMigrationCounters{
    CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD,
    CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH,
    CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD};

// The one that Kineto gives it. Null for any other copy.
const char* pageable_copy_name(const Copy& copy);

// Work without times is unfinished where the process `is_exiting`, and otherwise a loss. One thread at a
// time.
void record_activity(const CUpti_Activity& activity, bool is_exiting);

// A graph's nodes get no callback, so a node that has not finished is announced from its record.
void announce_graph_node(const CUpti_ActivityKernel9& kernel);

}  // namespace gputap::cuda
