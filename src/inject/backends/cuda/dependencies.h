// Event records, stream waits and synchronisations, from the arguments of their calls. CUPTI has records of
// these too, but joins them only from 12.8 on, and its CUDA_EVENT kind changes how events behave.
#pragma once

#include <cupti.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "inject/core/dependencies.h"

namespace gputap::cuda {

struct DependencyFunction {
  enum class Action : uint8_t {
    kNone,
    kCreatesEvent,
    kRecordsInStream,
    kRecordsInContext,
    // All from here on wait.
    kStreamWaits,
    kStreamBatch,
    kContextWaits,
    kAwaitsEvent,
    kAwaitsStream,
    kAwaitsContext,
  };

  Action action{};
  // Places among its parameters, in words. The runtime's handles are the driver's.
  std::optional<uint8_t> stream_or_context_at;
  std::optional<uint8_t> event_at;
  bool is_per_thread = false;
};

inject::EventRecords& event_records();

DependencyFunction dependency_function(std::string_view name);

// The correlation of the record that the call waits for, or 0. Ask as the call is entered, since the event
// can be recorded again meanwhile.
uint64_t awaited_by(const CUpti_CallbackData& call, const DependencyFunction& function) noexcept;

// Both are for a call that succeeded, since only then are its handles known to be good.
void write_dependency(const CUpti_CallbackData& call, const DependencyFunction& function,
                      const inject::EndedCall& ended, uint64_t awaited) noexcept;
// Its handle may have been another's, and a wait for it is for nothing until it is recorded.
void note_new_event(const CUpti_CallbackData& call) noexcept;

}  // namespace gputap::cuda
