// Made-up jobs whose ranks communicate, as a recording has them.
#pragma once

#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "unit/trace_builder.h"

namespace gputap::test {

struct CollectiveCall {
  std::string name = "allreduce";
  uint64_t bytes = 1024;
  uint32_t line = 30;
  Maybe32 peer;
};

// A communicator is named by its ranks, as in "0 2".
class RankJob {
  // Its ranks point to it.
  std::unique_ptr<TraceBuilder> owned_ = std::make_unique<TraceBuilder>();

 public:
  using Ranks = std::vector<uint32_t>;

  explicit RankJob(uint32_t ranks) : is_recorded(ranks, true) { builder.rank(ranks - 1); }

  TraceBuilder::Rank& operator[](uint32_t rank) { return builder.rank(rank); }

  // Each rank waits for its device at the end of each. `body` gets the step's number, from 1.
  void steps(int count, const std::function<void(int)>& body) {
    for (int step = 1; step <= count; ++step) {
      std::vector<uint64_t> begins;
      begins.reserve(is_recorded.size());
      for (uint32_t rank = 0; rank < is_recorded.size(); ++rank) begins.push_back((*this)[rank].host);
      body(step);
      for (uint32_t rank = 0; rank < is_recorded.size(); ++rank) {
        TraceBuilder::Rank& own = (*this)[rank].sync();
        own.add(Range{.begin{begins[rank]}, .end{own.host}, .thread = 1, .name = builder.string("step")});
      }
    }
  }

  // It ends on all together, `ns` after the last has come.
  RankJob& collective(const Ranks& group, uint64_t ns, const CollectiveCall& call = {}) {
    const uint64_t end = arrival_of(group) + ns;
    for (const uint32_t rank : group) enter(rank, group, call, end - arrival_of({rank}));
    return *this;
  }

  // In the communicator of all ranks.
  void transfer(uint32_t from, uint32_t to, uint64_t ns) {
    Ranks all(is_recorded.size());
    std::iota(all.begin(), all.end(), 0);
    const uint64_t end = arrival_of({from, to}) + ns;
    enter(from, all, {.name = "send", .peer = to}, end - arrival_of({from}));
    enter(to, all, {.name = "recv", .peer = from}, end - arrival_of({to}));
  }

  // Without a duration, its kernel never ends.
  RankJob& enter(uint32_t rank, const Ranks& group, const CollectiveCall& call,
                 std::optional<uint64_t> ns = {}) {
    const uint32_t id = id_of(group);
    const uint64_t sequence = ++counts_[{
        rank, id, call.peer && call.name != "broadcast" ? call.name + std::to_string(*call.peer) : ""}];
    TraceBuilder::Rank& own = (*this)[rank].call("cudaLaunchKernel", call.line);
    if (!is_recorded[rank]) {
      own.busy_until[0] = own.ready_at() + ns.value_or(0);
      return *this;
    }
    ns ? void(own.kernel("ncclDevKernel_Generic", {own.ready_at(), own.ready_at() + *ns}))
       : leave_open(rank, "ncclDevKernel_Generic");
    own.add(Collective{.time{own.host},
                       .correlation = own.correlation,
                       .sequence = sequence,
                       .bytes = call.bytes,
                       .communicator = id,
                       .name = builder.string(call.name),
                       .peer = call.peer,
                       .frame = own.frame(call.line)});
    return *this;
  }

  // The kernel of its latest call.
  void leave_open(uint32_t rank, const std::string& name) {
    TraceBuilder::Rank& own = (*this)[rank];
    own.add(
        Launch{.time{own.host}, .correlation = own.correlation, .thread = 1, .name = builder.string(name)});
  }

  analysis::Answers killed_after(uint64_t ns) {
    for (uint32_t rank = 0; rank < is_recorded.size(); ++rank)
      (*this)[rank].add(ProcessEnd{.end{(*this)[0].idle_at() + ns}, .fate = ExitKind::kKilled});
    return builder.answers();
  }

  TraceBuilder& builder = *owned_;
  // By rank, whether its collectives are.
  std::vector<bool> is_recorded;

 private:
  uint64_t arrival_of(const Ranks& ranks) {
    uint64_t time = 0;
    for (const uint32_t rank : ranks)
      time = std::max({time, (*this)[rank].host + 5 * kUs, (*this)[rank].ready_at()});
    return time;
  }

  uint32_t id_of(const Ranks& group) {
    const auto [entry, is_new] = ids_.try_emplace(group, ids_.size() + 1);
    std::string name;
    for (const uint32_t rank : group) name += (name.empty() ? "" : " ") + std::to_string(rank);
    for (uint32_t member = 0; is_new && member < group.size(); ++member) {
      (*this)[group[member]].add(Communicator{.id = entry->second,
                                              .size = static_cast<uint32_t>(group.size()),
                                              .name = builder.string(name),
                                              .key = entry->second,
                                              .member = member});
    }
    return entry->second;
  }

  std::map<Ranks, uint32_t> ids_;
  std::map<std::tuple<uint32_t, uint32_t, std::string>, uint64_t> counts_;
};

}  // namespace gputap::test
