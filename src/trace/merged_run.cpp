#include "trace/merged_run.h"

#include <fmt/format.h>

#include <cstring>
#include <set>

#include "store/block_reader.h"

namespace gputap::trace {
namespace {

template <class Field>
void change_column(const Table& table, const Column& column, std::span<std::byte> rows, auto&& change) {
  const size_t row_size = table.row_size;
  for (size_t at = column.offset; at < rows.size(); at += row_size) {
    Field field;
    std::memcpy(&field, &rows[at], sizeof field);
    field = change(field);
    std::memcpy(&rows[at], &field, sizeof field);
  }
}

}  // namespace

MergedRun::MergedRun(std::span<const store::TraceFile> files) : axis_(files), strings_(files) {
  for (const store::TraceFile& file : files) {
    files_.push_back({&file});
    add_file(files_.size() - 1);
  }
  describe_processes();
  merge_runs();
  std::set<uint32_t> counters;
  std::erase_if(edit<CounterInfo>(),
                [&](const CounterInfo& each) { return !counters.insert(each.name.id).second; });
  std::map<std::pair<uint32_t, uint32_t>, Communicator> groups;
  for (const Communicator& each : std::exchange(edit<Communicator>(), {}))
    groups[{each.process, each.id}] = each;
  for (const auto& [key, latest] : groups) edit<Communicator>().push_back(latest);
  for (const Device& each : all<Device>()) devices_[{each.process, each.backend, each.agent}] = each;
}

void MergedRun::add_file(size_t file) {
  File& added = files_[file];
  std::vector<CoverageChange> own_changes;
  store::BlockReader().read_all(*added.stored, store::BlockKind::kMetadata,
                                [&]<class Record>(const Record& stored) {
                                  if constexpr (Metadata::kContains<Record>) {
                                    if constexpr (requires { stored.process; })
                                      add_process(file, stored.process);
                                    const Record& record = edit<Record>().emplace_back(adopted(file, stored));
                                    if constexpr (std::is_same_v<Record, Run>) added.run = record;
                                    if constexpr (std::is_same_v<Record, RunEnd>) added.end = record;
                                    if constexpr (std::is_same_v<Record, CoverageChange>) {
                                      if (record.process == 0) own_changes.push_back(record);
                                    }
                                  }
                                });
  added.windows = Windows(std::move(own_changes));
}

void MergedRun::describe_processes() {
  std::vector<StringId> boots;
  boots.reserve(files_.size());
  for (const File& file : files_) {
    // Nothing says that two imported files are of one machine.
    boots.push_back(
        file.run.boot_id || files_.size() == 1
            ? file.run.boot_id
            : strings_.add(fmt::format("trace {} from {}", boots.size() + 1, file.run.begin.value)));
  }
  for (Process& process : edit<Process>()) {
    ProcessInfo& info = processes_[process.process];
    if (!process.host) process.host = files_[info.file].run.host;
    if (!process.boot_id) process.boot_id = boots[info.file];
    info.record = process;
    info.is_described = true;
  }
  for (const ProcessEnd& end : all<ProcessEnd>()) processes_[end.process].end = end;
  std::map<uint32_t, std::vector<CoverageChange>> changes;
  for (const CoverageChange& change : all<CoverageChange>()) changes[change.process].push_back(change);
  changes.erase(0);
  for (auto& [process, each] : changes) processes_[process].windows = Windows(std::move(each));
}

void MergedRun::merge_runs() {
  Run run = files_.at(0).run;
  run.begin = {axis_.begin_ns};
  // Files of one boot are taken to share a clock, and this one's may have been moved.
  if (axis_.shifts[0] != 0) run.boot_id = {};
  edit<Run>() = {run};

  std::vector<RunEnd>& ends = edit<RunEnd>();
  std::ranges::stable_sort(ends, std::greater(), [](const RunEnd& end) { return bool(end.signal); });
  ends.resize(ends.size() == files_.size() ? 1 : 0);
  for (RunEnd& end : ends) end.end = {axis_.end_ns};

  edit<ClockAnchor>().clear();
  if (axis_.to_wall_ns) edit<ClockAnchor>().push_back({run.begin, run.begin.value + *axis_.to_wall_ns});
}

uint32_t MergedRun::add_process(size_t file, uint32_t own_number) {
  if (own_number == 0) return 0;
  const auto [entry, is_new] = files_[file].processes.try_emplace(own_number, processes_.size());
  const Run& run = files_[file].run;
  if (is_new) {
    processes_.push_back({.record{.process = entry->second, .host = run.host, .boot_id = run.boot_id},
                          .file = static_cast<uint32_t>(file)});
  }
  return entry->second;
}

Device MergedRun::device(const DeviceKey& key) const {
  const auto found = devices_.find(key);
  const auto [process, backend, number] = key;
  return found != devices_.end() ? found->second : Device{process, backend, DeviceKind::kGpu, number, number};
}

void MergedRun::adopt(size_t file, const Table& table, std::span<std::byte> rows) const {
  const uint64_t shift = axis_.shifts[file];
  const std::map<uint32_t, uint32_t>& numbers = files_[file].processes;
  std::pair<uint32_t, uint32_t> latest;
  const auto renumber = [&](uint32_t own) {
    if (own != latest.first) latest = {own, numbers.contains(own) ? numbers.at(own) : 0};
    return latest.second;
  };
  for (const Column& column : table.columns) {
    if (column.type == ColumnType::kTime && shift != 0)
      change_column<uint64_t>(table, column, rows,
                              [&](uint64_t time) { return time != 0 ? time + shift : 0; });
    if (column.type == ColumnType::kText) {
      change_column<uint32_t>(table, column, rows, [ids = strings_.of_file(file)](uint32_t id) {
        return ids[std::min<size_t>(id, ids.size() - 1)].id;
      });
    }
    if (column.name == "process") change_column<uint32_t>(table, column, rows, renumber);
  }
}

}  // namespace gputap::trace
