#include "export/chrome_arguments.h"

#include <algorithm>

#include "export/values.h"
#include "import/json_text.h"

namespace gputap::formats {
namespace {

// PyTorch's c10::DeviceType, in which a ROCm build's GPU is CUDA too.
constexpr int kCpuType = 0;
constexpr int kGpuType = 1;

bool has_kineto_key(const FlatTable& table, const FlatColumn& column) {
  const std::string_view name = column.name;
  if (column.field->type == ColumnType::kTime || column.use > FlatColumn::Use::kField) return true;
  // A range's are the program's own, and may have any key.
  if (name == "details" && table.stored->name == Range::kTable) return false;
  if (name == "id") return table.stored->name != Dispatch::kTable;
  return std::ranges::count(std::initializer_list<std::string_view>{"name", "details", "correlation", "queue",
                                                                    "lds_bytes", "vector_registers", "shapes",
                                                                    "types", "sequence", "parent"},
                            name) != 0;
}

bool is_zero(const Value& value, const FlatColumn& column) {
  return value.type == GPUTAP_VALUE_ABSENT ||
         (column.name == "timing" && value.as.text == name_of(Timing::kOrdinary)) ||
         (column.name == "start" && value.as.text == name_of(Start::kInOrder)) ||
         (column.name == "migration" && value.as.text == name_of(Migration::kNone)) ||
         ((column.name == "graph_node" || column.name == "result" || column.name == "depth" ||
           column.name == "frame" || column.name == "captured_ranges" || column.name == "signature") &&
          value.as.unsigned_number == 0);
}

}  // namespace

ChromeArguments::ChromeArguments(EventStream& events)
    : events_(events), texts_(events.texts()), labels_(events) {
  for (const FlatTable& table : flat_tables()) {
    auto& own = own_columns_.emplace_back();
    for (const FlatColumn& column : table.columns) {
      if (!has_kineto_key(table, column)) own.push_back(&column);
    }
  }
}

Sink& ChromeArguments::key(std::string_view name) {
  return *out_ << std::exchange(separator_, ',') << '"' << name << "\":";
}

const std::string* ChromeArguments::json_of(StringId text, char bracket) {
  if (!text) return nullptr;
  const std::string& json = texts_.text(text);
  if (text.id >= brackets_.size()) brackets_.resize(size_t{text.id} + 1);
  if (brackets_[text.id] == 0) brackets_[text.id] = is_json(json) ? json[0] : '-';
  return brackets_[text.id] == bracket ? &json : nullptr;
}

void ChromeArguments::add_details(StringId details) {
  const std::string* json = json_of(details, '{');
  if (json != nullptr && json->find('"') != std::string::npos)
    *out_ << std::exchange(separator_, ',') << std::string_view(*json).substr(1, json->rfind('}') - 1);
}

void ChromeArguments::add_work(const auto& work, const Placed& placed) {
  if (placed.operation != 0) add("External id", placed.operation);
  add("device", placed.track->agent.index);
  add("stream", work.queue);
  add("correlation", work.correlation);
}

void ChromeArguments::add_collectives(const Placed& placed) {
  if (placed.collectives.empty()) return;
  key(kOwnCollectives);
  for (const PlacedCollective& each : placed.collectives) {
    *out_ << (&each == placed.collectives.data() ? '[' : ',');
    separator_ = '{';
    key("name") << JsonString{texts_.text(each.row->name)};
    key("group") << JsonString{each.communicator};
    add("communicator", each.row->communicator);
    add("sequence", each.row->sequence);
    add("bytes", each.row->bytes);
    add("peer", each.row->peer);
    add("frame", each.row->frame);
    *out_ << '}';
  }
  *out_ << ']';
}

void ChromeArguments::add_standard(const Dispatch& kernel, const Placed& placed) {
  add_work(kernel, placed);
  add("registers per thread", kernel.vector_registers);
  add("shared memory", kernel.lds_bytes);
  const std::array<uint64_t, 3> grid{kernel.grid_x, kernel.grid_y, kernel.grid_z};
  const std::array block{kernel.workgroup_x, kernel.workgroup_y, kernel.workgroup_z};
  if (std::ranges::all_of(block, [](Maybe32 size) { return size && *size != 0; })) {
    const auto blocks = [&](size_t axis) { return (grid[axis] + *block[axis] - 1) / *block[axis]; };
    (key("grid") << '[').cells(blocks(0), blocks(1), blocks(2)) << ']';
    (key("block") << '[').cells(*block[0], *block[1], *block[2]) << ']';
    has_whole_workgroups_ = std::ranges::all_of(std::array<size_t, 3>{0, 1, 2}, [&](size_t axis) {
      return grid[axis] % *block[axis] == 0 && blocks(axis) < UINT32_MAX;
    });
  }
  add_details(kernel.details);
  add_collectives(placed);
  for (const auto& [name, field] :
       {std::pair("counters", &Counter::value), {"counter weights", &Counter::weight}}) {
    char separator = '{';
    for (const Counter& counter : events_.counters()) {
      if (field == &Counter::weight && counter.weight == 0) continue;
      if (separator == '{') key(name);
      *out_ << std::exchange(separator, ',') << JsonString{texts_.text(counter.name)} << ':';
      write_json(*out_, {GPUTAP_VALUE_REAL, {.real = counter.*field}});
    }
    if (separator != '{') *out_ << '}';
  }
}

void ChromeArguments::add_standard(const Call& call, const Placed& placed) {
  if (placed.operation != 0) add("External id", placed.operation);
  add("correlation", call.correlation);
}

void ChromeArguments::add_standard(const Operator& operation, const Placed& /*placed*/) {
  add("External id", operation.id);
  add("Sequence number", operation.sequence);
  if (const std::string* shapes = json_of(operation.shapes, '[')) key("Input Dims") << *shapes;
  if (const std::string* types = json_of(operation.types, '[')) key("Input type") << *types;
  add_details(operation.details);
}

void ChromeArguments::add_standard(const PythonCall& call, const Placed& /*placed*/) {
  add("Python id", call.id);
  call.parent ? key("Python parent id") << *call.parent : key("Python parent id") << "null";
  add_details(call.details);
}

void ChromeArguments::add_standard(const Range& range, const Placed& /*placed*/) {
  if (!range.end) key("open") << "true";
}

void ChromeArguments::add_standard(const Allocation& allocation, const Placed& /*placed*/) {
  if (allocation.bytes)
    key("Bytes") << (allocation.action == MemoryAction::kFree ? "-" : "") << *allocation.bytes;
  add("Addr", allocation.address);
  if (allocation.total_bytes) add("Total Allocated", *allocation.total_bytes);
  if (allocation.reserved_bytes) add("Total Reserved", *allocation.reserved_bytes);
  add("Device Type", allocation.agent ? kGpuType : kCpuType);
  if (allocation.agent)
    add("Device Id",
        events_.trace().device({allocation.process, allocation.backend, *allocation.agent}).index);
  add("correlation", allocation.correlation);
}

void ChromeArguments::add_standard(const auto& record, const Placed& placed) {
  if constexpr (requires { record.queue; }) {
    add_work(record, placed);
  } else if constexpr (requires { record.correlation; }) {
    add("correlation", record.correlation);
  }
  if constexpr (DeviceWork<std::decay_t<decltype(record)>>) {
    add("bytes", record.bytes);
    if (record.bytes && duration_of(record) != 0)
      add("memory bandwidth (GB/s)",
          static_cast<double>(*record.bytes) / static_cast<double>(duration_of(record)));
  }
}

void ChromeArguments::add_own(const Placed& placed) {
  const FlatRow row = flat_row(placed.event);
  key("gputap");
  separator_ = '{';
  for (const FlatColumn* column : own_columns_[row.table.index]) {
    if (has_whole_workgroups_ &&
        (column->name.starts_with("grid_") || column->name.starts_with("workgroup_")))
      continue;
    const Value value = row.value(*column, texts_);
    if (!is_zero(value, *column)) write_json(key(column->name), value);
  }
  *out_ << '}';
}

void ChromeArguments::write(Sink& out, const Placed& placed) {
  out_ = &out;
  separator_ = '{';
  has_whole_workgroups_ = false;
  std::visit([&](const auto& record) { add_standard(record, placed); }, placed.event);
  labels_.for_each(placed.event,
                   [&](std::string_view name, const Value& value) { write_json(key(name), value); });
  add_own(placed);
  out << '}';
}

}  // namespace gputap::formats
