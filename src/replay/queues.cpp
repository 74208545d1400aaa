#include "replay/queues.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/median.h"

namespace gputap::replay {
namespace {

// Where a window shows none. Both are the medians of PyTorch jobs on an H200.
constexpr double kLatencyNs = 1000;
constexpr double kGapNs = 1000;
// By which the times of two queues may disagree.
constexpr double kJitterNs = 10'000;
// From the end of what some work waited for to its start.
constexpr double kLongestStartNs = 50'000;
// The launches that fit a CUDA stream. Large arguments and events take places too, so calls can block sooner.
constexpr size_t kCudaQueueLength = 1024;
constexpr size_t kShortestFullQueue = 256;
// Some programs make a queue for each launch, and every wait for the device would look at them all.
constexpr size_t kMostQueues = 128;
constexpr size_t kMostAwaited = 8;

double median_or(std::vector<double>& values, double otherwise) {
  return values.empty() ? otherwise : upper_median(values);
}

double excess(uint64_t time, uint64_t over) { return static_cast<double>(time - std::min(time, over)); }

}  // namespace

UsualTimes UsualTimes::of(const Excerpt& excerpt) {
  std::vector<double> calls;
  std::vector<double> latencies;
  std::vector<double> gaps;
  std::map<QueueKey, uint64_t> ends;
  Index last_call = kNone;
  for (const LaunchedWork& piece : excerpt.works) {
    const model::Activity& activity = piece.work.activity;
    uint64_t& end = ends[queue_of(activity)];
    if (piece.call != kNone) {
      const OwnCall& call = excerpt.calls[piece.call];
      if (std::exchange(last_call, piece.call) != piece.call && call.role == CallRole::kLaunches) {
        calls.push_back(static_cast<double>(call.time.ns()));
        if (end < call.time.begin) latencies.push_back(excess(activity.time.begin, call.time.end));
      }
      // A longer one was a wait for something else.
      if (const double gap = excess(activity.time.begin, end); end > call.time.end && gap <= kLongestStartNs)
        gaps.push_back(gap);
    }
    end = std::max(end, activity.time.end);
  }
  // Where a queue is full most calls can block, and the quicker ones show what a call takes.
  std::ranges::sort(calls);
  if (!calls.empty()) calls.erase(std::ranges::upper_bound(calls, 4 * calls[calls.size() / 16]), calls.end());
  return {median_or(calls, 0), median_or(latencies, kLatencyNs), median_or(gaps, kGapNs)};
}

Queues::Queues(GraphData& graph, NodeId origin, const UsualTimes& usual, bool records_waits)
    : graph_(graph),
      track_(static_cast<Index>(graph.tracks.size() - 1)),
      origin_(origin),
      usual_(usual),
      records_waits_(records_waits) {}

NodeId Queues::mark(std::span<const NodeId> nodes) {
  if (nodes.size() <= 1) return nodes.empty() ? origin_ : nodes[0];
  const double time = node(*std::ranges::max_element(nodes, {}, [&](NodeId id) { return node(id).end; })).end;
  const NodeId all = graph_.network.add({time, time, kNone, track_});
  for (const NodeId each : nodes) graph_.network.link({each, all});
  return all;
}

void Queues::add_front(const QueueKey& queue, std::vector<NodeId>& nodes) const {
  const auto found = queues_.find(queue);
  if (found == queues_.end()) return;
  if (found->second.tail != kNone) nodes.push_back(found->second.tail);
  nodes.insert(nodes.end(), found->second.awaited.begin(), found->second.awaited.end());
}

void Queues::add_fronts(Maybe32 agent, std::vector<NodeId>& nodes) const {
  if (retired_ != kNone) nodes.push_back(retired_);
  for (const auto& [key, queue] : queues_) {
    if (queue.tail != kNone && (!agent || *agent == std::get<2>(key.first))) nodes.push_back(queue.tail);
  }
}

bool Queues::add_awaited(const Synchronization& row, std::vector<NodeId>& nodes) const {
  if (row.scope == WaitScope::kDevice) {
    add_fronts(row.agent, nodes);
  } else if (row.scope == WaitScope::kQueue) {
    if (!row.agent || !row.queue) return false;
    add_front({{row.process, row.backend, *row.agent}, *row.queue}, nodes);
  } else {
    const auto event = events_.find({row.backend, row.awaited});
    if (event == events_.end()) return false;
    nodes.push_back(event->second);
  }
  return true;
}

void Queues::add(const EventRecord& record) {
  const QueueKey key{{record.process, record.backend, record.agent}, record.queue};
  std::vector<NodeId> front;
  add_front(key, front);
  events_[{record.backend, record.correlation}] = mark(front);
}

void Queues::add(const StreamWait& wait) {
  const auto event = events_.find({wait.backend, wait.awaited});
  if (event == events_.end()) return;
  const trace::DeviceKey device{wait.process, wait.backend, wait.agent};
  const auto await = [&](Queue& queue) {
    queue.awaited.push_back(event->second);
    if (queue.awaited.size() > kMostAwaited) queue.awaited = {mark(queue.awaited)};
  };
  if (wait.queue) return await(open({device, *wait.queue}));
  for (auto& [key, queue] : queues_) {
    if (key.first == device) await(queue);
  }
}

Queues::Queue& Queues::open(const QueueKey& key) {
  if (const auto known = queues_.find(key); known != queues_.end()) return known->second;
  if (queues_.size() == kMostQueues) {
    const auto end_of_work = [&](const auto& each) {
      return node(each.second.tail != kNone ? each.second.tail : origin_).end;
    };
    const NodeId tail = queues_.extract(std::ranges::min_element(queues_, {}, end_of_work)).mapped().tail;
    if (tail != kNone) retired_ = retired_ != kNone ? mark(std::array{retired_, tail}) : tail;
  }
  return queues_[key];
}

size_t Queues::count_ended(const Queue& queue, double time) const {
  return static_cast<size_t>(
      std::ranges::upper_bound(queue.works, time, {}, [&](NodeId id) { return node(id).end; }) -
      queue.works.begin());
}

NodeId Queues::last_ended(double time, const QueueKey* except) const {
  NodeId last = kNone;
  for (const auto& [key, queue] : queues_) {
    const size_t count = except != nullptr && key == *except ? 0 : count_ended(queue, time);
    if (count != 0 && (last == kNone || node(queue.works[count - 1]).end > node(last).end))
      last = queue.works[count - 1];
  }
  return last;
}

NodeId Queues::made_room(const QueueKey& queue, double begin, double end) const {
  const auto found = queues_.find(queue);
  if (found == queues_.end()) return kNone;
  const std::vector<NodeId>& works = found->second.works;
  const size_t before = count_ended(found->second, begin);
  const size_t after = count_ended(found->second, end);
  return works.size() - before >= kShortestFullQueue && after > before ? works[after - 1] : kNone;
}

NodeId Queues::must_make_room(const QueueKey& queue) const {
  const auto found = queues_.find(queue);
  if (found == queues_.end() || std::get<1>(queue.first) != Backend::kCuda) return kNone;
  const std::vector<NodeId>& launches = found->second.launches;
  return launches.size() >= kCudaQueueLength ? launches[launches.size() - kCudaQueueLength] : kNone;
}

void Queues::add(std::span<const LaunchedWork> pieces, NodeId launch) {
  if (pieces.empty()) return;
  for (const LaunchedWork& piece : pieces) add_piece(piece, launch, &piece == pieces.data());
  Queue& last = open(queue_of(pieces.back().work.activity));
  last.launches.push_back(last.tail);
  if (pieces.size() == 1) return;
  // A graph's branches run on queues of their own, and what follows it waits for them all.
  std::set<QueueKey> keys;
  for (const LaunchedWork& piece : pieces) {
    if (const QueueKey key = queue_of(piece.work.activity); piece.work.is_in_graph && queues_.contains(key))
      keys.insert(key);
  }
  std::vector<NodeId> tails;
  tails.reserve(keys.size());
  for (const QueueKey& key : keys) tails.push_back(queues_[key].tail);
  const NodeId all = mark(tails);
  for (const QueueKey& key : keys) queues_[key].tail = all;
}

void Queues::add_piece(const LaunchedWork& piece, NodeId launch, bool is_first) {
  const model::Activity& activity = piece.work.activity;
  const Track& track = graph_.tracks[track_];
  Queue& queue = open(queue_of(activity));
  Node work{track.time_of(activity.time.begin), track.time_of(activity.time.end),
            static_cast<Index>(graph_.works.size()), track_, NodeKind::kWork};
  reasons_.clear();
  const bool is_in_order = follow_queue(queue, piece.key.first != Backend::kOpenCl, work);
  for (const NodeId event : std::exchange(queue.awaited, {})) {
    if (node(event).end <= work.begin + kJitterNs) add_reason(event, usual_.gap_ns, EdgeKind::kEvent);
  }
  // A graph's later kernels can start while its call goes on, which says nothing of what they waited for.
  if (launch != kNone && (is_first || reasons_.empty() || node(launch).end <= work.begin))
    follow_launch(launch, work.begin);
  infer_events(piece, work.begin);
  if (reasons_.empty()) add_reason(origin_, 0, EdgeKind::kQueue);

  // A collective's transfer begins only once the other ranks have come, so its arrival is a node apart.
  const bool communicates = activity.kind == model::ActivityKind::kCommunication;
  const NodeId start = graph_.network.add(communicates ? Node{work.begin, work.begin, kNone, track_} : work);
  link_reasons(start);
  const NodeId id = communicates ? graph_.network.add(work) : start;
  if (communicates) graph_.network.link({start, id});
  graph_.work_nodes.push_back(id);
  Work& added = graph_.works.emplace_back(piece.work);
  added.ns = work.end - work.begin;
  added.call = launch != kNone ? node(launch).piece : kNone;
  added.is_measured = piece.launched != 0 && piece.launched >= track.window.bounds[0];

  if (queue.works.empty() || node(queue.works.back()).end <= work.end) queue.works.push_back(id);
  queue.tail = is_in_order ? id : mark(std::array{queue.tail, id});
  if (piece.key.first == Backend::kOpenCl) events_[piece.key] = id;
}

void Queues::add_reason(NodeId from, double usual_lag, EdgeKind kind) {
  reasons_.push_back({{.from = from, .lag = usual_lag, .kind = kind}, node(from).end});
}

bool Queues::follow_queue(const Queue& queue, bool keeps_order, Node& work) {
  if (queue.tail == kNone) return true;
  const Node& tail = node(queue.tail);
  // A kernel that starts early waits for the end of the one before it.
  if (keeps_order && tail.kind == NodeKind::kWork && work.end > tail.end)
    work.begin = std::max(work.begin, tail.end);
  if (work.begin >= tail.end) {
    add_reason(queue.tail, usual_.gap_ns, EdgeKind::kQueue);
    return true;
  }
  if (const size_t count = count_ended(queue, work.begin); count != 0)
    add_reason(queue.works[count - 1], usual_.gap_ns, EdgeKind::kQueue);
  return false;
}

void Queues::follow_launch(NodeId launch, double begin) {
  const Node& call = node(launch);
  if (begin >= call.end) return add_reason(launch, usual_.latency_ns, EdgeKind::kLaunch);
  const auto at = static_cast<float>(begin > call.begin ? (begin - call.begin) / (call.end - call.begin) : 0);
  reasons_.push_back(
      {{.from = launch, .at = at, .kind = EdgeKind::kLaunch}, call.begin + at * (call.end - call.begin)});
}

// No row says what a graph's kernels wait for, or the legacy default stream, and other tools record no waits.
void Queues::infer_events(const LaunchedWork& piece, double begin) {
  if (queues_.size() == 1) return;
  const model::Activity& activity = piece.work.activity;
  const QueueKey own = queue_of(activity);
  if (!records_waits_ && (activity.wait || activity.kind == model::ActivityKind::kCommunication)) {
    for (const auto& [key, queue] : queues_) {
      if (key != own && queue.tail != kNone && node(queue.tail).end <= begin)
        add_reason(queue.tail, usual_.gap_ns, EdgeKind::kEvent);
    }
  }
  double ready = node(origin_).end;
  for (const Reason& reason : reasons_) ready = std::max(ready, reason.time + reason.edge.lag);
  const bool is_unlaunched = piece.work.is_in_graph || !activity.call;
  if (begin - ready <= (is_unlaunched ? usual_.gap_ns : kJitterNs)) return;
  const NodeId other = last_ended(begin, &own);
  if (other != kNone && node(other).end > ready &&
      (is_unlaunched || begin - node(other).end <= kLongestStartNs))
    add_reason(other, usual_.gap_ns, EdgeKind::kEvent);
}

// The reason that came last keeps the delay that nothing explains.
void Queues::link_reasons(NodeId to) {
  const double begin = node(to).begin;
  const Reason* last = &*std::ranges::max_element(
      reasons_, {}, [](const Reason& reason) { return reason.time + reason.edge.lag; });
  for (const Reason& reason : reasons_) {
    Edge edge = reason.edge;
    edge.to = to;
    edge.lag = &reason == last ? begin - reason.time : std::min(edge.lag, begin - reason.time);
    graph_.network.link(edge);
  }
}

}  // namespace gputap::replay
