// What the model knows of device work and calls, as further columns of its tables. docs/query.md lists them.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "model/activity.h"
#include "model/arithmetic.h"
#include "tables/flat_row.h"

namespace gputap::tables {

// What is kept of an Activity, behind its record.
struct alignas(uint64_t) Description {
  Description(const model::Model& model, const model::Arithmetic& arithmetic,
              const model::Activity& activity);

  model::Context context;
  model::StepId step;
  model::NameId call;
  model::ShapedId shaped;
  // Of the operator's call, where this is its first work.
  uint64_t flops;
  uint64_t moved_bytes;
  model::Evidence operator_evidence;
  bool has_phase;
  bool communicates;
  model::Evidence communication_evidence;
  model::Evidence step_evidence;
};

struct ModelColumn {
  // A text lies in `storage`.
  Value value(const model::Model& model, const Description& work, std::string& storage) const;

  std::string_view name;
  gputap_value_type_t type{};
  // A number plus one, or what `text` takes. 0 is absent.
  uint64_t (*bits)(const model::Model&, const Description&) = nullptr;
  // Null for a number.
  std::string (*text)(const model::Model&, uint64_t bits) = nullptr;
};

// None for most tables.
std::span<const ModelColumn> model_columns_of(const FlatTable& table);

}  // namespace gputap::tables
