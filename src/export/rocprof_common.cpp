#include "export/rocprof_common.h"

#include <algorithm>
#include <cmath>

namespace gputap::formats {

RocprofKernel::RocprofKernel(const Dispatch& kernel)
    : grid(kernel.grid_x * std::max<uint64_t>(kernel.grid_y, 1) * std::max<uint64_t>(kernel.grid_z, 1)),
      workgroup(uint64_t{kernel.workgroup_x.value_or(0)} * kernel.workgroup_y.value_or(1) *
                kernel.workgroup_z.value_or(1)),
      lds(kernel.lds_bytes.value_or(0)),
      scratch(kernel.scratch_bytes.value_or(0)),
      vector_registers(kernel.vector_registers.value_or(0)),
      accumulation_registers(kernel.accumulation_registers.value_or(0)),
      scalar_registers(kernel.scalar_registers.value_or(0)),
      wave_size(kernel.wave_size.value_or(0)) {}

NodeNumbers::NodeNumbers(const trace::Trace& trace) : trace_(trace) {
  for (const Device& agent : trace.all<Device>()) {
    if (agent.node) of({agent.process, agent.backend, agent.agent});
  }
}

uint32_t NodeNumbers::of(const trace::DeviceKey& key) {
  const auto [entry, is_new] = numbers_.try_emplace(key);
  if (!is_new) return entry->second;
  const Device agent = trace_.device(key);
  uint32_t number = agent.node.value_or(agent.index + 1);
  // One process can use two runtimes, which number their devices alike.
  while (!taken_.emplace(agent.process, number).second) ++number;
  return entry->second = number;
}

CounterColumns::CounterColumns(EventStream& events) : events_(events) {
  for (const CounterInfo& counter : events.trace().all<CounterInfo>()) {
    const std::string& name = events.texts().text(counter.name);
    if (columns_.emplace(name, names_.size()).second) names_.push_back(name);
  }
}

void CounterColumns::write_names(Sink& out, bool are_quoted) const {
  for (const std::string& name : names_) out << ',' << Cell{name, are_quoted};
}

const std::vector<std::optional<double>>& CounterColumns::values() {
  values_.assign(names_.size(), std::nullopt);
  for (const Counter& counter : events_.counters()) {
    if (const auto column = columns_.find(events_.texts().text(counter.name)); column != columns_.end())
      values_[column->second] = counter.value;
  }
  return values_;
}

void CounterColumns::write_values(Sink& out, int decimals, std::string_view absent) {
  for (const std::optional<double>& value : values())
    value ? out << ',' << Decimals{*value, decimals} : out << ',' << absent;
}

double Statistics::Entry::deviation() const {
  return calls > 1 ? std::sqrt(squares / static_cast<double>(calls - 1)) : 0;
}

void Statistics::add(std::string_view name, uint64_t ns) {
  auto found = entries_.find(name);
  if (found == entries_.end()) found = entries_.emplace(name, Entry{}).first;
  Entry& entry = found->second;
  total_ += ns;
  entry.total += ns;
  entry.least = std::min(entry.least, ns);
  entry.greatest = std::max(entry.greatest, ns);
  const double distance = static_cast<double>(ns) - entry.mean;
  entry.mean += distance / static_cast<double>(++entry.calls);
  entry.squares += distance * (static_cast<double>(ns) - entry.mean);
}

double Statistics::percent_of(const Entry& entry) const {
  return total_ != 0 ? static_cast<double>(entry.total) * 100 / static_cast<double>(total_) : 0;
}

std::vector<std::pair<std::string_view, Statistics::Entry>> Statistics::sorted() const {
  std::vector<std::pair<std::string_view, Entry>> all(entries_.begin(), entries_.end());
  std::ranges::sort(all, {}, [](const auto& named) { return std::pair(~named.second.total, named.first); });
  return all;
}

Sink& ProcessFiles::find_or_make(uint32_t process, std::string_view kind,
                                 const std::function<void(Sink&)>& write_header) {
  Sink*& file = files_[{process, kind}];
  if (file != nullptr) return *file;
  std::string& pid = pids_[process];
  if (pid.empty()) {
    const Process described = job_.events.trace().process(process);
    pid = names_.claim(std::to_string(described.pid), described);
  }
  file = &job_.open(process, kind, fmt::format(fmt::runtime(pattern_), pid, kind));
  write_header(*file);
  return *file;
}

}  // namespace gputap::formats
