// The light depth's part of the collector thread, and its windows of full tracing.
#pragma once

namespace gputap::cuda::light {

// On each call. False where the process is not recorded at the light depth.
bool start_following() noexcept;

// Starts CUPTI if a window has opened, and has its records fetched once it runs.
void follow_window();

}  // namespace gputap::cuda::light
