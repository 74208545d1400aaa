#include "replay/track_builder.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <span>
#include <string_view>

#include "base/name_pattern.h"
#include "base/words.h"
#include "model/nesting.h"
#include "replay/queues.h"

namespace gputap::replay {
namespace {

// By which a device's clock may be off its host's.
constexpr double kSkewNs = 50'000;
// A call that takes this much longer than three usual ones may have waited for room.
constexpr double kLeastBlockingNs = 10'000;
// From the end of the work to the next call of a thread that a callback woke.
constexpr double kLongestCallbackNs = 2'000'000;

bool waits_for_device(std::string_view call) {
  constexpr std::array kNames{"{cu,cuda,hip}{Device,Thread,Ctx,ExecutionCtx}Synchronize",
                              "{cuda,hip}Free{,Array,Host}", "cuMemFree{,Host}", "hipHostFree"};
  return matches_any(kNames, without_variant(call));
}

bool waits_for_queue(std::string_view call) {
  return matches_any(std::array{"{cu,cuda,hip}Stream{Synchronize,Query}", "clFinish"}, without_variant(call));
}

bool calls_back(std::string_view call) {
  return matches_pattern("{cu,cuda,hip}LaunchHostFunc", without_variant(call));
}

HostKind kind_of(const OwnCall& call, double own_ns) {
  if (call.loads_code || call.role == CallRole::kLoadsCode) return HostKind::kCodeLoading;
  if (call.role == CallRole::kAllocates) return HostKind::kAllocation;
  if (call.role == CallRole::kCopies) return HostKind::kCopy;
  if (call.role == CallRole::kWaits) return HostKind::kWait;
  return own_ns >= model::kLeastSilence ? HostKind::kSlowLaunch : HostKind::kLaunch;
}

class TrackBuilder {
 public:
  TrackBuilder(const model::Model& model, const Excerpt& excerpt, GraphData& graph)
      : model_(model),
        excerpt_(excerpt),
        graph_(graph),
        track_(graph.tracks.back()),
        usual_(UsualTimes::of(excerpt)),
        records_waits_(!excerpt.orders.empty() || !excerpt.synchronizations.empty()),
        queues_(graph, track_.origin, usual_, records_waits_),
        hosts_(model, excerpt, graph, track_.origin),
        works_(excerpt.works),
        last_launch_(track_.origin) {}

  std::vector<HostCollective> build() {
    for (Index call = 0; call < excerpt_.calls.size(); ++call) {
      const uint64_t begin = excerpt_.calls[call].time.begin;
      if (begin < track_.zero) continue;
      pass_to(begin);
      add_call(call);
    }
    pass_to(UINT64_MAX);
    return std::move(hosts_.collectives);
  }

 private:
  // What a thread did last, for traces that do not say what it waits for.
  struct Habits {
    std::optional<QueueKey> queue;
    std::vector<NodeId> event;
  };

  struct Callback {
    NodeId due = kNone;
    model::NameId name = 0;
  };

  const Node& node(NodeId id) const { return graph_.network.nodes[id]; }

  std::span<const LaunchedWork> take_works(const auto& belongs) {
    const auto count = static_cast<size_t>(std::ranges::find_if_not(works_, belongs) - works_.begin());
    return std::exchange(works_, works_.subspan(count)).first(count);
  }

  // Adds all that comes before a call that begins then.
  void pass_to(uint64_t time) {
    while (!works_.empty() && works_[0].call == kNone && works_[0].launched <= time) {
      const LaunchedWork& first = works_[0];
      pass_bounds(first.launched);
      queues_.add(take_works([&](const LaunchedWork& each) {
                    return &each == &first ||
                           (each.call == kNone && each.key == first.key && each.key.second != 0);
                  }),
                  kNone);
    }
    pass_bounds(time);
    for (; next_order_ < excerpt_.orders.size() && excerpt_.orders[next_order_].time <= time; ++next_order_)
      std::visit([&](const auto& row) { queues_.add(row); }, excerpt_.orders[next_order_].row);
  }

  void pass_bounds(uint64_t time) {
    const std::vector<uint64_t>& bounds = track_.window.bounds;
    while (time != 0 && track_.work_ends.size() < bounds.size() && bounds[track_.work_ends.size()] <= time) {
      nodes_.clear();
      queues_.add_fronts({}, nodes_);
      std::erase_if(nodes_, [&](NodeId id) { return id < first_unmarked_; });
      nodes_.push_back(track_.work_ends.empty() ? track_.origin : track_.work_ends.back());
      first_unmarked_ = static_cast<NodeId>(graph_.network.nodes.size());
      track_.work_ends.push_back(queues_.mark(nodes_));
      track_.host_ends.push_back(last_launch_);
    }
  }

  void add_call(Index index) {
    const OwnCall& call = excerpt_.calls[index];
    const std::span<const LaunchedWork> works =
        take_works([&](const LaunchedWork& each) { return each.call == index; });
    Habits& habits = habits_[call.thread];
    if (call.role == CallRole::kRecordsEvent && habits.queue && !records_waits_) {
      habits.event.clear();
      queues_.add_front(*habits.queue, habits.event);
    }
    if (!works.empty()) habits.queue = queue_of(works[0].work.activity);
    const bool only_orders = call.role == CallRole::kRecordsEvent || call.role == CallRole::kMakesStreamWait;
    if (works.empty() && (call.role == CallRole::kPolls || (only_orders && !may_have_blocked(call)))) return;

    add_hidden_wait(call);
    if (works.empty() && call.role == CallRole::kLaunches && calls_back(model_.names()[call.name])) {
      nodes_.clear();
      queues_.add_fronts({}, nodes_);
      callbacks_.push_back({queues_.mark(nodes_), call.name});
    }
    hosts_.open(call, works.empty() ? kNone : static_cast<Index>(graph_.works.size()));
    if (!works.empty() && blocks(index, works.back().work.activity)) {
      add_blocking(call, works);
    } else if (works.empty() &&
               (call.role == CallRole::kWaits || waits_for_device(model_.names()[call.name]))) {
      add_wait(index, habits);
    } else {
      const NodeId launch = add_launch(call, call.gives_work() || only_orders ? habits.queue : std::nullopt);
      queues_.add(works, launch);
      if (!works.empty()) last_launch_ = launch;
    }
    hosts_.close(usual_.call_ns);
  }

  // JAX makes no call to wait: it sleeps until a callback in the queue wakes it. So a long silence that ends
  // right after one was a wait.
  void add_hidden_wait(const OwnCall& call) {
    const double begin = track_.time_of(call.time.begin);
    const auto after = std::ranges::upper_bound(callbacks_, begin, {},
                                                [&](const Callback& each) { return node(each.due).end; });
    if (after == callbacks_.begin()) return;
    const auto [due, name] = after[-1];
    const double woken = node(due).end;
    const double since = hosts_.silent_since(call);
    if (woken - since < model::kLeastSilence ||
        begin - woken > std::min<double>((woken - since) / 4, kLongestCallbackNs))
      return;
    const OwnCall wait{.time{track_.trace_time(since), track_.trace_time(woken)},
                       .context = call.context,
                       .thread = call.thread,
                       .name = name,
                       .step = call.step,
                       .role = CallRole::kWaits,
                       .evidence = model::Evidence::kInferred};
    hosts_.open(wait, kNone);
    graph_.network.link(
        {.from = due, .to = hosts_.add(HostKind::kWait, woken, woken), .kind = EdgeKind::kWait});
    hosts_.close(usual_.call_ns);
  }

  bool may_have_blocked(const OwnCall& call) const {
    return !call.loads_code && static_cast<double>(call.time.ns()) > 3 * usual_.call_ns + kLeastBlockingNs;
  }

  NodeId add_launch(const OwnCall& call, const std::optional<QueueKey>& queue) {
    double begin = track_.time_of(call.time.begin);
    const double end = track_.time_of(call.time.end);
    const NodeId made_room = queue && may_have_blocked(call) ? queues_.made_room(*queue, begin, end) : kNone;
    if (made_room != kNone) begin = end - usual_.call_ns;
    const NodeId id = hosts_.add(kind_of(call, end - begin), begin, end);
    if (made_room != kNone) {
      graph_.network.link(
          {.from = made_room, .to = id, .lag = begin - node(made_room).end, .kind = EdgeKind::kRoom});
    } else if (const NodeId oldest = queue ? queues_.must_make_room(*queue) : kNone;
               oldest != kNone && node(oldest).end <= begin) {
      graph_.network.link({.from = oldest, .to = id, .kind = EdgeKind::kRoom});
    }
    return id;
  }

  // Whether the call returned only once its own work was under way.
  bool blocks(Index index, const model::Activity& work) const {
    if (excerpt_.synchronizations.contains(index)) return true;
    const OwnCall& call = excerpt_.calls[index];
    const bool is_opencl = call.key.first == Backend::kOpenCl;
    if (call.role != CallRole::kCopies || work.time.begin > call.time.end || (is_opencl && records_waits_))
      return false;
    return model::has_waited(call.role, call.time.ns()) ||
           (work.is_pageable && work.name == model_.names().of(Direction::kDeviceToHost)) ||
           (!is_opencl && work.time.end <= call.time.end && !contains(model_.names()[call.name], "Async"));
  }

  void add_blocking(const OwnCall& call, std::span<const LaunchedWork> works) {
    const double begin = track_.time_of(call.time.begin);
    const double end = track_.time_of(call.time.end);
    const double work_begin = std::clamp(track_.time_of(works[0].work.activity.time.begin), begin, end);
    nodes_.clear();
    queues_.add_front(queue_of(works[0].work.activity), nodes_);
    const bool was_behind = std::ranges::any_of(nodes_, [&](NodeId id) { return node(id).end > begin; });
    const double launched = was_behind ? std::min(work_begin, begin + usual_.call_ns) : work_begin;
    last_launch_ = hosts_.add(kind_of(call, 0), begin, launched);
    queues_.add(works, last_launch_);

    // One of pageable memory returns once the last of it is staged.
    const NodeId last = graph_.work_nodes.back();
    const Node work = node(last);
    const bool is_cut = work.begin < end && end < work.end;
    const auto at = static_cast<float>(is_cut ? (end - work.begin) / (work.end - work.begin) : 1);
    const double awaited = work.begin + at * (work.end - work.begin);
    const double woken = std::clamp(awaited, launched, end);
    const NodeId wait = hosts_.add(HostKind::kWait, woken, end);
    graph_.network.link({last, wait, std::min(0.0, woken - awaited), at, EdgeKind::kWait});
  }

  void add_wait(Index index, const Habits& habits) {
    const OwnCall& call = excerpt_.calls[index];
    const double begin = track_.time_of(call.time.begin);
    const double end = track_.time_of(call.time.end);
    nodes_.clear();
    const auto [first, last] = excerpt_.synchronizations.equal_range(index);
    bool is_known = first != last;
    for (auto row = first; row != last; ++row)
      is_known = queues_.add_awaited(row->second, nodes_) && is_known;
    const bool is_of_device = waits_for_device(model_.names()[call.name]);
    if (!is_known && is_of_device) {
      queues_.add_fronts({}, nodes_);
    } else if (!is_known && habits.queue && waits_for_queue(model_.names()[call.name])) {
      queues_.add_front(*habits.queue, nodes_);
    } else if (!is_known) {
      nodes_.insert(nodes_.end(), habits.event.begin(), habits.event.end());
    }
    std::erase_if(nodes_,
                  [&](NodeId id) { return node(id).end > end + std::max(kSkewNs, (end - begin) / 20); });
    double woken = begin;
    for (const NodeId id : nodes_) woken = std::clamp(node(id).end, woken, end);
    if (const NodeId ended = is_known || is_of_device ? kNone : queues_.last_ended(end);
        ended != kNone && node(ended).end > woken + (woken > begin ? kSkewNs : 0)) {
      nodes_.push_back(ended);
      woken = node(ended).end;
    }
    const NodeId wait = hosts_.add(kind_of(call, 0), woken, end);
    for (const NodeId id : nodes_)
      graph_.network.link(
          {.from = id, .to = wait, .lag = std::min(0.0, woken - node(id).end), .kind = EdgeKind::kWait});
  }

  const model::Model& model_;
  const Excerpt& excerpt_;
  GraphData& graph_;
  Track& track_;
  UsualTimes usual_;
  bool records_waits_;
  Queues queues_;
  HostLine hosts_;
  // Those still to come.
  std::span<const LaunchedWork> works_;
  size_t next_order_ = 0;
  NodeId last_launch_;
  // The latest bound's mark stands for the nodes before it.
  NodeId first_unmarked_ = 0;
  std::map<uint32_t, Habits> habits_;
  std::vector<Callback> callbacks_;
  std::vector<NodeId> nodes_;
};

// Without steps, time counts from the start of the first work, as the devices' spans do.
void begin_with_work(GraphData& graph, size_t first_work) {
  Track& track = graph.tracks.back();
  NodeId first = graph.work_nodes[first_work];
  // Ranks that wait in it for others have come already.
  if (graph.works[first_work].activity.kind == model::ActivityKind::kCommunication) --first;
  const double time = graph.network.nodes[first].begin;
  const NodeId start = graph.network.add({time, time, kNone, graph.network.nodes[first].track});
  graph.network.link({.from = first, .to = start, .at = 0});
  track.work_ends[0] = track.host_ends[0] = start;
}

}  // namespace

void add_track(const model::Model& model, const Window& window, const Excerpt& excerpt, GraphData& graph,
               std::vector<HostCollective>& collectives) {
  const auto own =
      std::ranges::find_if(excerpt.works, [](const LaunchedWork& each) { return each.launched != 0; });
  if (own == excerpt.works.end()) return;
  const bool has_steps = window.first_step != 0;
  const size_t first_work = graph.works.size();
  const NodeId origin = graph.network.add({.track = static_cast<Index>(graph.tracks.size())});
  graph.tracks.push_back(
      {.window = window, .zero = has_steps ? window.from : own->launched, .origin = origin});
  for (const HostCollective& each : TrackBuilder(model, excerpt, graph).build()) collectives.push_back(each);
  if (!has_steps && own == excerpt.works.begin()) begin_with_work(graph, first_work);
  graph.tracks.back().nodes_end = static_cast<NodeId>(graph.network.nodes.size());
}

}  // namespace gputap::replay
