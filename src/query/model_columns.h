// What the model knows of device work, as further columns of its tables. docs/query.md lists them.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "model/activity.h"
#include "tables/flat_row.h"

namespace gputap::query {

// What is kept of an Activity, behind its record.
struct alignas(uint64_t) Description {
  Description(const model::Model& model, const model::Activity& activity);

  model::Context context;
  model::StepId step;
  model::NameId call;
  bool communicates;
  model::Evidence communication_evidence;
  model::Evidence step_evidence;
};

struct ModelColumn {
  std::string_view name;
  gputap_value_type_t type{};
  // A number plus one, or what `text` takes. 0 is absent.
  uint64_t (*bits)(const model::Model&, const Description&) = nullptr;
  // Null for a number.
  std::string (*text)(const model::Model&, uint64_t bits) = nullptr;
};

// None for most tables.
std::span<const ModelColumn> model_columns_of(const FlatTable& table);

}  // namespace gputap::query
