#include "import/flat_tables.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace gputap::formats {
namespace {

using Use = FlatColumn::Use;

gputap_value_type_t value_type(ColumnType type) {
  if (type == ColumnType::kText || type == ColumnType::kEnum) return GPUTAP_VALUE_TEXT;
  if (type == ColumnType::kReal) return GPUTAP_VALUE_REAL;
  return type == ColumnType::kSigned ? GPUTAP_VALUE_SIGNED : GPUTAP_VALUE_UNSIGNED;
}

void add_columns(FlatTable& table, const Column& field) {
  const auto add = [&](std::string_view name, Use use) {
    table.columns.push_back({std::string(name), value_type(field.type), use, &field});
  };
  const std::string_view stored = table.stored->name;
  if (field.type == ColumnType::kTime) {
    add(std::string(field.name) + "_ns", Use::kField);
    if (field.name == "end" && table.columns.size() == 2) add("duration_ns", Use::kDuration);
  } else if (field.name == "name" && (stored == Dispatch::kTable || stored == Launch::kTable)) {
    add("name", Use::kDemangled);
    add("symbol", Use::kSymbol);
  } else if (field.name == "process" && stored != Process::kTable) {
    add("process", Use::kField);
    add("pid", Use::kPid);
    add("rank", Use::kRank);
  } else {
    // SQL reserves the word "index".
    add(field.name == "index" ? "device" : field.name,
        field.name == "kernel" || field.name == "function" ? Use::kDemangled : Use::kField);
  }
}

std::vector<FlatTable> make_tables() {
  const std::initializer_list<std::pair<const char*, const Table&>> named = {
      {"kernels", table_of<Dispatch>()},
      {"copies", table_of<Copy>()},
      {"fills", table_of<Fill>()},
      {"barriers", table_of<Barrier>()},
      {"counters", table_of<Counter>()},
      {"calls", table_of<Call>()},
      {"ranges", table_of<Range>()},
      {"operators", table_of<Operator>()},
      {"python_calls", table_of<PythonCall>()},
      {"allocations", table_of<Allocation>()},
      {"code_objects", table_of<CodeObject>()},
      {"unfinished", table_of<Launch>()},
      {"run", table_of<Run>()},
      {"run_end", table_of<RunEnd>()},
      {"clock_anchor", table_of<ClockAnchor>()},
      {"processes", table_of<Process>()},
      {"process_ends", table_of<ProcessEnd>()},
      {"agents", table_of<Device>()},
      {"properties", table_of<Property>()},
      {"labels", table_of<Label>()},
      {"notices", table_of<Notice>()},
      {"losses", table_of<Loss>()},
      {"counter_instances", table_of<CounterInstance>()},
      {"counter_samples", table_of<CounterSample>()},
      {"counter_units", table_of<CounterInfo>()},
      {"inspections", table_of<Inspection>()},
      {"waves", table_of<Wave>()},
      {"wave_events", table_of<WaveEvent>()},
      {"instructions", table_of<Instruction>()},
      {"stalls", table_of<Stall>()},
      {"telemetry", table_of<Telemetry>()},
      {"frames", table_of<Frame>()},
      {"host_samples", table_of<HostSample>()},
      {"switches", table_of<CoverageChange>()},
      {"event_records", table_of<EventRecord>()},
      {"stream_waits", table_of<StreamWait>()},
      {"synchronizations", table_of<Synchronization>()},
      {"communicators", table_of<Communicator>()},
      {"collectives", table_of<Collective>()},
  };
  std::vector<FlatTable> tables;
  for (const auto& [name, stored] : named) {
    FlatTable& table = tables.emplace_back(FlatTable{name, tables.size(), &stored});
    table.holds_events = Events::any([&]<class Record>(std::type_identity<Record> /*type*/) {
      return table.stored->name == Record::kTable;
    });
    for (const Column& field : stored.columns) add_columns(table, field);
  }
  return tables;
}

// Null for the records that only gputap needs.
const FlatTable* find_table(const Table& stored) {
  const auto found = std::ranges::find(flat_tables(), &stored, &FlatTable::stored);
  return found != flat_tables().end() ? &*found : nullptr;
}

uint64_t bits_of(const Column& field, const std::byte* record) {
  const auto load = [&](auto bits) {
    std::memcpy(&bits, record + field.offset, sizeof bits);
    return uint64_t{bits};
  };
  return field.size == 8 ? load(uint64_t{}) : field.size == 4 ? load(uint32_t{}) : load(uint8_t{});
}

Value number(uint64_t value) { return {GPUTAP_VALUE_UNSIGNED, {.unsigned_number = value}}; }

Value words(const char* text) { return *text != '\0' ? Value{GPUTAP_VALUE_TEXT, {.text = text}} : Value{}; }

Value field_value(const Column& field, uint64_t bits, analysis::MergedRun& run) {
  switch (field.type) {
    case ColumnType::kUnsigned:
      return number(bits);
    case ColumnType::kSigned:
      return {GPUTAP_VALUE_SIGNED, {.signed_number = static_cast<int32_t>(bits)}};
    case ColumnType::kMaybe:
      return bits != 0 ? number(bits - 1) : Value{};
    case ColumnType::kTime:
      return bits != 0 ? number(bits) : Value{};
    case ColumnType::kText:
      return bits != 0 ? words(run.text({static_cast<uint32_t>(bits)}).c_str()) : Value{};
    // NOLINTNEXTLINE: the names are literals, so they end in NUL
    case ColumnType::kEnum:
      return words(name_at(field.names, bits).data());
    case ColumnType::kReal:
      return {GPUTAP_VALUE_REAL, {.real = std::bit_cast<double>(bits)}};
  }
  return {};
}

}  // namespace

std::span<const FlatTable> flat_tables() {
  static const std::vector<FlatTable> tables = make_tables();
  return tables;
}

Value FlatRow::value(const FlatColumn& column, analysis::MergedRun& run) const {
  const uint64_t bits = bits_of(*column.field, record);
  const auto id = static_cast<uint32_t>(bits);
  switch (column.use) {
    case Use::kField:
      return field_value(*column.field, bits, run);
    case Use::kDemangled:
      return words(run.demangled({id}).c_str());
    case Use::kSymbol:
      return run.bytes({id}).starts_with("_Z") ? words(run.text({id}).c_str()) : Value{};
    case Use::kDuration: {
      const uint64_t begin = bits_of(table.stored->columns[0], record);
      return begin != 0 && bits != 0 ? number(bits - std::min(begin, bits)) : Value{};
    }
    case Use::kPid: {
      const uint32_t pid = run.process(id).pid;
      return pid != 0 ? number(pid) : Value{};
    }
    case Use::kRank: {
      const Maybe32 rank = run.process(id).rank;
      return rank ? number(*rank) : Value{};
    }
  }
  return {};
}

FlatRow flat_row(const analysis::Event& event) {
  return std::visit(
      []<class Record>(const Record& record) {
        static const FlatTable* const table = find_table(table_of<Record>());
        return FlatRow{*table, reinterpret_cast<const std::byte*>(&record)};
      },
      event);
}

void for_each_description(const analysis::MergedRun& run, const RowVisitor& visit) {
  Metadata::any([&]<class Record>(std::type_identity<Record> /*type*/) {
    if (const FlatTable* table = find_table(table_of<Record>())) {
      for (const Record& record : run.all<Record>())
        visit({*table, reinterpret_cast<const std::byte*>(&record)});
    }
    return false;
  });
}

void for_each_row(analysis::Timeline& timeline, const RowVisitor& visit) {
  for_each_description(timeline.run(), visit);
  timeline.play([&](const analysis::Event& event) { visit(flat_row(event)); });
}

}  // namespace gputap::formats
