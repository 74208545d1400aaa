// The driver's events, on which the runtime sleeps until the GPU interrupts it.
#pragma once

#include <linux/kfd_ioctl.h>

#include <cstdint>

namespace amdsim {

// These return 0 or an errno.
int create_event(kfd_ioctl_create_event_args& request);
int destroy_event(uint32_t id);
int reset_event(uint32_t id);
int wait_for_events(kfd_ioctl_wait_events_args& request);

void raise_event(uint32_t id);
// Tells the runtime, which ends the process.
void raise_page_fault(uint64_t address);

}  // namespace amdsim
