#include "analysis/ranks/exposure.h"

#include <algorithm>
#include <set>
#include <string>

#include "analysis/device_time.h"
#include "base/mix.h"

namespace gputap::analysis {

Exposures::Exposures(const model::Model& model)
    : model_(model), log_(model), rows_(model.trace()), space_{model.trace().budget_bytes()} {
  processes_.assign(model.trace().processes().size(), {trace::Spool<Exposure>(space_)});
}

void Exposures::close(ProcessState& process, DeviceState& device, uint64_t until) {
  for (; !device.open.empty() && device.open[0].activity.time.end <= until; device.open.pop_front()) {
    const auto& [activity, own_begin, hidden_ns, own_hidden_ns, held_ns] = device.open[0];
    log_.add(activity, hidden_ns);
    uint64_t signature = activity.name;
    for (const Collective* row :
         rows_.of({activity.process(), std::get<1>(activity.device), activity.collective.correlation},
                  activity.collective.graph_node))
      signature =
          mix(signature, row->communicator, row->name.id, row->bytes.value_or(0), row->peer.value_or(0));
    process.exposures.push_back(
        {activity.time, activity.time.end - own_begin - own_hidden_ns, held_ns, signature, activity.step});
  }
}

void Exposures::add(const model::Activity& activity) {
  ProcessState& process = processes_[activity.process()];
  DeviceState& device = process.devices[activity.device];
  const trace::Interval time = activity.time;
  close(process, device, time.begin);
  const uint64_t ready = std::max(device.busy_until, activity.call ? activity.call->end_ns : time.begin);
  if (time.begin > ready + kLongestStartDelay) device.held_ns += time.begin - ready;
  device.busy_until = std::max(device.busy_until, time.end);
  if (activity.kind == model::ActivityKind::kCompute) {
    const trace::Interval added{std::max(time.begin, device.computes_until), time.end};
    for (Open& open : device.open) {
      open.hidden_ns += added.shared_ns(open.activity.time);
      open.own_hidden_ns += added.shared_ns({open.own_begin, open.activity.time.end});
    }
    device.computes_until = std::max(device.computes_until, time.end);
  } else if (activity.kind == model::ActivityKind::kCommunication) {
    const uint64_t own_begin = std::clamp(device.communicates_until, time.begin, time.end);
    const trace::Interval computing{0, device.computes_until};
    device.open.push_back({activity, own_begin, computing.shared_ns(time),
                           computing.shared_ns({own_begin, time.end}), std::exchange(device.held_ns, 0)});
    device.communicates_until = std::max(device.communicates_until, time.end);
  }
}

void Exposures::add(const Range& range) {
  ProcessState& process = processes_[range.process];
  const trace::Interval time{begin_of(range), end_of(range)};
  log_.add(range);
  process.exposures.push_back({time, time.shared_ns({process.ranges_until, UINT64_MAX}), 0,
                               model_.contexts().range_names.of(range.name),
                               model_.step_at(range.process, time.begin)});
  process.ranges_until = std::max(process.ranges_until, time.end);
}

void Exposures::finish() {
  std::map<std::string, std::set<uint32_t>> users;
  for (uint32_t number = 0; number < processes_.size(); ++number) {
    for (auto& [key, device] : processes_[number].devices) {
      close(processes_[number], device, UINT64_MAX);
      if (device.communicates_until != 0 && model_.trace().device(key).identity)
        users[model_.identity_of(key)].insert(number);
    }
  }
  for (const auto& [identity, processes] : users) {
    for (const uint32_t process : processes) processes_[process].shares_device |= processes.size() > 1;
  }
}

}  // namespace gputap::analysis
