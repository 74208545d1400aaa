#include "export/work_labels.h"

#include <algorithm>
#include <string>
#include <variant>
#include <vector>

#include "model/generated_kernels.h"
#include "schema/xla_titles.h"
#include "tables/model_columns.h"

namespace gputap::formats {

namespace {

bool has_compiled_code(const trace::Trace& trace) {
  for (uint32_t id = 1; id < trace.string_count(); ++id) {
    if (is_xla_module(trace.string({id})) || model::is_generated_kernel(trace.string({id}))) return true;
  }
  return false;
}

}  // namespace

struct WorkLabels::Readers {
  explicit Readers(const trace::Trace& trace, const trace::Progress& progress) : model(trace, {}, progress) {
    for (const tables::ModelColumn& column : tables::model_columns_of(flat_table_of<Dispatch>())) {
      if (std::ranges::count(kWorkLabelNames, column.name) != 0) columns.push_back(&column);
    }
  }

  model::Model model;
  model::Arithmetic arithmetic{model};
  model::ActivityReader activities{model};
  std::vector<const tables::ModelColumn*> columns;
};

WorkLabels::WorkLabels(const EventStream& events) {
  const trace::Trace& trace = events.trace();
  const auto is_frameworks = [](const Frame& frame) {
    return frame.layer || frame.kind == FrameKind::kBackward;
  };
  if (!trace.all<Signature>().empty() || trace.row_count(trace::kTableId<Operator>) != 0 ||
      std::ranges::any_of(trace.all<Frame>(), is_frameworks) || has_compiled_code(trace))
    readers_ = std::make_unique<Readers>(trace, [&](double /*done*/) { events.note_preparing(); });
}

WorkLabels::~WorkLabels() = default;

void WorkLabels::for_each(const Event& event,
                          const std::function<void(std::string_view name, const Value&)>& visit) {
  if (!readers_) return;
  const auto label = [&]<class Record>(const Record& record) {
    if constexpr (DeviceWork<Record>) {
      const model::Model& model = readers_->model;
      const tables::Description work(model, readers_->arithmetic, readers_->activities.describe(record));
      std::string text;
      for (const tables::ModelColumn* column : readers_->columns) {
        const Value value = column->value(model, work, text);
        if (value.type != GPUTAP_VALUE_ABSENT) visit(column->name, value);
      }
    }
  };
  std::visit(label, event);
}

}  // namespace gputap::formats
