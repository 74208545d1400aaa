#include "inject/backends/hsa/metric_list.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <vector>

#include "counters/passes.h"
#include "counters/plan.h"
#include "inject/backends/hsa/mode.h"
#include "inject/backends/hsa/profile.h"

namespace gputap::hsa {
namespace {

struct KnownMetrics {
  std::mutex mutex;
  // By architecture.
  std::map<std::string, counters::Catalogue> catalogues;
  // By node, since two models of one architecture differ in their instances.
  std::map<uint32_t, std::vector<MetricInfo>> lists;
};

std::vector<MetricInfo> collectable_metrics(const counters::Catalogue& catalogue, hsa_agent_t gpu) {
  std::map<std::string, uint32_t> instances;
  const auto instances_of = [&](const std::string& block) {
    const auto [entry, is_new] = instances.try_emplace(block);
    if (is_new) entry->second = find_block(gpu, block).instance_count;
    return entry->second;
  };
  const auto fits_one_pass = [&](const std::string& name) {
    const counters::Plan plan(catalogue, {&name, 1});
    return plan.gaps().empty() && plan.runs().size() == 1 && !plan.runs()[0].empty() &&
           std::ranges::all_of(plan.runs()[0], instances_of, &counters::Wanted::name);
  };
  std::vector<MetricInfo> list;
  for (const auto& [name, definition] : catalogue.definitions()) {
    if (!definition.formula.empty()) {
      if (fits_one_pass(name)) list.push_back({name, definition.description, definition.formula});
    } else if (definition.flaw.empty() && instances_of(definition.block) != 0) {
      list.push_back({name, definition.description, "", definition.block, instances_of(definition.block),
                      static_cast<uint32_t>(counters::registers_in(definition.block))});
    }
  }
  return list;
}

}  // namespace

Device gpu_of(hsa_agent_t agent) {
  const std::optional<Device> device = is_intercepting() ? devices().by_handle(agent) : std::nullopt;
  if (!device || !device->is_gpu) throw counters::UsageError("the agent is not one of the runtime's GPUs");
  return *device;
}

const counters::Catalogue& catalogue_of(const Device& gpu) {
  const std::string architecture = architecture_of(runtime, gpu.handle);
  auto& known = inject::per_process<KnownMetrics>();
  const std::lock_guard lock(known.mutex);
  return known.catalogues.try_emplace(architecture, architecture, counters::Sources()).first->second;
}

Outcome<std::span<const MetricInfo>> list_metrics(hsa_agent_t agent) {
  Outcome<std::span<const MetricInfo>> outcome;
  outcome.failure = failure_of([&] {
    const Device gpu = gpu_of(agent);
    const counters::Catalogue& catalogue = catalogue_of(gpu);
    auto& known = inject::per_process<KnownMetrics>();
    const std::lock_guard lock(known.mutex);
    if (!known.lists.contains(gpu.node)) known.lists.emplace(gpu.node, collectable_metrics(catalogue, agent));
    outcome.value = known.lists.at(gpu.node);
  });
  return outcome;
}

}  // namespace gputap::hsa
