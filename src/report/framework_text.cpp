#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/text/counts.h"
#include "base/text/output/quantities.h"
#include "base/text/output/terminal.h"
#include "base/text/output/text_table.h"
#include "report/framework.h"
#include "report/wording.h"

namespace gputap::report {
namespace {

using analysis::Framework;
using analysis::ModuleCost;
using analysis::OperatorCost;

// A table that leaves out the columns in which no row has anything.
class SparseTable {
 public:
  explicit SparseTable(std::vector<std::string> headings) : rows_{std::move(headings)} {}

  void add(std::vector<std::string> row) { rows_.push_back(std::move(row)); }

  // `count` is of all its rows, shown or not.
  std::string render(std::string_view title, size_t count, size_t width, ShortNames::Fit fit) {
    if (rows_.size() == 1) return {};
    for (size_t column = rows_[0].size() - 1; column-- != 0;) {
      const bool is_used =
          std::any_of(rows_.begin() + 1, rows_.end(), [&](const auto& row) { return !row[column].empty(); });
      for (std::vector<std::string>& row : rows_) {
        if (row[column].empty()) row[column] = "-";
        if (!is_used) row.erase(row.begin() + static_cast<ptrdiff_t>(column));
      }
    }
    TextTable table(rows_[0]);
    for (size_t at = 1; at < rows_.size(); ++at) table.add(rows_[at]);
    const size_t omitted = count + 1 - rows_.size();
    return fmt::format("\n{}\n{}{}", truncate(title, width), table.render(width, fit),
                       omitted_text(omitted, 0));
  }

 private:
  std::vector<std::vector<std::string>> rows_;
};

std::string time_cell(uint64_t ns) { return ns != 0 ? duration_text(ns) : ""; }
std::string share_cell(uint64_t ns, const Framework& framework) {
  return ns != 0 ? percent_text(ns, framework.attribution.all_ns) : "";
}
std::string quantity_cell(std::optional<double> value, std::string_view unit) {
  return value ? quantity_text(*value, unit) : "";
}
// "35.9 T". Its heading has the unit.
std::string rate_cell(double amount, uint64_t ns) {
  if (ns == 0) return {};
  const std::string rate = quantity_text(1e9 * amount / static_cast<double>(ns), "per_second");
  return rate.substr(0, rate.rfind('/'));
}
const char* time_heading(const Framework& framework) {
  return framework.is_on_host ? "own time" : "GPU time";
}

std::string token_section(const analysis::TokenTimes& tokens, size_t width) {
  const analysis::Durations& further = tokens.further;
  std::string text = fmt::format("\nGeneration: {}, {}\n", counted(tokens.first.count(), "request"),
                                 counted(further.count(), "decoding step"));
  const uint64_t prompt = tokens.prompt_tokens / tokens.first.count();
  text += paragraph("  first token   ",
                    fmt::format("median {}, at most {}{}", duration_text(tokens.first.percentile(50)),
                                duration_text(tokens.first.max()),
                                prompt != 0 ? ", for a mean prompt of " + counted(prompt, "token") : ""),
                    width);
  if (further.total() == 0) return text;
  const std::optional<double> rate = tokens.per_second();
  return text + paragraph("  further ones  ",
                          fmt::format("median {}, p99 {}{}", duration_text(further.percentile(50)),
                                      duration_text(further.percentile(99)),
                                      rate ? fmt::format(", {:.1f} tokens a second in all", *rate) : ""),
                          width);
}

std::string module_title(const ModuleCost& module) {
  const std::string_view name = std::string_view(module.path).substr(module.path.rfind('.') + 1);
  return fmt::format("{}{}{}", module.path, module.count > 1 ? fmt::format(" x{}", module.count) : "",
                     name.starts_with(module.class_name) ? "" : " (" + module.class_name + ")");
}

// The costliest, in the order of their tree. A module costs at least as much as one inside it.
std::string module_section(const Framework& framework, size_t width, size_t top) {
  const std::vector<ModuleCost> modules = folded(framework.modules);
  std::vector<const ModuleCost*> shown;
  shown.reserve(modules.size());
  for (const ModuleCost& module : modules) shown.push_back(&module);
  std::ranges::stable_sort(shown, std::greater(), &ModuleCost::ns);
  shown.resize(std::min(shown.size(), top));
  std::ranges::sort(shown);
  SparseTable table({"share", "forward", "backward", "FLOPs", "at the peak", "module"});
  for (const ModuleCost* module : shown) {
    const uint64_t bytes = module->peak_bytes.value_or(0);
    table.add({share_cell(module->ns(), framework), time_cell(module->forward_ns),
               time_cell(module->backward_ns), module->flops > 0 ? quantity_text(module->flops, "FLOP") : "",
               bytes != 0 ? bytes_text(bytes) : "", module_title(*module)});
  }
  return table.render(fmt::format("Modules, by their {} with that of those inside",
                                  framework.is_on_host ? "operators' time" : "GPU time"),
                      modules.size(), width, keep_end);
}

// " (add, gelu)".
std::string fused_text(const OperatorCost& kernel) {
  std::string text;
  for (const std::string& name : kernel.fused)
    text += (text.empty() ? " (" : ", ") + name.substr(name.rfind(':') + 1);
  return text.empty() ? text : text + ")";
}

std::string own_time_section(const Framework& framework, size_t width, size_t top) {
  SparseTable table({"share", time_heading(framework), "count", "on the host", "of peak", "name"});
  size_t count = 0;
  for (const OperatorCost& each : framework.operators) {
    if ((each.own.count == 0 && each.host.count() == 0) || ++count > top) continue;
    table.add({share_cell(each.own.ns, framework), time_cell(each.own.ns), count_text(each.calls),
               time_cell(each.host.durations.total()), quantity_cell(each.work.share_of_peak(), "ratio"),
               each.host.name + fused_text(each)});
  }
  return table.render(framework.is_on_host ? "Operators, by their time without those inside"
                                           : "Operators, by the work that they launch themselves",
                      count, width, truncate);
}

std::string backward_section(const Framework& framework, size_t width, size_t top) {
  std::vector<const OperatorCost*> causes;
  for (const OperatorCost& each : framework.operators) {
    if (each.backward_ns != 0) causes.push_back(&each);
  }
  const auto ns_of = [](const OperatorCost* each) { return each->forward_ns + each->backward_ns; };
  std::ranges::stable_sort(causes, std::greater(), ns_of);
  SparseTable table({"share", "forward", "backward", "name"});
  for (const OperatorCost* each : std::span(causes).first(std::min(causes.size(), top)))
    table.add({share_cell(ns_of(each), framework), time_cell(each->forward_ns), time_cell(each->backward_ns),
               each->host.name});
  return table.render("Forward operators, with the backward work that they cause", causes.size(), width,
                      truncate);
}

// "mm 4096x2048, 2048x8192".
std::string shape_title(std::string_view name, const analysis::ShapeCost& shape) {
  constexpr size_t kMostOperands = 3;
  std::string title(name.substr(name.rfind(':') + 1));
  size_t operands = 0;
  for (const std::vector<uint64_t>& sizes : shape.inputs) {
    if (sizes.empty() || ++operands > kMostOperands) continue;
    const char* separator = operands == 1 ? " " : ", ";
    for (const uint64_t size : sizes) title += std::exchange(separator, "x") + std::to_string(size);
  }
  return title;
}

std::string shape_section(const Framework& framework, size_t width, size_t top) {
  std::vector<std::pair<const OperatorCost*, const analysis::ShapeCost*>> shapes;
  for (const OperatorCost& each : framework.operators) {
    for (const analysis::ShapeCost& shape : each.shapes) {
      if (shape.work.flops > 0) shapes.emplace_back(&each, &shape);
    }
  }
  std::ranges::stable_sort(shapes, std::greater(), [](const auto& each) { return each.second->work.ns; });
  SparseTable table({"share", "count", "FLOP/s", "of peak", "B/s", "type", "operator and inputs"});
  bool passes_peak = false;
  for (const auto& [each, shape] : std::span(shapes).first(std::min(shapes.size(), top))) {
    const analysis::FlopCount& work = shape->work;
    passes_peak = passes_peak || work.share_of_peak() > 1.0;
    table.add({share_cell(work.ns, framework), count_text(shape->count), rate_cell(work.flops, work.ns),
               quantity_cell(work.share_of_peak(), "ratio"), rate_cell(work.bytes, work.ns),
               work.is_tf32 ? "tf32" : printable(shape->dtype), shape_title(each->host.name, *shape)});
  }
  return table.render("Products, convolutions and attention, by shape", shapes.size(), width, truncate) +
         paragraph("  ",
                   passes_peak ? "Work that a kernel skips, as under a causal mask, is counted too." : "",
                   width);
}

std::string attribution_text(const analysis::Attribution& known) {
  std::string text;
  const auto add = [&](uint64_t ns, uint64_t all_ns, std::string_view fact) {
    if (ns != 0) text += fmt::format("{}{} {}", text.empty() ? "" : "; ", percent_text(ns, all_ns), fact);
  };
  add(known.operator_ns, known.all_ns, "has an operator");
  add(known.learned_ns, known.all_ns, "has it by inference from observed steps");
  add(known.phase_ns, known.all_ns, "has a phase");
  add(known.module_ns, known.model_ns, "of the model's passes has a module");
  return text;
}

}  // namespace

std::string utilization_text(const analysis::Utilization& utilization) {
  const std::optional<double> share = utilization.share_of_peak();
  return quantity_text(utilization.flops_per_second, "FLOP/s") +
         (share ? fmt::format(", {} of the peak for {}", quantity_text(*share, "ratio"), utilization.dtype)
                : "");
}

std::string step_lines(const Framework& framework, size_t width) {
  const analysis::Phases& phases = framework.phases;
  std::string text;
  if (phases.micro_batches > 1)
    text +=
        paragraph("  each     ", fmt::format("{} micro-batches", count_text(phases.micro_batches)), width);
  if (phases.evaluations != 0)
    text +=
        paragraph("  between  ", counted(phases.evaluations, "evaluation") + ", in no step's time", width);
  if (const std::optional<analysis::Utilization>& used = framework.utilization) {
    text += paragraph(
        "  FLOPs    ",
        fmt::format("{} a step, at {}", quantity_text(used->flops, "FLOP"), utilization_text(*used)), width);
  }
  return text;
}

std::string phase_sections(const Framework& framework, size_t width) {
  SparseTable table({"share", "GPU time", "a step", "host time", "a step", "count", "phase"});
  for (const analysis::PhaseCost& cost : framework.phases.costs) {
    table.add({share_cell(cost.gpu_ns, framework), time_cell(cost.gpu_ns), time_cell(cost.step_gpu_ns),
               time_cell(cost.host_ns), time_cell(cost.step_host_ns),
               cost.count != 0 ? count_text(cost.count) : "", std::string(key_of(cost.phase))});
  }
  return (framework.tokens ? token_section(*framework.tokens, width) : "") +
         table.render(framework.phases.evidence == model::Evidence::kInferred ? "Phases, inferred" : "Phases",
                      framework.phases.costs.size(), width, truncate);
}

std::string operator_sections(const Framework& framework, size_t width, size_t top) {
  const std::string tables = module_section(framework, width, top) + own_time_section(framework, width, top) +
                             backward_section(framework, width, top) + shape_section(framework, width, top);
  const std::string known =
      tables.empty() || framework.is_on_host ? "" : attribution_text(framework.attribution);
  return known.empty() ? tables : tables + "\n" + paragraph("Of the GPU time: ", known, width);
}

}  // namespace gputap::report
