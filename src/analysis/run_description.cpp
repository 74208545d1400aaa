#include "analysis/run_description.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "base/overloaded.h"

namespace gputap::analysis {
namespace {

std::string killed_by(Maybe32 signal) {
  if (!signal) return "was killed";
  const char* name = sigabbrev_np(static_cast<int>(*signal));
  return name != nullptr ? fmt::format("was killed by SIG{}", name)
                         : fmt::format("was killed by signal {}", *signal);
}

std::string describe_damage(const store::TraceFile& file) {
  const store::Damage& damage = file.damage();
  return fmt::format("{} is damaged in {} place{}: {} bytes were skipped{}; everything else is shown",
                     file.name(), damage.places, damage.places == 1 ? "" : "s", damage.bytes,
                     damage.events != 0 ? fmt::format(", with at least {} events", damage.events) : "");
}

}  // namespace

RunDescription::RunDescription(store::TraceFile& file, store::BlockReader& reader, Summary& summary) {
  std::map<uint32_t, std::map<std::string, std::string>> properties;
  std::map<uint32_t, std::vector<CoverageChange>> switches;
  std::set<std::string, std::less<>> told(summary.notices.begin(), summary.notices.end());
  reader.read_all(file, store::BlockKind::kMetadata,
                  Overloaded{
                      [&](const Run& record) { run = record; },
                      [&](const RunEnd& record) { end = record; },
                      [&](const Process& record) { processes[record.process] = record; },
                      [&](const ProcessEnd& record) { process_ends[record.process] = record; },
                      [&](const Device& record) {
                        agents[{record.process, record.backend, record.agent}] = record;
                      },
                      [&](const Property& record) {
                        properties[record.process][std::string(file.text(record.key))] =
                            file.text(record.value);
                      },
                      [&](const CounterInfo& record) {
                        if (record.unit)
                          summary.counter_units.emplace(file.text(record.name), file.text(record.unit));
                      },
                      [&](const CoverageChange& record) { switches[record.process].push_back(record); },
                      [&](const Inspection& record) { inspections.push_back(record); },
                      [&](const Loss& record) { summary.losses[record.cause] += record.count; },
                      [&](const Notice& record) {
                        if (!told.emplace(file.text(record.text)).second) return;
                        summary.notices.emplace_back(file.text(record.text));
                        if (record.kind == NoticeKind::kGap)
                          summary.problems.push_back(summary.notices.back());
                      },
                  });
  for (auto& [number, each] : switches) windows.emplace(number, std::move(each));

  // A program that replaced another goes on in the same entry.
  std::map<uint32_t, size_t> replaced;
  for (const auto& [number, stored] : processes) {
    const Process process = this->process(number);
    const auto earlier = replaced.extract(process.pid);
    if (!earlier) summary.processes.emplace_back();
    const size_t index = earlier ? earlier.mapped() : summary.processes.size() - 1;
    ProcessSummary& entry = summary.processes[index];
    entry = {process.pid,
             process.rank,
             std::string(file.text(process.host)),
             std::string(file.text(process.command)),
             {},
             properties[number]};
    if (const auto ended = process_ends.find(number); ended != process_ends.end()) {
      entry.end = ended->second;
      if (ended->second.fate == ExitKind::kReplaced) replaced[process.pid] = index;
    }
  }
}

Process RunDescription::process(uint32_t number) const {
  const auto found = processes.find(number);
  Process result = found != processes.end() ? found->second : Process{};
  if (!result.boot_id) result.boot_id = run.boot_id;
  if (!result.host) result.host = run.host;
  return result;
}

void RunDescription::add_windows(uint64_t end_ns, Summary& summary) const {
  const auto lifetime = [](const WindowTotals& totals) {
    uint64_t sum = 0;
    for (const auto& [coverage, ns] : totals.ns) sum += ns;
    return sum;
  };
  for (const auto& [number, each] : windows) {
    const auto agent = agents.lower_bound({number, Backend{}, 0});
    if (!each.has_pauses() || number == 0 ||
        (!agents.empty() && (agent == agents.end() || agent->second.process != number)))
      continue;
    const auto ended = process_ends.find(number);
    const WindowTotals totals = each.totals(process(number).begin.value,
                                            ended != process_ends.end() ? ended->second.end.value : end_ns);
    // Of such a process a flight recorder has kept only how it ended.
    if (totals.of(Coverage::kForgotten) == lifetime(totals)) continue;
    if (!summary.windows || lifetime(totals) > lifetime(*summary.windows)) summary.windows = totals;
  }
  // It also forgets whole processes, so it says where the run as a whole begins.
  if (const auto whole = windows.find(0); whole != windows.end()) {
    const WindowTotals totals = whole->second.totals(run.begin.value, end_ns);
    if (const uint64_t forgotten = totals.of(Coverage::kForgotten); forgotten != 0) {
      if (!summary.windows) summary.windows = totals;
      summary.windows->ns[Coverage::kForgotten] =
          std::max(summary.windows->of(Coverage::kForgotten), forgotten);
    }
  }
}

void RunDescription::conclude(const store::TraceFile& file, Summary& summary) const {
  uint64_t last_ns = run.begin.value;
  for (const store::Block& block : file.blocks()) last_ns = std::max(last_ns, block.header.end_ns);
  const uint64_t duration = run.begin ? (end ? end->end.value : last_ns) - run.begin.value : 0;
  summary.traces.push_back({file.name(), std::string(file.text(run.command)),
                            std::string(file.text(run.host)), duration, std::string(file.text(run.source)),
                            end ? end->ending : Ending()});
  add_windows(run.begin.value + duration, summary);

  if (file.damage().places != 0) summary.problems.push_back(describe_damage(file));
  if (!end) {
    summary.problems.push_back(
        fmt::format("{} was cut short after {:.3f} s, and whatever came later is missing: its writer was "
                    "killed or is still running, or the file was not copied whole",
                    file.name(), static_cast<double>(duration) / 1e9));
  } else if (file.damage().cut_bytes != 0) {
    summary.problems.push_back(
        fmt::format("{} has {} stray bytes after its end", file.name(), file.damage().cut_bytes));
  }

  bool has_named_the_signal = false;
  for (const auto& [number, ended] : process_ends) {
    if (ended.fate != ExitKind::kKilled && ended.fate != ExitKind::kLeftRunning) continue;
    const Process process = this->process(number);
    summary.problems.push_back(fmt::format(
        "process {}{} {}", process.pid, process.rank ? fmt::format(" (rank {})", *process.rank) : "",
        ended.fate == ExitKind::kKilled ? killed_by(ended.signal)
                                        : "was still running when recording stopped"));
    has_named_the_signal = has_named_the_signal || (end && ended.signal == end->signal);
  }
  if (end && end->signal && !has_named_the_signal) {
    summary.problems.push_back(fmt::format("the command of {} {}", file.name(), killed_by(end->signal)));
  }
}

}  // namespace gputap::analysis
