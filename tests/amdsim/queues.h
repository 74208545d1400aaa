// The lifetime of hardware queues. Each is a thread that runs its packets strictly one after another.
#pragma once

#include <linux/kfd_ioctl.h>

#include <cstdint>

namespace amdsim {

// These return 0 or an errno.
int create_queue(kfd_ioctl_create_queue_args& request);
int destroy_queue(uint32_t id);
// For one that has no effect on the model.
int log_setting(uint32_t id, const char* kind, uint32_t value);

}  // namespace amdsim
