#include "analysis/compilations.h"

#include <algorithm>
#include <map>

namespace gputap::analysis {
namespace {

void add_compilation(CompilationCost& cost, const model::Compilation& compilation) {
  cost.count += compilation.counts ? 1 : 0;
  cost.ns += compilation.time.ns();
  cost.inferred_ns += compilation.evidence == model::Evidence::kInferred ? compilation.time.ns() : 0;
}

}  // namespace

std::optional<Compilations> summarise_compilations(const model::Model& model, const CostTable& costs) {
  Compilations all;
  std::map<std::pair<model::PlaceId, model::Compiler>, Compilations::Line> by_line;
  for (const model::HostHistory& history : model.hosts().histories) {
    for (const model::Compilation& each : history.compilations) {
      const auto [line, is_new] = by_line.try_emplace({model.stacks().line_of(each.stack), each.compiler});
      if (is_new) line->second = {{}, model.site({.stack = each.stack}), each.compiler};
      add_compilation(line->second, each);
      add_compilation(all, each);
    }
  }
  if (by_line.empty()) return std::nullopt;
  for (auto& [key, line] : by_line) all.lines.push_back(std::move(line));
  std::ranges::stable_sort(all.lines, std::greater(), &Compilations::Line::ns);
  for (const CostRow& row : costs.rows) {
    if (row.cause.category != TimeCategory::kCompute ||
        !model.compiled_work().is_autotuning(row.cause.context))
      continue;
    all.autotuning.count += at_least_zero(row.all.count);
    all.autotuning.ns += at_least_zero(row.all.own_ns);
  }
  return all;
}

}  // namespace gputap::analysis
