#include "analysis/ranks/differences.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <tuple>

#include "analysis/device_time.h"
#include "model/activity_scan.h"
#include "schema/gpu_identity.h"

namespace gputap::analysis {
namespace {

constexpr size_t kListed = 3;
constexpr size_t kLeastKernelsOfAll = 3;
constexpr double kLeastLowerClock = 0.97;

// A line's work of one kind. Without a line, names and ranges stand for it.
struct Place {
  auto operator<=>(const Place&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm

  TimeCategory category{};
  model::PlaceId line = 0;
  model::NameId name = 0;
  model::RangesId ranges = 0;
};

// In the late rank's time.
struct Times {
  double extra() const { return own - peers; }
  void add(const Times& other) { *this = {own + other.own, peers + other.peers, cause}; }

  double own = 0;
  double peers = 0;
  // The late rank's costliest.
  Cause cause;
};

class Comparer {
 public:
  Comparer(const model::Model& model, bool shares_device) : model_(model), shares_device_(shares_device) {}

  // Gives the device of its work.
  trace::DeviceKey add(Watched rank, double weight, double Times::*side) {
    CostTable table;
    DeviceTime devices(model_, table);
    trace::DeviceKey device;
    // Its device's time is booked as if it had that alone.
    const auto book = [&](std::span<const model::Activity> batch) {
      for (const model::Activity& activity : batch) {
        if (activity.process() != rank.process || activity.time.begin == 0) continue;
        device = activity.device;
        for (const Booking& booking : devices.add(activity)) table.rows[booking.row].all.add(booking.amount);
      }
    };
    model::scan_activities(model_, {rank.time, {model_.trace().processes()[rank.process].file}}, book);
    std::ranges::stable_sort(table.rows, {}, [](const CostRow& row) { return row.all.exposed_ns; });
    for (const CostRow& row : table.rows) {
      if (!is_own(row.cause)) continue;
      Times& times = times_[place_of(row.cause)][row.cause.name];
      times.*side += weight * static_cast<double>(row.all.exposed_ns);
      if (side == &Times::own) times.cause = row.cause;
    }
    return device;
  }

  // Where most of its kernels' time is in those that are slower by about as much as all together.
  std::optional<Times> all_kernels() const {
    Times all;
    const auto for_each_kernel = [&](const auto& visit) {
      for (const auto& [place, by_name] : times_) {
        if (place.category != TimeCategory::kCompute) continue;
        for (const auto& [name, times] : by_name) visit(times);
      }
    };
    for_each_kernel([&](const Times& times) { all.add(times); });
    double alike_ns = 0;
    size_t alike = 0;
    for_each_kernel([&](const Times& times) {
      // Those that memory bounds lose less with the clock.
      const double ratio = times.extra() * all.peers / (times.peers * all.extra());
      if (!(ratio >= 0.3 && ratio <= 2)) return;
      alike_ns += times.peers;
      ++alike;
    });
    return all.extra() > 0 && alike >= kLeastKernelsOfAll && alike_ns >= 0.8 * all.peers ? std::optional(all)
                                                                                         : std::nullopt;
  }

  std::vector<Difference> by_place() const {
    std::vector<Difference> differences;
    for (const auto& [place, by_name] : times_) {
      Times sum =
          std::ranges::max_element(by_name, {}, [](const auto& each) { return each.second.extra(); })->second;
      sum.own = sum.peers = 0;
      for (const auto& [name, times] : by_name) sum.add(times);
      if (sum.extra() <= 0) continue;
      const Cause& cause = sum.cause;
      differences.push_back({kind_of(cause), cause.category,
                             std::string(cause.name != 0 ? model_.names()[cause.name] : ""),
                             model_.site(cause.context), static_cast<uint64_t>(sum.extra()), cause.evidence,
                             sum.own, sum.peers});
    }
    return differences;
  }

 private:
  bool is_own(const Cause& cause) const {
    using enum TimeCategory;
    return cause.category != kCommunication && cause.category != kOtherRanks &&
           cause.category != kRecording && cause.category != kStreamWait && cause.category != kUnknown &&
           (cause.category != kQueue || !shares_device_);
  }

  Place place_of(const Cause& cause) const {
    const model::PlaceId line = model_.stacks().line_of(cause.context.stack);
    if (line != 0) return {cause.category, line};
    return is_idle(cause.category) ? Place{cause.category, 0, 0, cause.context.ranges}
                                   : Place{cause.category, 0, cause.name};
  }

  static Difference::Kind kind_of(const Cause& cause) {
    if (!is_idle(cause.category))
      return cause.category == TimeCategory::kCompute ? Difference::Kind::kKernel : Difference::Kind::kCopy;
    return cause.category == TimeCategory::kHostBusy && cause.context.phase == model::Phase::kData
               ? Difference::Kind::kLoader
               : Difference::Kind::kHost;
  }

  const model::Model& model_;
  bool shares_device_;
  std::map<Place, std::map<model::NameId, Times>> times_;
};

// 0 where no telemetry was taken.
double clock_of(const trace::Trace& trace, const trace::DeviceKey& device,
                std::span<const TelemetrySummary> telemetry) {
  for (const TelemetrySummary& gpu : telemetry) {
    if (is_same_gpu(gpu.identity, trace.string(trace.device(device).identity)) &&
        gpu.find("clock") != nullptr)
      return gpu.find("clock")->mean();
  }
  return 0;
}

}  // namespace

std::string_view key_of(Difference::Kind kind) {
  constexpr std::array kKeys{"host", "loader", "kernel", "copy", "clock", "all_kernels", "transfers"};
  return kKeys[static_cast<size_t>(kind)];
}

std::vector<Difference> differences_of(const model::Model& model, Watched late,
                                       std::span<const Watched> peers, uint64_t excess_ns, bool shares_device,
                                       std::span<const TelemetrySummary> telemetry) {
  Comparer comparer(model, shares_device);
  const double own_clock = clock_of(model.trace(), comparer.add(late, 1, &Times::own), telemetry);
  double peers_clock = 0;
  for (const Watched& peer : peers) {
    const double weight = static_cast<double>(late.time.ns()) /
                          static_cast<double>(std::max<uint64_t>(peer.time.ns(), 1) * peers.size());
    peers_clock =
        std::max(peers_clock, clock_of(model.trace(), comparer.add(peer, weight, &Times::peers), telemetry));
  }
  std::vector<Difference> differences = comparer.by_place();
  if (const std::optional<Times> all = comparer.all_kernels()) {
    std::erase_if(differences, [](const Difference& each) { return each.kind == Difference::Kind::kKernel; });
    const bool is_throttled = own_clock != 0 && own_clock < kLeastLowerClock * peers_clock;
    differences.push_back({.kind = is_throttled ? Difference::Kind::kClock : Difference::Kind::kAllKernels,
                           .extra_ns = static_cast<uint64_t>(all->extra()),
                           .own = is_throttled ? own_clock : all->own,
                           .peers = is_throttled ? peers_clock : all->peers});
  }
  std::erase_if(differences, [&](const Difference& each) { return each.extra_ns < excess_ns / 5; });
  std::ranges::stable_sort(differences, std::greater(), &Difference::extra_ns);
  differences.resize(std::min(differences.size(), kListed));
  return differences;
}

}  // namespace gputap::analysis
