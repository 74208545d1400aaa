#include "record/launch_tracker.h"

#include <algorithm>

namespace gputap::record {
namespace {

// Both are far above what a device queue holds.
constexpr size_t kMaxOpenLaunches = size_t{1} << 21;
constexpr size_t kMaxGraphs = size_t{1} << 16;

template <class Record>
LaunchKey key_of(const Record& record) {
  return {record.correlation, record.graph_node, record.backend, record.dispatch};
}

}  // namespace

void LaunchTracker::open(Launch launch) {
  if (launch.graph_node != 0 && launch.backend == Backend::kCuda) graph_nodes_.give_origin(launch);
  const LaunchKey key = key_of(launch);
  has_numbered_launches_ = has_numbered_launches_ || launch.dispatch != 0;
  if (open_.size() >= kMaxOpenLaunches) return out_.add(launch);
  if (!open_.try_emplace(key, Open{launch}).second) return;
  unwritten_.emplace_back(launch.time, key);
  if (launch.kind != LaunchKind::kGraph) return;
  graph_launchers_[key] = {launch.thread, launch.frame};
  graphs_.push_back(key);
  if (graphs_.size() > kMaxGraphs) {
    graph_launchers_.erase(graphs_.front());
    graphs_.pop_front();
  }
}

void LaunchTracker::close(OpenLaunches::iterator open) {
  if (const Launch& launch = open->second.launch; open->second.is_written) {
    out_.add(
        LaunchEnd{launch.correlation, launch.graph_node, launch.process, launch.backend, launch.dispatch});
  }
  open_.erase(open);
  has_progress_ = true;
}

LaunchTracker::Launcher LaunchTracker::close(const LaunchKey& key) {
  const auto open = open_.find(key);
  if (open == open_.end()) return {};
  const Launch& launch = open->second.launch;
  const Launcher launcher{launch.thread, launch.frame, launch.start, launch.signature};
  close(open);
  return launcher;
}

bool LaunchTracker::try_complete(Dispatch dispatch, bool is_last_try) {
  Launcher launcher;
  if (has_numbered_launches_)
    launcher = close({dispatch.correlation, dispatch.graph_node, dispatch.backend, dispatch.id});
  if (launcher.thread == 0) {
    launcher = close({dispatch.correlation, dispatch.graph_node, dispatch.backend});
    // A graph that is timed as a whole has no node, and may have been closed as finished.
    if (dispatch.graph_node != 0 || launcher.thread == 0) {
      const LaunchKey graph{dispatch.correlation, 0, dispatch.backend};
      close(graph);
      const auto found = graph_launchers_.find(graph);
      launcher = found != graph_launchers_.end() ? found->second : Launcher();
    }
  }
  if (launcher.thread == 0 && !is_last_try) return false;
  if (!silent_graphs_.empty()) silent_graphs_.erase(dispatch.correlation);
  dispatch.thread = launcher.thread;
  dispatch.frame = launcher.frame;
  dispatch.start = launcher.start;
  dispatch.signature = launcher.signature;
  if (dispatch.graph_node != 0 && dispatch.backend == Backend::kCuda) graph_nodes_.give_origin(dispatch);
  out_.add(dispatch);
  return true;
}

bool LaunchTracker::try_complete(const LaunchEnd& end, bool /*is_last_try*/) {
  return close(key_of(end)).thread != 0;
}

void LaunchTracker::note_progress(Backend backend, uint64_t correlation) {
  has_progress_ = true;
  // What was launched later cannot be what the oldest launch is queued behind.
  if (backend == oldest_.backend && correlation <= oldest_.correlation) has_oldest_progress_ = true;
}

void LaunchTracker::complete(const Dispatch& dispatch) {
  note_progress(dispatch.backend, dispatch.correlation);
  if (!try_complete(dispatch, false)) early_.emplace_back(dispatch);
}

void LaunchTracker::end(const LaunchEnd& end) {
  if (!try_complete(end, false)) early_.emplace_back(end);
}

void LaunchTracker::end_graph(Backend backend, uint64_t correlation) {
  silent_graphs_.erase(correlation);
  close({correlation, 0, backend});
}

void LaunchTracker::end_graphs(const wire::GraphsFinished& finished) {
  if (finished.may_be_empty != 0) silent_graphs_.clear();
  for (auto open = open_.begin(); open != open_.end();) {
    const auto current = open++;
    const Launch& launch = current->second.launch;
    if (launch.kind != LaunchKind::kGraph || launch.time.value >= finished.time.value) continue;
    if (finished.may_be_empty == 0 && silent_graphs_.size() < kMaxGraphs)
      silent_graphs_.insert(launch.correlation);
    close(current);
  }
}

void LaunchTracker::end_of_drain() {
  for (const Completion& completion : early_last_drain_) {
    std::visit([this](const auto& record) { try_complete(record, true); }, completion);
  }
  early_last_drain_.clear();
  early_last_drain_.swap(early_);
}

void LaunchTracker::write_launches_before(Time time) {
  for (; !unwritten_.empty(); unwritten_.pop_front()) {
    const auto& [launched, key] = unwritten_.front();
    const auto open = open_.find(key);
    if (open == open_.end()) continue;
    if (launched.value >= time.value && unwritten_.size() < kMaxOpenLaunches) return;
    if (!std::exchange(open->second.is_written, true)) out_.add(open->second.launch);
  }
}

bool LaunchTracker::is_stalled(uint64_t elapsed_ns, uint64_t limit_ns) {
  stalled_ns_ = std::exchange(has_progress_, false) || open_.empty() ? 0 : stalled_ns_ + elapsed_ns;
  const auto oldest = std::ranges::min_element(open_, {}, [](const auto& open) {
    return std::tuple(open.second.launch.time.value, open.first.dispatch, open.first.graph_node);
  });
  const LaunchKey key = oldest != open_.end() ? oldest->first : LaunchKey();
  const bool is_stuck = std::exchange(oldest_, key) == key && !open_.empty() && !has_oldest_progress_;
  has_oldest_progress_ = false;
  is_oldest_overtaken_ =
      is_stuck && (is_oldest_overtaken_ || (oldest_stalled_ns_ >= limit_ns && stalled_ns_ == 0));
  oldest_stalled_ns_ = is_stuck ? oldest_stalled_ns_ + elapsed_ns : 0;
  return stalled_ns_ >= limit_ns || (oldest_stalled_ns_ >= limit_ns && !is_oldest_overtaken_);
}

uint64_t LaunchTracker::count_open_before(Backend backend, Time time) const {
  return static_cast<uint64_t>(std::ranges::count_if(open_, [&](const auto& open) {
    return open.first.backend == backend && open.second.launch.time.value < time.value;
  }));
}

void LaunchTracker::visit_texts(const TextVisitor& visit) const {
  for (const auto& [key, open] : open_) visit(open.launch.name);
  for (const auto* completions : {&early_, &early_last_drain_}) {
    for (const Completion& completion : *completions) {
      if (const auto* dispatch = std::get_if<Dispatch>(&completion)) {
        visit(dispatch->name);
        visit(dispatch->details);
      }
    }
  }
  graph_nodes_.visit_texts(visit);
}

void LaunchTracker::finish() {
  end_of_drain();
  end_of_drain();
  write_launches_before({UINT64_MAX});
}

}  // namespace gputap::record
