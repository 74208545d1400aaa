#include "import/trace_builder.h"

#include <fmt/core.h>

#include "base/system.h"
#include "base/text/counts.h"
#include "base/text/names.h"
#include "import/numbers.h"
#include "import/unreadable.h"

namespace gputap::formats {
namespace {

constexpr size_t kMaxRemarks = 20;
constexpr size_t kMaxExamples = 3;

// A trace that counts from its own start can have events a little before that.
bool is_on_a_clock(int64_t ns) { return ns > -static_cast<int64_t>(kSecond) && ns != kNoSuchTime; }

}  // namespace

Time TraceBuilder::time(int64_t ns) const {
  if (!is_on_a_clock(ns)) throw Unreadable("it has a time that no clock gives");
  if (ns <= 0 && offset_ns_ == 0) throw StartsAtZero();
  return {static_cast<uint64_t>(ns) + offset_ns_};
}

bool TraceBuilder::check_times(std::string_view name, int64_t begin_ns, int64_t end_ns) {
  const auto found = impossible_.find({begin_ns, end_ns});
  if (found == impossible_.end() && is_on_a_clock(begin_ns) && is_on_a_clock(end_ns)) [[likely]]
    return true;
  why_impossible_ =
      fmt::format("{} {}", name.empty() ? "one" : shorten(demangle(name), 60),
                  found != impossible_.end() ? found->second : "has a time that no clock gives");
  return false;
}

uint32_t TraceBuilder::process_of(uint32_t pid) {
  if (pid == 0) return 1;
  const auto [entry, is_new] = processes_by_pid_.try_emplace(pid, processes_by_pid_.size() + 1);
  if (is_new) process(entry->second).pid = pid;
  return entry->second;
}

Process& TraceBuilder::process(uint32_t number) {
  return processes_.try_emplace(number, Process{.process = number}).first->second;
}

Device& TraceBuilder::device(uint32_t number) {
  return devices_.try_emplace(number, Device{.kind = DeviceKind::kGpu, .agent = number, .index = number})
      .first->second;
}

void TraceBuilder::use_agent(const DeviceKey& key) { agents_.try_emplace(key); }

bool TraceBuilder::lose(LossCause cause, std::string why) {
  ++losses_[cause];
  if (why.empty()) return false;
  Damage& damage = damage_[{file_name_, cause}];
  if (++damage.count <= kMaxExamples) damage.examples.push_back(std::move(why));
  return false;
}

void TraceBuilder::note_damage() {
  for (const auto& [where, damage] : damage_) {
    const auto& [file, cause] = where;
    if (event_count_ == 0)
      throw std::runtime_error(fmt::format("cannot import {}: {}", file, damage.examples[0]));
    std::string text =
        fmt::format("left out {} of {} {}", counted(damage.count, "event"), file,
                    cause == LossCause::kUnreadable ? "that cannot be read" : "whose time is impossible");
    for (size_t at = 0; at < damage.examples.size(); ++at)
      text += (at == 0 ? ": " : "; ") + damage.examples[at];
    notes_.insert(damage.count > kMaxExamples ? text + "; and others" : text);
  }
}

void TraceBuilder::note(std::string text) {
  if (notes_.size() < kMaxRemarks) notes_.insert(std::move(text));
}

void TraceBuilder::leave_out(std::string_view kind, uint64_t count) {
  if (count == 0) return;
  auto entry = left_out_.find(kind);
  if (entry == left_out_.end())
    entry = left_out_.try_emplace(std::string(left_out_.size() < kMaxRemarks ? kind : "other kinds")).first;
  entry->second += count;
}

std::string TraceBuilder::left_out() const {
  std::string list;
  for (const auto& [kind, count] : left_out_)
    list += fmt::format("{}{} of {}", list.empty() ? "" : ", ", count, truncate(kind, 60));
  return list;
}

void TraceBuilder::finish(std::string_view source, Backend backend) {
  note_damage();
  if (!run_.begin) run_.begin = {span_.begin};
  if (!run_.source) run_.source = intern(source);
  writer_.add(run_);

  for (const auto& [number, device] : devices_) {
    if (device.kind == DeviceKind::kGpu) use_agent({1, backend, number});
  }
  for (const auto& [key, described] : agents_) {
    Device agent = described ? *described : device(std::get<2>(key));
    std::tie(agent.process, agent.backend, agent.agent) = key;
    process(agent.process);
    writer_.add(agent);
  }
  for (const auto& [number, process] : processes_) {
    if (number != 0) writer_.add(process);
  }
  for (const auto& [name, counter] : counters_) writer_.add(counter);

  if (offset_ns_ != 0) notes_.insert("the trace starts at time 0, so 1 s was added to all its times");
  if (!left_out_.empty())
    notes_.insert("the import left out events that gputap has no place for: " + left_out());
  for (const std::string& note : notes_) writer_.add(Notice{.text = intern(note)});
  for (const auto& [cause, count] : losses_) writer_.add(Loss{.cause = cause, .count = count});

  if (!end_.end) end_.end = {std::max(span_.end, run_.begin.value)};
  if (cut_file_) {
    writer_.flush();
  } else {
    writer_.finish(end_);
  }
  if (writer_.error())
    throw std::system_error(writer_.error(), "its converted copy cannot be written to TMPDIR");
}

}  // namespace gputap::formats
