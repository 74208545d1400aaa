// Who waited for whom in the steady rounds, as the matched collectives show it.
#pragma once

#include <boost/pending/disjoint_sets.hpp>
#include <map>
#include <span>
#include <vector>

#include "analysis/ranks/rounds.h"

namespace gputap::analysis {

class Waits {
 public:
  struct OfProcess {
    // These two are of all collectives but the first and the warm-up's: its own waits, and where it came last
    // the mean of the others'.
    double waited_ns = 0;
    double awaited_ns = 0;
    // Where it came last, the longest wait of each, and the part of that which only names and times show.
    double caused_ns = 0;
    double inferred_ns = 0;
    // In sends and receives, with nothing computed meanwhile.
    double transfer_waits_ns = 0;

    bool is_inferred() const { return 2 * inferred_ns > caused_ns; }
  };

  // It books the transfers to their rounds.
  explicit Waits(std::span<Rounds> rounds);

  void add(const model::MatchedCollective& collective);

  uint64_t collectives() const { return collectives_; }
  const OfProcess& of(uint32_t process) const { return processes_[process]; }
  // The processes that wait for each other, directly or through others.
  std::vector<std::vector<uint32_t>> jobs();
  // The waiting that each process caused there.
  const std::map<model::GroupId, std::map<uint32_t, double>>& by_group() const { return by_group_; }
  // How many went either way between two processes, the lower first.
  const std::map<std::pair<uint32_t, uint32_t>, uint64_t>& transfers() const { return transfers_; }

 private:
  void add_totals(const model::MatchedCollective& collective, double weight);
  void add_transfer(const model::CollectiveMember& member, double weight);

  std::span<Rounds> rounds_;
  std::vector<OfProcess> processes_;
  boost::disjoint_sets_with_storage<> joined_;
  size_t ranks_;
  uint64_t collectives_ = 0;
  std::map<model::GroupId, std::map<uint32_t, double>> by_group_;
  std::map<std::pair<uint32_t, uint32_t>, uint64_t> transfers_;
};

}  // namespace gputap::analysis
