// How much of a device's idling is the fault of the recording.
#pragma once

#include <map>

#include "model/activity.h"

namespace gputap::analysis {

// Time that recording adds to the host matters only once a device has to wait for the host. Until then it is
// a debt, which grows with each launch.
class RecordingDebt {
 public:
  explicit RecordingDebt(const model::Model& model) : model_(model) {}

  // In order of begin. `busy_until` is when the device's earlier work ends.
  void add(const model::Activity& activity, uint64_t busy_until);
  // Of so much idling that the host caused before the last activity, the part that pays the debt off.
  uint64_t pay(uint64_t idle_ns);

 private:
  struct Account {
    // Of its process's `added_ns`.
    double settled_ns = 0;
    uint64_t launched_at = 0;
  };

  struct Host {
    explicit Host(const model::HostHistory& history) : overheads(history.overheads), waits(history.waits) {}

    trace::Spool<model::AddedTime>::Reader overheads;
    trace::Spool<trace::Interval>::Reader waits;
    double added_ns = 0;
    uint64_t launched_at = 0;
    std::map<trace::DeviceKey, Account> accounts;
  };

  const model::Model& model_;
  std::map<uint32_t, Host> hosts_;
  // Those of the last activity, or null.
  Host* host_ = nullptr;
  Account* account_ = nullptr;
};

}  // namespace gputap::analysis
