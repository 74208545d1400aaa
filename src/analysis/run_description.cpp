#include "analysis/run_description.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <numeric>
#include <set>

#include "base/text/counts.h"

namespace gputap::analysis {
namespace {

using trace::WindowTotals;

std::string killed_by(Maybe32 signal) {
  if (!signal) return "was killed";
  const char* name = sigabbrev_np(static_cast<int>(*signal));
  return name != nullptr ? fmt::format("was killed by SIG{}", name)
                         : fmt::format("was killed by signal {}", *signal);
}

std::string process_text(const Process& process) {
  return fmt::format("process {}{}", process.pid,
                     process.rank ? fmt::format(" (rank {})", *process.rank) : "");
}

uint64_t lifetime_of(const WindowTotals& totals) {
  uint64_t sum = 0;
  for (const auto& [coverage, ns] : totals.ns) sum += ns;
  return sum;
}

class Describer {
 public:
  explicit Describer(const trace::MergedRun& run) : run_(run) {
    for (const Property& each : run.all<Property>())
      properties_[each.process][text(each.key)] = text(each.value);
    for (const Device& each : run.all<Device>()) users_of_devices_.insert(each.process);
    for (const Loss& each : run.all<Loss>()) description.losses[each.cause] += each.count;
    for (const CounterInfo& each : run.all<CounterInfo>()) {
      if (each.unit) description.counter_units.emplace(text(each.name), text(each.unit));
    }
    std::set<uint32_t> told;
    for (const Notice& each : run.all<Notice>()) {
      if (!told.insert(each.text.id).second) continue;
      description.notices.push_back(text(each.text));
      if (each.kind == NoticeKind::kGap) description.problems.push_back(text(each.text));
    }
  }

  void add_file(size_t number) {
    const trace::File& file = run_.files()[number];
    uint64_t last_ns = file.run.begin.value;
    for (const store::Block& block : file.stored->blocks())
      last_ns = std::max(last_ns, block.header.end_ns + run_.axis().shifts[number]);
    const uint64_t duration =
        file.run.begin ? (file.end ? file.end->end.value : last_ns) - file.run.begin.value : 0;
    description.traces.push_back({file.stored->name(), text(file.run.command), text(file.run.host), duration,
                                  text(file.run.source), file.end});
    add_processes(file);
    add_windows(file, file.run.begin.value + duration);
    add_damage(file, duration);
    add_stopped_processes(file);
    add_failures(file);
  }

  RunDescription description;

 private:
  std::string text(StringId id) const { return std::string(run_.string(id)); }

  void add_processes(const trace::File& file) {
    // A program that replaced another goes on in the same entry.
    std::map<uint32_t, size_t> replaced;
    for (const auto& [own_number, number] : file.processes) {
      const trace::ProcessInfo& info = run_.processes()[number];
      if (!info.is_described) continue;
      const Process& process = info.record;
      const auto earlier = replaced.extract(process.pid);
      if (!earlier) description.processes.emplace_back();
      const size_t index = earlier ? earlier.mapped() : description.processes.size() - 1;
      description.processes[index] = {process.pid,           process.rank, text(process.host),
                                      text(process.command), info.end,     properties_[number]};
      if (info.end && info.end->fate == ExitKind::kReplaced) replaced[process.pid] = index;
    }
  }

  void add_windows(const trace::File& file, uint64_t end_ns) {
    std::optional<WindowTotals>& shown = description.windows;
    const bool has_devices = std::ranges::any_of(
        file.processes, [&](const auto& each) { return users_of_devices_.contains(each.second); });
    for (const auto& [own_number, number] : file.processes) {
      const trace::ProcessInfo& info = run_.processes()[number];
      if (!info.windows.has_pauses() || (has_devices && !users_of_devices_.contains(number))) continue;
      const WindowTotals totals =
          info.windows.totals(info.record.begin.value, info.end ? info.end->end.value : end_ns);
      // Of such a process a flight recorder has kept only how it ended.
      if (totals.of(Coverage::kForgotten) == lifetime_of(totals)) continue;
      if (!shown || lifetime_of(totals) > lifetime_of(*shown)) shown = totals;
    }
    // It also forgets whole processes, so it says where the run as a whole begins.
    const WindowTotals totals = file.windows.totals(file.run.begin.value, end_ns);
    if (const uint64_t forgotten = totals.of(Coverage::kForgotten); forgotten != 0) {
      if (!shown) shown = totals;
      shown->ns[Coverage::kForgotten] = std::max(shown->of(Coverage::kForgotten), forgotten);
    }
  }

  void add_damage(const trace::File& file, uint64_t duration_ns) {
    const store::Damage& damage = file.stored->damage();
    const std::string& name = file.stored->name();
    if (damage.places != 0) {
      description.problems.push_back(
          fmt::format("{} is damaged in {}: {} bytes were skipped{}; everything else is shown", name,
                      counted(damage.places, "place"), damage.bytes,
                      damage.events != 0 ? fmt::format(", with at least {} events", damage.events) : ""));
    }
    if (!file.end) {
      description.problems.push_back(
          fmt::format("{} was cut short after {:.3f} s, and whatever came later is missing: its writer was "
                      "killed or is still running, or the file was not copied whole",
                      name, static_cast<double>(duration_ns) / 1e9));
    } else if (damage.cut_bytes != 0) {
      description.problems.push_back(
          fmt::format("{} has {} stray bytes after its end", name, damage.cut_bytes));
    }
  }

  void add_stopped_processes(const trace::File& file) {
    bool has_named_the_signal = false;
    for (const auto& [own_number, number] : file.processes) {
      const trace::ProcessInfo& info = run_.processes()[number];
      if (!info.was_stopped()) continue;
      description.problems.push_back(fmt::format("{} {}", process_text(info.record),
                                                 info.end->fate == ExitKind::kKilled
                                                     ? killed_by(info.end->signal)
                                                     : "was still running when recording stopped"));
      has_named_the_signal = has_named_the_signal || (file.end && info.end->signal == file.end->signal);
    }
    if (file.end && file.end->signal && !has_named_the_signal)
      description.problems.push_back(
          fmt::format("the command of {} {}", file.stored->name(), killed_by(file.end->signal)));
  }

  void add_failure(const std::string& who, bool is_killed, const auto& end) {
    if (is_killed) return description.failures.push_back(who + " " + killed_by(end.signal));
    if (end.exit_code.value_or(0) != 0)
      description.failures.push_back(fmt::format("{} exited with status {}", who, *end.exit_code));
  }

  // A script can hide a rank's crash behind a status of its own.
  void add_failures(const trace::File& file) {
    const size_t before = description.failures.size();
    for (const auto& [own_number, number] : file.processes) {
      const trace::ProcessInfo& info = run_.processes()[number];
      // With SIGTERM programs stop their workers.
      if (info.end && users_of_devices_.contains(number) && info.end->signal.value_or(0) != SIGTERM)
        add_failure(process_text(info.record), info.end->fate == ExitKind::kKilled, *info.end);
    }
    if (file.end && description.failures.size() == before)
      add_failure(run_.files().size() > 1 ? "the command of " + file.stored->name() : "the command",
                  bool(file.end->signal), *file.end);
  }

  const trace::MergedRun& run_;
  std::map<uint32_t, std::map<std::string, std::string>> properties_;
  std::set<uint32_t> users_of_devices_;
};

}  // namespace

std::vector<std::string> RunDescription::remarks() const {
  const std::set<std::string_view> gaps(problems.begin(), problems.end());
  std::vector<std::string> rest = notices;
  std::erase_if(rest, [&](const std::string& notice) { return gaps.contains(notice); });
  return rest;
}

bool RunDescription::is_light() const {
  return std::ranges::any_of(
      processes, [](const ProcessSummary& each) { return each.properties.contains(kLightProperty); });
}

uint64_t RunDescription::lost_events() const {
  return std::accumulate(losses.begin(), losses.end(), uint64_t{0},
                         [](uint64_t sum, const auto& loss) { return sum + loss.second; });
}

RunDescription describe_run(const trace::MergedRun& run) {
  Describer describer(run);
  for (size_t file = 0; file < run.files().size(); ++file) describer.add_file(file);
  return std::move(describer.description);
}

}  // namespace gputap::analysis
