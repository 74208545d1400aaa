#include "import/overtaken_work.h"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <map>
#include <numeric>

#include "base/system.h"
#include "import/import_facts.h"
#include "schema/collectives.h"
#include "store/block_reader.h"

namespace gputap::formats {
namespace {

// Shorter work is never doubted.
constexpr uint64_t kLeastDoubtedNs = kMillisecond;
// Neighbours overlap by less than this, as do a kernel and one that was launched to depend on it.
constexpr uint64_t kNeighboursSlackNs = 100 * kMicrosecond;
// A few dependent launches can end before the kernel that let them start.
constexpr int64_t kManyOvertakers = 8;
constexpr int64_t kSeveralOvertakers = 3;
// An outlier is about 64 times as long as the other runs of its kernel.
constexpr size_t kOutlierOctaves = 6;
constexpr uint64_t kLeastOtherRuns = 4;
// It bounds memory, and changes no result.
constexpr size_t kWorkPerBatch = 1 << 14;

// Process, device and queue.
using QueueKey = std::array<uint32_t, 3>;

struct QueuedWork {
  QueueKey queue{};
  uint64_t begin = 0;
  uint64_t end = 0;
  uint64_t correlation = 0;
  // Work of one name and about one size takes about as long each time.
  std::pair<uint32_t, uint64_t> name_and_size;
  bool is_kernel = false;
  Backend backend{};
};

struct Suspect {
  QueuedWork work;
  int64_t overtakers = 0;
  // The rest of its graph, whose branches can share a stream.
  int64_t siblings = 0;
};

// How many of all the times that it is given lie at or before each of some moments.
class TimeRanks {
 public:
  void add_moment(uint64_t ns) { moments_.push_back(ns); }
  void start() {
    std::ranges::sort(moments_);
    counts_.resize(moments_.size() + 1);
  }
  void count(uint64_t ns) { ++counts_[place_of(ns)]; }
  void finish() { std::partial_sum(counts_.begin(), counts_.end(), counts_.begin()); }
  int64_t until(uint64_t moment) const { return counts_[place_of(moment)]; }

 private:
  size_t place_of(uint64_t ns) const {
    return static_cast<size_t>(std::ranges::lower_bound(moments_, ns) - moments_.begin());
  }

  std::vector<uint64_t> moments_;
  std::vector<int64_t> counts_;
};

class OvertakingSearch {
 public:
  explicit OvertakingSearch(store::TraceFile& trace) : trace_(trace), facts_(trace) {}

  std::vector<OvertakenWork> run() {
    if (is_all_in_order()) return {};
    for_each_work({0, UINT64_MAX}, [&](const QueuedWork& work) { add(work); });
    count_overtakers();
    std::vector<OvertakenWork> found;
    for (const Suspect& suspect : suspects_) {
      if (is_impossible(suspect))
        found.push_back({suspect.work.begin, suspect.work.end, static_cast<uint64_t>(suspect.overtakers)});
    }
    return found;
  }

 private:
  struct Queue {
    QueuedWork last;
    uint64_t count = 0;
    uint64_t overlaps = 0;
    uint64_t suspects = 0;
  };

  void for_each_work(store::TimeSpan span, const std::function<void(const QueuedWork&)>& visit) {
    const auto convert = [&]<DeviceWork Record>(const Record& record) {
      QueuedWork work{{record.process, record.agent, record.queue},
                      record.begin.value,
                      record.end.value,
                      record.correlation};
      work.backend = record.backend;
      if constexpr (std::is_same_v<Record, Dispatch>) {
        work.is_kernel = true;
        work.name_and_size = {record.name.id, std::bit_width(record.grid_x * record.grid_y * record.grid_z)};
        // rocprof's tracer gives neither a grid nor a true queue.
        if (!facts_.is_kineto && record.queue == 0 && record.grid_x == 0) return;
      } else {
        work.name_and_size = {0, std::bit_width(record.bytes.value_or(0))};
        // rocprof's copies have no queue.
        if (!facts_.is_kineto) return;
      }
      if (work.begin != 0) visit(work);
    };
    store::BlockReader reader;
    for (const store::Block& block : trace_.blocks()) {
      if (block.header.kind == store::BlockKind::kEvents && block.header.end_ns >= span.begin &&
          block.header.begin_ns <= span.end)
        reader.read(trace_, block, convert);
    }
  }

  // Most files list each queue's work as it ran, which spares them the search.
  bool is_all_in_order() {
    std::map<QueueKey, store::TimeSpan> latest;
    bool is_in_order = true;
    for_each_work({0, UINT64_MAX}, [&](const QueuedWork& work) {
      store::TimeSpan& before = latest[work.queue];
      is_in_order = is_in_order && work.begin >= before.begin && work.end + kNeighboursSlackNs > before.end;
      before = {work.begin, std::max(before.end, work.end)};
    });
    return is_in_order;
  }

  static size_t octave_of(const QueuedWork& work) { return std::bit_width(work.end - work.begin); }

  void add(const QueuedWork& work) {
    ++durations_[work.name_and_size][octave_of(work)];
    Queue& queue = queues_[work.queue];
    const uint64_t shorter = std::min(work.end - work.begin, queue.last.end - queue.last.begin);
    if (std::min(work.end, queue.last.end) > std::max(work.begin, queue.last.begin) + shorter / 2)
      ++queue.overlaps;
    queue.last = work;
    ++queue.count;
    if (work.end - work.begin >= kLeastDoubtedNs) batch_.push_back(work);
    if (batch_.size() == kWorkPerBatch) count_overtakers();
  }

  // In a queue that keeps its order, as many end before a kernel's end as begin before its start.
  void count_overtakers() {
    struct Order {
      TimeRanks begins;
      TimeRanks ends;
      std::map<uint64_t, int64_t> by_correlation;
    };
    if (batch_.empty()) return;
    std::map<QueueKey, Order> orders;
    store::TimeSpan span;
    for (const QueuedWork& work : batch_) {
      Order& order = orders[work.queue];
      order.begins.add_moment(work.begin);
      order.ends.add_moment(work.end - kNeighboursSlackNs);
      if (work.correlation != 0) order.by_correlation.emplace(work.correlation, -1);
      span.widen({work.begin, work.end});
    }
    for (auto& [queue, order] : orders) {
      order.begins.start();
      order.ends.start();
    }
    for_each_work(span, [&](const QueuedWork& work) {
      const auto found = orders.find(work.queue);
      if (found == orders.end()) return;
      Order& order = found->second;
      order.begins.count(work.begin);
      order.ends.count(work.end);
      if (const auto launch = order.by_correlation.find(work.correlation);
          launch != order.by_correlation.end())
        ++launch->second;
    });
    for (auto& [queue, order] : orders) {
      order.begins.finish();
      order.ends.finish();
    }
    for (const QueuedWork& work : std::exchange(batch_, {})) {
      Order& order = orders[work.queue];
      const int64_t others_begun = order.begins.until(work.begin) - 1;
      const int64_t overtakers = order.ends.until(work.end - kNeighboursSlackNs) - others_begun;
      if (overtakers <= 0) continue;
      suspects_.push_back({work, overtakers, order.by_correlation[work.correlation]});
      ++queues_[work.queue].suspects;
    }
  }

  bool is_outlier(const QueuedWork& work) const {
    const auto& counts = durations_.at(work.name_and_size);
    const uint64_t all = std::accumulate(counts.begin(), counts.end(), uint64_t{0});
    const uint64_t far_shorter =
        std::accumulate(counts.begin(), counts.begin() + octave_of(work) - kOutlierOctaves + 1, uint64_t{0});
    return far_shorter >= kLeastOtherRuns && far_shorter >= all / 5 * 4;
  }

  bool is_impossible(const Suspect& suspect) const {
    const QueuedWork& work = suspect.work;
    // In a file that was merged from several, the streams of different processes have one number.
    if (work.backend == Backend::kCuda && facts_.processes.size() == 1 &&
        suspect.overtakers - suspect.siblings >= (is_outlier(work) ? 1 : kManyOvertakers))
      return true;
    // Several streams can share a queue of AMD's, and there one can wait long for other ranks.
    if (work.is_kernel && may_wait_for_other_ranks(trace_.text({work.name_and_size.first}))) return false;
    const Queue& queue = queues_.at(work.queue);
    const bool is_otherwise_serial = queue.overlaps <= 2 * queue.suspects + queue.count / 100;
    return is_otherwise_serial && suspect.overtakers >= kSeveralOvertakers && is_outlier(work);
  }

  store::TraceFile& trace_;
  ImportFacts facts_;
  std::map<QueueKey, Queue> queues_;
  // How many runs took a time of each octave.
  std::map<std::pair<uint32_t, uint64_t>, std::array<uint32_t, 65>> durations_;
  std::vector<QueuedWork> batch_;
  std::vector<Suspect> suspects_;
};

}  // namespace

std::vector<OvertakenWork> find_overtaken_work(store::TraceFile& trace) {
  return OvertakingSearch(trace).run();
}

}  // namespace gputap::formats
