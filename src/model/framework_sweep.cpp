#include "model/framework_sweep.h"

namespace gputap::model {

FrameworkSweep::FrameworkSweep(const trace::Trace& trace, Contexts& contexts, SignatureFacts& signatures,
                               CallHints& hints, trace::SpoolSpace& space, Stretches& stretches,
                               trace::Spool<OperatorCall>* operator_calls)
    : trace_(trace),
      contexts_(contexts),
      hints_(hints),
      has_devices_(operator_calls == nullptr),
      modules_(contexts.modules),
      operators_(trace, contexts, space, operator_calls),
      joiner_(contexts, signatures, stretches) {}

FrameworkSweep::Thread& FrameworkSweep::thread_at(uint32_t id, uint64_t time) {
  Thread& thread = threads_[id];
  if (thread.operators == nullptr) thread.operators = &operators_.thread(id);
  operators_.close_until(*thread.operators, time);
  return thread;
}

void FrameworkSweep::complete(uint32_t thread, uint64_t time, Context& context) {
  Thread& own = thread_at(thread, time);
  context.module = own.modules.innermost(time, time);
  OperatorStacks::charge(*own.operators, time, context);
}

// `context` is complete.
Mark FrameworkSweep::mark_of(const auto& record, const Context& context) {
  const trace::Interval time{begin_of(record), trace_.closed_end_of(record)};
  Thread& thread = threads_[record.thread];
  Mark mark(contexts_, time, record.thread,
            contexts_.origin_of(record, {context.stack, context.module, thread.outermost_module}));
  const OperatorStacks::Thread& operators = *thread.operators;
  if (time.begin < operators.node_end_ns && record.frame == 0) {
    mark.set({Phase::kBackward});
    if (operators.cause.begin_ns != 0) mark.forward_from_ns = operators.cause.begin_ns;
  } else if (mark.phase == Phase::kOther) {
    mark.set(entered({}, static_cast<FrameRole>(thread.ranges.innermost(time.begin, time.begin)), 0));
  }
  return mark;
}

void FrameworkSweep::add(const Range& range) {
  const FrameRole role = role_of_range(trace_.string(range.name));
  if (role == FrameRole::kNone || !range.end) return;
  const trace::Interval time{begin_of(range), end_of(range)};
  Nesting& ranges = thread_at(range.thread, time.begin).ranges;
  // One optimizer may wrap another, and a loader another.
  if (ranges.innermost(time.begin, time.begin) == static_cast<uint32_t>(role)) return;
  ranges.push(time, static_cast<uint32_t>(role));
  Mark mark(contexts_, time, range.thread, {});
  mark.set(entered({}, role, 0));
  mark.begins_exactly = true;
  joiner_.add(mark);
}

void FrameworkSweep::add(const PythonCall& call, StackId stack) {
  const std::string_view name = trace_.string(call.name);
  if (!name.starts_with(kImportedModule)) return;
  const trace::Interval time{begin_of(call), trace_.closed_end_of(call)};
  Thread& thread = thread_at(call.thread, time.begin);
  const ModuleId caller = thread.modules.innermost(time.begin, time.begin);
  const ModuleId module = modules_.add_imported(caller, name.substr(kImportedModule.size()));
  thread.modules.push(time, module);
  if (caller != 0) return;
  thread.outermost_module = module;
  Mark mark(contexts_, time, call.thread, {stack, module, module});
  mark.begins_exactly = true;
  if (mark.is_module_pass() && time.begin >= thread.operators->node_end_ns) joiner_.add(mark);
}

void FrameworkSweep::add(const Operator& row, Context context) {
  complete(row.thread, begin_of(row), context);
  OperatorStacks::Thread& thread = *threads_[row.thread].operators;
  const OperatorCall& call = operators_.open(thread, row, context);
  Mark mark = mark_of(row, call.context);
  mark.signature = call.signature;
  mark.launches = !has_devices_;
  if (row.frame == 0) {
    // Kineto numbers an operator only while gradients are on.
    const bool is_aten = trace_.string(row.name).starts_with("aten::");
    mark.origin.gradients = row.sequence ? Gradients::kOn : is_aten ? Gradients::kOff : Gradients::kUnknown;
    // Its stacks have no lines, so the forward pass is told by the time of its first operator.
    mark.begins_exactly = mark.phase == Phase::kOther && thread.open.size() == 1;
  }
  joiner_.add(mark);
}

SignatureId FrameworkSweep::add(const Call& call, CallRole role, Context& context) {
  complete(call.thread, begin_of(call), context);
  const bool gives_work = role == CallRole::kLaunches || role == CallRole::kCopies;
  if (!gives_work && role != CallRole::kWaits && role != CallRole::kAllocates && role != CallRole::kLoadsCode)
    return 0;
  const Names::Meaning meaning = contexts_.names.meaning(call.name);
  const OperatorStacks::Work work = meaning.launches_graph    ? OperatorStacks::Work::kUnknown
                                    : meaning.launches_kernel ? OperatorStacks::Work::kKernel
                                                              : OperatorStacks::Work::kTransfer;
  const SignatureId recorded = contexts_.signature_of(call).id;
  const SignatureId made =
      gives_work && recorded == 0 ? operators_.give(*threads_[call.thread].operators, work) : 0;
  Mark mark = mark_of(call, context);
  mark.signature = !gives_work ? 0 : recorded != 0 ? recorded : made;
  mark.launches = role == CallRole::kLaunches;
  mark.waits = role == CallRole::kWaits;
  mark.uploads = role == CallRole::kCopies && !mark.is_pass &&
                 (mark.phase == Phase::kOther || mark.phase == Phase::kForward) && hints_.uploads(call);
  if (const CallHints::Replay* replay = meaning.launches_graph ? hints_.replay_of(call) : nullptr) {
    add_replay(mark, *replay);
  } else {
    joiner_.add(mark);
  }
  return made;
}

// A graph that is replayed outside any module is a pass of all that was captured.
void FrameworkSweep::add_replay(const Mark& launch, const CallHints::Replay& replay) {
  const auto add_as = [&](Mark mark, bool is_forward) {
    mark.launches = true;
    if (is_forward) mark.signature = replay.embedding;
    joiner_.add(mark);
  };
  if (launch.phase != Phase::kOther) return add_as(launch, true);
  for (const Origin& origin : {replay.forward, Origin{replay.backward}, Origin{replay.update}}) {
    Mark mark(contexts_, launch.time, launch.thread, origin);
    mark.begins_exactly = true;
    if (origin.stack != 0) add_as(mark, mark.phase == Phase::kForward);
  }
}

void FrameworkSweep::finish() {
  operators_.finish();
  joiner_.finish();
}

}  // namespace gputap::model
