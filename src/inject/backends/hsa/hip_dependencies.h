// HIP's event records, stream waits and synchronisations.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "inject/backends/hsa/calls.h"
#include "inject/core/dependencies.h"

namespace gputap::hsa {

struct DependencyFunction;

// Null for a function that tells nothing of them.
const DependencyFunction* find_dependency_function(std::string_view name);

// Asked once for each call, before HIP fills in its arguments.
bool is_followed(const DependencyFunction& function);

// One call of such a function, on its thread.
class DependencyCall {
 public:
  // Before the call runs, also in a pause. Absent where its end is of no interest.
  static std::optional<DependencyCall> begin(const DependencyFunction& function, const void* arguments);

  // Absent where no capture can take the call.
  std::optional<void*> capturable_stream() const;
  // It has submitted its last packet to that queue, or none.
  void note_queue(std::optional<QueueId> queue);
  // It has succeeded, or is the query that ended a polling loop. Returns whether a record refers to the call.
  bool end(const inject::EndedCall& call, bool was_captured) const;

 private:
  explicit DependencyCall(const DependencyFunction& function) : function_(&function) {}

  std::optional<QueueId> queue() const;
  bool write_record(const inject::EndedCall& call) const;

  const DependencyFunction* function_;
  std::optional<void*> stream_;
  std::optional<QueueId> own_queue_;
  void* event_ = nullptr;
  // As it was when the call began, since another thread may record the event anew.
  uint64_t awaited_ = 0;
};

}  // namespace gputap::hsa
