#include "analysis/operators.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "model/generated_kernels.h"
#include "model/operator_inputs.h"

namespace gputap::analysis {
namespace {

using OperatorsByName = std::map<model::NameId, OperatorCost>;

// By ShapedId, without their inputs.
std::vector<ShapeCost> add_chains(const model::Signatures& links, const SignatureTotals& totals,
                                  OperatorsByName& operators) {
  std::vector<ShapeCost> shapes(links.shaped_count());
  std::vector<SignatureTotals::Chain> inside = totals.chains;
  std::map<model::NameId, uint64_t> nested_forward_ns;
  for (model::SignatureId link = links.size() - 1; link != 0; --link) {
    if (inside[link].count == 0) continue;
    const uint64_t calls = links.is_first(link) ? inside[link].count : 0;
    OperatorCost& each = operators[links.name_of(link)];
    each.calls += calls;
    each.learned_ns += totals.chains[link].learned_ns;
    (links.parent(link) == 0 ? each.forward_ns : nested_forward_ns[links.name_of(link)]) +=
        inside[link].forward_ns;
    shapes[links.shaped_of(link)].count += calls;
    shapes[links.shaped_of(link)].ns += totals.chains[link].ns;
    inside[links.parent(link)].count += inside[link].count;
    inside[links.parent(link)].forward_ns += inside[link].forward_ns;
  }
  // A compiled function causes backward work, and always lies inside its region.
  for (auto& [name, each] : operators) {
    if (each.backward_ns != 0 && each.forward_ns == 0) each.forward_ns = nested_forward_ns[name];
  }
  return shapes;
}

void add_flops(const SignatureTotals& totals, std::vector<ShapeCost>& shapes) {
  for (const auto& [key, calls] : totals.calls) {
    const model::CallCost& cost = totals.arithmetic.cost(key.first);
    const model::Precision precision = totals.precision_of(key);
    const double peak = totals.peaks[key.second][precision];
    const auto count = static_cast<double>(calls.count);
    shapes[key.first].work.add({count * cost.flops, count * cost.bytes, calls.ns,
                                peak > 0 ? 1e9 * count * cost.flops / peak : 0, peak == 0,
                                precision == model::Precision::kTf32});
  }
}

// Those that differ only in a scalar are one.
void add_shapes(const model::Signatures& links, const SignatureTotals& totals,
                std::span<const ShapeCost> shapes, OperatorsByName& operators) {
  std::map<std::tuple<model::NameId, std::vector<std::vector<uint64_t>>, std::string>, ShapeCost> merged;
  for (model::ShapedId id = 1; id < shapes.size(); ++id) {
    if (shapes[id].ns == 0 && shapes[id].work.flops == 0) continue;
    const std::vector<model::OperatorInput> inputs = inputs_of(links.shaped(id));
    if (inputs.empty()) continue;
    std::vector<std::vector<uint64_t>> sizes(inputs.size());
    std::ranges::transform(inputs, sizes.begin(), &model::OperatorInput::sizes);
    const model::CallCost& cost = totals.arithmetic.cost(id);
    ShapeCost& shape =
        merged[{links.shaped(id).name, std::move(sizes), cost ? cost.dtype : dtype_of(inputs)}];
    shape.count += shapes[id].count;
    shape.ns += shapes[id].ns;
    shape.work.add(shapes[id].work);
  }
  for (auto& [key, shape] : merged) {
    OperatorCost& each = operators[std::get<0>(key)];
    std::tie(std::ignore, shape.inputs, shape.dtype) = key;
    each.work.add(shape.work);
    each.shapes.push_back(std::move(shape));
  }
}

}  // namespace

void FlopCount::add(const FlopCount& other) {
  flops += other.flops;
  bytes += other.bytes;
  ns += other.ns;
  least_ns += other.least_ns;
  lacks_peak = lacks_peak || other.lacks_peak;
  is_tf32 = is_tf32 || other.is_tf32;
}

std::optional<double> FlopCount::per_second() const {
  return flops > 0 && ns != 0 ? std::optional(1e9 * flops / static_cast<double>(ns)) : std::nullopt;
}

std::optional<double> FlopCount::share_of_peak() const {
  return per_second() && !lacks_peak ? std::optional(least_ns / static_cast<double>(ns)) : std::nullopt;
}

std::vector<OperatorCost> operator_costs(const model::Model& model, const CostTable& costs,
                                         const SignatureTotals& totals, std::span<const Group> on_host) {
  OperatorsByName operators;
  for (const Group& group : on_host) operators[group.id].host = group;
  for (const CostRow& row : costs.rows) {
    if (row.all.count <= 0) continue;
    GpuTime& own = operators[row.cause.context.operation].own;
    own.count += at_least_zero(row.all.count);
    own.ns += at_least_zero(row.all.own_ns);
    operators[row.cause.context.forward_operation].backward_ns += at_least_zero(row.all.own_ns);
  }
  std::vector<ShapeCost> shapes = add_chains(model.signatures(), totals, operators);
  add_flops(totals, shapes);
  add_shapes(model.signatures(), totals, shapes, operators);
  operators.erase(0);

  std::vector<OperatorCost> sorted;
  sorted.reserve(operators.size());
  for (auto& [name, each] : operators) {
    each.host.name = model.names()[name];
    each.fused = model::fused_operators(each.host.name);
    each.calls = std::max(each.calls, each.host.count());
    // Nothing tells its calls apart, as with one that is known from a range.
    if (each.calls == 0) each.calls = each.own.count;
    std::ranges::stable_sort(each.shapes, std::greater(), &ShapeCost::ns);
    sorted.push_back(std::move(each));
  }
  std::ranges::sort(sorted, [](const OperatorCost& a, const OperatorCost& b) {
    return std::tuple(b.own.ns, b.host.durations.total(), std::string_view(a.host.name)) <
           std::tuple(a.own.ns, a.host.durations.total(), std::string_view(b.host.name));
  });
  return sorted;
}

}  // namespace gputap::analysis
