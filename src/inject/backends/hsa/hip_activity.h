// HIP's own records of its commands. They stand in where the queues are not intercepted; see mode.h.
#pragma once

#include <cstdint>

#include "schema/records.h"

namespace gputap::hsa {

// roctracer's activity_record_t.
struct HipActivity {
  uint32_t domain;
  uint32_t command;
  uint32_t operation;
  uint64_t correlation;
  uint64_t begin_ns;
  uint64_t end_ns;
  int32_t device;
  uint64_t queue;
  union {
    uint64_t bytes;
    const char* kernel;
  };
};
static_assert(sizeof(HipActivity) == 64);

bool is_hip_activity_wanted();

// What a call has asked for. HIP calls a copy from or to pinned memory one within the device.
void expect_hip_transfer(const Copy& request);

// From HIP 5.4 on.
void record_hip_activity(const HipActivity& activity);

// Before, HIP numbers a command on the calling thread, and later reports it under that number, without a
// name.
void on_legacy_command(uint64_t command, const char* kernel);
void record_legacy_activity(const HipActivity& activity);

}  // namespace gputap::hsa
