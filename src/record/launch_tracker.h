// Matches one process's launches with their completions.
//
// Nearly every launch is completed within moments, and then says nothing that its dispatch does not. So
// only those that stay open are written to the file, each followed by a LaunchEnd if it does end.
#pragma once

#include <cstdint>
#include <deque>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

#include "record/graph_nodes.h"
#include "record/output.h"

namespace gputap::record {

struct LaunchKey {
  uint64_t correlation = 0;
  uint64_t graph_node = 0;
  Backend backend{};
  uint64_t dispatch = 0;

  bool operator==(const LaunchKey&) const = default;
};

class LaunchTracker {
 public:
  explicit LaunchTracker(Output& out) : out_(out) {}

  void open(Launch launch);
  // Gives the dispatch its launch's thread and stack, and writes it.
  void complete(const Dispatch& dispatch);
  void note_progress(Backend backend, uint64_t correlation);
  void end(const LaunchEnd& end);
  void end_graph(Backend backend, uint64_t correlation);
  void end_graphs(const wire::GraphsFinished& finished);
  GraphNodes& graph_nodes() { return graph_nodes_; }

  // Call after each drain. A completion can be drained before its launch, which is on another thread, but
  // the next drain is sure to bring that.
  void end_of_drain();
  void write_launches_before(Time time);
  // Whether no work has completed for `limit_ns`, or none that the oldest open launch may be queued behind.
  // Once other queues have run on past that, only the first counts: a kernel that is meant to run for ever
  // must not hide a later hang. `elapsed_ns` has passed since the last call.
  bool is_stalled(uint64_t elapsed_ns, uint64_t limit_ns);
  // Launches that were made before `time` and are still open.
  uint64_t count_open_before(Backend backend, Time time) const;
  // Launches of graphs that hold work, and ended with none of it recorded.
  uint64_t silent_graphs() const { return silent_graphs_.size(); }
  void visit_texts(const TextVisitor& visit) const;
  // The process is gone.
  void finish();

 private:
  struct KeyHash {
    size_t operator()(const LaunchKey& key) const {
      return key.correlation + (key.graph_node + (key.dispatch << 16)) * 0x9e3779b97f4a7c15;
    }
  };
  struct Open {
    Launch launch;
    bool is_written = false;
  };
  // The thread is 0 where there is none.
  struct Launcher {
    uint32_t thread = 0;
    uint32_t frame = 0;
    Start start{};
    uint32_t signature = 0;
  };
  using Completion = std::variant<Dispatch, LaunchEnd>;
  using OpenLaunches = std::unordered_map<LaunchKey, Open, KeyHash>;

  Launcher close(const LaunchKey& key);
  void close(OpenLaunches::iterator open);
  bool try_complete(Dispatch dispatch, bool is_last_try);
  bool try_complete(const LaunchEnd& end, bool is_last_try);

  Output& out_;
  OpenLaunches open_;
  bool has_numbered_launches_ = false;
  // Since the last look: of any work, and of work that the oldest launch may be queued behind.
  bool has_progress_ = false;
  bool has_oldest_progress_ = false;
  uint64_t stalled_ns_ = 0;
  uint64_t oldest_stalled_ns_ = 0;
  LaunchKey oldest_;
  bool is_oldest_overtaken_ = false;
  // Their correlations. A graph can be taken for finished just before its first record.
  std::unordered_set<uint64_t> silent_graphs_;
  // In the order they arrived. Entries that have been closed since are skipped.
  std::deque<std::pair<Time, LaunchKey>> unwritten_;
  // A graph's launch closes with its first node, and the other nodes still need its thread.
  std::unordered_map<LaunchKey, Launcher, KeyHash> graph_launchers_;
  std::deque<LaunchKey> graphs_;
  GraphNodes graph_nodes_;
  std::vector<Completion> early_;
  std::vector<Completion> early_last_drain_;
};

}  // namespace gputap::record
