#include "model/host_sweep.h"

#include <deque>
#include <map>
#include <memory>
#include <set>

#include "model/framework_sweep.h"
#include "model/inference.h"
#include "model/nesting.h"
#include "trace/scan.h"

namespace gputap::model {
namespace {

// A wait that finds its work done returns sooner.
constexpr uint64_t kLeastBlockingWait = 20 * kMicrosecond;

// What the sweeps of all processes share.
struct Shared {
  PlaceId place_of(StringId python_call) {
    const auto [entry, is_new] = places.try_emplace(python_call.id);
    if (is_new)
      entry->second =
          contexts.stacks.add(place_of_python_call(contexts.names[contexts.names.of(python_call)]));
    return entry->second;
  }

  Contexts& contexts;
  boost::unordered_flat_map<uint32_t, PlaceId> places;
};

struct Thread {
  Nesting ranges;
  Nesting operators;
  Nesting python_calls;
  std::set<trace::RangeNameId> unclosed_ranges;
  uint64_t call_end_ns = 0;
  bool has_launched = false;
  bool made_stream_wait = false;
  bool lends_ranges = false;
  // Both since its last call. Sampled stacks come with the time for which they held.
  Sighting sighting;
  std::map<StackId, uint64_t> sampled;
  PollingLoop polling;
  Delay first_query;
};

// What an earlier one covers stays with it.
void add_delay(trace::Spool<Delay>& delays, Delay delay) {
  if (!delays.empty()) delay.time.begin = std::max(delay.time.begin, delays.back().time.end);
  if (delay.time.begin < delay.time.end) delays.push_back(delay);
}

trace::Interval time_of(const auto& record) { return {begin_of(record), end_of(record)}; }

class ProcessSweep {
 public:
  ProcessSweep(Shared& shared, HostHistory& history, const trace::Windows& windows, bool infers_stream_waits,
               std::unique_ptr<FrameworkSweep> framework)
      : shared_(shared),
        contexts_(shared.contexts),
        history_(history),
        windows_(windows),
        infers_stream_waits_(infers_stream_waits),
        framework_(std::move(framework)) {}

  void add(const Range& range) {
    if (range.kind == RangeKind::kMark) return;
    Thread& thread = thread_of(range.thread);
    const trace::RangeNameId name = contexts_.range_names.of(range.name);
    // A push whose pop is missing would otherwise nest once more in every step.
    if (!range.end && !thread.unclosed_ranges.insert(name).second) return;
    const trace::Interval time = time_of(range);
    // These need not nest, and a chain of overlapping ones would grow for ever.
    RangesId parent =
        thread.ranges.innermost(range.kind == RangeKind::kNested ? time.begin : time.end - 1, call_end_ns_);
    // PyTorch opens some on its backward thread, which still works for the user's.
    if (parent == 0 && is_pytorchs_range(contexts_.range_names[name])) parent = lent_ranges(time.begin);
    if (framework_) framework_->add(range);
    if (range.end) add_span(range, contexts_.range_names[name], thread);
    thread.ranges.push(time, contexts_.ranges.child(parent, name));
    if (!std::exchange(thread.lends_ranges, true)) range_lenders_.push_back(&thread);
  }

  void add(const PythonCall& call) {
    Thread& thread = thread_of(call.thread);
    const trace::Interval time = time_of(call);
    const StackId stack = contexts_.push(context_of(thread, time.begin).stack, shared_.place_of(call.name));
    thread.python_calls.push(time, stack);
    if (const CompilerSign sign = contexts_.stacks.compiler_of(stack); sign.is_busy())
      compilations_.add_span(call.thread, time, sign, stack);
    if (framework_) framework_->add(call, stack);
    if (contexts_.names.meaning(call.name).awaits_backward && time.begin >= backward_.time.end)
      backward_ = {stack, time};
  }

  void add(const Operator& operation) {
    Thread& thread = thread_of(operation.thread);
    framework_->add(operation, context_of(thread, operation.begin.value));
    thread.operators.push(time_of(operation), contexts_.names.of(operation.name));
    add_span(operation, contexts_.names[contexts_.names.of(operation.name)], thread);
    // Nothing samples a process that uses no GPU, but tracing runs operators.
    compilations_.add_call(operation.thread, {begin_of(operation), begin_of(operation)},
                           contexts_.stack_of(operation), false);
  }

  void add(const Overhead& overhead) {
    if (overhead.launches == 0) return;
    history_.overheads.push_back({begin_of(overhead), static_cast<double>(overhead.added_ns) /
                                                          static_cast<double>(overhead.launches)});
  }

  void add(const HostSample& sample) {
    Thread& thread = thread_of(sample.thread);
    const StackId stack = contexts_.stack_of(sample);
    const uint64_t time = sample.time.value;
    // It was inside a call, which says more.
    if (time < thread.call_end_ns) return;
    compilations_.add_sample(sample.thread, time, stack);
    // Without a stack, a backward thread has left Python.
    if (stack == 0) thread.sampled.clear();
    Sighting& seen = thread.sighting;
    if (seen.stack != 0 && stack != 0) thread.sampled[seen.stack] += time - seen.time.end;
    seen = {stack, {seen.stack == stack ? seen.time.begin : time, time}};
  }

  // One without a thread is taken for that of the event before it.
  void add(const Allocation& allocation) {
    if (allocation.action == MemoryAction::kFree) return;
    const uint32_t thread = allocation.thread != 0 ? allocation.thread : latest_id_;
    Context context = context_of(thread_of(thread), allocation.time.value);
    if (framework_) framework_->complete(thread, allocation.time.value, context);
    note({Moment::of(allocation), context});
  }

  void add(const Call& call) {
    Thread& thread = thread_of(call.thread);
    const CallRole role = contexts_.names.role_of(call);
    const bool gives_work = role == CallRole::kLaunches || role == CallRole::kCopies;
    Delay made{time_of(call), context_of(thread, call.begin.value), contexts_.names.of(call.name)};
    const SignatureId signature = framework_ ? framework_->add(call, role, made.context) : 0;
    note({Moment::of(call), made.context, signature,
          gives_work && std::exchange(thread.made_stream_wait, false)});
    // Getters say nothing of whether the host is launching, and only some tools record them.
    if (role == CallRole::kOther || role == CallRole::kRecordsEvent) return;
    contexts_.place(call, made.context);
    if (const SignatureId own = contexts_.signature_of(call).id; own != 0)
      made.context.operation = contexts_.signatures.name_of(own);
    compilations_.add_call(call.thread, made.time, made.context.stack, gives_work);
    if (role == CallRole::kPolls) return add_query(thread, made);
    if (thread.polling.is_open()) close_polling(thread);
    thread.has_launched = thread.has_launched || gives_work;
    if (role == CallRole::kMakesStreamWait) thread.made_stream_wait = infers_stream_waits_;
    add_call(thread, made, role);
  }

  void finish() {
    if (framework_) framework_->finish();
    const Thread* last = nullptr;
    for (auto& [id, thread] : threads_) {
      close_polling(thread);
      if (thread.sighting.stack != 0 && (last == nullptr || thread.call_end_ns > last->call_end_ns))
        last = &thread;
    }
    if (last != nullptr) history_.last_sighting = last->sighting;
    for (const auto& [next_stack, votes] : votes_)
      history_.likely_stacks[next_stack] =
          std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first;
    history_.compilations = compilations_.finish();
    for (const Compilation& each : history_.compilations) {
      if (each.is_in_background) continue;
      add_delay(history_.compiling, {each.time,
                                     {each.stack},
                                     contexts_.names.of(each.compiler),
                                     DelayKind::kCompilation,
                                     each.evidence});
    }
  }

 private:
  Thread& thread_of(uint32_t id) {
    if (latest_ == nullptr || latest_id_ != id) std::tie(latest_id_, latest_) = std::pair(id, &threads_[id]);
    return *latest_;
  }

  void add_span(const auto& span, std::string_view name, Thread& thread) {
    if (const CompilerSign sign = sign_in_span(name))
      compilations_.add_span(span.thread, time_of(span), sign, context_of(thread, begin_of(span)).stack);
  }

  Context context_of(Thread& thread, uint64_t time) {
    Context context{.stack = thread.python_calls.innermost(time, call_end_ns_),
                    .ranges = thread.ranges.innermost(time, call_end_ns_),
                    .operation = thread.operators.innermost(time, call_end_ns_)};
    if (context.stack == 0 && time < backward_.time.end) context.stack = backward_.stack;
    if (context.ranges == 0 && !range_lenders_.empty()) context.ranges = lent_ranges(time);
    return context;
  }

  RangesId lent_ranges(uint64_t time) {
    for (; !range_lenders_.empty(); range_lenders_.pop_front()) {
      if (const RangesId open = range_lenders_.front()->ranges.innermost(time, call_end_ns_); open != 0)
        return open;
      range_lenders_.front()->lends_ranges = false;
    }
    return 0;
  }

  void note(const ContextChange& change) {
    if (change.context != noted_.context || change.signature != noted_.signature ||
        change.follows_stream_wait != noted_.follows_stream_wait)
      history_.contexts.push_back(noted_ = change);
  }

  void add_query(Thread& thread, const Delay& query) {
    // A watchdog's queries hold nobody up.
    if (!thread.has_launched) return;
    if (thread.polling.is_open() && !thread.polling.goes_on_at(query.time.begin)) close_polling(thread);
    if (!thread.polling.is_open()) thread.first_query = query;
    thread.polling.add(query.time);
  }

  void close_polling(Thread& thread) {
    const std::optional<trace::Interval> time = thread.polling.close();
    if (!time) return;
    Delay loop{*time, thread.first_query.context, thread.first_query.name, {}, Evidence::kInferred};
    add_call(thread, loop, CallRole::kWaits);
  }

  void add_call(Thread& thread, Delay& call, CallRole role) {
    if (last_caller_ != nullptr && call.time.begin >= call_end_ns_ + kLeastSilence &&
        windows_.is_recorded(call_end_ns_, call.time.begin))
      end_silence(thread, {call_end_ns_, call.time.begin}, call.context.stack);
    if (thread.sighting.stack != 0) thread.sampled.clear();
    thread.sighting = {};
    thread.call_end_ns = std::max(thread.call_end_ns, call.time.end);
    call_end_ns_ = std::max(call_end_ns_, call.time.end);
    last_caller_ = &thread;

    const uint64_t duration = call.time.ns();
    if (has_waited(role, duration)) {
      if (!history_.overheads.empty() && duration >= kLeastBlockingWait &&
          (history_.waits.empty() || history_.waits.back().end <= call.time.begin))
        history_.waits.push_back(call.time);
      call.kind = DelayKind::kLostLead;
      call.time.end += duration;
      add_delay(history_.lost_leads, call);
    } else if (role == CallRole::kAllocates || role == CallRole::kLoadsCode ||
               (role == CallRole::kLaunches && duration >= kLeastSilence)) {
      call.kind = role == CallRole::kAllocates   ? DelayKind::kAllocation
                  : role == CallRole::kLoadsCode ? DelayKind::kCodeLoading
                                                 : DelayKind::kSlowLaunch;
      add_delay(history_.slow_calls, call);
    }
  }

  StackId stack_in_silence(Thread& thread, trace::Interval silence) const {
    if (thread.sighting.stack == 0) return thread.python_calls.covering(silence);
    thread.sampled[thread.sighting.stack] +=
        silence.end - std::min(silence.end, thread.sighting.time.end) + 1;
    const Stacks& stacks = contexts_.stacks;
    std::map<StackId, uint64_t> by_site;
    for (const auto& [stack, ns] : thread.sampled)
      by_site[stacks.is_in_collective(stack) ? stack : stacks.site_of(stack)] += ns;
    return std::ranges::max_element(by_site, {}, [](const auto& site) { return site.second; })->first;
  }

  void end_silence(Thread& thread, trace::Interval silence, StackId next_stack) {
    StackId seen = stack_in_silence(thread, silence);
    if (seen == 0 && last_caller_ != &thread) seen = stack_in_silence(*last_caller_, silence);
    // One that no sample could have missed says little of those that the samples did miss.
    constexpr uint64_t kSurelySampledNs = 100'000'000;
    if (seen != 0 && next_stack != 0)
      votes_[next_stack][seen] += silence.ns() < kSurelySampledNs ? silence.ns() : 1;
    const Context context{.stack = seen != 0 ? seen : next_stack,
                          .ranges = thread.ranges.covering(silence),
                          .operation = thread.operators.covering(silence)};
    add_delay(history_.silences, {silence, context, 0, DelayKind::kSilence,
                                  seen == 0 && next_stack != 0 ? Evidence::kInferred : Evidence::kRecorded,
                                  silence.begin + silence.ns() / 2});
  }

  Shared& shared_;
  Contexts& contexts_;
  HostHistory& history_;
  const trace::Windows& windows_;
  bool infers_stream_waits_;
  // Null where the trace shows no framework.
  std::unique_ptr<FrameworkSweep> framework_;
  CompilationLog compilations_{contexts_.stacks};
  std::map<uint32_t, Thread> threads_;
  uint32_t latest_id_ = 0;
  Thread* latest_ = nullptr;
  Thread* last_caller_ = nullptr;
  uint64_t call_end_ns_ = 0;
  ContextChange noted_;
  // The time of the silences, by the stack of the call that ended them and the one that was sampled in them.
  std::map<StackId, std::map<StackId, uint64_t>> votes_;
  // A thread without ranges works for the first of these that has one open.
  std::deque<Thread*> range_lenders_;
  // The backward thread's stacks hang from that of the call that waits for it.
  Sighting backward_;
};

bool shows_framework(const trace::Trace& trace, const Contexts& contexts) {
  for (trace::RangeNameId name = 0; name < contexts.range_names.size(); ++name) {
    if (role_of_range(contexts.range_names[name]) != FrameRole::kNone) return true;
  }
  return contexts.stack_phases.has_any() || trace.row_count(trace::kTableId<Operator>) != 0 ||
         trace.row_count(trace::kTableId<PythonCall>) != 0;
}

}  // namespace

Hosts sweep_hosts(const trace::Trace& trace, Contexts& contexts, trace::SpoolSpace& space,
                  std::vector<Stretches>& stretches, const trace::Progress& progress) {
  Hosts hosts{std::vector(trace.processes().size(), HostHistory(space))};
  Shared shared{contexts};
  const bool has_framework = shows_framework(trace, contexts);
  SignatureFacts signatures(contexts);
  std::map<uint32_t, CallHints> hints;
  const auto make_sweep = [&](uint32_t process, uint32_t file) {
    HostHistory& history = hosts.histories[process];
    std::unique_ptr<FrameworkSweep> framework;
    if (has_framework) {
      framework = std::make_unique<FrameworkSweep>(
          trace, contexts, signatures,
          hints.try_emplace(file, trace, file, contexts, signatures).first->second, space, stretches[process],
          has_device_work(trace, process) ? nullptr : &history.operator_calls);
    }
    return ProcessSweep(shared, history, trace.processes()[process].windows,
                        trace.chunks(file, trace::kTableId<StreamWait>).empty(), std::move(framework));
  };
  std::map<uint32_t, ProcessSweep> sweeps;
  auto latest = sweeps.end();
  const auto add = [&](const auto& record, uint32_t file) {
    if (begin_of(record) == 0) return;
    if (latest == sweeps.end() || latest->first != record.process) {
      latest = sweeps.find(record.process);
      if (latest == sweeps.end())
        latest = sweeps.emplace(record.process, make_sweep(record.process, file)).first;
    }
    latest->second.add(record);
  };
  trace::scan_by_file<Call, Range, PythonCall, Operator, Allocation, HostSample, Overhead>(trace, add,
                                                                                           progress);
  for (auto& [process, sweep] : sweeps) sweep.finish();
  return hosts;
}

}  // namespace gputap::model
