#include "replay/host_line.h"

#include <algorithm>
#include <utility>

namespace gputap::replay {
namespace {

// From the end of one thread's wait to the first call of the thread that it wakes.
constexpr double kLongestWakingNs = 500'000;
// Of the usual launch call, as the estimate of overhead has it. The rest of that lies between the calls.
constexpr double kRecordingShareOfCall = 0.6;
// Observed operators cost far more than the mean, which is all that is known.
constexpr double kLaunchesOfDebt = 64;

}  // namespace

HostLine::HostLine(const model::Model& model, const Excerpt& excerpt, GraphData& graph, NodeId origin)
    : names_(model.names()),
      graph_(graph),
      track_(graph.tracks.back()),
      origin_(origin),
      reader_(model, track_.window.process),
      silence_lines_(model, track_.window, excerpt),
      overheads_(model.hosts().histories[track_.window.process].overheads),
      main_last_(origin) {
  for (const auto& [id, role] : thread_roles(excerpt)) threads_[id].role = role;
  for (const Range& range : excerpt.collective_ranges) collectives.push_back({range});
}

// The latest thing that its next call follows, on any thread.
NodeId HostLine::handed_over_by(const Thread& thread, double begin) {
  NodeId last = thread.last != kNone ? thread.last : origin_;
  const auto is_later = [&](NodeId other) {
    return other != kNone && node(other).end > node(last).end && node(other).end <= begin;
  };
  if ((thread.role != ThreadRole::kIndependent || thread.last == kNone) && is_later(main_last_))
    last = main_last_;
  if (is_later(last_wait_) &&
      begin - node(last_wait_).end <= std::min(kLongestWakingNs, (begin - node(last).end) / 4))
    last = last_wait_;
  return last;
}

void HostLine::open(const OwnCall& call, Index work) {
  call_ = &call;
  thread_ = &threads_[call.thread];
  work_ = work;
  first_piece_ = static_cast<Index>(graph_.hosts.size());
  last_ = handed_over_by(*thread_, track_.time_of(call.time.begin));
  also_follows_ = last_ != thread_->last ? thread_->last : kNone;
  trace::Interval between{std::min(track_.trace_time(node(last_).end), call.time.begin), call.time.begin};
  for (; thread_->role == ThreadRole::kMain && next_collective_ < collectives.size() &&
         end_of(collectives[next_collective_].range) <= between.end;
       ++next_collective_) {
    HostCollective& collective = collectives[next_collective_];
    const trace::Interval wait{std::max(begin_of(collective.range), between.begin), end_of(collective.range)};
    if (wait.begin >= wait.end) continue;
    add_between({std::exchange(between.begin, wait.end), wait.begin});
    const double arrival = track_.time_of(wait.begin);
    const NodeId arrived = graph_.network.add({arrival, arrival, kNone, node(origin_).track});
    graph_.network.link({std::exchange(last_, arrived), arrived});
    collective.node = add_piece({.time = wait,
                                 .context = call.context,
                                 .name = names_.of(collective.range.name),
                                 .kind = HostKind::kOtherRanks},
                                arrival, track_.time_of(wait.end));
  }
  add_between(between);
}

void HostLine::add_between(trace::Interval time) {
  const auto in_delay = [&](const model::Delay& delay, trace::Interval part) { add_delay(delay, part); };
  reader_.compiling.divide(time, in_delay, [&](trace::Interval in_program) {
    reader_.silences.divide(in_program, in_delay, [&](trace::Interval rest) {
      add_part({.time = rest, .context = call_->context});
    });
  });
}

void HostLine::add_delay(const model::Delay& delay, trace::Interval part) {
  const HostKind kind = delay.kind == model::DelayKind::kCompilation  ? HostKind::kCompilation
                        : delay.kind == model::DelayKind::kOtherRanks ? HostKind::kOtherRanks
                                                                      : HostKind::kSilence;
  HostTime piece{
      .time = part, .context = delay.context, .name = delay.name, .kind = kind, .evidence = delay.evidence};
  const std::span lines = kind == HostKind::kSilence ? silence_lines_.of(delay.time.begin)
                                                     : std::span<const SilenceLines::Line>();
  if (lines.empty()) return add_part(piece);
  piece.evidence = model::Evidence::kInferred;
  piece.time.end = part.begin;
  for (const SilenceLines::Line& line : lines) {
    const auto ns = static_cast<uint64_t>(line.share * static_cast<double>(part.ns()));
    piece.time = {piece.time.end,
                  &line == &lines.back() ? part.end : std::min(piece.time.end + ns, part.end)};
    piece.context.stack = line.site;
    add_part(piece);
  }
}

void HostLine::add_part(const HostTime& piece) {
  add_piece(piece, track_.time_of(piece.time.begin), track_.time_of(piece.time.end));
}

NodeId HostLine::add(HostKind kind, double begin, double end) {
  const double waited_ns =
      std::max(0.0, begin - std::max(node(last_).end, track_.time_of(call_->time.begin)));
  return add_piece({.time{track_.trace_time(begin), track_.trace_time(end)},
                    .context = call_->context,
                    .waited_ns = waited_ns,
                    .name = call_->name,
                    .kind = kind,
                    .evidence = call_->evidence},
                   begin, end);
}

NodeId HostLine::add_piece(HostTime piece, double begin, double end) {
  piece.ns = end - begin;
  piece.process = track_.window.process;
  piece.thread = call_->thread;
  piece.step = call_->step;
  piece.work = work_;
  piece.is_measured = call_->time.begin >= track_.window.bounds[0];
  const NodeId id = graph_.network.add(
      {begin, end, static_cast<Index>(graph_.hosts.size()), node(origin_).track, NodeKind::kHost});
  graph_.hosts.push_back(piece);
  graph_.host_nodes.push_back(id);
  // Calls of one thread overlap only in a damaged trace.
  graph_.network.link({last_, id, std::min(0.0, begin - node(last_).end)});
  if (also_follows_ != kNone) graph_.network.link({std::exchange(also_follows_, kNone), id});
  return last_ = id;
}

void HostLine::close(double usual_call_ns) {
  const std::span<HostTime> pieces = std::span(graph_.hosts).subspan(first_piece_);
  const auto call =
      first_piece_ + static_cast<Index>(std::ranges::find_if(pieces, &HostTime::is_call) - pieces.begin());
  for (HostTime& piece : pieces) piece.call = call;
  if (work_ != kNone && overheads_.size() != 0) take_recording(usual_call_ns);
  thread_->last = last_;
  if (thread_->role == ThreadRole::kMain) main_last_ = last_;
  if (pieces.back().kind == HostKind::kWait && pieces.back().waited_ns > 0) last_wait_ = last_;
}

void HostLine::take_recording(double usual_call_ns) {
  const size_t after =
      overheads_.partition_point([&](const model::AddedTime& each) { return each.from <= call_->time.end; });
  const double each_ns = overheads_[std::max<size_t>(after, 1) - 1].ns_for_each_launch;
  double& owed_ns = thread_->owed_ns;
  owed_ns = std::min(owed_ns + each_ns, kLaunchesOfDebt * each_ns);
  const auto take = [&](HostTime& piece, double most_ns) {
    piece.recording_ns = std::min(owed_ns, most_ns);
    owed_ns -= piece.recording_ns;
  };
  HostTime& call = graph_.hosts[graph_.hosts.back().call];
  take(call, kRecordingShareOfCall * std::min(call.ns, usual_call_ns));
  for (HostTime& piece : std::span(graph_.hosts).subspan(first_piece_)) {
    if (piece.kind == HostKind::kBetweenCalls) take(piece, 0.75 * piece.ns);
  }
}

}  // namespace gputap::replay
