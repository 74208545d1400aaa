// Extension functions. The program gets a driver's own by name, so its calls pass the loader by.
#pragma once

#include <span>
#include <utility>

#include "inject/backends/opencl/call_tracing.h"

namespace gputap::opencl {

struct Extension {
  const char* name;
  // What to give the program in place of the driver's function, or null where there is no wrapper left.
  void* (*wrap)(const char* name, void* function);
};

std::span<const Extension> queue_extensions();
std::span<const Extension> transfer_extensions();
std::span<const Extension> memory_extensions();
std::span<const Extension> command_buffer_extensions();

// A hook takes the driver's function and then its arguments. Each platform has a function of its own under
// one name, and a C function carries no state, so there is a row of wrappers.
template <auto kHook>
class Wrappers;

template <class Result, class... Parameters, Result (*kHook)(Result (*)(Parameters...), Parameters...)>
class Wrappers<kHook> {
 public:
  // Needs the mutex of the look-ups.
  static void* wrap(const char* name, void* function) {
    return wrap_in(name, reinterpret_cast<Function>(function), std::make_index_sequence<kCount>());
  }

 private:
  using Function = Result (*)(Parameters...);
  static constexpr size_t kCount = 8;

  // Written once, before the program has its wrapper.
  struct Slot {
    Function next;
    const char* name;
    bool matters;
  };
  static inline std::array<Slot, kCount> slots{};

  [[gnu::noinline]] static Result call(const Slot& slot, Parameters... arguments) {
    return call_traced(
        slot.name, slot.matters, [&](Parameters... passed) { return kHook(slot.next, passed...); },
        arguments...);
  }

  template <size_t kSlot>
  static Result enter(Parameters... arguments) {
    return call(slots[kSlot], arguments...);
  }

  template <size_t... kSlots>
  static void* wrap_in(const char* name, Function function, std::index_sequence<kSlots...> /*slots*/) {
    constexpr std::array<Function, kCount> kEntries{enter<kSlots>...};
    for (size_t index = 0; index < kCount; ++index) {
      Slot& slot = slots[index];
      if (slot.next == nullptr) slot = {function, name, matters_by_default(name)};
      if (slot.next == function && slot.name == name) return reinterpret_cast<void*>(kEntries[index]);
    }
    return nullptr;
  }
};

template <auto kHook>
constexpr Extension extension(const char* name) {
  return {name, Wrappers<kHook>::wrap};
}

}  // namespace gputap::opencl
