#include <algorithm>
#include <map>
#include <tuple>
#include <vector>

#include "replay/scenario.h"

namespace gputap::replay {
namespace {

// Ranks' pieces are compared by kind, since the median of each single one would leave out all the noise.
enum class Side : uint8_t { kWork, kCall, kBeforeCall };
using PieceKey = std::tuple<Side, model::NameId, model::StackId>;

struct RankTotals {
  std::map<PieceKey, double> ns;
  double steps = 0;
};

// `visit(process, key, node, is_measured)`. The time in collectives is nobody's own.
void for_each_piece(const Graph& graph, const auto& visit) {
  for (Index index = 0; index < graph.work().size(); ++index) {
    const Work& work = graph.work()[index];
    if (work.activity.kind != model::ActivityKind::kCommunication)
      visit(work.activity.process(), PieceKey{Side::kWork, work.activity.name, work.activity.context.stack},
            graph.data().work_nodes[index], work.is_measured);
  }
  for (Index index = 0; index < graph.host().size(); ++index) {
    const HostTime& host = graph.host()[index];
    const HostTime& call = graph.host()[host.call];
    if (host.kind != HostKind::kOtherRanks)
      visit(host.process,
            PieceKey{host.is_call() ? Side::kCall : Side::kBeforeCall, call.name, call.context.stack},
            graph.data().host_nodes[index], host.is_measured);
  }
}

// The stages of a pipeline have too little in common.
bool runs_same_program(const RankTotals& rank, const RankTotals& other) {
  const auto shared =
      std::ranges::count_if(other.ns, [&](const auto& each) { return rank.ns.contains(each.first); });
  return 2 * static_cast<size_t>(shared) >= std::max(rank.ns.size(), other.ns.size());
}

}  // namespace

bool Scenario::bring_to_median(uint32_t process) {
  std::map<uint32_t, RankTotals> ranks;
  for (const Track& track : data().tracks)
    ranks[track.window.process].steps += static_cast<double>(track.work_ends.size() - 1);
  for_each_piece(*graph_, [&](uint32_t owner, const PieceKey& key, NodeId node, bool is_measured) {
    if (is_measured) ranks[owner].ns[key] += states_[node].ns;
  });
  const auto own = ranks.extract(process);
  if (own.empty()) return false;
  std::erase_if(ranks, [&](const auto& other) { return !runs_same_program(own.mapped(), other.second); });
  if (ranks.empty()) return false;

  std::map<PieceKey, double> factors;
  std::vector<double> others;
  for (const auto& [key, ns] : own.mapped().ns) {
    others.clear();
    for (const auto& [id, other] : ranks)
      others.push_back(other.ns.contains(key) ? other.ns.at(key) / other.steps : 0);
    std::ranges::sort(others);
    const double median = (others[(others.size() - 1) / 2] + others[others.size() / 2]) / 2;
    if (ns > 0) factors[key] = median * own.mapped().steps / ns;
  }
  for_each_piece(*graph_, [&](uint32_t owner, const PieceKey& key, NodeId node, bool /*is_measured*/) {
    if (const auto factor = owner == process ? factors.find(key) : factors.end(); factor != factors.end())
      states_[node].ns *= factor->second;
  });
  return true;
}

}  // namespace gputap::replay
