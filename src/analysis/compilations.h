// The time that went into compiling, by the line that called for it.
#pragma once

#include <optional>
#include <vector>

#include "analysis/cost_table.h"
#include "analysis/gpu_times.h"
#include "model/model.h"

namespace gputap::analysis {

struct CompilationCost {
  uint64_t count = 0;
  // Of the hosts.
  uint64_t ns = 0;
  uint64_t inferred_ns = 0;

  model::Evidence evidence() const {
    return inferred_ns > ns / 2 ? model::Evidence::kInferred : model::Evidence::kRecorded;
  }
};

// All processes add up.
struct Compilations : CompilationCost {
  struct Line : CompilationCost {
    model::Site site;
    model::Compiler compiler{};
  };

  // The costliest first.
  std::vector<Line> lines;
  // The kernels that the compilers ran themselves.
  GpuTime autotuning;
};

std::optional<Compilations> summarise_compilations(const model::Model& model, const CostTable& costs);

}  // namespace gputap::analysis
