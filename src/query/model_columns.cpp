#include "query/model_columns.h"

#include <array>

namespace gputap::query {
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

uint64_t bits_if(bool is_present, model::Evidence evidence) {
  return is_present ? static_cast<uint64_t>(evidence) + 1 : 0;
}

std::string evidence_text(const Model& /*model*/, uint64_t bits) {
  return std::string(key_of(static_cast<model::Evidence>(bits - 1)));
}

constexpr size_t kOfKernelsOnly = 2;

constexpr std::array<ModelColumn, 10> kColumns{{
    {"call", GPUTAP_VALUE_TEXT, [](const Model&, const Description& work) { return uint64_t{work.call}; },
     name_text},
    {"file", GPUTAP_VALUE_TEXT, place_of,
     [](const Model& model, uint64_t id) { return place_numbered(model, id).file; }},
    {"line", GPUTAP_VALUE_UNSIGNED,
     [](const Model& model, const Description& work) {
       const Maybe32 line = place_numbered(model, place_of(model, work)).line;
       return line ? uint64_t{*line} + 1 : 0;
     }},
    {"function", GPUTAP_VALUE_TEXT, place_of,
     [](const Model& model, uint64_t id) { return place_numbered(model, id).function; }},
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
     [](const Model&, const Description& work) { return work.step != 0 ? uint64_t{work.step} + 1 : 0; }},
    {"step_evidence", GPUTAP_VALUE_TEXT,
     [](const Model&, const Description& work) { return bits_if(work.step != 0, work.step_evidence); },
     evidence_text},
    {"communicates", GPUTAP_VALUE_UNSIGNED,
     [](const Model&, const Description& work) -> uint64_t { return work.communicates ? 2 : 1; }},
    {"communication_evidence", GPUTAP_VALUE_TEXT,
     [](const Model&, const Description& work) {
       return bits_if(work.communicates, work.communication_evidence);
     },
     evidence_text},
}};

}  // namespace

Description::Description(const Model& model, const model::Activity& activity)
    : context(activity.context),
      step(activity.step),
      call(activity.call ? activity.call->name : 0),
      communicates(activity.kind == model::ActivityKind::kCommunication),
      communication_evidence(activity.evidence),
      step_evidence(model.steps(activity.process()).evidence) {}

std::span<const ModelColumn> model_columns_of(const FlatTable& table) {
  const std::string_view stored = table.stored->name;
  if (stored == Dispatch::kTable) return kColumns;
  if (stored != Copy::kTable && stored != Fill::kTable) return {};
  return std::span(kColumns).first(kColumns.size() - kOfKernelsOnly);
}

}  // namespace gputap::query
