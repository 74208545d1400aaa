#include "record/launch_audit.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/system.h"
#include "base/text/counts.h"
#include "schema/call_roles.h"

namespace gputap::record {
namespace {

constexpr uint64_t kSpeakUpAfter = 2 * kSecond;

}  // namespace

AuditedCall audited_call(std::string_view function) {
  if (!function.starts_with('c') && !function.starts_with('h')) return AuditedCall::kOther;
  function = without_variant(function);
  if (launches_kernel(function)) return AuditedCall::kLaunchesKernel;
  if (launches_graph(function)) return AuditedCall::kLaunchesGraph;
  if (function.starts_with("hipStreamBeginCapture")) return AuditedCall::kBeginsCapture;
  if (function == "hipStreamEndCapture") return AuditedCall::kEndsCapture;
  const bool waits = function == "cudaDeviceSynchronize" || function == "cuCtxSynchronize" ||
                     function == "hipDeviceSynchronize";
  return waits ? AuditedCall::kWaitsForDevice : AuditedCall::kOther;
}

void LaunchAudit::check(Thread& thread, const Call& call, AuditedCall kind) {
  Counts& counts = of(call.backend);
  const bool is_launch = kind == AuditedCall::kLaunchesKernel || kind == AuditedCall::kLaunchesGraph;
  const bool has_launched = thread.launches != 0 && thread.correlation == call.correlation;
  if (has_launched)
    counts.stray_launches -= std::min(counts.stray_launches, std::exchange(thread.launches, 0));
  if (kind == AuditedCall::kEndsCapture) captures_ -= std::min(captures_, 1U);
  if (call.result != 0) return;
  if (kind == AuditedCall::kBeginsCapture) ++captures_;
  if (kind == AuditedCall::kWaitsForDevice) counts.waited = call.begin;
  // By time, since one launch function can call another.
  if (!is_launch || thread.latest.value >= call.begin.value || captures_ != 0) return;
  ++(kind == AuditedCall::kLaunchesGraph ? counts.graph_calls : counts.bare_calls);
  if (!counts.first_bare_call && kind == AuditedCall::kLaunchesKernel) counts.first_bare_call = call.end;
}

void LaunchAudit::look(Time now) {
  for (const Counts& counts : counts_) {
    if (counts.launches + counts.kernels == 0 && counts.first_bare_call && !has_paused_ &&
        now.value > counts.first_bare_call.value + kSpeakUpAfter)
      report(counts.bare_calls, false);
  }
}

void LaunchAudit::finish(const LaunchTracker& launches) {
  uint64_t silent = launches.silent_graphs();
  for (size_t index = 0; index < counts_.size(); ++index) {
    const Counts& counts = counts_[index];
    const uint64_t unclaimed =
        counts.stray_launches + (std::max(counts.kernels, counts.launches) - counts.launches);
    // A capture can have begun in a pause, and a graph can be empty or hold only copies.
    if (!has_paused_ || counts.launches == 0)
      silent += counts.bare_calls - std::min(counts.bare_calls, unclaimed);
    if (counts.launches + counts.kernels + counts.transfers == 0) silent += counts.graph_calls;
    // These had ended, and yet their kernels never came.
    silent += launches.count_open_before(static_cast<Backend>(index), counts.waited);
  }
  report(silent, true);
  // With CUPTI 13.0, the driver's callbacks end when Proton 3.6 stops, and the runtime's go on.
  const Counts& cuda = of(Backend::kCuda);
  if (!has_reported_ && !has_losses_ && !has_paused_ && cuda.bare_calls > cuda.stray_launches) {
    out_.add_gap(process_,
                 fmt::format("CUPTI stopped reporting the driver's calls of process {}, so those are missing "
                             "from then on, though their kernels are recorded",
                             pid_));
  }
}

void LaunchAudit::report(uint64_t calls, bool is_final) {
  if (calls == 0 || has_losses_ || std::exchange(has_reported_, true)) return;
  out_.add_gap(process_, fmt::format("{}{} of process {} led to no kernel in the trace, so its runtime has a "
                                     "way to the device that gputap does not know",
                                     is_final ? "" : "at least ", counted(calls, "launch call"), pid_));
}

}  // namespace gputap::record
