// CUPTI's records of allocations, pools and page migration, turned into gputap's. One thread at a time.
#pragma once

#include <cupti.h>

namespace gputap::cuda {

void record_memory(const CUpti_ActivityMemory3& memory);
void record_pool(const CUpti_ActivityMemoryPool2& pool);
void record_migration(const CUpti_ActivityUnifiedMemoryCounter2& moved);

// For the collector thread, after each flush.
void watch_for_lost_migrations();

// Managed variables and pools have no call of their own to tell by.
bool has_recorded_managed_memory();

}  // namespace gputap::cuda
