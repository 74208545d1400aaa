// The numbers that CUPTI's records have for the driver's streams and contexts. Any thread.
#pragma once

#include <cuda.h>

#include "schema/field.h"

namespace gputap::cuda {

// The _ptsz functions take a null stream for the thread's own. This gives the handle that says so anywhere.
inline CUstream explicit_stream(CUstream stream, bool is_per_thread) {
  return stream == nullptr && is_per_thread ? CU_STREAM_PER_THREAD : stream;
}

// Null where the thread has none.
CUcontext current_context();

// These call the driver, so hold OwnCalls. A default stream, and a null context, are the current context's.
bool is_capturing(CUstream stream);
Maybe32 queue_of(CUstream stream);
Maybe32 device_of(CUstream stream);
// Absent for a green context, whose streams are only some of its device's.
Maybe32 whole_device_of(CUcontext context);

}  // namespace gputap::cuda
