// A replay's work, with what each piece computes and what its device can do.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "analysis/findings.h"
#include "model/program.h"
#include "model/rates.h"
#include "model/work_facts.h"
#include "replay/scenario.h"

namespace gputap::analysis {

using model::Outlook;
using replay::Index;

// What stays of the host's time for an operator whose kernel is fused away. At worst, guards and wrappers
// take its place.
inline constexpr model::Estimate kKeptHostTime{0.75, 0, 0};

struct Piece : model::WorkFacts {
  // Nanoseconds, on a device whose limits are known.
  double streaming_ns(double moved_bytes, Outlook outlook) const {
    return 1e9 * moved_bytes / (model::kStreamingShare[outlook] * limits->memory_bytes_per_second);
  }
  double arithmetic_ns(double done_flops, model::Precision type, double share_of_peak) const {
    return 1e9 * done_flops / (share_of_peak * limits->peaks[type]);
  }
  // The type of 16 bits that its device is fastest with.
  model::Precision narrow() const {
    return limits->peaks[model::Precision::kBfloat16] >= limits->peaks[model::Precision::kFloat16]
               ? model::Precision::kBfloat16
               : model::Precision::kFloat16;
  }
  bool is_in(model::Surroundings::Bit bit) const { return surroundings.has(bit); }
  bool is_kernel() const { return work->activity.kind == model::ActivityKind::kCompute; }
  // It belongs to the model, and not to its data or its optimizer.
  bool is_of_model() const;
  bool is_of_update() const;

  const replay::Work* work = nullptr;
  const model::Limits* limits = nullptr;
  model::Surroundings surroundings;
  // Of its call's time. `flops` and `bytes` are that part of the call's.
  double part_of_call = 1;
};

class Workload {
 public:
  Workload(const replay::Graph& graph, const model::Program& program);
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;
  ~Workload() = default;

  const replay::Graph& graph() const { return graph_; }
  const model::Program& program() const { return program_; }
  bool is_pytorch() const { return program_.library == model::Library::kPyTorch; }

  // In order of launch.
  Index size() const { return static_cast<Index>(pieces_.size()); }
  const Piece& operator[](Index index) const { return pieces_[index]; }
  std::vector<Index> select(const std::function<bool(const Piece&)>& is_wanted) const;
  // Whether that silence of the host is JAX's own work.
  bool is_jax_tracing(Index host) const { return jax_tracing_.contains(host); }
  // Whether they were launched to one queue of one device.
  bool share_queue(Index one, Index other) const;

  // For a step, or without steps for the trace.
  double time_of(std::span<const Index> pieces) const;
  uint64_t count_of(std::span<const Index> pieces) const;
  // What the host usually takes from one launch to the next, without recording.
  double launch_ns() const { return launch_ns_; }

 private:
  void divide_calls();
  void find_jax_tracing(model::SurroundingsReader& surroundings);

  const replay::Graph& graph_;
  model::Program program_;
  std::map<trace::DeviceKey, model::Limits> limits_;
  std::vector<Piece> pieces_;
  std::set<Index> jax_tracing_;
  double launch_ns_ = 0;
};

// Makes a remedy in a scenario.
using Change = std::function<void(replay::Scenario&, Outlook)>;

struct Proposal {
  Finding::Kind kind{};
  Finding::Remedy remedy{};
  // What it is about, in order. Its cost, sites and example follow from these.
  std::vector<Index> pieces;
  Change change;
  // As in Finding.
  uint64_t present = 0;
  uint64_t wanted = 0;
  // No step is shorter than this afterwards.
  model::Estimate least_ns;
};

uint64_t rounded_ns(double ns);

// The piece takes that long, unless it is quicker already.
void shorten(replay::Scenario& scenario, Index piece, double ns);
void shorten_host(replay::Scenario& scenario, Index host, double ns);
// It is neither launched nor run. `kept` is as in Scenario::remove_launch.
void drop(replay::Scenario& scenario, Index piece, double kept = 0);

}  // namespace gputap::analysis
