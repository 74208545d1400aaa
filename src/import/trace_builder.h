// Turns what an importer finds into a trace. Metadata are gathered, and written at the end.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "import/impossible_times.h"
#include "store/trace_writer.h"

namespace gputap::formats {

// A time of 0 means absent, so a trace that starts there is imported again with an offset.
struct StartsAtZero {};

class TraceBuilder {
 public:
  // An earlier import of the same files shows the offset that they need, and the times that are impossible.
  explicit TraceBuilder(UniqueFd file, uint64_t offset_ns = 0, ImpossibleTimes impossible = {})
      : writer_(std::move(file)), offset_ns_(offset_ns), impossible_(std::move(impossible)) {}

  // For the notices of what it loses.
  void start_file(std::string name) { file_name_ = std::move(name); }

  StringId intern(std::string_view text) { return text.empty() ? StringId{} : writer_.intern(text); }
  Time time(int64_t ns) const;

  // Work that was never timed has 0 for both. Returns false for impossible times, with which `add` loses the
  // record under that name.
  template <class Record>
  bool set_times(Record& record, std::string_view name, int64_t begin_ns, int64_t end_ns) {
    if (HasDuration<Record> && begin_ns == 0 && end_ns == 0) return true;
    const bool is_possible = check_times(name, begin_ns, end_ns);
    const Time begin = is_possible ? time(begin_ns) : kImpossible;
    if constexpr (HasDuration<Record>) {
      record.begin = begin;
      if (is_possible && (end_ns != 0 || begin_ns < 0)) record.end = time(end_ns);
    } else {
      record.time = begin;
    }
    return is_possible;
  }

  // A file that names no process, or 0, means its first.
  uint32_t process_of(uint32_t pid);
  Process& process(uint32_t number);
  Run& run() { return run_; }
  // What the file says of a device. It serves every process that uses the device.
  Device& device(uint32_t number);

  // What has no times, or its end first, is counted as lost.
  template <class Record>
  void add(const Record& record) {
    if constexpr (Events::kContains<Record>) {
      if (!has_sound_times(record)) return;
      if constexpr (requires { uint32_t{record.agent}; })
        use_agent({record.process, record.backend, record.agent});
      if constexpr (std::is_same_v<Record, Counter>)
        counters_.try_emplace(record.name.id, CounterInfo{record.name});
      if constexpr (requires { record.process; }) {
        if (record.process != last_process_) process(last_process_ = record.process);
      }
      ++event_count_;
      writer_.add(record);
    } else {
      describe(record);
    }
  }

  uint64_t event_count() const { return event_count_; }
  bool has_losses() const { return !losses_.empty(); }
  // Each different one is stored once.
  void note(std::string text);
  void lose_unreadable(std::string why) { lose(LossCause::kUnreadable, std::move(why)); }
  void leave_out(std::string_view kind, uint64_t count = 1);
  // Such as "3 of cuda_sync, 1 of overhead".
  std::string left_out() const;
  void mark_cut_short() { cut_file_ = file_name_; }
  const std::optional<std::string>& cut_file() const { return cut_file_; }

  // `source` names the format. Throws where every event was damaged, or the trace could not be written.
  void finish(std::string_view source, Backend backend);

 private:
  // Process, back end and number.
  using DeviceKey = std::tuple<uint32_t, Backend, uint32_t>;

  struct Damage {
    uint64_t count = 0;
    std::vector<std::string> examples;
  };

  static constexpr Time kImpossible{UINT64_MAX};

  bool check_times(std::string_view name, int64_t begin_ns, int64_t end_ns);

  template <class Record>
  bool has_sound_times(const Record& record) {
    // These have the times of their kernel, which is the one to be counted.
    constexpr bool kIsCounted = !TypeList<Counter, Collective>::kContains<Record>;
    const uint64_t begin = begin_of(record);
    if (begin == kImpossible.value) return kIsCounted && lose(LossCause::kImpossibleTimes, why_impossible_);
    const bool is_untimed_kernel = begin == 0 && TypeList<Dispatch, Counter>::kContains<Record>;
    if (begin == 0 && !is_untimed_kernel) return kIsCounted && lose(LossCause::kNoTimes);
    if constexpr (HasDuration<Record>) {
      if (end_of(record) != UINT64_MAX && (record.end.value < begin || (is_untimed_kernel && record.end)))
        return kIsCounted &&
               lose(record.begin && record.end ? LossCause::kReversedTimes : LossCause::kNoTimes);
      span_.widen({begin, record.end.value});
    }
    span_.widen({begin, begin});
    return true;
  }
  bool lose(LossCause cause, std::string why = {});
  void note_damage();
  void use_agent(const DeviceKey& key);

  void describe(const auto& record) { writer_.add(record); }
  void describe(const CounterInfo& counter) { counters_[counter.name.id] = counter; }
  void describe(const Run& run) { run_ = run; }
  void describe(const RunEnd& end) { end_ = end; }
  void describe(const Process& record) { process(record.process) = record; }
  void describe(const Device& agent) { agents_[{agent.process, agent.backend, agent.agent}] = agent; }

  store::TraceWriter writer_;
  uint64_t offset_ns_;
  ImpossibleTimes impossible_;
  std::string why_impossible_;
  std::string file_name_;
  Run run_;
  RunEnd end_;
  std::map<uint32_t, Process> processes_;
  std::map<uint32_t, uint32_t> processes_by_pid_;
  std::map<uint32_t, Device> devices_;
  // Blank where it was used and not described.
  std::map<DeviceKey, std::optional<Device>> agents_;
  // By their names' numbers.
  std::map<uint32_t, CounterInfo> counters_;
  std::set<std::string> notes_;
  std::map<std::string, uint64_t, std::less<>> left_out_;
  std::map<LossCause, uint64_t> losses_;
  // By file and cause.
  std::map<std::pair<std::string, LossCause>, Damage> damage_;
  store::TimeSpan span_;
  uint64_t event_count_ = 0;
  uint32_t last_process_ = 0;
  std::optional<std::string> cut_file_;
};

}  // namespace gputap::formats
