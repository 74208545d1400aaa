#include "analysis/answers/followed.h"
#include "base/text/names.h"

namespace gputap::analysis {

Attribution::Feed::Feed(Attribution& owner, store::TraceFile& file, const FileSlice& slice,
                        const RunDescription& description, store::BlockReader& reader)
    : owner_(owner),
      file_(file),
      description_(description),
      step_range_(owner.chosen_step_range_.empty() ? find_step_range(file, slice, reader)
                                                   : owner.chosen_step_range_),
      names_(file, owner.answers_.ledger, step_range_) {
  if (step_range_.empty()) patterns_ = find_launch_patterns(file, slice, reader, names_);
  read_frames(reader);
}

Attribution::Followed& Attribution::Feed::process(uint32_t number) {
  if (latest_.second != nullptr && latest_.first == number) [[likely]] {
    return *latest_.second;
  }
  Followed*& known = processes_[number];
  if (known == nullptr) {
    known = owner_.processes_.emplace_back(std::make_unique<Followed>(owner_)).get();
    const Process described = description_.process(number);
    const auto end = description_.process_ends.find(number);
    known->rank.who = {described.pid, described.rank};
    const bool has_ended = end != description_.process_ends.end();
    known->rank.was_stopped =
        has_ended && (end->second.fate == ExitKind::kKilled || end->second.fate == ExitKind::kLeftRunning);
    known->rank.is_at_stall = description_.end && description_.end->ending == Ending::kStall;
    known->rank.is_running = !has_ended && (!description_.end || description_.is_snapshot());
    if (description_.windows.contains(number)) known->host.windows = description_.windows.at(number);
    known->step_range = step_range_;
    known->pattern = patterns_[number];
  }
  latest_ = {number, known};
  return *known;
}

void Attribution::Feed::read_frames(store::BlockReader& reader) {
  std::vector<Frame> frames;
  reader.read_all(file_, store::BlockKind::kMetadata, [&](const Frame& frame) { frames.push_back(frame); });
  // A parent's id is the lower, so a damaged file cannot make a circle.
  std::ranges::sort(frames, {}, [](const Frame& frame) { return std::pair(frame.process, frame.id); });
  StackTree& stacks = owner_.answers_.ledger.stacks;
  stacks.make_room(frames.size());
  for (const Frame& frame : frames) {
    const std::string_view function = file_.text(frame.function);
    const uint32_t place =
        frame.kind == FrameKind::kRange
            ? names_.range(frame.function).number
            : stacks.number({std::string(file_.text(frame.file ? frame.file : frame.module)),
                             demangle(function), frame.line});
    Followed& owner = process(frame.process);
    if (frame.id != 0) owner.frames.emplace_back(frame.id, stacks.child(owner.node_of(frame.parent), place));
  }
}

void Attribution::Feed::add_work(const auto& record, Work work, uint32_t device) {
  work.begin = record.begin.value;
  work.end = std::max(record.end.value, work.begin);
  work.key = Launchers::key_of(record.backend, record.correlation);
  work.process = &process(record.process);
  work.device = device;
  owner_.devices_[device].held->add(work);
  owner_.latest_ns_ = work.begin;
  ++owner_.held_;
}

void Attribution::Feed::add(const Dispatch& kernel, uint32_t device) {
  const FileNames::Name name = names_.plain(kernel.name);
  const Followed& owner = process(kernel.process);
  add_work(kernel,
           {.name = name.number,
            .stack = owner.node_of(kernel.frame),
            .captured_ranges = owner.node_of(kernel.captured_ranges),
            .part = name.is_collective ? Part::kCommunication : Part::kCompute},
           device);
}

void Attribution::Feed::add(const Copy& copy, uint32_t device) {
  add_work(copy,
           {.name = owner_.answers_.ledger.number(name_of(copy.direction)),
            .part = Part::kCopies,
            .is_pageable = copy.name && names_.plain(copy.name).is_special},
           device);
}

void Attribution::Feed::add(const Fill& fill, uint32_t device) {
  add_work(fill, {.name = owner_.answers_.ledger.number("fill"), .part = Part::kCopies}, device);
}

void Attribution::Feed::add_host(const auto& record, HostEvent event) {
  event.begin = begin_of(record);
  event.end = end_of(record);
  if constexpr (requires { record.thread; }) event.thread = record.thread;
  if (event.begin == 0) return;
  process(record.process).held.add(event);
  owner_.latest_ns_ = event.begin;
  ++owner_.held_;
}

void Attribution::Feed::add(const Call& call) {
  const FileNames::Name name = names_.plain(call.name);
  // Queries and getters say nothing of whether the host is launching, and only some tools record them.
  if (name.role == CallRole::kOther || name.role == CallRole::kPolls || name.role == CallRole::kRecordsEvent)
    return;
  add_host(call, {.key = Launchers::key_of(call.backend, call.correlation),
                  .name = name,
                  .stack = process(call.process).node_of(call.frame),
                  .kind = HostEvent::Kind::kCall});
}

void Attribution::Feed::add(const Range& range) {
  if (range.kind == RangeKind::kMark) return;
  add_host(range, {.name = names_.range(range.name),
                   .kind = range.kind == RangeKind::kNested ? HostEvent::Kind::kRange
                                                            : HostEvent::Kind::kLooseRange});
}

void Attribution::Feed::add(const Operator& operation) {
  add_host(operation, {.name = names_.plain(operation.name), .kind = HostEvent::Kind::kOperation});
}

void Attribution::Feed::add(const PythonCall& call) {
  add_host(call, {.name = names_.python_call(call.name), .kind = HostEvent::Kind::kPythonCall});
}

void Attribution::Feed::add(const HostSample& sample) {
  add_host(sample,
           {.stack = process(sample.process).node_of(sample.frame), .kind = HostEvent::Kind::kSample});
}

void Attribution::Feed::add(const Allocation& allocation) {
  // After a pause, what is held is no longer known.
  if (!process(allocation.process).host.windows.is_recorded(0, allocation.time.value)) return;
  if (allocation.action == MemoryAction::kFree)
    return add_host(allocation, {.address = allocation.address, .kind = HostEvent::Kind::kFree});
  if (allocation.kind != MemoryKind::kDevice || !allocation.bytes) return;
  const auto agent = description_.agents.find({allocation.process, allocation.backend, *allocation.agent});
  process(allocation.process).device_numbers[*allocation.agent] =
      agent != description_.agents.end() ? agent->second.index : allocation.agent;
  add_host(allocation, {.key = Launchers::key_of(allocation.backend, allocation.correlation),
                        .address = allocation.address,
                        .bytes = *allocation.bytes,
                        .thread = *allocation.agent,
                        .kind = HostEvent::Kind::kAllocation});
}

void Attribution::Feed::add_unfinished(const Launch& launch) {
  Followed& owner = process(launch.process);
  const FileNames::Name name = names_.plain(launch.name);
  RankRecord& rank = owner.rank;
  rank.unfinished_collectives += name.is_collective ? 1 : 0;
  if (rank.first_unfinished && launch.time.value >= rank.first_unfinished_ns) return;
  rank.first_unfinished_ns = launch.time.value;
  rank.first_unfinished = {
      {owner.node_of(launch.frame)}, name.number, name.is_collective ? Part::kCommunication : Part::kCompute};
}

}  // namespace gputap::analysis
