#include "model/step_loops.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

namespace gputap::model::step_rules {
namespace {

// A graph's replay weighs as so many launches, or its warm-up would outweigh the loop.
constexpr uint64_t kGraphWeight = 64;
// Through even the smallest network.
constexpr uint64_t kLeastLaunchesInPass = 8;

uint64_t weight_of(Deed deed) {
  if (deed == Deed::kGraphLaunch) return kGraphWeight;
  return deed == Deed::kLaunch ? 1 : 0;
}

// The sites of one process, with a leaf below them for each deed of its calls.
class CallTree {
 public:
  CallTree() = default;
  explicit CallTree(const CallSites& sites) : sites_(&sites) {}

  const CallSites& sites() const { return *sites_; }
  uint32_t size() const { return first_leaf() + static_cast<uint32_t>(leaves_.size()); }
  bool is_leaf(uint32_t node) const { return node >= first_leaf(); }
  // It is the lower.
  uint32_t parent(uint32_t node) const {
    return is_leaf(node) ? leaves_[node - first_leaf()].first : sites_->tree().parent(node);
  }
  Deed deed(uint32_t node) const { return is_leaf(node) ? leaves_[node - first_leaf()].second : Deed::kNone; }
  // 0 for a leaf.
  uint32_t line_number(uint32_t node) const { return is_leaf(node) ? 0 : sites_->tree().label(node); }
  const CallSites::Line& line(uint32_t node) const { return sites_->line(is_leaf(node) ? 0 : node); }

  // 0 for a call that says nothing of the program's loops.
  uint32_t leaf_of(const Call& call, Deed deed) {
    const uint32_t site = sites_->of(call);
    const auto [entry, is_new] = numbers_.try_emplace(uint64_t{site} << 8 | static_cast<uint8_t>(deed));
    if (!is_new) return entry->second;
    if (deed == Deed::kNone || site == 0 || sites_->inherited(site).compiles) return 0;
    leaves_.emplace_back(site, deed);
    return entry->second = size() - 1;
  }

 private:
  uint32_t first_leaf() const { return sites_->tree().size(); }

  const CallSites* sites_ = nullptr;
  std::vector<std::pair<uint32_t, Deed>> leaves_;
  boost::unordered_flat_map<uint64_t, uint32_t> numbers_;
};

struct Visits {
  void add(const Visits& more) {
    count += more.count;
    time.widen(more.time);
  }

  uint64_t count = 0;
  trace::Interval time = trace::kNoTime;
};

// How one thread went from leaf to leaf.
struct Walk {
  void add(uint32_t leaf, Deed deed, uint64_t time) {
    if (last == 0) begin = time;
    moves[uint64_t{std::exchange(last, leaf)} << 32 | leaf].add({1, {time, time}});
    weight += weight_of(deed);
  }

  uint64_t begin = 0;
  uint64_t weight = 0;
  uint32_t last = 0;
  boost::unordered_flat_map<uint64_t, Visits> moves;
};

// What a loop's body has to do with a function such as `train_step`, the surest sign last.
enum class StepFunction : uint8_t { kNone, kCallsIt, kIsAllOfIt };

struct Loop {
  uint64_t count = 0;
  // Siblings, and the one of them with which an iteration begins.
  std::vector<uint32_t> body;
  uint32_t first = 0;
  bool waits = false;
  bool has_layers = false;
  bool is_large = false;
  StepFunction step_function{};
  // False where it could as well be a part of a step, or hold several.
  bool is_clear = true;
};

class LoopFinder {
 public:
  LoopFinder(const CallTree& tree, const Walk& walk) : tree_(tree), nodes_(tree.size()) {
    for (const auto& [move, visits] : walk.moves)
      add_move(static_cast<uint32_t>(move >> 32), static_cast<uint32_t>(move), visits);
    for (uint32_t node = tree.size() - 1; node != 0; --node) {
      if (nodes_[node].entries.count == 0) continue;
      if (is_launch(tree.deed(node))) nodes_[node].launching_leaves = 1;
      Node& parent = nodes_[tree.parent(node)];
      parent.children.push_back(node);
      parent.weight += nodes_[node].weight;
      parent.waits += nodes_[node].waits;
      parent.launching_leaves += nodes_[node].launching_leaves;
    }
  }

  std::optional<Loop> outermost() const {
    std::optional<Loop> outer;
    // Down the path that has most of the launches.
    for (uint32_t node = 0; !nodes_[node].children.empty();) {
      const uint32_t heaviest =
          std::ranges::max(nodes_[node].children, {}, [&](uint32_t child) { return nodes_[child].weight; });
      if (tree_.line(heaviest).is_in_model) break;
      if (const std::optional<Loop> loop = loop_around(heaviest))
        outer = outer ? choose(*outer, *loop) : loop;
      if (2 * nodes_[heaviest].weight < nodes_[0].weight) break;
      node = heaviest;
    }
    return outer;
  }

 private:
  struct Node {
    // From outside it.
    Visits entries;
    // These three include all below it.
    uint64_t weight = 0;
    uint64_t waits = 0;
    uint64_t launching_leaves = 0;
    std::vector<uint32_t> children;
  };

  static Loop choose(Loop outer, const Loop& inner) {
    if (inner.count < kLeastRepeats * outer.count) return outer;
    if (inner.step_function > outer.step_function) return inner;
    if (outer.step_function != StepFunction::kNone) return outer;
    // Either could be the step, as with requests and their tokens, or epochs and their batches.
    if (inner.has_layers || (inner.waits && inner.is_large)) outer.is_clear = false;
    return outer;
  }

  void add_move(uint32_t from, uint32_t to, const Visits& visits) {
    nodes_[to].weight += visits.count * weight_of(tree_.deed(to));
    if (tree_.deed(to) == Deed::kWait && tree_.deed(from) != Deed::kWait) nodes_[to].waits += visits.count;
    while (from != to) {
      if (to > from) nodes_[to].entries.add(visits);
      uint32_t& deeper = to > from ? to : from;
      deeper = tree_.parent(deeper);
    }
  }

  bool calls(uint32_t node, bool Words::*word) const {
    return std::ranges::any_of(nodes_[node].children,
                               [&](uint32_t child) { return tree_.line(child).words.*word; });
  }

  // The siblings that take turns with it.
  std::vector<uint32_t> body_around(uint32_t heaviest) const {
    std::vector<uint32_t> body = nodes_[tree_.parent(heaviest)].children;
    std::erase_if(body, [&](uint32_t node) {
      const Visits& entries = nodes_[node].entries;
      return entries.count < kLeastRepeats || !entries.time.touches(nodes_[heaviest].entries.time);
    });
    std::ranges::stable_sort(body, {}, [&](uint32_t node) { return nodes_[node].entries.time.begin; });
    return body;
  }

  std::optional<Loop> loop_around(uint32_t heaviest) const {
    Loop loop{nodes_[heaviest].entries.count, body_around(heaviest)};
    Node sum;
    std::vector<uint32_t> rare;
    bool evaluates = false;
    for (const uint32_t each : loop.body) {
      const Node& node = nodes_[each];
      sum.weight += node.weight;
      sum.waits += node.waits;
      sum.launching_leaves += node.launching_leaves;
      if (are_alike(node.entries.count, loop.count)) {
        if (loop.first == 0) loop.first = each;
        evaluates |= each != heaviest && calls(each, &Words::name_evaluation);
      } else if (node.entries.count < loop.count) {
        rare.push_back(each);
      }
    }
    const bool is_epoch = evaluates || calls(heaviest, &Words::name_epoch);
    if (loop.count < kLeastRepeats || is_epoch || 2 * sum.weight < nodes_[0].weight) return std::nullopt;
    loop.waits = is_nearly_all(sum.waits, loop.count);
    loop.has_layers = sum.weight >= kLeastRepeats * loop.count * sum.launching_leaves;
    loop.is_large = sum.weight >= kLeastLaunchesInPass * loop.count;
    if (calls(heaviest, &Words::name_step)) loop.step_function = StepFunction::kCallsIt;
    if (tree_.line(heaviest).words.name_step && sum.weight == nodes_[tree_.parent(heaviest)].weight)
      loop.step_function = StepFunction::kIsAllOfIt;
    // One kernel that repeats is no step.
    loop.is_clear = sum.launching_leaves >= 2 || sum.weight >= kGraphWeight * loop.count;
    if (!rare.empty()) judge_rare_lines(loop, rare);
    return loop;
  }

  // They are a log or an evaluation between steps, or else what a step does around its layers or
  // micro-batches.
  void judge_rare_lines(Loop& loop, std::span<const uint32_t> rare) const {
    if (loop.waits || loop.has_layers) {
      loop.is_clear &= std::ranges::all_of(rare, [&](uint32_t node) {
        return nodes_[node].weight == 0 || calls(node, &Words::name_evaluation);
      });
      return;
    }
    const Visits& before = nodes_[rare.front()].entries;
    const uint64_t begin = nodes_[loop.first].entries.time.begin;
    loop.is_clear = before.time.begin < begin && std::ranges::any_of(rare, [&](uint32_t node) {
                      const Visits& after = nodes_[node].entries;
                      return after.time.begin > begin && after.count == before.count;
                    });
    loop.first = rare.front();
    loop.count = before.count;
  }

  const CallTree& tree_;
  std::vector<Node> nodes_;
};

// Cuts one thread's calls into the iterations of a loop. The same lines count wherever they are called from,
// as for a warm-up.
class LoopCutter {
 public:
  LoopCutter(const trace::Trace& trace, const CallTree& tree, const Loop& loop, uint32_t thread)
      : trace_(&trace), thread_(thread), places_(tree.size()) {
    const auto function_of = [&](uint32_t node) {
      const Frame* frame = tree.line(node).frame;
      return frame != nullptr ? frame->function : StringId();
    };
    // Else the loop is on their caller's line.
    const bool are_lines_of_loop = std::ranges::all_of(loop.body, [&](uint32_t node) {
      return !tree.is_leaf(node) && function_of(node) == function_of(loop.first);
    });
    const auto key_of = [&](uint32_t node) {
      return std::pair(tree.is_leaf(node) ? node : tree.line_number(node),
                       are_lines_of_loop ? 0 : tree.line_number(tree.parent(node)));
    };
    std::map<std::pair<uint32_t, uint32_t>, Place> body;
    for (const uint32_t node : loop.body) body[key_of(node)] = node == loop.first ? kFirst : kBody;
    for (uint32_t node = 1; node < tree.size(); ++node) {
      const auto own = body.find(key_of(node));
      places_[node] = places_[tree.parent(node)];
      if (places_[node] == kOutside && own != body.end()) places_[node] = own->second;
    }
    if (const Frame* frame = tree.line(are_lines_of_loop ? loop.first : tree.parent(loop.first)).frame) {
      const std::string_view file = trace.string(frame->file);
      name_ = frame->line ? fmt::format("{}:{}", file.substr(file.rfind('/') + 1), *frame->line)
                          : std::string(trace.string(frame->function));
    }
  }

  void add(const Call& call, uint32_t leaf, Deed deed) {
    const Place place = places_[leaf];
    if (call.thread != thread_) {
      is_shared_ |= place == kFirst && is_launch(deed);
      return;
    }
    if (std::exchange(last_, place) != kFirst && place == kFirst) begin_iteration(call);
    if (place == kOutside || iterations_.empty()) return;
    iterations_.back().time.end = call.begin.value + 1;
    iterations_.back().launches += weight_of(deed);
  }

  // None where several threads run the loop, since their iterations overlap.
  ProcessSteps steps() const {
    return {StepSource::kLaunches, Evidence::kInferred, name_,
            is_shared_ ? std::vector<trace::Interval>() : whole_iterations(iterations_)};
  }

 private:
  enum Place : uint8_t { kOutside, kFirst, kBody };

  void begin_iteration(const Call& call) {
    if (iterations_.empty()) return iterations_.push_back({{call.begin.value}});
    uint64_t& end = iterations_.back().time.end;
    // A pause may hide a part of either, so both reach into it.
    const trace::Windows& windows = trace_->processes()[call.process].windows;
    if (!windows.is_recorded(end, call.begin.value))
      end = std::max(end, windows.end_of(windows.number_at(end)) + 1);
    iterations_.push_back({{end}});
  }

  const trace::Trace* trace_;
  uint32_t thread_;
  // By node.
  std::vector<Place> places_;
  std::string name_;
  Place last_ = kOutside;
  bool is_shared_ = false;
  std::vector<Iteration> iterations_;
};

struct LoopSearch {
  // A backward thread may launch more, but starts later.
  void choose_loop(const trace::Trace& trace) {
    uint64_t weight = 0;
    for (const auto& [thread, walk] : walks) weight += walk.weight;
    const auto main = std::ranges::min_element(walks, {}, [&](const auto& each) {
      return std::pair(10 * each.second.weight < weight, each.second.begin);
    });
    if (weight == 0) return;
    const std::optional<Loop> loop = LoopFinder(tree, main->second).outermost();
    if (loop && loop->is_clear) cutter.emplace(trace, tree, *loop, main->first);
  }

  CallTree tree;
  // By thread.
  std::map<uint32_t, Walk> walks;
  std::optional<LoopCutter> cutter;
};

}  // namespace

Found steps_by_loops(const Search& search, const SitesByProcess& sites) {
  ByProcess<LoopSearch> states;
  for (const uint32_t process : search.processes) {
    if (const auto own = sites.find(process); own != sites.end())
      states[process].tree = CallTree(own->second);
  }
  const auto for_each_call = [&](const auto& visit) {
    if (states.empty()) return;
    trace::scan<Call>(search.trace, search.extent(), [&](const Call& call) {
      LoopSearch* state = states.of(call);
      if (state == nullptr) return;
      const Deed deed = deed_of(search.names, call);
      if (const uint32_t leaf = state->tree.leaf_of(call, deed); leaf != 0) visit(*state, call, leaf, deed);
    });
  };
  for_each_call([](LoopSearch& state, const Call& call, uint32_t leaf, Deed deed) {
    state.walks[call.thread].add(leaf, deed, call.begin.value);
  });
  for (auto& [process, state] : states) state.choose_loop(search.trace);
  erase_if(states, [](const auto& each) { return !each.second.cutter; });
  for_each_call([](LoopSearch& state, const Call& call, uint32_t leaf, Deed deed) {
    state.cutter->add(call, leaf, deed);
  });
  Found found;
  for (const auto& [process, state] : states) {
    if (ProcessSteps steps = state.cutter->steps(); steps.spans.size() >= 2)
      found[process] = std::move(steps);
  }
  return found;
}

}  // namespace gputap::model::step_rules
