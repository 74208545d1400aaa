#include "trace/event_tables.h"

#include <array>

namespace gputap::trace {
namespace {

using Ranks = TypeList<Range, PythonCall, Operator, Call, EventRecord, StreamWait, Synchronization,
                       Collective, Allocation, CodeObject, Barrier, Copy, Fill, CounterSample, Wave,
                       WaveEvent, Instruction, Stall, CounterInstance, Counter, Dispatch, Launch, LaunchEnd,
                       Telemetry, HostSample, Overhead, BlockedCollective>;

template <class Record>
Order order_of(const std::byte* row) {
  const auto& record = row_as<Record>(row);
  Order order{.begin = begin_of(record), .inverted_end = ~end_of(record), .rank = Ranks::index_of<Record>()};
  if constexpr (requires { record.process; }) order.process = record.process;
  if constexpr (requires { record.thread; }) order.thread = record.thread;
  if constexpr (requires { record.correlation; }) order.correlation = record.correlation;
  if constexpr (std::is_same_v<Record, Dispatch>) order.dispatch = record.id;
  if constexpr (TypeList<Counter, CounterInstance>::kContains<Record>) order.dispatch = record.dispatch;
  return order;
}

template <class Record>
EventTable describe_event_table() {
  EventTable table{&table_of<Record>(), order_of<Record>};
  if constexpr (Joinable<Record>) {
    table.key = [](const std::byte* row) {
      const auto& record = row_as<Record>(row);
      if constexpr (std::is_same_v<Record, Dispatch>) return dispatch_key(record, record.id);
      return call_key(record);
    };
  }
  return table;
}

template <class... Records>
auto describe_event_tables(TypeList<Records...> /*events*/) {
  return std::array{describe_event_table<Records>()...};
}

}  // namespace

const EventTable& event_table(TableId table) {
  static const auto all = describe_event_tables(Events());
  return all[table];
}

}  // namespace gputap::trace
