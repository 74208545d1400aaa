#include "analysis/recording_debt.h"

#include <algorithm>

namespace gputap::analysis {
namespace {

// A host that is so many launches ahead waits for room in the queue, and would without the recording too.
constexpr double kQueueLength = 1024;

}  // namespace

void RecordingDebt::add(const model::Activity& activity, uint64_t busy_until) {
  const model::HostHistory& history = model_.hosts().histories[activity.process()];
  account_ = nullptr;
  if (history.overheads.empty() || !activity.call) return;
  host_ = &hosts_.try_emplace(activity.process(), history).first->second;
  account_ = &host_->accounts.try_emplace(activity.device, Account{host_->added_ns}).first->second;
  const uint64_t launched = activity.call->end_ns;

  // A wait that began before the work had ended would only have been longer.
  auto& waits = host_->waits;
  const uint64_t since = std::exchange(account_->launched_at, std::max(account_->launched_at, launched));
  const size_t wait = waits.partition_point([&](const trace::Interval& each) { return each.end < since; });
  if (wait < waits.size() && waits[wait].end <= launched && waits[wait].begin < busy_until)
    account_->settled_ns = host_->added_ns;

  // A graph's kernels share one launch.
  if (std::exchange(host_->launched_at, launched) == launched) return;
  const size_t after =
      host_->overheads.partition_point([&](const model::AddedTime& each) { return each.from <= launched; });
  const double each_ns = host_->overheads[std::max<size_t>(after, 1) - 1].ns_for_each_launch;
  host_->added_ns += each_ns;
  account_->settled_ns = std::max(account_->settled_ns, host_->added_ns - kQueueLength * each_ns);
}

uint64_t RecordingDebt::pay(uint64_t idle_ns) {
  if (account_ == nullptr) return 0;
  const double owed_ns = std::clamp(host_->added_ns - account_->settled_ns, 0.0, 0x1p62);
  const uint64_t paid_ns = std::min(idle_ns, static_cast<uint64_t>(owed_ns));
  account_->settled_ns += static_cast<double>(paid_ns);
  return paid_ns;
}

}  // namespace gputap::analysis
