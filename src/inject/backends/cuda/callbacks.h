// CUDA calls and launches, taken from CUPTI's callbacks on the calling thread. API activity records would
// stay in CUPTI's buffers and die with the process; a callback's record is safe at once.
#pragma once

#include <cupti.h>

namespace gputap::cuda {

// Those that stay on in a pause: graphs being built, the calls with an effect, and CUPTI's failure.
void enable_lasting_callbacks();
bool needs_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id);
void on_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);

// At the light depth, around a hooked call of the driver. Windows open and close at any moment, and exactly
// one of the hook and CUPTI must record it.
class ClaimedCall {
 public:
  ClaimedCall();
  ClaimedCall(const ClaimedCall&) = delete;
  ClaimedCall& operator=(const ClaimedCall&) = delete;
  ~ClaimedCall();

  bool is_cuptis() const { return is_cuptis_; }

 private:
  // CUPTI has not seen a call of the runtime around it.
  bool is_outermost_;
  bool is_cuptis_;
};

// What has been launched since the last call. For the collector thread.
struct RecentLaunches {
  bool kernels = false;
  bool graphs = false;
};
RecentLaunches take_recent_launches();

// While CUPTI gives gputap no records, launches are counted as lost, not left open.
void set_deaf(bool deaf);

}  // namespace gputap::cuda
