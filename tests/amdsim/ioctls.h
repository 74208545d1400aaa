// The driver's side of /dev/kfd.
#pragma once

namespace amdsim {

// Returns 0 or an errno.
int answer_ioctl(unsigned long request, void* argument);

}  // namespace amdsim
