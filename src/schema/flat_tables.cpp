#include "schema/flat_tables.h"

#include <algorithm>

namespace gputap {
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
      {"signatures", table_of<Signature>()},
      {"overhead", table_of<Overhead>()},
      {"faults", table_of<Fault>()},
      {"aborted_kernels", table_of<AbortedKernel>()},
      {"blocked_collectives", table_of<BlockedCollective>()},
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

}  // namespace

std::span<const FlatTable> flat_tables() {
  static const std::vector<FlatTable> tables = make_tables();
  return tables;
}

const FlatTable* flat_table_of(const Table& stored) {
  const auto found = std::ranges::find(flat_tables(), &stored, &FlatTable::stored);
  return found != flat_tables().end() ? &*found : nullptr;
}

}  // namespace gputap
