// What each communicator moved, and how fast.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "analysis/process_ref.h"
#include "model/collective_log.h"

namespace gputap::analysis {

// Those of one kind and size. The times are sums over them, and for each the mean of its members.
struct CollectiveTotals {
  uint64_t kernel_ns() const { return transfer_ns + waited_ns; }

  CollectiveKind kind{};
  Maybe64 bytes;
  uint64_t count = 0;
  uint64_t transfer_ns = 0;
  uint64_t waited_ns = 0;
  // Of both those, behind its device's computing.
  uint64_t hidden_ns = 0;
  // Of the ones whose transfer could be timed.
  std::optional<double> bus_bytes_per_second;
};

struct CommunicatorSummary {
  // Without every member, waiting may pass for transfer, and a bandwidth is the least that it can be.
  bool is_whole() const { return traced == size; }

  model::GroupId group = 0;
  std::string name;
  std::string description;
  uint32_t size = 0;
  uint32_t traced = 0;
  std::vector<uint32_t> ranks;
  // The member that the others wait for, where the job has a straggler.
  std::optional<ProcessRef> straggler;
  // The costliest first.
  std::vector<CollectiveTotals> collectives;
};

class CommunicatorTotals {
 public:
  explicit CommunicatorTotals(const model::Communicators& groups) : groups_(groups) {}

  void add(const model::MatchedCollective& collective);
  // One for each group, by its id.
  std::vector<CommunicatorSummary> finish() const;

 private:
  struct Sums {
    uint64_t count = 0;
    double transfer_ns = 0;
    double waited_ns = 0;
    double hidden_ns = 0;
    uint64_t timed = 0;
    double timed_ns = 0;
  };

  const model::Communicators& groups_;
  // The bytes are one more than they are, and 0 where they are not known.
  std::map<std::tuple<model::GroupId, CollectiveKind, uint64_t>, Sums> sums_;
};

}  // namespace gputap::analysis
