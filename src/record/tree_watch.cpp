#include "record/tree_watch.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/whole_file.h"
#include "base/words.h"
#include "record/injection.h"
#include "record/runtime_signs.h"
#include "schema/injection.h"
#include "schema/wire.h"

namespace gputap::record {
namespace {

constexpr uint64_t kLongestPeriod = 250 * kMillisecond;
constexpr uint64_t kTimesItsCost = 50;
// CUDA and ROCm reserve more than this as they start, and the usual set-uid programs far less.
constexpr uint64_t kRuntimeAddressBytes = uint64_t{4} << 30;

std::string proc_link(pid_t pid, std::string_view name) {
  std::error_code ignored;
  return std::filesystem::read_symlink(fmt::format("/proc/{}/{}", pid, name), ignored);
}

// What a process began with.
struct StartingVariables {
  explicit StartingVariables(std::string_view block) {
    const std::vector<std::string_view> entries = split(block, std::string_view("\0", 1));
    const auto has = [&](std::string_view name, std::string_view part) {
      return std::ranges::any_of(entries, [&](std::string_view entry) {
        return entry.starts_with(name) && contains(entry.substr(name.size()), part);
      });
    };
    // A program that sets its title overwrites them.
    const bool is_unknown =
        contains(block, std::string_view("\0\0", 2)) ||
        !std::ranges::all_of(entries, [](std::string_view entry) { return contains(entry, "="); });
    have_settings = is_unknown || has(wire::kInjectionVariable, wire::kSocketVariable);
    name_a_recorder = have_settings || has(wire::kSocketVariable, "=gputap-");
  }

  bool have_settings;
  bool name_a_recorder;
};

}  // namespace

TreeWatch::TreeWatch(pid_t command, Reporter report)
    : report_(std::move(report)),
      network_(proc_link(getpid(), "ns/net")),
      load_(open("/proc/loadavg", O_RDONLY | O_CLOEXEC)) {
  std::error_code ignored;
  is_own_proc_ = std::filesystem::read_symlink("/proc/self", ignored) == std::to_string(getpid());
  list_processes();
  members_[command];
}

// A container's /proc/loadavg may be made up.
bool TreeWatch::has_new_processes(uint64_t now) {
  const std::string load = read_at(load_.get(), 0, 128);
  const std::string newest = load.substr(load.rfind(' ') + 1);
  const bool has_changed = std::exchange(newest_pid_, newest) != newest;
  if (!has_changed && now - listed_ns_ < kLongestPeriod) return false;
  listed_ns_ = now;
  return true;
}

void TreeWatch::list_processes() {
  std::vector<pid_t> pids = all_pids();
  if (pids.empty()) return;
  for (const pid_t pid : pids) {
    if (!listed_.empty() && !std::ranges::binary_search(listed_, pid)) place(pid);
  }
  listed_ = std::move(pids);
}

// The recorder is a subreaper, so following the parents leads to it from anywhere in the tree.
void TreeWatch::place(pid_t pid) {
  for (pid_t ancestor = pid; ancestor != getpid() && !members_.contains(ancestor);) {
    if (std::ranges::binary_search(listed_, ancestor)) return;
    const std::optional<ProcessStatus> status = process_status(ancestor);
    if (!status) return;
    ancestor = status->parent;
  }
  members_[pid];
}

void TreeWatch::on_joined(pid_t pid) {
  if (!is_own_proc_) return;
  place(pid);
  const auto member = members_.find(pid);
  if (member == members_.end()) return;
  // It is the program of this moment that has joined.
  member->second = {.status = process_status(pid).value_or(ProcessStatus()),
                    .image_since_ns = clock_ns(),
                    .has_joined = true};
}

void TreeWatch::look(uint64_t now) {
  if (now < next_look_ns_ || !is_own_proc_) return;
  const uint64_t before = clock_ns(CLOCK_THREAD_CPUTIME_ID);
  if (has_new_processes(now)) list_processes();
  for (auto member = members_.begin(); member != members_.end();) {
    const bool is_there = now < member->second.next_look_ns || examine(member->first, member->second, now);
    if (!is_there) settle(member->second);
    member = is_there ? std::next(member) : members_.erase(member);
  }
  next_look_ns_ = now + std::max(kPeriodMs * kMillisecond / 2,
                                 kTimesItsCost * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - before));
}

bool TreeWatch::examine(pid_t pid, Member& member, uint64_t now) {
  const ProcessStatus status = process_status(pid).value_or(ProcessStatus());
  const bool is_new = member.image_since_ns == 0;
  if (status.pid == 0 || (!is_new && status.start_time != member.status.start_time)) return false;
  // It is on its way out.
  if (status.address_bytes == 0) return true;
  if (is_new || (status.image != member.status.image && (status.image != 0 || !member.has_joined))) {
    settle(member);
    member = {.image_since_ns = now};
    if (std::vector<std::string> command = command_line_of(pid); launches_work(command))
      report_({.command = std::move(command)});
  }
  const bool has_grown = std::exchange(member.status, status).address_bytes != status.address_bytes;
  if (member.has_joined || member.is_judged || (member.has_agent && proc_link(pid, "ns/net") == network_)) {
    // Most programs that exec do so at once.
    member.next_look_ns = now + std::min((now - member.image_since_ns) / 4, kLongestPeriod);
  } else if (has_grown || member.has_agent) {
    judge(pid, member);
  }
  return true;
}

void TreeWatch::judge(pid_t pid, Member& member) {
  const std::optional<std::string> maps = proc_file(pid, "maps");
  const StartingVariables variables(proc_file(pid, "environ").value_or(""));
  const std::string network = proc_link(pid, "ns/net");
  const bool is_cut_off = !network.empty() && network != network_;
  const bool had_agent = member.has_agent;
  member.has_agent =
      maps && !is_cut_off && variables.have_settings && contains(*maps, agent_library().filename().native());
  // A process that has the agent says so itself when it has become another user's.
  if (!maps && had_agent) member.is_judged = true;
  if (member.has_agent || member.is_judged) return;

  Finding finding;
  if (!maps && member.status.address_bytes >= kRuntimeAddressBytes) {
    finding.reason = "may use a device and is not recorded: it runs as another user";
  } else if (const std::string_view runtime = runtime_named_in(maps.value_or("")); !runtime.empty()) {
    finding.reason = fmt::format("has loaded {} and is not recorded: {}", runtime,
                                 is_cut_off                  ? "it is in another network namespace"
                                 : variables.name_a_recorder ? "the system did not load gputap into it"
                                                             : "it was started without gputap's variables");
  } else {
    return;
  }
  finding.program = proc_link(pid, "exe");
  finding.command = command_line_of(pid);
  // What was read may be of two programs, or half of one that has ended.
  if (const auto after = process_status(pid);
      !after || after->image != member.status.image || finding.command.empty())
    return;
  member.is_judged = true;
  // gputap's telemetry modules use runtimes too.
  if (std::filesystem::path(finding.program).parent_path() == library_folder()) return;
  member.suspicion = std::move(finding);
  if (maps && !variables.name_a_recorder) settle(member);
}

void TreeWatch::settle(Member& member) {
  const Finding finding = std::exchange(member.suspicion, {});
  if (!finding.reason.empty() && !member.has_joined) report_(finding);
}

void TreeWatch::finish() {
  for (auto& [pid, member] : members_) settle(member);
}

}  // namespace gputap::record
