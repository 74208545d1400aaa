// Whether a thread is inside the client's code. What that does is not collected, or it would feed itself.
#pragma once

#include <cstdint>
#include <utility>

#include "compat/rocprofiler_v2/failure.h"

namespace gputap::rocprofiler_v2 {

struct OpenCallback {
  // Both are 0 outside one, and the buffer in a synchronous one.
  uint64_t session = 0;
  uint64_t buffer = 0;
};

inline constinit thread_local OpenCallback open_callback;

inline bool is_in_callback() { return open_callback.session != 0; }

template <class Callback, class... Arguments>
void call_client(OpenCallback open, Callback callback, const Arguments&... arguments) {
  const OpenCallback outer = std::exchange(open_callback, open);
  callback(arguments...);
  open_callback = outer;
}

inline void refuse_in_callback() {
  require(!is_in_callback(), "it waits for callbacks, so they cannot call it", ROCPROFILER_STATUS_ERROR);
}

inline void refuse_in_buffer_callback() {
  require(open_callback.buffer == 0, "it waits for the buffers' callbacks, so they cannot call it",
          ROCPROFILER_STATUS_ERROR);
}

}  // namespace gputap::rocprofiler_v2
