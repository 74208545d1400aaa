// Where the recorder's records go: the trace, with running totals for the closing summary.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "counters/choice.h"
#include "record/flight_log.h"
#include "schema/records.h"
#include "store/trace_writer.h"

namespace gputap::record {

struct Totals {
  uint64_t processes = 0;
  uint64_t killed = 0;
  uint64_t agents = 0;
  uint64_t kernels = 0;
  uint64_t counted_kernels = 0;
  uint64_t transfers = 0;
  uint64_t calls = 0;
  uint64_t ranges = 0;
  uint64_t unfinished = 0;
  uint64_t lost = 0;
  uint64_t gaps = 0;
};

// Shows a line to the user.
using Messenger = std::function<void(std::string_view)>;

class Output {
 public:
  // With `flight`, records reach the trace through that.
  Output(store::TraceWriter& trace, Messenger tell, FlightLog* flight = nullptr)
      : trace_(trace), flight_(flight), tell_(std::move(tell)) {}

  // Credentials in it are masked.
  StringId intern(std::string_view text);
  StringId intern_unless_empty(std::string_view text) { return text.empty() ? StringId() : intern(text); }
  // Its number in the trace as that is now.
  StringId stored(StringId text) { return flight_ != nullptr ? flight_->stored(text) : text; }

  template <class Record>
  void add(const Record& record) {
    if (!is_watching_ || watch(record)) [[likely]] {
      add_always(record);
    }
  }

  // Also in a later run.
  template <class Record>
  void add_always(const Record& record) {
    count(record);
    if (flight_ != nullptr) [[unlikely]] {
      return add_to_flight_log(record);
    }
    trace_.add(record);
  }

  // From now on it remembers strings, devices and ranks, and leaves out the work that `kept` does not choose.
  void start_watching(counters::Choice kept);
  std::string_view text(StringId text) const;
  Device device_of(uint32_t process, Backend backend, uint32_t agent) const;
  Maybe32 rank_of(uint32_t process) { return ranks_[process]; }
  // The command is run again, for more counters. Its other records are not written.
  void begin_later_run();

  void add_loss(uint32_t process, LossCause cause, uint64_t events);
  // Stores it, and shows it unless another process has said the same.
  void add_notice(uint32_t process, std::string_view text, NoticeKind kind = NoticeKind::kRemark);
  // Work is missing and cannot be counted, so the run and its report do not pass for whole.
  void add_gap(uint32_t process, std::string_view text) { add_notice(process, text, NoticeKind::kGap); }

  const Totals& totals() const { return totals_; }
  // What could not be written counts as lost, and no longer as recorded.
  Totals written_totals() const;

 private:
  // By value, so that the caller's can stay in registers.
  template <class Record>
  [[gnu::noinline]] void add_to_flight_log(Record record) {
    flight_->add(table_number<Record>(), std::as_bytes(std::span(&record, 1)));
  }

  // Each says whether the record is to be written.
  template <class Record>
  bool watch(const Record& record) {
    if constexpr (std::is_same_v<Record, Device>)
      devices_[{record.process, record.backend, record.agent}] = record;
    if constexpr (std::is_same_v<Record, Process>) ranks_[record.process] = record.rank;
    if constexpr (TypeList<Copy, Fill, Barrier>::kContains<Record>) {
      if (!counters::holds(kept_.gpus, device_of(record.process, record.backend, record.agent).index))
        return false;
    }
    return !is_later_run_;
  }
  bool watch(const Dispatch& dispatch);

  void count(const auto& /*record*/) {}
  void count(const Process& /*record*/) { ++totals_.processes; }
  void count(const ProcessEnd& end) { totals_.killed += end.fate == ExitKind::kKilled ? 1 : 0; }
  void count(const Device& /*record*/) { ++totals_.agents; }
  void count(const Dispatch& dispatch) {
    ++totals_.kernels;
    totals_.counted_kernels += dispatch.timing == Timing::kSerialized ? 1 : 0;
  }
  void count(const Copy& /*record*/) { ++totals_.transfers; }
  void count(const Fill& /*record*/) { ++totals_.transfers; }
  void count(const Call& /*record*/) { ++totals_.calls; }
  void count(const Range& /*record*/) { ++totals_.ranges; }
  void count(const Launch& /*record*/) { ++totals_.unfinished; }
  void count(const LaunchEnd& /*record*/) { --totals_.unfinished; }
  void count(const Loss& loss) { totals_.lost += loss.count; }

  store::TraceWriter& trace_;
  FlightLog* flight_;
  Messenger tell_;
  Totals totals_;
  std::set<std::string, std::less<>> told_;

  bool is_watching_ = false;
  bool is_later_run_ = false;
  counters::Choice kept_;
  std::unordered_map<uint32_t, std::string> texts_;
  // By process.
  std::map<uint32_t, counters::Chooser> choosers_;
  std::map<uint32_t, Maybe32> ranks_;
  std::map<std::tuple<uint32_t, Backend, uint32_t>, Device> devices_;
};

}  // namespace gputap::record
