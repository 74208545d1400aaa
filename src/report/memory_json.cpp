// Scripts rely on these keys. Add to them; never rename or remove one.

#include <array>

#include "report/json_values.h"

namespace gputap::report {
namespace {

Json held_json(const analysis::HeldMemory& held) {
  Json phases = Json::array();
  for (size_t phase = 0; phase < model::kPhaseCount; ++phase) {
    if (held.phase_bytes[phase] != 0)
      phases.push_back(
          {{"name", key_of(static_cast<model::Phase>(phase))}, {"bytes", held.phase_bytes[phase]}});
  }
  const auto holder = [](const auto& each) { return site_json(each.first, {{"bytes", each.second}}); };
  const auto module = [](const auto& each) { return Json{{"path", each.first}, {"bytes", each.second}}; };
  return who_json(held.who, {{"device", or_null(held.device)},
                             {"source", held.is_from_allocator ? "allocator" : "driver"},
                             {"bytes", held.bytes},
                             {"reserved_bytes", or_null(held.reserved_bytes)},
                             {"held_before_bytes", held.held_before_bytes},
                             {"holders", list_of(held.holders, holder)},
                             {"modules", list_of(held.modules, module)},
                             {"phases", std::move(phases)}});
}

Json memory_peak_json(const analysis::MemoryPeak& peak) {
  Json json = held_json(peak);
  json["step"] = peak.step != 0 ? Json(peak.step) : Json();
  json["phase"] = key_of(peak.phase);
  json["outside_bytes"] = peak.outside_bytes;
  json["growth"] = list_of(peak.growth, [](const analysis::MemoryGrowth& line) {
    return site_json(line.site, {{"bytes", line.bytes}, {"bytes_per_step", line.bytes / line.steps}});
  });
  return json;
}

Json out_of_memory_json(const analysis::OutOfMemory& failure) {
  constexpr std::array kOutcomes{"fatal", "unknown", "survived"};
  Json json = held_json(failure);
  json["outcome"] = kOutcomes[static_cast<size_t>(failure.outcome)];
  json["count"] = failure.count;
  json["request"] =
      site_json(failure.site, {{"bytes", or_null(failure.request_bytes)}, {"call", or_null(failure.call)}});
  json["fragmented"] =
      failure.reserved_bytes && failure.call.empty() ? Json(failure.is_fragmented()) : Json();
  return json;
}

Json device_fault_json(const analysis::DeviceFault& fault) {
  const auto candidate = [](const analysis::DeviceFault::Candidate& each) {
    return site_json(each.site, {{"name", each.name}, {"count", each.count}});
  };
  return who_json(
      fault.who,
      {{"kind", name_of(fault.kind)},
       {"message", or_null(fault.message)},
       {"address", or_null(fault.address)},
       {"evidence", key_of(fault.evidence)},
       {"candidates", list_of(fault.candidates, candidate)},
       {"call", fault.call.empty() ? Json() : site_json(fault.call_site, {{"name", fault.call}})}});
}

}  // namespace

void add_memory_json(const analysis::Answers& answers, Json& report) {
  report["peak_memory"] = list_of(answers.memory.peaks, memory_peak_json);
  report["out_of_memory"] = list_of(answers.memory.failures, out_of_memory_json);
  report["device_faults"] = list_of(answers.faults, device_fault_json);
}

}  // namespace gputap::report
