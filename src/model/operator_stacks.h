// Works out, from one process's Operator rows, what the agent records with each launch.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "model/contexts.h"
#include "model/operator_calls.h"
#include "trace/spool.h"

namespace gputap::model {

class OperatorStacks {
 public:
  // What a call of the runtime gives a device.
  enum class Work : uint8_t { kKernel, kTransfer, kUnknown };

  // Where a node of the backward pass was made.
  struct Forward {
    uint64_t sequence = 0;
    // Of the outermost operator.
    uint64_t begin_ns = 0;
    Origin origin;
  };

  struct Open {
    OperatorCall call;
    StringId shapes;
    StringId types;
    StringId details;
    // Only operators that give work need one.
    ShapedId shaped = 0;
    // The name of the node, in the engine's operator around one.
    std::string_view node;
    bool is_node = false;
    bool has_given_work = false;
  };

  // One thread's.
  struct Thread {
    // Outermost first.
    std::vector<Open> open;
    // Of the node that is running, or ran last. No `begin_ns` where its forward operator was not seen.
    Forward cause;
    uint64_t node_end_ns = 0;
    std::optional<trace::Spool<Forward>> forwards;
    // Of the operators that share a number, the last to start made the node.
    std::optional<Forward> latest;
  };

  // `calls` gets each operator as it ends, unless it is null.
  OperatorStacks(const trace::Trace& trace, Contexts& contexts, trace::SpoolSpace& space,
                 trace::Spool<OperatorCall>* calls)
      : trace_(trace), contexts_(contexts), space_(space), calls_(calls) {}

  Thread& thread(uint32_t id) { return threads_[id]; }

  // `context` is its thread's. It gives the same, as the operator's own work has it.
  const OperatorCall& open(Thread& thread, const Operator& row, Context context);
  void close_until(Thread& thread, uint64_t time);
  // Turns a context in the backward pass into that of its cause.
  static void charge(const Thread& thread, uint64_t time, Context& context);
  SignatureId give(Thread& thread, Work work);
  void finish();

 private:
  void begin_node(Thread& thread, const Operator& row, std::string_view node, const Context& context);
  void note_forward(Thread& thread, const Operator& row, const Context& context);
  std::optional<Forward> find_forward(const Operator& row);
  ShapedId shaped_of(Open& open);
  SignatureId chain_of(Thread& thread, const auto& is_first);

  const trace::Trace& trace_;
  Contexts& contexts_;
  trace::SpoolSpace& space_;
  trace::Spool<OperatorCall>* calls_;
  std::map<uint32_t, Thread> threads_;
  // By PyTorch's own number for a thread, which only backward nodes tell.
  std::map<std::string_view, const Thread*> forward_threads_;
  std::map<std::string_view, PlaceId> node_places_;
};

}  // namespace gputap::model
