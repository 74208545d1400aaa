#include "analysis/device_faults.h"

#include <algorithm>
#include <map>

#include "model/suspects.h"

namespace gputap::analysis {
namespace {

// By process, with all that its rows and its call say.
std::map<uint32_t, Fault> first_faults(const trace::Trace& trace, const FailedCalls& failed) {
  std::map<uint32_t, Fault> faults;
  const auto add = [&](const Fault& row) {
    Fault& fault = faults.try_emplace(row.process, row).first->second;
    fault.time.value = std::min(fault.time.value, row.time.value);
    if (!fault.message) fault.message = row.message;
    if (!fault.address) fault.address = row.address;
  };
  // A slice that ends sooner has none of its launches.
  if (trace.selection().is_whole()) std::ranges::for_each(trace.all<Fault>(), add);
  for (const auto& [process, call] : failed.first_after_fault)
    add({.time = call.end,
         .process = process,
         .backend = call.backend,
         .kind = *fault_of(call.backend, call.result)});
  return faults;
}

std::vector<DeviceFault::Candidate> candidates_of(const model::Model& model,
                                                  std::span<const Launch> launches) {
  model::ActivityReader reader(model);
  std::vector<DeviceFault::Candidate> candidates;
  std::map<std::pair<model::NameId, model::PlaceId>, size_t> places;
  for (const Launch& launch : launches) {
    const model::Activity work = reader.describe(launch);
    const auto [place, is_new] =
        places.try_emplace({work.name, model.stacks().line_of(work.context.stack)}, candidates.size());
    if (is_new) candidates.push_back({std::string(model.names()[work.name]), model.site(work.context)});
    ++candidates[place->second].count;
  }
  return candidates;
}

}  // namespace

std::vector<DeviceFault> find_faults(const model::Model& model, const FailedCalls& failed,
                                     std::vector<Launch>& unfinished) {
  const trace::Trace& trace = model.trace();
  std::vector<DeviceFault> found;
  for (const auto& [process, fault] : first_faults(trace, failed)) {
    const auto first = failed.first_after_fault.find(process);
    const Call* call = first != failed.first_after_fault.end() ? &first->second : nullptr;
    const auto own = std::ranges::stable_partition(
        unfinished, [number = process](const Launch& each) { return each.process != number; });
    const model::Suspects suspects = model::find_suspects(model, fault, call, {own.begin(), own.end()});
    unfinished.erase(own.begin(), own.end());
    unfinished.insert(unfinished.end(), suspects.unfinished.begin(), suspects.unfinished.end());

    DeviceFault& made = found.emplace_back(DeviceFault{
        ProcessRef::of(trace, process), fault.backend, fault.kind, std::string(trace.string(fault.message)),
        fault.address, fault.time.value, candidates_of(model, suspects.launches)});
    made.evidence = made.candidates.size() > 1 ? model::Evidence::kInferred : suspects.evidence;
    if (call == nullptr) continue;
    made.call = model.names()[model.names().of(call->name)];
    made.call_site = model.site({model.contexts().stack_of(*call)});
  }
  std::ranges::stable_sort(found, {}, &DeviceFault::time_ns);
  return found;
}

Finding finding_of(const DeviceFault& fault) {
  Finding finding{.kind = Finding::Kind::kDeviceFault, .evidence = fault.evidence};
  for (const DeviceFault::Candidate& candidate : fault.candidates)
    finding.sites.emplace_back(candidate.site, 0);
  if (!fault.candidates.empty()) finding.name = fault.candidates[0].name;
  return finding;
}

}  // namespace gputap::analysis
