// A host that cannot launch as fast as the GPU finishes.

#include <algorithm>
#include <map>
#include <utility>

#include "analysis/advice/proposals.h"

namespace gputap::analysis {
namespace {

using model::Surroundings;

// So many equal launches in a row are a loop.
constexpr size_t kShortestLoop = 16;
// What stays of the host's time between launches that a graph replays.
constexpr model::Estimate kKeptAroundGraph{0.25, 0, 0};

std::vector<std::vector<Index>> loops_of(const Workload& work) {
  std::vector<std::vector<Index>> loops(1);
  for (Index index = 0; index < work.size(); ++index) {
    if (!work[index].is_kernel() || work[index].work->is_in_graph) continue;
    const model::Activity& own = work[index].work->activity;
    const model::Activity& first = work[loops.back().empty() ? index : loops.back()[0]].work->activity;
    if (own.name != first.name || own.context.stack != first.context.stack || own.step != first.step ||
        own.device != first.device) {
      if (loops.back().size() >= kShortestLoop) loops.emplace_back();
      loops.back().clear();
    }
    loops.back().push_back(index);
  }
  if (loops.back().size() < kShortestLoop) loops.pop_back();
  return loops;
}

// One kernel does the work of all. It takes what their bytes take, or else their share of the device.
void batch(const Workload& work, replay::Scenario& scenario, std::span<const Index> loop, Outlook outlook) {
  double ns = 0;
  for (const Index index : loop) {
    const Piece& piece = work[index];
    const double used = piece.work->workgroups != 0 && piece.limits->compute_units != 0
                            ? static_cast<double>(piece.work->workgroups) / piece.limits->compute_units
                            : 1;
    ns += outlook != Outlook::kWorst && piece.elements > 0 && piece.limits->are_known()
              ? piece.streaming_ns(2 * piece.elements * piece.element_bytes(), outlook)
              : std::min(used, 1.0) * piece.work->ns;
  }
  scenario.set_work(loop[0], std::max(ns, scenario.work_ns(loop[0])));
  for (const Index index : loop.subspan(1)) drop(scenario, index);
}

// The loop's own line can be slow too, as where it splits a tensor into its rows.
void remove_loop_heads(const Workload& work, replay::Scenario& scenario,
                       std::span<const std::vector<Index>> loops) {
  const model::Stacks& stacks = work.graph().model().stacks();
  const auto place_of = [&](const model::Context& at) -> const model::Place& {
    return stacks.place(stacks.line_of(at.stack));
  };
  std::vector<bool> is_in_loop(work.size());
  for (const std::vector<Index>& loop : loops) {
    for (const Index index : loop) is_in_loop[index] = true;
  }
  const std::span<const replay::HostTime> hosts = work.graph().host();
  for (Index host = 0; host < hosts.size(); ++host) {
    const replay::HostTime& time = hosts[host];
    if (time.kind != replay::HostKind::kSilence || time.work == replay::kNone || !is_in_loop[time.work])
      continue;
    const model::Place& body = place_of(work[time.work].work->activity.context);
    const model::Place& head = place_of(time.context);
    if (head.file == body.file && body.line.value_or(0) - head.line.value_or(0) <= 1)
      scenario.set_host(host, 0);
  }
}

// What the host did between two launches of a graph is done once, when that is captured.
void remove_host_between(const Workload& work, replay::Scenario& scenario, Index one, Index next,
                         Outlook outlook) {
  const auto is_in_model = [&](Index index) {
    return work[index].is_in(Surroundings::kModule) || work[index].is_in(Surroundings::kBackward);
  };
  const std::span<const replay::HostTime> hosts = work.graph().host();
  if (work[one].work->call == replay::kNone || work[next].work->call == replay::kNone) return;
  for (Index host = work[one].work->call + 1; host < work[next].work->call; ++host) {
    const replay::HostTime& time = hosts[host];
    // A silence may be the program's own work, which stays.
    const bool goes =
        time.kind == replay::HostKind::kSilence
            ? (is_in_model(one) && is_in_model(next)) || work.is_jax_tracing(host)
            : time.kind == replay::HostKind::kBetweenCalls || time.kind == replay::HostKind::kLaunch;
    if (goes) shorten_host(scenario, host, kKeptAroundGraph[outlook] * (time.ns - time.recording_ns));
  }
}

// Each stretch of them keeps one launch.
void replay_as_graphs(const Workload& work, replay::Scenario& scenario, std::span<const Index> pieces,
                      Outlook outlook) {
  for (size_t at = 1; at < pieces.size(); ++at) {
    const Index index = pieces[at];
    const model::Activity& before = work[index - 1].work->activity;
    const model::Activity& own = work[index].work->activity;
    if (pieces[at - 1] + 1 != index || before.process() != own.process()) continue;
    // All of a jitted step is traced once, and so is what leads up to its first launch.
    if (before.step == own.step || work.program().library == model::Library::kJax)
      remove_host_between(work, scenario, index - 1, index, outlook);
    if (before.step != own.step) continue;
    scenario.remove_launch(index, 1);
    if (outlook != Outlook::kWorst) scenario.close_gap(index);
  }
}

// Without jit, each operation is a module of its own.
bool is_jitted(const Workload& work, std::span<const Index> kernels) {
  const model::Contexts& contexts = work.graph().model().contexts();
  std::map<model::RangesId, size_t> by_ranges;
  for (const Index index : kernels) ++by_ranges[work[index].work->activity.context.ranges];
  std::map<trace::RangeNameId, size_t> by_module;
  for (const auto& [ranges, count] : by_ranges) {
    if (const trace::RangeNameId name = model::xla_module_of(contexts, ranges); name != 0)
      by_module[name] += count;
  }
  return std::ranges::any_of(by_module, [&](const auto& each) { return each.second > kernels.size() / 2; });
}

// Whether its updates follow several backward passes each.
bool accumulates_gradients(const Workload& work) {
  const auto count_runs = [&](const auto& is_in_run) {
    int runs = 0;
    bool is_inside = false;
    for (Index index = 0; index < work.size(); ++index) {
      if (!work[index].is_kernel()) continue;
      const bool was_inside = std::exchange(is_inside, is_in_run(work[index]));
      runs += is_inside && !was_inside ? 1 : 0;
    }
    return runs;
  };
  const int updates = count_runs([](const Piece& piece) { return piece.is_of_update(); });
  return updates != 0 && 2 * count_runs([](const Piece& piece) {
                           return piece.is_in(Surroundings::kBackward);
                         }) > 3 * updates;
}

// What is left is the host's own time, which only more work for each launch can hide.
Proposal propose_longer_steps(const Workload& work) {
  return {Finding::Kind::kShortSteps, {}, {}, [&work](replay::Scenario& scenario, Outlook outlook) {
            const std::span<const replay::HostTime> hosts = work.graph().host();
            for (Index host = 0; host < hosts.size(); ++host) {
              if (hosts[host].kind == replay::HostKind::kBetweenCalls ||
                  hosts[host].kind == replay::HostKind::kLaunch)
                scenario.scale_host(host, model::Estimate{1, 0.5, 0}[outlook]);
            }
          }};
}

// Where loops launch most of the kernels.
std::optional<Proposal> propose_batching(const Workload& work, size_t kernels) {
  const std::vector<std::vector<Index>> loops = loops_of(work);
  size_t count = 0;
  for (const std::vector<Index>& loop : loops) count += loop.size();
  if (!work.is_pytorch() || count <= kernels / 2) return std::nullopt;
  return Proposal{Finding::Kind::kSmallKernels,
                  Finding::Remedy::kBatch,
                  {},
                  [&work, loops](replay::Scenario& scenario, Outlook outlook) {
                    for (const std::vector<Index>& loop : loops) batch(work, scenario, loop, outlook);
                    if (outlook != Outlook::kWorst) remove_loop_heads(work, scenario, loops);
                  }};
}

}  // namespace

Proposal propose_fewer_launches(const Workload& work) {
  const std::vector<Index> kernels = work.select([](const Piece& piece) { return piece.is_kernel(); });
  const auto is_most = [&](size_t count) { return count > kernels.size() / 2; };
  if (is_most(work.select([](const Piece& piece) { return piece.work->is_in_graph; }).size()) ||
      (work.program().library == model::Library::kJax && is_jitted(work, kernels)))
    return propose_longer_steps(work);

  if (const std::optional<Proposal> batched = propose_batching(work, kernels.size())) return *batched;

  // generate() compiles the model, and still chooses each token with launches of its own.
  const bool generates =
      is_most(work.select([](const Piece& piece) { return piece.is_in(Surroundings::kGenerate); }).size());
  const std::vector<Index> replayed = work.select([&](const Piece& piece) {
    return !work.is_pytorch() || (piece.is_of_model() && (!generates || piece.is_in(Surroundings::kModule)));
  });
  const std::optional<Proposal> compiled = propose_compiling(work);
  // With torch.compile's graphs, a backward pass overwrites the gradients of the one before.
  if (work.is_pytorch() && accumulates_gradients(work)) {
    return compiled ? Proposal{Finding::Kind::kSmallKernels, Finding::Remedy::kCompile, {}, compiled->change}
                    : Proposal{Finding::Kind::kSmallKernels,
                               Finding::Remedy::kFewerPasses,
                               {},
                               propose_longer_steps(work).change};
  }
  return {Finding::Kind::kSmallKernels,
          generates ? Finding::Remedy::kStaticCache : Finding::Remedy::kGraph,
          {},
          [&work, replayed, compiled](replay::Scenario& scenario, Outlook outlook) {
            if (compiled) compiled->change(scenario, outlook);
            replay_as_graphs(work, scenario, replayed, outlook);
          }};
}

}  // namespace gputap::analysis
