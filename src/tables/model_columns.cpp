#include "tables/model_columns.h"

#include <algorithm>
#include <array>

#include "base/text/names.h"
#include "model/generated_kernels.h"
#include "model/operator_inputs.h"

namespace gputap::tables {
namespace {

using model::Model;

uint64_t place_of(const Model& model, const Description& work) {
  return model.stacks().line_of(work.context.stack);
}

const model::Place& place_numbered(const Model& model, uint64_t id) {
  return model.stacks().place(static_cast<model::PlaceId>(id));
}

std::string name_text(const Model& model, uint64_t id) {
  return std::string(model.names()[static_cast<model::NameId>(id)]);
}

uint64_t library_place_of(const Model& model, const Description& work) {
  return model.stacks().library_line_of(work.context.stack);
}

std::string file_text(const Model& model, uint64_t id) { return place_numbered(model, id).file; }
std::string function_text(const Model& model, uint64_t id) { return place_numbered(model, id).function; }

template <auto kPlaceOf>
uint64_t line_bits(const Model& model, const Description& work) {
  const Maybe32 line = place_numbered(model, kPlaceOf(model, work)).line;
  return line ? uint64_t{*line} + 1 : 0;
}

uint64_t fusing_operator_of(const Model& model, const Description& work) {
  return model::fused_part_of(model.names()[work.context.operation]).empty() ? 0 : work.context.operation;
}

std::string fused_text(const Model& model, uint64_t id) {
  std::string text;
  for (const std::string& name : model::fused_operators(name_text(model, id)))
    text.append(text.empty() ? "" : ", ") += name;
  return text;
}

uint64_t bits_if(bool is_present, model::Evidence evidence) {
  return is_present ? static_cast<uint64_t>(evidence) + 1 : 0;
}

std::string evidence_text(const Model& /*model*/, uint64_t bits) {
  return std::string(key_of(static_cast<model::Evidence>(bits - 1)));
}

uint64_t shaped_of(const Model& /*model*/, const Description& work) { return work.shaped; }

const model::ShapedOperator& shaped_numbered(const Model& model, uint64_t id) {
  return model.signatures().shaped(static_cast<model::ShapedId>(id));
}

uint64_t module_of(const Model& /*model*/, const Description& work) { return work.context.module; }

const model::Module& module_numbered(const Model& model, uint64_t id) {
  return model.modules()[static_cast<model::ModuleId>(id)];
}

uint64_t bits_unless_zero(uint64_t number) { return number != 0 ? number + 1 : 0; }

uint64_t whole(double count) { return static_cast<uint64_t>(std::min(count, 0x1p62)); }

// A call is joined to `frames` for those, whose columns have the same names.
constexpr size_t kOfWorkOnly = 7;
constexpr size_t kOfKernelsOnly = 3;

constexpr std::array<ModelColumn, 23> kColumns{{
    {"call", GPUTAP_VALUE_TEXT, [](const Model&, const Description& work) { return uint64_t{work.call}; },
     name_text},
    {"file", GPUTAP_VALUE_TEXT, place_of, file_text},
    {"line", GPUTAP_VALUE_UNSIGNED, line_bits<place_of>},
    {"function", GPUTAP_VALUE_TEXT, place_of, function_text},
    {"library_file", GPUTAP_VALUE_TEXT, library_place_of, file_text},
    {"library_line", GPUTAP_VALUE_UNSIGNED, line_bits<library_place_of>},
    {"library_function", GPUTAP_VALUE_TEXT, library_place_of, function_text},
    {"ranges", GPUTAP_VALUE_TEXT,
     [](const Model&, const Description& work) {
       return uint64_t{work.context.captured_ranges} << 32 | work.context.ranges;
     },
     [](const Model& model, uint64_t both) {
       return model
           .site(
               {.ranges = static_cast<uint32_t>(both), .captured_ranges = static_cast<uint32_t>(both >> 32)})
           .ranges;
     }},
    {"operator", GPUTAP_VALUE_TEXT,
     [](const Model&, const Description& work) { return uint64_t{work.context.operation}; }, name_text},
    {"step", GPUTAP_VALUE_UNSIGNED,
     [](const Model&, const Description& work) { return bits_unless_zero(work.step); }},
    {"step_evidence", GPUTAP_VALUE_TEXT,
     [](const Model&, const Description& work) { return bits_if(work.step != 0, work.step_evidence); },
     evidence_text},
    {"operator_evidence", GPUTAP_VALUE_TEXT,
     [](const Model&, const Description& work) {
       return bits_if(work.context.operation != 0, work.operator_evidence);
     },
     evidence_text},
    {"shapes", GPUTAP_VALUE_TEXT, shaped_of,
     [](const Model& model, uint64_t id) { return shaped_numbered(model, id).shapes; }},
    {"dtype", GPUTAP_VALUE_TEXT, shaped_of,
     [](const Model& model, uint64_t id) { return dtype_of(inputs_of(shaped_numbered(model, id))); }},
    {"flops", GPUTAP_VALUE_UNSIGNED,
     [](const Model&, const Description& work) { return bits_unless_zero(work.flops); }},
    {"operator_bytes", GPUTAP_VALUE_UNSIGNED,
     [](const Model&, const Description& work) { return bits_unless_zero(work.moved_bytes); }},
    {"forward_operator", GPUTAP_VALUE_TEXT,
     [](const Model&, const Description& work) { return uint64_t{work.context.forward_operation}; },
     name_text},
    {"module", GPUTAP_VALUE_TEXT, module_of,
     [](const Model& model, uint64_t id) { return module_numbered(model, id).path; }},
    {"module_class", GPUTAP_VALUE_TEXT, module_of,
     [](const Model& model, uint64_t id) { return module_numbered(model, id).class_name; }},
    {"phase", GPUTAP_VALUE_TEXT,
     [](const Model&, const Description& work) {
       return work.has_phase ? static_cast<uint64_t>(work.context.phase) + 1 : 0;
     },
     [](const Model&, uint64_t bits) { return std::string(key_of(static_cast<model::Phase>(bits - 1))); }},
    {"communicates", GPUTAP_VALUE_UNSIGNED,
     [](const Model&, const Description& work) -> uint64_t { return work.communicates ? 2 : 1; }},
    {"communication_evidence", GPUTAP_VALUE_TEXT,
     [](const Model&, const Description& work) {
       return bits_if(work.communicates, work.communication_evidence);
     },
     evidence_text},
    {"fused_operators", GPUTAP_VALUE_TEXT, fusing_operator_of, fused_text},
}};

constexpr ModelColumn column_named(std::string_view name) {
  return *std::ranges::find(kColumns, name, &ModelColumn::name);
}

constexpr std::array kAllocationColumns{
    column_named("file"), column_named("line"),   column_named("function"),     column_named("ranges"),
    column_named("step"), column_named("module"), column_named("module_class"), column_named("phase")};

}  // namespace

Description::Description(const Model& model, const model::Arithmetic& arithmetic,
                         const model::Activity& activity)
    : context(activity.context),
      step(activity.step),
      call(activity.call ? activity.call->name : 0),
      shaped(model.signatures().shaped_of(activity.signature)),
      flops(whole(arithmetic.begun_by(activity.signature).flops)),
      moved_bytes(whole(arithmetic.begun_by(activity.signature).bytes)),
      operator_evidence(activity.signature_evidence),
      has_phase(model.phases(activity.process()).is_known),
      communicates(activity.kind == model::ActivityKind::kCommunication),
      communication_evidence(activity.evidence),
      step_evidence(model.steps(activity.process()).evidence) {}

Value ModelColumn::value(const Model& model, const Description& work, std::string& storage) const {
  const uint64_t own = bits(model, work);
  if (own == 0) return {};
  if (text == nullptr) return number(own - 1);
  storage = valid_text(text(model, own));
  return words(storage.c_str());
}

std::span<const ModelColumn> model_columns_of(const FlatTable& table) {
  const std::string_view stored = table.stored->name;
  if (stored == Dispatch::kTable) return kColumns;
  if (stored == Allocation::kTable) return kAllocationColumns;
  const auto shared = std::span(kColumns).first(kColumns.size() - kOfKernelsOnly);
  if (stored == Call::kTable) return shared.subspan(kOfWorkOnly);
  if (stored == Copy::kTable || stored == Fill::kTable) return shared;
  return {};
}

}  // namespace gputap::tables
