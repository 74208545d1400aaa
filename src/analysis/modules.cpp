#include "analysis/modules.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "base/words.h"

namespace gputap::analysis {
namespace {

void add_module(ModuleCost& sum, const ModuleCost& part) {
  sum.forward_ns += part.forward_ns;
  sum.backward_ns += part.backward_ns;
  sum.flops += part.flops;
}

// With a star for each number in which the two differ.
std::string common_path(std::string_view path, std::string_view other) {
  const std::vector<std::string_view> others = split(other, ".");
  std::string common;
  for (size_t at = 0; const std::string_view part : split(path, ".")) {
    if (at != 0) common += '.';
    common += part == others[at++] ? std::string(part) : folded_path(part);
  }
  return common;
}

// Leaves out those that cost nothing.
std::vector<ModuleCost> in_tree_order(std::vector<ModuleCost> modules) {
  // The last is of those without a parent.
  std::vector<std::vector<uint32_t>> children(modules.size() + 1);
  for (uint32_t at = 0; at < modules.size(); ++at) {
    if (modules[at].ns() != 0 || modules[at].flops > 0 || modules[at].peak_bytes.value_or(0) != 0)
      children[modules[at].parent ? *modules[at].parent : modules.size()].push_back(at);
  }
  std::vector<ModuleCost> ordered;
  std::vector<std::pair<uint32_t, Maybe32>> waiting;
  const auto add_children = [&](std::vector<uint32_t>& inside, Maybe32 parent) {
    std::ranges::stable_sort(inside, std::greater(), [&](uint32_t at) { return modules[at].ns(); });
    for (; !inside.empty(); inside.pop_back()) waiting.emplace_back(inside.back(), parent);
  };
  for (add_children(children.back(), {}); !waiting.empty();) {
    const auto [at, parent] = waiting.back();
    waiting.pop_back();
    add_children(children[at], static_cast<uint32_t>(ordered.size()));
    ordered.emplace_back(std::move(modules[at])).parent = parent;
  }
  return ordered;
}

}  // namespace

std::vector<ModuleCost> module_costs(const model::Model& model, const CostTable& costs,
                                     std::span<const double> flops, std::span<const uint64_t> peak_bytes) {
  const model::Modules& tree = model.modules();
  std::vector<ModuleCost> modules(tree.size());
  for (const CostRow& row : costs.rows) {
    ModuleCost& module = modules[row.cause.context.module];
    (row.cause.context.phase == model::Phase::kBackward ? module.backward_ns : module.forward_ns) +=
        at_least_zero(row.all.own_ns);
  }
  for (model::ModuleId id = tree.size() - 1; id != 0; --id) {
    ModuleCost& module = modules[id];
    module.path = tree[id].path;
    module.class_name = tree[id].class_name;
    module.flops += flops[id];
    if (id < peak_bytes.size()) module.peak_bytes = peak_bytes[id];
    if (tree[id].parent != 0) module.parent = tree[id].parent;
    add_module(modules[tree[id].parent], module);
  }
  modules[0] = {};
  return in_tree_order(std::move(modules));
}

std::string folded_path(std::string_view path) {
  std::string general;
  for (const std::string_view part : split(path, ".")) {
    const size_t stem = part.find_last_not_of("0123456789") + 1;
    const bool is_numbered = stem < part.size() && (stem == 0 || part[stem - 1] == '_');
    general.append(general.empty() ? "" : ".").append(is_numbered ? part.substr(0, stem) : part);
    if (is_numbered) general += '*';
  }
  return general;
}

std::vector<ModuleCost> folded(std::span<const ModuleCost> modules) {
  std::vector<ModuleCost> layers;
  std::map<std::tuple<uint32_t, std::string, std::string>, uint32_t> places;
  // A container has its parent's.
  std::vector<Maybe32> layer_of;
  for (ModuleCost module : modules) {
    if (module.parent) module.parent = layer_of[*module.parent];
    layer_of.push_back(module.parent);
    if (module.class_name.empty()) continue;
    const auto [place, is_new] = places.try_emplace(
        {module.parent.value_or(UINT32_MAX), folded_path(module.path), module.class_name}, layers.size());
    layer_of.back() = place->second;
    if (is_new) {
      layers.push_back(std::move(module));
      continue;
    }
    ModuleCost& layer = layers[place->second];
    layer.path = common_path(layer.path, module.path);
    ++layer.count;
    add_module(layer, module);
    if (module.peak_bytes) layer.peak_bytes = layer.peak_bytes.value_or(0) + *module.peak_bytes;
  }
  // The layers of an outermost Sequential have only their numbers.
  for (ModuleCost& layer : layers) {
    if (layer.parent && folded_path(layer.path).starts_with('*')) {
      const ModuleCost* root = &layer;
      while (root->parent) root = &layers[*root->parent];
      layer.path = root->path + "." + layer.path;
    }
  }
  return in_tree_order(std::move(layers));
}

}  // namespace gputap::analysis
