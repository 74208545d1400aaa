#include "analysis/straggler.h"

#include <algorithm>

#include "analysis/findings.h"
#include "base/system.h"

namespace gputap::analysis {
namespace {

// Samples are coarse, so a rank must wait this much longer to count as waiting for another.
constexpr uint64_t kLeastSampledWait = kSecond / 2;

// The waiting that each rank caused. No clock is compared.
class Lateness {
 public:
  explicit Lateness(size_t processes) : by_process_(processes) {}

  void add(const model::MatchedCollective& collective) {
    const auto wait_of = [&](const model::CollectiveMember& member) {
      return static_cast<double>(member.time.ns() - collective.members[0].time.ns()) *
             static_cast<double>(collective.count);
    };
    double waits_ns = 0;
    for (const model::CollectiveMember& member : collective.members) waits_ns += wait_of(member);
    Caused& last = by_process_[collective.members[0].process];
    const double lead_ns = wait_of(collective.members[1]);
    last.count += collective.count;
    last.mean_waits_ns += waits_ns / static_cast<double>(collective.members.size() - 1);
    last.waits_ns += waits_ns;
    last.inferred_ns += collective.evidence == model::Evidence::kInferred ? waits_ns : 0;
    last.lead_ns += lead_ns;
    last.longest_lead_ns = std::max(last.longest_lead_ns, lead_ns / static_cast<double>(collective.count));
    for (const model::CollectiveMember& member : collective.members) {
      Caused& own = by_process_[member.process];
      own.waited_ns += wait_of(member);
      own.leads_seen_ns += lead_ns;
      own.lead_by_chance_ns += lead_ns / static_cast<double>(collective.members.size());
    }
    collectives_ += collective.count;
  }

  bool is_empty() const { return collectives_ == 0; }

  std::optional<Straggler> straggler(std::span<const Rank> ranks, double span_ns,
                                     std::string_view shown_by) const {
    const Rank& rank = *std::ranges::max_element(
        ranks, {}, [&](const Rank& each) { return by_process_[each.process].recurring_lead_ns(); });
    const Caused& caused = by_process_[rank.process];
    // It must be nearer to causing all the waiting of its groups than to the share that chance gives each
    // member.
    if (caused.recurring_lead_ns() < kLeastFindingShare * span_ns ||
        2 * caused.lead_ns < caused.leads_seen_ns + caused.lead_by_chance_ns)
      return std::nullopt;

    const auto whole = [](double ns) { return static_cast<uint64_t>(std::min(ns, 1e19)); };
    Straggler straggler{
        rank.who,
        shown_by,
        2 * caused.inferred_ns > caused.waits_ns ? model::Evidence::kInferred : model::Evidence::kRecorded,
        collectives_,
        whole(caused.mean_waits_ns),
        std::min(caused.mean_waits_ns / span_ns, 1.0)};
    for (const Rank& each : ranks)
      straggler.ranks.push_back(
          {each.who, whole(by_process_[each.process].waited_ns), by_process_[each.process].count});
    return straggler;
  }

  // Samples show a sum, and no single collective.
  void forget_counts() {
    collectives_ = 0;
    for (Caused& caused : by_process_) caused.longest_lead_ns = 0;
  }

 private:
  struct Caused {
    // To be late once is a pause.
    double recurring_lead_ns() const {
      return 2 * longest_lead_ns > lead_ns ? lead_ns - longest_lead_ns : lead_ns;
    }

    double waited_ns = 0;
    // Of its collectives, whoever came last.
    double leads_seen_ns = 0;
    double lead_by_chance_ns = 0;
    // The rest is of those to which it came last.
    uint64_t count = 0;
    double waits_ns = 0;
    double mean_waits_ns = 0;
    double inferred_ns = 0;
    // By how much it came after all others, which is what mending it alone would save.
    double lead_ns = 0;
    double longest_lead_ns = 0;
  };

  std::vector<Caused> by_process_;
  uint64_t collectives_ = 0;
};

// All the time that each host was seen inside collectives, as if it were one.
void add_samples(const model::Model& model, std::span<const Rank> ranks, Lateness& lateness) {
  std::vector<model::CollectiveMember> members;
  for (const Rank& rank : ranks) {
    uint64_t& waited_ns = members.emplace_back(model::CollectiveMember{rank.process}).time.end;
    model::HostReader(model, rank.process)
        .silences.divide(
            trace::kAllTime,
            [&](const model::Delay& delay, trace::Interval part) {
              waited_ns += delay.kind == model::DelayKind::kOtherRanks ? part.ns() : 0;
            },
            [](trace::Interval /*rest*/) {});
  }
  std::ranges::stable_sort(members, {},
                           [](const model::CollectiveMember& member) { return member.time.end; });
  if (members[1].time.end < 2 * members[0].time.end + kLeastSampledWait) return;
  lateness.add({.members = members, .evidence = model::Evidence::kInferred});
  lateness.forget_counts();
}

}  // namespace

std::optional<Straggler> find_straggler(const model::Model& model, std::span<const Rank> ranks,
                                        double span_ns, const model::CollectiveLog& kernels,
                                        const model::CollectiveLog& ranges) {
  if (ranks.size() < 2) return std::nullopt;
  Lateness lateness(model.trace().processes().size());
  for (const model::CollectiveLog* log : {&kernels, &ranges}) {
    log->match([&](const model::MatchedCollective& collective) { lateness.add(collective); });
    if (!lateness.is_empty())
      return lateness.straggler(ranks, span_ns, log == &kernels ? "kernels" : "ranges");
  }
  add_samples(model, ranks, lateness);
  return lateness.straggler(ranks, span_ns, "samples");
}

}  // namespace gputap::analysis
