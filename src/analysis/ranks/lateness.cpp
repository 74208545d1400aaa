#include "analysis/ranks/lateness.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/findings.h"
#include "base/median.h"

namespace gputap::analysis {
namespace {

// Of the other ranks' own time, and of all the time. Equal GPUs differ by a few percent.
constexpr double kLeastExcess = 0.05;
constexpr double kLeastShare = 0.02;
constexpr double kLeastShareOnOneDevice = 0.1;
// That noise alone gives a job a straggler.
constexpr double kFalseAlarms = 0.01;
constexpr size_t kLeastLateRounds = 3;
constexpr size_t kLeastRoundsOfOutlier = 6;
constexpr size_t kLeastRoundsOfChange = 4;

double real(uint64_t number) { return static_cast<double>(number); }

// The lower one, so that of two ranks it is the quicker. A copy, since sums follow the order.
double median_of(std::vector<double> values) { return lower_median(values); }

// To be late once is a pause, so the greatest counts as the second. Gives what that took off.
double cap_greatest(std::vector<double>& values) {
  std::ranges::partial_sort(values, values.begin() + 2, std::greater());
  return std::exchange(values[0], values[1]) - values[1];
}

struct Member {
  double own_share() const { return own_ns / real(rounds->ns); }
  double recurring_share() const { return (own_ns - once_ns) / real(rounds->ns); }

  uint32_t process = 0;
  const Rounds* rounds = nullptr;
  double own_ns = 0;
  // For each round, its own time beyond the median rank's then.
  std::vector<double> excesses;
  double once_ns = 0;
  double variance = 0;
  uint64_t last = 0;
};

// A round of the reference rank, with the share of their own in those of all ranks that fall in it.
struct CommonRound {
  std::vector<double> shares;
  // Only until the members are sorted.
  Member* last = nullptr;
  double greatest = 0;
  double median = 0;
};

class Comparison {
 public:
  Comparison(std::vector<Member> members, const Waits& waits, double least_share)
      : members_(std::move(members)), waits_(waits), least_share_(least_share) {
    std::ranges::stable_sort(members_, {}, [](const Member& each) { return each.rounds->all.size(); });
    reference_ = members_[members_.size() / 2].rounds;
    gather_rounds();
    for (Member& member : members_) measure(member);
    std::ranges::stable_sort(members_, {}, &Member::recurring_share);
  }

  Lateness result() const {
    Lateness lateness;
    for (const Member& each : members_) {
      lateness.excess_ns[each.process] =
          (each.own_share() - median_beside(each).own_share()) * real(each.rounds->ns);
      lateness.last[each.process] = each.last;
    }
    // One that nobody waits for only runs ahead, as a sender can.
    for (auto each = members_.rbegin();
         each != members_.rend() && is_excessive(*each) && lateness.stragglers.empty(); ++each) {
      if (waits_.of(each->process).caused_ns > 0 && is_persistent(*each))
        lateness.stragglers = late_with(*each);
    }
    if (lateness.stragglers.empty()) lateness.changing_share = changing_share();
    return lateness;
  }

 private:
  static double share_of(const Round& round) { return real(round.own_ns) / real(round.time.ns()); }

  // Null where the reference has none then.
  CommonRound* common_of(const Round& round) {
    const uint64_t middle = std::midpoint(round.time.begin, round.time.end);
    const auto found = std::ranges::upper_bound(reference_->all, middle, {},
                                                [](const Round& each) { return each.time.end; });
    return found != reference_->all.end() && found->time.begin <= middle
               ? &common_[static_cast<size_t>(found - reference_->all.begin())]
               : nullptr;
  }

  void gather_rounds() {
    common_.resize(reference_->all.size());
    std::vector<double> overall;
    for (Member& member : members_) {
      for (const Round& round : member.rounds->all) {
        member.own_ns += real(round.own_ns);
        CommonRound* common = common_of(round);
        if (common == nullptr) continue;
        if (common->shares.emplace_back(share_of(round)) > common->greatest)
          std::tie(common->last, common->greatest) = std::pair(&member, share_of(round));
      }
      overall.push_back(member.own_share());
    }
    usual_share_ = median_of(overall);
    for (CommonRound& each : common_) {
      each.median = 2 * each.shares.size() > members_.size() ? median_of(each.shares) : usual_share_;
      if (each.greatest <= each.median * (1 + kLeastExcess / 2)) continue;
      ++each.last->last;
      ++rounds_with_last_;
    }
  }

  void measure(Member& member) {
    for (const Round& round : member.rounds->all) {
      const CommonRound* common = common_of(round);
      member.excesses.push_back((share_of(round) - (common != nullptr ? common->median : usual_share_)) *
                                real(round.time.ns()));
    }
    std::vector<double> capped = member.excesses;
    member.once_ns = cap_greatest(capped);
    const std::vector<double>& noise = capped.size() >= kLeastRoundsOfOutlier ? capped : member.excesses;
    const double mean = std::reduce(noise.begin(), noise.end()) / real(noise.size());
    for (const double each : noise) member.variance += (each - mean) * (each - mean) / real(noise.size() - 1);
    variances_ += member.variance;
  }

  // Of the others, which are sorted.
  const Member& median_beside(const Member& member) const {
    const size_t middle = (members_.size() - 2) / 2;
    return members_[&member <= &members_[middle] ? middle + 1 : middle];
  }

  double excess_of(const Member& member) const {
    return member.recurring_share() - median_beside(member).recurring_share();
  }

  bool is_excessive(const Member& member) const {
    std::vector<double> durations;
    durations.reserve(member.rounds->all.size());
    for (const Round& round : member.rounds->all) durations.push_back(real(round.time.ns()));
    const double usual_ns = real(member.rounds->ns) - cap_greatest(durations);
    return excess_of(member) >= kLeastExcess * median_beside(member).recurring_share() &&
           excess_of(member) * real(member.rounds->ns) >= least_share_ * usual_ns;
  }

  // The noise is that of the others, since a straggler may be late in only some rounds.
  bool is_persistent(const Member& member) const {
    const double others = real(members_.size() - 1);
    const double rounds = real(member.excesses.size());
    const double deviation =
        std::sqrt(std::max(variances_ - member.variance, 0.0) / others * (1 + 2 / others) * rounds);
    // The greatest of so many normal values, widened as Student's is where few samples gave the deviation.
    const double normal = std::sqrt(2 * std::log((others + 1) / kFalseAlarms));
    const double excess_ns = excess_of(member) * real(member.rounds->ns);
    if (excess_ns < normal * (1 + normal * normal / (4 * others * (rounds - 1))) * deviation) return false;
    const auto late = static_cast<size_t>(
        std::ranges::count_if(member.excesses, [&](double each) { return 2 * each * rounds >= excess_ns; }));
    // Among very many ranks, some get several of the rare delays that all have.
    const bool is_main_cause = 4 * excess_of(member) >= 1 - median_beside(member).recurring_share();
    return late >= std::min(kLeastLateRounds, member.excesses.size()) &&
           (2 * late >= member.excesses.size() || is_main_cause);
  }

  // Empty where the others did not wait for them.
  std::vector<uint32_t> late_with(const Member& first) const {
    std::vector<uint32_t> late{first.process};
    double caused_ns = waits_.of(first.process).caused_ns;
    for (auto each = members_.rbegin();
         each != members_.rend() && 4 * excess_of(*each) >= 3 * excess_of(first); ++each) {
      if (&*each == &first || !is_persistent(*each)) continue;
      // Without the groups' names, those that come late together may be in a shorter collective of their own.
      if (waits_.of(first.process).is_inferred()) return {};
      if (&*each > &first) continue;
      late.push_back(each->process);
      caused_ns += waits_.of(each->process).caused_ns;
    }
    if (4 * caused_ns < excess_of(first) * real(first.rounds->ns)) late.clear();
    return late;
  }

  std::optional<double> changing_share() const {
    const uint64_t most = std::ranges::max(members_, {}, &Member::last).last;
    if (rounds_with_last_ < kLeastRoundsOfChange || 2 * rounds_with_last_ < common_.size() ||
        real(most) > real(rounds_with_last_) * (0.25 + 1 / real(members_.size())))
      return {};
    std::vector<double> waits;
    for (size_t round = 0; round < common_.size(); ++round) {
      const std::vector<double>& shares = common_[round].shares;
      const double mean =
          std::reduce(shares.begin(), shares.end()) / real(std::max<size_t>(shares.size(), 1));
      waits.push_back((common_[round].greatest - mean) * real(reference_->all[round].time.ns()));
    }
    cap_greatest(waits);
    const double share = std::reduce(waits.begin(), waits.end()) / real(reference_->ns);
    return share >= std::max(kLeastFindingShare, least_share_) ? std::optional(share) : std::nullopt;
  }

  std::vector<Member> members_;
  const Waits& waits_;
  double least_share_;
  const Rounds* reference_ = nullptr;
  std::vector<CommonRound> common_;
  double usual_share_ = 0;
  double variances_ = 0;
  uint64_t rounds_with_last_ = 0;
};

}  // namespace

Lateness lateness_of(std::span<const uint32_t> job, std::span<const Rounds> rounds, const Waits& waits,
                     bool shares_device) {
  std::vector<Member> members;
  for (const uint32_t process : job) {
    if (rounds[process].all.size() > 1) members.push_back({process, &rounds[process]});
  }
  if (members.size() < 2) return {};
  return Comparison(std::move(members), waits, shares_device ? kLeastShareOnOneDevice : kLeastShare).result();
}

}  // namespace gputap::analysis
