// What the recorded frames and signatures say of the work that has them.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <vector>

#include "model/evidence.h"
#include "model/modules.h"
#include "model/names.h"
#include "model/signatures.h"
#include "model/stack_phases.h"
#include "model/stacks.h"

namespace gputap::model {

// Backward work has the stack and the module of the forward operator that caused it, and then its node.
struct Origin {
  StackId stack = 0;
  ModuleId module = 0;
  ModuleId outermost_module = 0;
  NameId forward_operation = 0;
  Gradients gradients{};
};

struct RecordedSignature {
  SignatureId id = 0;
  // Inferred where it was learned from another step.
  Evidence evidence{};
};

// By a process and an id that is unique in it.
template <class Value>
class RecordedIds {
 public:
  void add(uint32_t process, uint32_t id, const Value& value) { values_[key(process, id)] = value; }

  // Null where there is none.
  const Value* find(uint32_t process, uint32_t id) const {
    if (id == 0) return nullptr;
    const auto found = values_.find(key(process, id));
    return found != values_.end() ? &found->second : nullptr;
  }
  Value of(uint32_t process, uint32_t id) const {
    const Value* found = find(process, id);
    return found != nullptr ? *found : Value();
  }

 private:
  static uint64_t key(uint32_t process, uint32_t id) { return uint64_t{process} << 32 | id; }

  boost::unordered_flat_map<uint64_t, Value> values_;
};

class Contexts;

RecordedIds<Origin> read_origins(const trace::Trace& trace, std::vector<const Frame*> frames,
                                 Contexts& contexts);
RecordedIds<RecordedSignature> read_signatures(const trace::Trace& trace, Contexts& contexts);

}  // namespace gputap::model
