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
  const std::string_view name = column.name;
  return value.type == GPUTAP_VALUE_ABSENT ||
         (name == "timing" && value.as.text == name_of(Timing::kOrdinary)) ||
         (name == "start" && value.as.text == name_of(Start::kInOrder)) ||
         (name == "migration" && value.as.text == name_of(Migration::kNone)) ||
         ((name == "graph_node" || name == "result" || name == "depth" || name == "frame" ||
           name == "captured_ranges" || name == "signature") &&
          value.as.unsigned_number == 0);
}

std::array<uint64_t, 3> grid_of(const Dispatch& kernel) {
  return {kernel.grid_x, kernel.grid_y, kernel.grid_z};
}

// Zeros where they are not all known.
std::array<uint64_t, 3> block_of(const Dispatch& kernel) {
  const std::array<uint64_t, 3> block{kernel.workgroup_x.value_or(0), kernel.workgroup_y.value_or(0),
                                      kernel.workgroup_z.value_or(0)};
  return std::ranges::count(block, 0) == 0 ? block : std::array<uint64_t, 3>{};
}

// Then Kineto's grid and block say all of its shape.
bool has_whole_workgroups(const Dispatch& kernel) {
  return std::ranges::equal(grid_of(kernel), block_of(kernel), [](uint64_t items, uint64_t size) {
    return size != 0 && items % size == 0 && items / size < UINT32_MAX;
  });
}

}  // namespace

ChromeArguments::ChromeArguments(EventStream& events)
    : events_(events), texts_(events.texts()), labels_(events) {
  for (const FlatTable& table : flat_tables()) {
    auto& own = own_columns_.emplace_back();
    for (const FlatColumn& column : table.columns) {
      if (!has_kineto_key(table, column))
        (&column < steady_columns(table).data() ? own.varying : own.steady).push_back(&column);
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

void ChromeArguments::add_phrase(Phrases& phrases, const auto& add_all) {
  const std::string_view phrase = phrases.of(events_.likeness(), [&](Sink& words) {
    Sink* const out = std::exchange(out_, &words);
    const char separator = std::exchange(separator_, ',');
    add_all();
    out_ = out;
    separator_ = separator;
  });
  if (!phrase.empty()) *out_ << std::exchange(separator_, ',') << phrase.substr(1);
}

void ChromeArguments::add_shape(const Dispatch& kernel) {
  add("registers per thread", kernel.vector_registers);
  add("shared memory", kernel.lds_bytes);
  const auto grid = grid_of(kernel);
  const auto block = block_of(kernel);
  if (block[0] != 0) {
    const auto blocks = [&](size_t axis) { return (grid[axis] + block[axis] - 1) / block[axis]; };
    (key("grid") << '[').cells(blocks(0), blocks(1), blocks(2)) << ']';
    (key("block") << '[').cells(block[0], block[1], block[2]) << ']';
  }
  add_details(kernel.details);
}

void ChromeArguments::add_standard(const Dispatch& kernel, const Placed& placed) {
  add_work(kernel, placed);
  add_phrase(shapes_, [&] { add_shape(kernel); });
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

void ChromeArguments::add_columns(const FlatRow& row, std::span<const FlatColumn* const> columns,
                                  bool has_shape) {
  for (const FlatColumn* column : columns) {
    if (has_shape && (column->name.starts_with("grid_") || column->name.starts_with("workgroup_"))) continue;
    const Value value = row.value(*column, texts_);
    if (!is_zero(value, *column)) write_json(key(column->name), value);
  }
}

void ChromeArguments::add_own(const Placed& placed) {
  const FlatRow row = flat_row(placed.event);
  const OwnColumns& own = own_columns_[row.table.index];
  key("gputap");
  separator_ = '{';
  add_columns(row, own.varying, false);
  add_phrase(own_, [&] {
    const auto* kernel = std::get_if<Dispatch>(&placed.event);
    add_columns(row, own.steady, kernel != nullptr && has_whole_workgroups(*kernel));
  });
  *out_ << '}';
}

void ChromeArguments::write(Sink& out, const Placed& placed) {
  out_ = &out;
  separator_ = '{';
  std::visit([&](const auto& record) { add_standard(record, placed); }, placed.event);
  labels_.for_each(placed.event,
                   [&](std::string_view name, const Value& value) { write_json(key(name), value); });
  add_own(placed);
  out << '}';
}

}  // namespace gputap::formats
