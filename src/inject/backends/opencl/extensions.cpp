#include "inject/backends/opencl/extensions.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "inject/core/window.h"

namespace gputap::opencl {
namespace {

// Commands that only order others, hand an object over, or give advice.
bool may_give_work(std::string_view name) {
  constexpr std::array kIdle{"Acquire", "Release", "Semaphore", "Signal", "Wait",
                             "Barrier", "Marker",  "Advise",    "Free"};
  return name.starts_with("clEnqueue") && std::ranges::none_of(kIdle, [&](const char* part) {
           return name.find(part) != std::string_view::npos;
         });
}

// A function whose work gputap cannot follow. All but `is_named` is written before the program can call it.
struct Unfollowed {
  void* next = nullptr;
  const std::string* name = nullptr;
  std::atomic<bool> is_named{false};
};

constexpr size_t kUnfollowedCount = 64;
std::array<Unfollowed, kUnfollowedCount> unfollowed;

// Its signature is unknown. OpenCL's parameters are integers and pointers, each in a register or a word of
// the stack, so passing on more words than any function has passes on all of its own.
template <class Indices>
struct Forwarder;

template <size_t... kWords>
struct Forwarder<std::index_sequence<kWords...>> {
  template <size_t>
  using Word = uintptr_t;

  [[gnu::noinline]] static uintptr_t call(Word<kWords>... words, Unfollowed& function) {
    const uintptr_t result = reinterpret_cast<uintptr_t (*)(Word<kWords>...)>(function.next)(words...);
    if (!inject::is_paused() && !function.is_named.exchange(true)) {
      inject::guarded([&] {
        inject::report_gap("gputap cannot follow the OpenCL extension function " + *function.name +
                           ", so its work is missing");
      });
    }
    return result;
  }

  template <size_t kSlot>
  static uintptr_t enter(Word<kWords>... words) {
    return call(words..., unfollowed[kSlot]);
  }
};

template <size_t... kSlots>
void* wrap_unfollowed(const char* name, void* function, std::index_sequence<kSlots...> /*slots*/) {
  constexpr std::array kEntries{&Forwarder<std::make_index_sequence<20>>::enter<kSlots>...};
  for (size_t index = 0; index < kEntries.size(); ++index) {
    Unfollowed& slot = unfollowed[index];
    if (slot.next == nullptr) {
      slot.name = new std::string(name);
      slot.next = function;
    }
    if (slot.next == function && *slot.name == name) return reinterpret_cast<void*>(kEntries[index]);
  }
  inject::report_gap(
      std::string("the program has more OpenCL extension functions than gputap can watch, so ") +
      "any work of " + name + " is missing");
  return function;
}

struct LookupLock {
  std::mutex mutex;
};

void* choose_wrapper(const char* name, void* function) {
  const std::lock_guard lock(inject::per_process<LookupLock>().mutex);
  for (const auto& group :
       {queue_extensions(), transfer_extensions(), memory_extensions(), command_buffer_extensions()}) {
    const auto known = std::ranges::find(group, std::string_view(name), &Extension::name);
    if (known == group.end()) continue;
    if (void* wrapper = known->wrap(known->name, function)) return wrapper;
  }
  return may_give_work(name) ? wrap_unfollowed(name, function, std::make_index_sequence<kUnfollowedCount>())
                             : function;
}

void* wrapped(const char* name, void* function) {
  if (name != nullptr && function != nullptr)
    inject::guarded([&] { function = choose_wrapper(name, function); });
  return function;
}

}  // namespace

void hook_extensions(cl_icd_dispatch& table) {
  table.clGetExtensionFunctionAddress = [](const char* name) {
    return wrapped(name, target.clGetExtensionFunctionAddress(name));
  };
  table.clGetExtensionFunctionAddressForPlatform = [](cl_platform_id platform, const char* name) {
    return wrapped(name, target.clGetExtensionFunctionAddressForPlatform(platform, name));
  };
}

}  // namespace gputap::opencl
