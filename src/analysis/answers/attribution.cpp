#include "analysis/answers/findings.h"
#include "analysis/answers/followed.h"
#include "base/system.h"

namespace gputap::analysis {
namespace {

// By how much an imported kernel may seem to begin before its call.
constexpr uint64_t kClockSlack = kMillisecond;
// From a launch's return, or from the end of the kernel ahead of it, to its start.
constexpr uint64_t kLongestStartDelay = 50 * kMicrosecond;
constexpr size_t kLeastRelease = size_t{1} << 13;
// Past this, events are taken as they stand, and one that comes late may find no cause.
constexpr size_t kMaxHeld = size_t{1} << 21;
constexpr size_t kMaxHolders = 10;

int64_t signed_ns(uint64_t ns) { return static_cast<int64_t>(std::min<uint64_t>(ns, INT64_MAX >> 8)); }

}  // namespace

Attribution::Attribution(size_t file_count, std::string step_range)
    : chosen_step_range_(std::move(step_range)),
      max_sample_(std::clamp<size_t>(2048 / std::max<size_t>(file_count, 1), 12, 256)) {}

Attribution::~Attribution() = default;

uint32_t Attribution::add_device(std::string_view boot) {
  devices_.push_back({&work_by_boot_[std::string(boot)]});
  return static_cast<uint32_t>(devices_.size() - 1);
}

void Attribution::advance_to(uint64_t time) {
  // Waiting for the pile to double keeps the work linear when many files interleave.
  if (held_ >= release_at_) release(time);
  if (held_ >= kMaxHeld) release(std::max(time, latest_ns_));
}

void Attribution::release(uint64_t time) {
  held_ = 0;
  for (const auto& process : processes_) {
    process->host.blame.trim();
    held_ += process->held.release(time, [&](const HostEvent& event) { process->host.add(event); });
  }
  const uint64_t work_time = time == UINT64_MAX ? time : time - std::min(time, kClockSlack);
  for (auto& [boot, held] : work_by_boot_)
    held_ += held.release(work_time, [&](const Work& work) { book(work); });
  release_at_ = std::max({kLeastRelease, 2 * held_, 16 * processes_.size()});
}

uint32_t Attribution::step_of(const Work& work, const Launcher* launcher) {
  Followed& process = *work.process;
  if (!process.step_range.empty())
    return launcher != nullptr ? launcher->step : process.host.step_at(work.begin);
  const LaunchPattern& pattern = process.pattern;
  if (pattern.length != 0 && work.part != Part::kCopies && process.recent.add(work.name, work.key) &&
      process.recent.hash(pattern.length) == pattern.hash)
    ++process.pattern_step;
  return process.pattern_step;
}

// Gives the window in which the work was launched.
size_t Attribution::follow_windows(const Work& work, const Launcher* launcher, uint32_t step) {
  Followed& process = *work.process;
  const size_t window = process.host.windows.number_at(launcher != nullptr ? launcher->end_ns : work.begin);
  if (window <= process.window) return window;
  process.window = window;
  if (process.step_range.empty()) process.host.torn_steps.insert({process.steps.latest(), step});
  process.steps.resume_at(step, work.begin);
  return window;
}

void Attribution::book_gap(const Work& work, const Launcher* launcher, uint32_t step, uint64_t begin) {
  StepLog& steps = work.process->steps;
  const uint64_t steps_begin = steps.first_ns();
  const auto book = [&](const Cause& cause, uint64_t ns) {
    steps.book(begin < steps_begin ? 0 : step, cause, {.exposed_ns = signed_ns(ns)});
    begin += ns;
  };
  const Launcher caller = launcher != nullptr ? *launcher : Launcher();
  const uint64_t late_until = caller.end_ns + kLongestStartDelay >= work.begin ? work.begin : caller.end_ns;
  if (caller.end_ns > begin) {
    const Cause late{caller.context, caller.name, Part::kLateLaunch};
    const Blame& blame = work.process->host.blame;
    if (begin < steps_begin) blame.divide(begin, std::min(steps_begin, late_until), late, book);
    if (begin < late_until) blame.divide(begin, late_until, late, book);
  }
  if (begin >= work.begin) return;
  const bool is_held_up = work.begin - begin > kLongestStartDelay;
  const Part part = launcher == nullptr                        ? Part::kUnknown
                    : is_held_up && caller.follows_stream_wait ? Part::kStreamWait
                                                               : Part::kQueue;
  book({.context = caller.context,
        .name = caller.name,
        .part = part,
        .is_held_up = is_held_up && part == Part::kQueue},
       work.begin - begin);
}

void Attribution::book(const Work& work) {
  Followed& process = *work.process;
  const Launcher* launcher = process.host.launchers.take(work.key);
  Cause cause{launcher != nullptr ? launcher->context : Context(), work.name, work.part, work.is_pageable};
  if (work.stack != 0) cause.context.stack = work.stack;
  cause.context.ranges = answers_.ledger.stacks.joined(cause.context.ranges, work.captured_ranges);
  const uint32_t step = step_of(work, launcher);
  if (step != 0 && process.steps.first_ns() == 0)
    process.steps.begin_at(process.step_range.empty() ? work.begin : process.host.first_step_ns());

  Device& device = devices_[work.device];
  const Windows& windows = process.host.windows;
  const size_t window = windows.has_pauses() ? follow_windows(work, launcher, step) : 0;
  if (const uint64_t idle_from = device.covered_to[2]; idle_from != 0 && work.begin > idle_from) {
    if (work.begin <= device.paused_from && windows.is_recorded(idle_from, work.begin)) {
      book_gap(work, launcher, step, idle_from);
    } else {
      device.unrecorded_ns += work.begin - idle_from;
    }
  }
  device.paused_from = windows.end_of(window);
  // Communication is exposed where nothing computes, and a copy where there is neither.
  const auto level = static_cast<size_t>(work.part);
  int64_t gained_below = 0;
  for (size_t each = level; each < device.covered_to.size(); ++each) {
    const uint64_t from = std::max(work.begin, device.covered_to[each]);
    const int64_t gained = signed_ns(std::max(from, work.end) - from);
    device.covered_to[each] = std::max(device.covered_to[each], work.end);
    if (each == level) {
      process.steps.book(step, cause, {1, signed_ns(work.end - work.begin), gained}, work.end);
      if (gained != 0) device.exposed[each] = cause;
    } else if (gained != gained_below) {
      process.steps.book(step, device.exposed[each], {.exposed_ns = gained - gained_below});
    }
    gained_below = gained;
  }

  RankRecord& rank = process.rank;
  if (work.part == Part::kCommunication) rank.kernels.add(work.name, work.end - work.begin);
  rank.span.widen({work.begin, work.end});
  if (work.end == rank.span.end) rank.last_finished = cause;
}

void Attribution::finish_steps() {
  std::vector<std::pair<Who, StepRecord>> slow;
  for (const auto& process : processes_) {
    const uint64_t most = steps_.count;
    const bool has_ranges = !process->step_range.empty();
    uint32_t whole = has_ranges ? process->host.whole_steps() : process->steps.whole_steps_of_pattern();
    // A snapshot can have a step's range before the last of its work has been collected.
    if (process->rank.is_running && process->steps.latest() > 1)
      whole = std::min(whole, process->steps.whole_steps_of_pattern());
    for (StepRecord& step : process->steps.finish(whole))
      slow.emplace_back(process->rank.who, std::move(step));
    if (steps_.count == most) continue;
    steps_.is_from_ranges = has_ranges;
    steps_.name = has_ranges ? process->step_range : answers_.ledger.name(process->pattern.name);
  }
  if (steps_.count == 0) return;
  conclude_steps(steps_, answers_.ledger, std::move(slow));
  answers_.steps = std::move(steps_);
}

uint64_t Attribution::unrecorded_ns(uint32_t device) const { return devices_[device].unrecorded_ns; }

Answers Attribution::finish() {
  release(UINT64_MAX);
  Ledger& ledger = answers_.ledger;
  for (Cell& cell : ledger.cells) {
    uint32_t& stack = cell.cause.context.stack;
    if (cell.cause.is_guess) stack = votes_.likeliest(stack);
    if (cell.cause.part == Part::kHostBusy && ledger.stacks.node(stack).is_in_collective)
      cell.cause.part = Part::kOtherRanks;
  }
  finish_steps();

  std::vector<RankRecord> ranks;
  for (const auto& process : processes_) {
    process->rank.host = &process->host;
    ranks.push_back(std::move(process->rank));
    for (const auto& [agent, device] : process->host.memory.devices()) {
      std::vector<std::pair<MemoryPeaks::Holder, uint64_t>> holders;
      for (const auto& [holder, holding] : device.holdings) {
        if (device.held_at_peak(holding) != 0) holders.emplace_back(holder, device.held_at_peak(holding));
      }
      std::ranges::stable_sort(holders, std::greater(), [](const auto& holder) { return holder.second; });
      MemoryPeak& peak = answers_.peaks.emplace_back(
          MemoryPeak{ranks.back().who, process->device_numbers[agent], device.peak_bytes});
      for (const auto& [holder, bytes] : std::span(holders).first(std::min(holders.size(), kMaxHolders)))
        peak.holders.emplace_back(site_of({holder.first, 0, holder.second}, ledger), bytes);
    }
  }
  std::ranges::stable_sort(answers_.peaks, std::greater(), &MemoryPeak::bytes);
  compare_ranks(std::move(ranks), answers_);
  draw_conclusions(answers_);
  return std::move(answers_);
}

}  // namespace gputap::analysis
