// Scripts rely on these keys. Add to them; never rename or remove one.

#include <algorithm>
#include <cmath>
#include <optional>

#include "report/json_values.h"

namespace gputap::report {
namespace {

Json real_or_null(std::optional<double> value) { return value ? Json(*value) : Json(); }

Json share_or_null(uint64_t part, uint64_t whole) {
  return whole != 0 ? Json(static_cast<double>(part) / static_cast<double>(whole)) : Json();
}

// Counts stay whole numbers, and 0 is one that is not known.
Json count_or_null(double count) {
  return count <= 0 ? Json() : count < 0x1p63 ? Json(std::llround(count)) : Json(count);
}

Json own_time_json(uint64_t ns, const analysis::FlopCount& work, bool is_on_host) {
  return {{"gpu_ns", is_on_host ? 0 : ns},
          {"self_ns", is_on_host ? Json(ns) : Json()},
          {"flops", count_or_null(work.flops)},
          {"bytes", count_or_null(work.bytes)},
          {"flops_per_second", real_or_null(work.per_second())},
          {"share_of_peak", real_or_null(work.share_of_peak())}};
}

Json operator_json(const analysis::OperatorCost& each, bool is_on_host) {
  Json json = timing_json(each.host);
  json["count"] = each.calls;
  if (each.host.count() == 0) json["total_ns"] = nullptr;
  json["gpu_count"] = is_on_host ? 0 : each.own.count;
  json.update(own_time_json(each.own.ns, each.work, is_on_host));
  json["forward_ns"] = each.forward_ns;
  json["backward_ns"] = each.backward_ns;
  json["evidence"] = key_of(each.learned_ns != 0 ? model::Evidence::kInferred : model::Evidence::kRecorded);
  json["fused_operators"] = each.fused.empty() ? Json() : Json(each.fused);
  json["shapes"] = list_of(each.shapes, [&](const analysis::ShapeCost& shape) {
    Json row{{"inputs", shape.inputs},
             {"dtype", or_null(shape.dtype)},
             {"tf32", shape.work.is_tf32},
             {"count", shape.count}};
    row.update(own_time_json(shape.ns, shape.work, is_on_host));
    return row;
  });
  return json;
}

Json operators_json(const analysis::Framework& framework) {
  std::vector<const analysis::OperatorCost*> sorted;
  sorted.reserve(framework.operators.size());
  for (const analysis::OperatorCost& each : framework.operators) sorted.push_back(&each);
  std::ranges::stable_sort(sorted, std::greater(),
                           [](const auto* each) { return each->host.durations.total(); });
  return list_of(sorted, [&](const auto* each) { return operator_json(*each, framework.is_on_host); });
}

Json token_json(const analysis::Durations& times) {
  if (times.count() == 0) return {};
  return {{"mean_ns", times.mean()},
          {"median_ns", times.percentile(50)},
          {"p99_ns", times.percentile(99)},
          {"min_ns", times.min()},
          {"max_ns", times.max()}};
}

Json generation_json(const analysis::TokenTimes& tokens) {
  return {{"requests", tokens.first.count()},
          {"decodes", tokens.further.count()},
          {"prompt_tokens", tokens.prompt_tokens},
          {"first_token", token_json(tokens.first)},
          {"further_token", token_json(tokens.further)},
          {"tokens_per_second", real_or_null(tokens.per_second())}};
}

Json attribution_json(const analysis::Framework& framework) {
  const analysis::Attribution& known = framework.attribution;
  return {{"time_of", framework.is_on_host ? "host" : "gpu"},
          {"operator", share_or_null(known.operator_ns, known.all_ns)},
          {"learned", share_or_null(known.learned_ns, known.all_ns)},
          {"phase", share_or_null(known.phase_ns, known.all_ns)},
          {"module", share_or_null(known.module_ns, known.model_ns)}};
}

}  // namespace

Json modules_json(std::span<const analysis::ModuleCost> modules) {
  return list_of(modules, [&](const analysis::ModuleCost& module) {
    Json json{{"path", module.path},
              {"class", or_null(module.class_name)},
              {"parent", module.parent ? Json(modules[*module.parent].path) : Json()},
              {"forward_ns", module.forward_ns},
              {"backward_ns", module.backward_ns},
              {"flops", module.flops > 0 ? count_or_null(module.flops) : Json(0)},
              {"peak_bytes", or_null(module.peak_bytes)}};
    if (module.count > 1) json["count"] = module.count;
    return json;
  });
}

Json utilization_json(const std::optional<analysis::Utilization>& used) {
  if (!used) return {};
  return {{"flops", count_or_null(used->flops)},
          {"flops_per_second", used->flops_per_second},
          {"peak_flops_per_second", real_or_null(used->peak_flops_per_second)},
          {"share_of_peak", real_or_null(used->share_of_peak())},
          {"dtype", or_null(used->dtype)}};
}

void add_framework_json(const analysis::Answers& answers, Json& report) {
  const analysis::Framework& framework = answers.framework;
  const analysis::Phases& phases = framework.phases;
  const auto phase = [&](const analysis::PhaseCost& cost) {
    return Json{{"name", key_of(cost.phase)},
                {"count", cost.count},
                {"gpu_ns", cost.gpu_ns},
                {"host_ns", cost.host_ns},
                {"step_gpu_ns", answers.steps ? Json(cost.step_gpu_ns) : Json()},
                {"step_host_ns", answers.steps ? Json(cost.step_host_ns) : Json()},
                {"evidence", key_of(phases.evidence)}};
  };
  if (answers.steps) {
    report["steps"]["micro_batches"] = phases.micro_batches != 0 ? Json(phases.micro_batches) : Json();
    report["steps"]["evaluations"] = phases.costs.empty() ? Json() : Json(phases.evaluations);
  }
  report["utilization"] = utilization_json(framework.utilization);
  report["generation"] = framework.tokens ? generation_json(*framework.tokens) : Json();
  report["phases"] = list_of(phases.costs, phase);
  report["modules"] = modules_json(framework.modules);
  report["operators"] = operators_json(framework);
  report["attribution"] = framework.is_empty() ? Json() : attribution_json(framework);
}

}  // namespace gputap::report
