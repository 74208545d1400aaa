#include "analysis/answers/host_state.h"

#include "base/system.h"

namespace gputap::analysis {
namespace {

// Python takes up to a tenth of this from one launch to the next.
constexpr uint64_t kLeastSilence = kMillisecond;
// A copy call that takes longer has waited.
constexpr uint64_t kLongestAsyncCopy = 50 * kMicrosecond;
constexpr size_t kMaxOpen = 1024;

}  // namespace

uint32_t SilenceVotes::likeliest(uint32_t next_stack) const {
  const auto found = votes_.find(next_stack);
  if (found == votes_.end()) return next_stack;
  return std::ranges::max_element(found->second, {}, [](const auto& vote) { return vote.second; })->first;
}

void HostState::Nesting::push(const HostEvent& event, uint32_t value) {
  if (open_.size() < kMaxOpen) open_.push_back({event.begin, event.end, value});
  if (event.end - event.begin >= kLeastSilence / 2 && long_ones_.size() < kMaxOpen)
    long_ones_.push_back({event.begin, event.end, value});
}

uint32_t HostState::Nesting::innermost(uint64_t time) {
  while (!open_.empty() && open_.back().end <= time) open_.pop_back();
  return open_.empty() ? 0 : open_.back().value;
}

uint32_t HostState::Nesting::covering(uint64_t begin, uint64_t end) const {
  for (const std::vector<Open>* all : {&long_ones_, &open_}) {
    for (size_t at = all->size(); at-- > 0;) {
      const Open& each = (*all)[at];
      if (std::min(each.end, end) >= std::max(each.begin, begin) + (end - begin) / 2) return each.value;
    }
  }
  return 0;
}

HostState::Thread& HostState::thread_of(uint32_t id) {
  if (latest_.second == nullptr || latest_.first != id) latest_ = {id, &threads_[id]};
  return *latest_.second;
}

Context HostState::context_of(Thread& thread, uint64_t time) {
  Context context{thread.python_calls.innermost(time), thread.ranges.innermost(time),
                  thread.operations.innermost(time)};
  if (context.stack == 0 && time < backward_.end) context.stack = backward_.value;
  while (context.ranges == 0 && !range_lenders_.empty()) {
    context.ranges = range_lenders_.front()->ranges.innermost(time);
    if (context.ranges != 0) break;
    range_lenders_.front()->lends_ranges = false;
    range_lenders_.erase(range_lenders_.begin());
  }
  return context;
}

void HostState::add_range(Thread& thread, const HostEvent& range) {
  // These need not nest, and a chain of overlapping ones would grow for ever.
  const uint32_t parent =
      thread.ranges.innermost(range.kind == HostEvent::Kind::kLooseRange ? range.end - 1 : range.begin);
  thread.ranges.push(range, stacks_.child(parent, range.name.number));
  if (range_lenders_.size() < kMaxOpen && !std::exchange(thread.lends_ranges, true))
    range_lenders_.push_back(&thread);
  if (range.name.is_special && range.begin >= step_end_ns_) {
    if (steps_++ == 0) first_step_ns_ = range.begin;
    step_end_ns_ = range.end;
    if (!windows.is_recorded(range.begin, range.end)) torn_steps.insert(steps_);
  }
  if (!range.name.is_collective) return;
  if (range.end != UINT64_MAX) return collectives.add(range.name.number, range.end - range.begin);
  is_in_open_collective = true;
}

void HostState::add_python_call(Thread& thread, const HostEvent& call) {
  const uint32_t stack = stacks_.child(context_of(thread, call.begin).stack, call.name.number);
  thread.python_calls.push(call, stack);
  if (call.name.is_special && call.begin >= backward_.end) backward_ = {call.begin, call.end, stack};
}

void HostState::add_sample(Thread& thread, const HostEvent& sample) {
  // It was inside a call, which says more.
  if (sample.begin < thread.call_end_ns || sample.stack == 0) return;
  Sighting& seen = thread.sighting;
  if (seen.stack != 0) thread.sampled[seen.stack] += sample.begin - seen.last_ns;
  seen = {sample.stack, seen.stack == sample.stack ? seen.since_ns : sample.begin, sample.begin};
}

uint32_t HostState::stack_in_silence(Thread& thread, uint64_t begin, uint64_t end) {
  if (thread.sighting.stack == 0) return thread.python_calls.covering(begin, end);
  thread.sampled[thread.sighting.stack] += end - std::min(end, thread.sighting.last_ns) + 1;
  std::map<uint32_t, uint64_t> by_site;
  for (const auto& [stack, ns] : thread.sampled)
    by_site[stacks_.node(stack).is_in_collective ? stack : stacks_.node(stack).site] += ns;
  return std::ranges::max_element(by_site, {}, [](const auto& site) { return site.second; })->first;
}

void HostState::end_silence(Thread& thread, uint64_t time, uint32_t next_stack) {
  uint32_t stack = stack_in_silence(thread, call_end_ns_, time);
  if (stack == 0 && last_caller_ != &thread) stack = stack_in_silence(*last_caller_, call_end_ns_, time);
  const bool is_guess = stack == 0;
  if (!is_guess && next_stack != 0) votes_.add(next_stack, stack);
  if (is_guess) stack = next_stack;
  silences_ns_[{is_guess, stack}] += time - call_end_ns_;
  const Context context{stack, thread.ranges.covering(call_end_ns_, time),
                        thread.operations.covering(call_end_ns_, time)};
  blame.add(Blame::kSilence, call_end_ns_, time,
            {.context = context, .part = Part::kHostBusy, .is_guess = is_guess});
}

void HostState::add_call(Thread& thread, const HostEvent& call) {
  const CallRole role = call.name.role;
  Context context = context_of(thread, call.begin);
  if (call.stack != 0) context.stack = call.stack;
  if (last_caller_ != nullptr && call.begin >= call_end_ns_ + kLeastSilence &&
      windows.is_recorded(call_end_ns_, call.begin))
    end_silence(thread, call.begin, context.stack);
  if (thread.sighting.stack != 0) thread.sampled.clear();
  thread.sighting = {};
  for (Nesting* each : {&thread.ranges, &thread.operations, &thread.python_calls}) each->note_call();
  thread.call_end_ns = std::max(thread.call_end_ns, call.end);
  call_end_ns_ = std::max(call_end_ns_, call.end);
  last_caller_ = &thread;

  const uint64_t duration = call.end - call.begin;
  // The host lost a lead as long as it waited, and until it has had that time back, idling is the wait's
  // fault.
  if (role == CallRole::kWaits || (role == CallRole::kCopies && duration > kLongestAsyncCopy))
    blame.add(Blame::kSynchronization, call.begin, call.end + duration,
              {context, call.name.number, Part::kSynchronization});
  if (role == CallRole::kAllocates || role == CallRole::kLoadsCode) {
    blame.add(
        Blame::kSlowCall, call.begin, call.end,
        {context, call.name.number, role == CallRole::kAllocates ? Part::kAllocation : Part::kCodeLoading});
  }
  if (role == CallRole::kMakesStreamWait) thread.follows_stream_wait = true;
  const bool gives_work = role == CallRole::kLaunches || role == CallRole::kCopies;
  // The rest of a step that began in a pause counts to the next.
  if (gives_work && steps_ != 0 && call.begin >= step_end_ns_ &&
      !windows.is_recorded(step_end_ns_, call.begin))
    torn_steps.insert(steps_ + 1);
  if (gives_work || role == CallRole::kAllocates) {
    launchers.add({call.key, call.end, step_at(call.begin), context, call.name.number,
                   gives_work && std::exchange(thread.follows_stream_wait, false)});
  }
}

void HostState::add_allocation(const HostEvent& allocation) {
  Context context;
  if (const Launcher* call = launchers.take(allocation.key)) {
    context = call->context;
  } else if (latest_.second != nullptr) {
    context = context_of(*latest_.second, allocation.begin);
  }
  const uint32_t site = stacks_.node(context.stack).site;
  memory.allocate(allocation.thread, allocation.address, allocation.bytes,
                  {site, site == 0 ? context.operation : 0});
}

void HostState::add(const HostEvent& event) {
  using Kind = HostEvent::Kind;
  if (event.kind == Kind::kCall) return add_call(thread_of(event.thread), event);
  if (event.kind == Kind::kAllocation) return add_allocation(event);
  if (event.kind == Kind::kFree) return memory.free(event.address);
  Thread& thread = thread_of(event.thread);
  if (event.kind == Kind::kSample) return add_sample(thread, event);
  if (event.kind == Kind::kPythonCall) return add_python_call(thread, event);
  if (event.kind != Kind::kOperation) return add_range(thread, event);
  thread.operations.innermost(event.begin);
  thread.operations.push(event, event.name.number);
}

HostState::Sighting HostState::last_sighting() const {
  const Thread* latest = nullptr;
  for (const auto& [id, thread] : threads_) {
    if (thread.sighting.stack != 0 && (latest == nullptr || thread.call_end_ns > latest->call_end_ns))
      latest = &thread;
  }
  return latest != nullptr ? latest->sighting : Sighting();
}

uint64_t HostState::waited_in_collectives_ns() const {
  uint64_t waited = 0;
  for (const auto& [key, ns] : silences_ns_)
    waited += stacks_.node(key.first ? votes_.likeliest(key.second) : key.second).is_in_collective ? ns : 0;
  return waited;
}

}  // namespace gputap::analysis
