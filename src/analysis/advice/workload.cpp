#include "analysis/advice/workload.h"

#include <algorithm>
#include <cmath>

#include "base/median.h"

namespace gputap::analysis {
namespace {

double usual_launch_ns(const replay::Graph& graph) {
  std::vector<double> times;
  double ns = 0;
  for (const replay::HostTime& each : graph.host()) {
    ns += each.ns - each.recording_ns;
    if (each.kind == replay::HostKind::kLaunch) times.push_back(ns);
    if (each.is_call()) ns = 0;
  }
  return times.empty() ? 0 : upper_median(times);
}

}  // namespace

// An optimizer's step can run the whole model through its closure, as under Lightning.
bool Piece::is_of_update() const {
  using enum model::Surroundings::Bit;
  const model::Phase phase = work->activity.context.phase;
  return is_in(kUpdate) && !is_in(kServesUpdate) && !is_in(kModule) && !is_in(kBackward) &&
         (phase == model::Phase::kOptimizer || phase == model::Phase::kOther);
}

bool Piece::is_of_model() const {
  const model::Phase phase = work->activity.context.phase;
  return phase != model::Phase::kOptimizer && phase != model::Phase::kData && phase != model::Phase::kSetup &&
         !is_of_update();
}

Workload::Workload(const replay::Graph& graph, const model::Program& program)
    : graph_(graph), program_(program), launch_ns_(usual_launch_ns(graph)) {
  model::WorkFactsReader facts(graph.model());
  model::SurroundingsReader surroundings(graph.model());
  pieces_.reserve(graph.work().size());
  for (const replay::Work& work : graph.work()) {
    const auto [limits, is_new] = limits_.try_emplace(work.activity.device);
    if (is_new) limits->second = model::limits_of(graph.model().trace(), work.activity.device);
    pieces_.push_back(
        {facts.of(work.activity), &work, &limits->second, surroundings.of(work.activity.context)});
  }
  if (program.library == model::Library::kJax) find_jax_tracing(surroundings);
  divide_calls();
}

// Most of those are too short for a sample. One counts unless a sample saw other work at the line that it is
// put on.
void Workload::find_jax_tracing(model::SurroundingsReader& surroundings) {
  const std::span<const replay::HostTime> hosts = graph_.host();
  const auto line_of = [&](const replay::HostTime& time) {
    return graph_.model().stacks().line_of(time.context.stack);
  };
  std::set<model::PlaceId> other_work;
  for (const replay::HostTime& time : hosts) {
    if (time.kind == replay::HostKind::kSilence && time.evidence == model::Evidence::kRecorded &&
        !surroundings.of(time.context).has(model::Surroundings::kJax))
      other_work.insert(line_of(time));
  }
  for (Index host = 0; host < hosts.size(); ++host) {
    if (hosts[host].kind == replay::HostKind::kSilence && !other_work.contains(line_of(hosts[host])))
      jax_tracing_.insert(host);
  }
}

// One call of a product can be several kernels, and the first of its work can be a fill or a conversion.
void Workload::divide_calls() {
  const model::Arithmetic arithmetic(graph_.model());
  std::vector<Piece*> call;
  const auto close = [&] {
    double ns = 0;
    for (const Piece* piece : call) ns += piece->work->ns;
    for (Piece* piece : call) {
      piece->part_of_call = ns > 0 ? piece->work->ns / ns : 1;
      piece->flops *= piece->part_of_call;
      piece->bytes *= piece->part_of_call;
      // Nothing but TF32 is that fast.
      const double peak = piece->limits->peaks[model::Precision::kFloat32];
      if (piece->precision == model::Precision::kFloat32 && piece->multiplies() && peak > 0 &&
          1e9 * piece->flops > peak * piece->work->ns)
        piece->precision = model::Precision::kTf32;
    }
    call.clear();
  };
  for (Piece& piece : pieces_) {
    if (arithmetic.begun_by(piece.work->activity.signature) ||
        (piece.flops > 0 && !call.empty() && piece.flops != call[0]->flops))
      close();
    if (piece.flops > 0) call.push_back(&piece);
  }
  close();
}

std::vector<Index> Workload::select(const std::function<bool(const Piece&)>& is_wanted) const {
  std::vector<Index> wanted;
  for (Index index = 0; index < size(); ++index) {
    if (is_wanted(pieces_[index])) wanted.push_back(index);
  }
  return wanted;
}

bool Workload::share_queue(Index one, Index other) const {
  const model::Activity& first = pieces_[one].work->activity;
  const model::Activity& second = pieces_[other].work->activity;
  return first.device == second.device && first.queue == second.queue;
}

double Workload::time_of(std::span<const Index> pieces) const {
  double ns = 0;
  for (const Index index : pieces) ns += pieces_[index].work->is_measured ? pieces_[index].work->ns : 0;
  return ns * graph_.weight();
}

uint64_t Workload::count_of(std::span<const Index> pieces) const {
  const auto count =
      std::ranges::count_if(pieces, [&](Index index) { return pieces_[index].work->is_measured; });
  return rounded_ns(static_cast<double>(count) * graph_.weight());
}

uint64_t rounded_ns(double ns) {
  return ns > 0 ? static_cast<uint64_t>(std::min(std::round(ns), 0x1p62)) : 0;
}

void shorten(replay::Scenario& scenario, Index piece, double ns) {
  scenario.set_work(piece, std::min(ns, scenario.work_ns(piece)));
}

void shorten_host(replay::Scenario& scenario, Index host, double ns) {
  scenario.set_host(host, std::min(ns, scenario.host_ns(host)));
}

void drop(replay::Scenario& scenario, Index piece, double kept) {
  scenario.remove_work(piece);
  scenario.remove_launch(piece, kept);
}

}  // namespace gputap::analysis
