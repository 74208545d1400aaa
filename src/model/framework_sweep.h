// The part of the sweep of one process that follows its framework: modules, operators and phases.
#pragma once

#include <map>

#include "model/call_hints.h"
#include "model/nesting.h"
#include "model/operator_stacks.h"
#include "model/stretches.h"

namespace gputap::model {

// Each `context` is that of the record's thread, with its stack as it was called.
class FrameworkSweep {
 public:
  // `operator_calls` is null for a process that gives a device work.
  FrameworkSweep(const trace::Trace& trace, Contexts& contexts, SignatureFacts& signatures, CallHints& hints,
                 trace::SpoolSpace& space, Stretches& stretches, trace::Spool<OperatorCall>* operator_calls);

  void add(const Range& range);
  // `stack` ends in it.
  void add(const PythonCall& call, StackId stack);
  void add(const Operator& row, Context context);
  // Gives the signature that the operators around it make.
  SignatureId add(const Call& call, CallRole role, Context& context);
  // Adds what the thread's modules and backward node say.
  void complete(uint32_t thread, uint64_t time, Context& context);
  void finish();

 private:
  struct Thread {
    OperatorStacks::Thread* operators = nullptr;
    Nesting modules;
    ModuleId outermost_module = 0;
    // Its values are FrameRoles.
    Nesting ranges;
  };

  Thread& thread_at(uint32_t id, uint64_t time);
  Mark mark_of(const auto& record, const Context& context);
  void add_replay(const Mark& launch, const CallHints::Replay& replay);

  const trace::Trace& trace_;
  Contexts& contexts_;
  CallHints& hints_;
  bool has_devices_;
  ProcessModules modules_;
  OperatorStacks operators_;
  StretchJoiner joiner_;
  std::map<uint32_t, Thread> threads_;
};

}  // namespace gputap::model
