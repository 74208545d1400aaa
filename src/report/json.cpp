// Scripts rely on these keys. Add to them; never rename or remove one.

#include <cmath>

#include "analysis/verdict.h"
#include "base/text/output/text_table.h"
#include "base/words.h"
#include "report/json_values.h"
#include "report/replay_json.h"
#include "report/report.h"
#include "report/wording.h"

namespace gputap::report {
namespace {

using analysis::Group;

Json ratio(double part, uint64_t whole) {
  return whole != 0 ? Json(part / static_cast<double>(whole)) : Json();
}

Json timing_with(const Group& group, const char* key, Json value) {
  Json json = timing_json(group);
  json[key] = std::move(value);
  return json;
}

Json with_gpu_time(const Group& group, Json json) {
  json["gpu_ns"] = group.gpu ? Json(group.gpu->ns) : Json();
  json["gpu_count"] = group.gpu ? Json(group.gpu->count) : Json();
  return json;
}

// Counts stay whole numbers.
Json overall(const analysis::CounterTotal& total) {
  const double value = total.overall();
  return value == std::trunc(value) && std::abs(value) < 0x1p63 ? Json(static_cast<int64_t>(value))
                                                                : Json(value);
}

Json kernel(const Group& group, uint64_t all_kernels_ns) {
  Json json =
      timing_with(group, "share", ratio(static_cast<double>(group.durations.total()), all_kernels_ns));
  if (group.untimed != 0) json["untimed"] = group.untimed;
  if (group.serialized != 0) json["serialized"] = group.serialized;
  if (group.is_sampled) {
    json["timed"] = group.durations.count() - group.estimated;
    json["total_low_ns"] = group.total_low_ns;
    json["total_high_ns"] = group.total_high_ns;
  }
  for (const auto& [name, total] : group.counters) {
    json["counters"][name] = overall(total);
    json["counter_means"][name] = total.mean();
  }
  if (const std::optional<analysis::KernelVerdict> verdict = analysis::verdict_on(group)) {
    json["bound"] = verdict->bound;
    json["verdict"] = verdict->text;
  }
  return json;
}

Json transfer(const Group& group) {
  Json json = timing_with(group, "bytes", group.has_bytes ? Json(group.bytes) : Json());
  json["bytes_per_second"] = ratio(static_cast<double>(group.timed_bytes) * 1e9, group.sized_ns);
  return json;
}

Json agent(const analysis::DeviceDescription& agent) {
  const Device& record = agent.record;
  return {{"backend", name_of(record.backend)},
          {"index", record.index},
          {"node", or_null(record.node)},
          {"name", or_null(agent.name)},
          {"kind", name_of(record.kind)},
          {"vendor", or_null(agent.vendor)},
          {"architecture", or_null(agent.architecture)},
          {"driver", or_null(agent.driver)},
          {"identity", or_null(agent.identity)},
          {"compute_units", or_null(record.compute_units)},
          {"clock_mhz", or_null(record.clock_mhz)},
          {"wave_size", or_null(record.wave_size)},
          {"max_workgroup_size", or_null(record.max_workgroup_size)},
          {"lds_bytes", or_null(record.lds_bytes)},
          {"cache_bytes", or_null(record.cache_bytes)},
          {"memory_bytes", or_null(record.memory_bytes)}};
}

Json usage(uint64_t span_ns, uint64_t busy_ns) {
  return {{"span_ns", span_ns}, {"busy_ns", busy_ns}, {"idle_ns", span_ns - busy_ns}};
}

Json device(const analysis::DeviceSummary& device) {
  Json json = agent(device.agent);
  json["host"] = device.host;
  json["operations"] = device.operations;
  json.update(usage(device.span_ns, device.busy_ns));
  for (const auto& [name, total] : device.samples)
    json["samples"][name] = {
        {"count", total.count}, {"value", overall(total)}, {"mean", total.mean()}, {"max", total.greatest}};
  return json;
}

Json process(const analysis::ProcessSummary& process) {
  const ProcessEnd end = process.end.value_or(ProcessEnd{});
  return {{"pid", process.pid},
          {"rank", or_null(process.rank)},
          {"host", process.host},
          {"command", process.command},
          {"fate", process.end ? Json(name_of(end.fate)) : Json()},
          {"exit_code", or_null(end.exit_code)},
          {"signal", or_null(end.signal)},
          {"properties", process.properties}};
}

Json open_item(const analysis::OpenItem& item) {
  return {{"name", item.name},
          {"pid", item.who.pid},
          {"rank", or_null(item.who.rank)},
          {"thread", item.thread},
          {"begin_ns", item.begin_ns}};
}

Json waves(const analysis::WaveFigures& figures, bool knows_workgroups) {
  const auto unit = [](const analysis::UnitUse& each) {
    return Json{{"shader_engine", or_null(each.shader_engine)},
                {"compute_unit", each.compute_unit},
                {"waves", each.waves},
                {"busy_ns", each.busy_ns}};
  };
  const auto group = [&](const analysis::WaveSpan& each) {
    return Json{{knows_workgroups ? "workgroup" : "wave", each.group},
                {"duration_ns", each.end - each.begin},
                {"start_ns", each.begin - figures.begin_ns},
                {"shader_engine", or_null(each.shader_engine)},
                {"compute_unit", each.compute_unit}};
  };
  return {{"count", figures.waves},
          {"span_ns", figures.span_ns},
          {"peak", figures.peak_waves},
          {"mean", figures.mean_waves},
          {"occupancy", figures.occupancy},
          {"tail_ns", figures.tail_ns},
          {"tail_count", figures.tail_groups},
          {"tail_began_late", figures.has_late_tail},
          {"imbalance", figures.imbalance()},
          {"compute_units", list_of(figures.units, unit)},
          {"median_ns", figures.median_group_ns},
          {"slowest", list_of(figures.slowest_groups, group)}};
}

Json hot_line(const analysis::HotLine& line) {
  Json stalls = Json::object();
  for (const auto& [reason, amount] : line.stalls) stalls[reason] = amount;
  return {{"file", or_null(line.file)},         {"line", or_null(line.line)},
          {"function", or_null(line.function)}, {"address", line.address},
          {"assembly", or_null(line.assembly)}, {"weight", line.weight},
          {"hits", or_null(line.hits)},         {"stalls", stalls}};
}

Json inspection(const analysis::InspectionSummary& each) {
  const Inspection& record = each.record;
  Json json{{"kernel", each.kernel},
            {"dispatch", record.dispatch},
            {"pid", each.pid},
            {"rank", or_null(each.rank)},
            {"method", name_of(record.method)},
            {"clock_mhz", or_null(record.clock_mhz)},
            {"patched_ns", or_null(record.patched_ns)},
            {"unpatched_ns", or_null(record.unpatched_ns)},
            {"distorted", each.is_distorted()},
            {"launched_waves", or_null(record.launched_waves)},
            {"incomplete", record.incomplete},
            {"waves", record.waves ? waves(each.waves, each.knows_workgroups) : Json()},
            {"weight_unit", each.weight_unit()},
            {"lines", record.instructions ? list_of(each.lines, hot_line) : Json()}};
  for (const auto& [name, total] : each.counters) json["counters"][name] = total;
  return json;
}

Json sampled_device(const analysis::TelemetrySummary& each) {
  const auto number = [](const auto& value) { return value ? Json(*value) : Json(); };
  Json json{{"host", each.host}};
  if (const analysis::FieldSummary* energy = each.energy(); each.gpu) {
    json.update({{"index", *each.gpu},
                 {"name", or_null(each.model)},
                 {"identity", or_null(each.identity)},
                 {"used", each.is_used},
                 {"energy_joules", energy != nullptr ? Json(energy->total) : Json()},
                 {"mean_power_watts", energy != nullptr ? Json(energy->mean()) : Json()},
                 {"peak_power_watts", number(each.peak("power"))},
                 {"peak_memory_bytes", number(each.peak("memory_used"))},
                 {"throttled_ns", number(each.throttled_ns())}});
  }
  for (const auto& [name, field] : each.fields) {
    Json& values = json["fields"][name] = {{"unit", or_null(field.unit)}, {"span_ns", field.span_ns}};
    values.update(field.kind == ValueKind::kAmount ? Json{{"total", field.total}}
                                                   : Json{{"mean", field.mean()}, {"max", field.greatest}});
  }
  return json;
}

Json windows_of(const analysis::Summary& summary) {
  const trace::WindowTotals& windows = *summary.windows;
  const analysis::KernelEstimate estimate = summary.estimate();
  return {{"count", windows.count},
          {"recorded_ns", windows.of(Coverage::kRecorded)},
          {"paused_ns", windows.of(Coverage::kPaused)},
          {"between_samples_ns", windows.of(Coverage::kBetweenSamples)},
          {"forgotten_ns", windows.of(Coverage::kForgotten)},
          {"estimated", windows.is_sample() ? Json{{"scale", windows.scale()},
                                                   {"kernels", estimate.count},
                                                   {"kernel_ns", estimate.total_ns}}
                                            : Json()}};
}

Json telemetry_of(const std::vector<analysis::TelemetrySummary>& all) {
  const std::optional<double> joules = analysis::job_energy(all);
  Json json{
      {"energy_joules", joules ? Json(*joules) : Json()}, {"gpus", Json::array()}, {"hosts", Json::array()}};
  for (const analysis::TelemetrySummary& each : all)
    json[each.gpu ? "gpus" : "hosts"].push_back(sampled_device(each));
  return json;
}

}  // namespace

Json timing_json(const Group& group) {
  const analysis::Durations& times = group.durations;
  const auto if_timed = [&](uint64_t ns) { return times.count() != 0 ? Json(ns) : Json(); };
  return {{"name", group.name},
          {"count", group.count()},
          {"total_ns", times.total()},
          {"mean_ns", if_timed(times.mean())},
          {"median_ns", if_timed(times.percentile(50))},
          {"p99_ns", if_timed(times.percentile(99))},
          {"min_ns", if_timed(times.min())},
          {"max_ns", if_timed(times.max())}};
}

Json summary_json(const analysis::Summary& summary) {
  uint64_t span_ns = 0;
  uint64_t busy_ns = 0;
  for (const analysis::DeviceSummary& each : summary.devices) {
    span_ns += each.span_ns;
    busy_ns += each.busy_ns;
  }
  uint64_t kernel_ns = 0;
  for (const Group& group : summary.kernels) kernel_ns += group.durations.total();

  Json json;
  json["complete"] = summary.is_complete() && summary.lost_events() == 0;
  json["lost_events"] = summary.lost_events();
  json["opening"] = opening_sentences(summary);
  if (summary.is_light()) json["light"] = light_sentences(summary);
  json["failures"] = summary.failures;
  json["problems"] = summary.problems;
  json["losses"] = list_of(summary.losses, [](const auto& loss) {
    return Json{{"cause", name_of(loss.first)}, {"count", loss.second}};
  });
  json["notices"] = summary.notices;
  json["traces"] = list_of(summary.traces, [](const analysis::TraceSummary& trace) {
    return Json{
        {"path", trace.path},
        {"command", trace.command},
        {"host", trace.host},
        {"duration_ns", trace.duration_ns},
        {"imported_from", or_null(trace.source)},
        {"snapshot", trace.ending() != Ending::kCommandEnded ? Json(name_of(trace.ending())) : Json()}};
  });
  if (summary.windows) json["windows"] = windows_of(summary);
  json["processes"] = list_of(summary.processes, process);
  json.update(answers_json(summary.answers, kernel_names(summary, kSentenceNameWidth)));
  add_memory_json(summary.answers, json);
  json["gpu"] = usage(span_ns, busy_ns);
  json["devices"] = list_of(summary.devices, device);
  json["kernels"] = list_of(summary.kernels, [&](const Group& group) { return kernel(group, kernel_ns); });
  if (!summary.counter_units.empty()) json["counter_units"] = summary.counter_units;
  json["inspections"] = list_of(summary.inspections, inspection);
  if (!summary.telemetry.empty()) json["telemetry"] = telemetry_of(summary.telemetry);
  json["copies"] = list_of(summary.copies, transfer);
  json["fills"] = list_of(summary.fills, transfer);
  json["allocations"] = list_of(summary.memory, [](const auto& kind) {
    const analysis::MemoryUse& use = kind.second;
    return Json{{"name", name_of(kind.first)},
                {"count", use.allocations},
                {"bytes", use.allocated_bytes},
                {"freed", use.frees}};
  });
  json["barriers"] = {{"count", summary.barriers.count()}, {"total_ns", summary.barriers.total()}};
  json["code_objects"] = {
      {"loads", summary.code.loads}, {"unloads", summary.code.unloads}, {"bytes", summary.code.loaded_bytes}};
  json["calls"] =
      list_of(summary.calls, [](const Group& group) { return timing_with(group, "failed", group.failed); });
  add_framework_json(summary.answers, json);
  add_replay_json(summary.replay, json);
  json["ranges"] = list_of(summary.ranges, [&](const Group& group) {
    return with_gpu_time(group, timing_with(group, "domain", or_null(group.domain)));
  });
  json["marks"] = list_of(summary.marks, [](const Group& group) {
    return Json{{"name", group.name}, {"count", group.durations.count()}, {"domain", or_null(group.domain)}};
  });
  json["unfinished"] = list_of(summary.unfinished, open_item);
  json["open_ranges"] = list_of(summary.open_ranges, open_item);
  return json;
}

std::string report_json(const analysis::Summary& summary) { return dump(summary_json(summary)); }

std::string counters_json(const std::vector<CounterList>& lists) {
  const auto counter = [](const auto& listed) {
    const counters::Definition& each = listed.first;
    return Json{{"name", each.name},
                {"description", or_null(each.description)},
                {"unit", or_null(each.unit)},
                {"formula", or_null(each.formula)},
                {"block", or_null(each.block)},
                {"event", each.block.empty() ? Json() : Json(each.event)},
                {"origin", or_null(each.origin)},
                {"problem", or_null(listed.second)}};
  };
  const auto preset = [](const counters::Preset& each) {
    return Json{{"name", each.name}, {"metrics", split(each.metrics, " ")}};
  };
  return dump({{"architectures", list_of(lists, [&](const CounterList& list) {
                  return Json{{"name", list.architecture},
                              {"presets", list_of(list.presets, preset)},
                              {"counters", list_of(list.counters, counter)}};
                })}});
}

std::string agents_json(const std::vector<analysis::DeviceDescription>& agents) {
  return dump({{"agents", list_of(agents, agent)}});
}

}  // namespace gputap::report
