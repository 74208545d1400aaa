// What a record says beyond its name and times, in words.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/activity.h"
#include "trace/kernel_collectives.h"

namespace gputap::timeline {

using Facts = std::vector<std::pair<std::string_view, std::string>>;

Facts facts_of(const trace::Trace& trace, const Dispatch& kernel);
Facts facts_of(const trace::Trace& trace, const Copy& copy);
Facts facts_of(const trace::Trace& trace, const Fill& fill);
inline Facts facts_of(const trace::Trace& /*trace*/, const Launch& /*unfinished*/) { return {}; }
Facts facts_of(const trace::Trace& trace, const Call& call);
Facts facts_of(const trace::Trace& trace, const Range& range);
Facts facts_of(const trace::Trace& trace, const Operator& operation);

// What a kernel communicates. For one thread.
class CollectiveFacts {
 public:
  explicit CollectiveFacts(const trace::Trace& trace);

  // Null where the trace has none.
  const Communicator* communicator_of(const model::Activity& activity) const;
  // "allreduce, 25.0 MiB", or empty where that is not recorded.
  std::string title_of(const model::Activity& activity);
  Facts of(const model::Activity& activity);

 private:
  const trace::Trace& trace_;
  trace::KernelCollectives rows_;
  std::map<std::pair<uint32_t, uint32_t>, const Communicator*> communicators_;
};

}  // namespace gputap::timeline
