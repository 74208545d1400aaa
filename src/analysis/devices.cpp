#include "analysis/devices.h"

#include <map>

#include "trace/scan.h"

namespace gputap::analysis {

DeviceTotals device_totals(const model::Model& model, const DeviceTime& time) {
  const trace::Trace& trace = model.trace();
  std::map<std::string, DeviceSummary> devices;
  std::map<std::pair<std::string, Backend>, DeviceDescription> agents;
  const auto device_of = [&](const trace::DeviceKey& key) -> DeviceSummary& {
    const Device record = trace.device(key);
    const auto text = [&](StringId id) { return std::string(trace.string(id)); };
    const DeviceDescription agent{record,
                                  text(record.name),
                                  text(record.vendor),
                                  text(record.architecture),
                                  text(record.driver),
                                  text(record.identity)};
    const std::string identity = model.identity_of(key);
    agents.try_emplace({identity, record.backend}, agent);
    return devices.try_emplace(identity, DeviceSummary{agent, text(trace.process(record.process).host)})
        .first->second;
  };
  for (const Device& each : trace.all<Device>()) device_of({each.process, each.backend, each.agent});
  for (const auto& [identity, used] : time.devices()) {
    DeviceSummary& device = device_of(used.key);
    device = {agents.at({identity, std::get<Backend>(used.key)}), device.host, used.operations,
              used.span_ns(), used.busy_ns};
  }
  std::map<trace::DeviceKey, DeviceSummary*> sampled;
  trace::for_each_row<CounterSample>(trace, [&](const CounterSample& sample) {
    if (sample.dispatch) return;
    const auto [entry, is_new] = sampled.try_emplace({sample.process, sample.backend, sample.agent});
    if (is_new) entry->second = &device_of(entry->first);
    add_counter(entry->second->samples, model.names(), sample);
  });

  DeviceTotals totals;
  for (auto& [identity, device] : devices) totals.devices.push_back(std::move(device));
  for (auto& [key, agent] : agents) totals.agents.push_back(std::move(agent));
  std::ranges::stable_sort(totals.agents, {}, [](const DeviceDescription& each) {
    return std::tie(each.record.backend, each.record.index);
  });
  std::ranges::stable_sort(totals.devices, {}, [](const DeviceSummary& each) {
    return std::tie(each.host, each.agent.record.backend, each.agent.record.index);
  });
  return totals;
}

}  // namespace gputap::analysis
