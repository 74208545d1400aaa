#include "analysis/flame_graph.h"

#include <algorithm>

namespace gputap::analysis {

std::vector<FlameNode> flame_graph(const model::Model& model, const CostTable& table, size_t count) {
  model::Stacks stacks = model.stacks();
  const auto push_name = [&](model::StackId parent, std::string_view name) {
    return stacks.push(parent, stacks.add({.function = std::string(name)}));
  };
  std::vector<FlameNode> nodes(stacks.tree().size());
  for (const CostRow& row : table.rows) {
    if (row.all.own_ns <= 0) continue;
    const model::Context& at = row.cause.context;
    model::StackId node = at.stack;
    if (node == 0) {
      for (const trace::RangeNameId name : model.contexts().range_path(at))
        node = push_name(node, model.contexts().range_names[name]);
    }
    if (at.operation != 0) node = push_name(node, model.names()[at.operation]);
    node = push_name(node, model.names()[row.cause.name]);
    nodes.resize(stacks.tree().size());
    nodes[node].ns += at_least_zero(row.all.own_ns);
    nodes[node].is_work = true;
  }
  for (auto id = static_cast<uint32_t>(nodes.size() - 1); id != 0; --id) {
    nodes[id].id = id;
    nodes[id].parent = stacks.tree().parent(id);
    nodes[nodes[id].parent].ns += nodes[id].ns;
  }
  std::erase_if(nodes, [](const FlameNode& node) { return node.ns == 0; });
  std::ranges::stable_sort(nodes, std::greater(), &FlameNode::ns);
  nodes.resize(std::min(nodes.size(), count));
  for (FlameNode& node : nodes) {
    node.place = stacks.place(stacks.tree().label(node.id));
    node.is_users = stacks.is_users(stacks.tree().label(node.id));
  }
  return nodes;
}

}  // namespace gputap::analysis
