// ROCTX. The agent is preloaded, so a program linked to any ROCTX library calls the functions below. They
// pass each call on to that library, which keeps AMD's copy and its other listeners working.

#include <unistd.h>

#include <atomic>
#include <filesystem>

#include "inject/backends/markers/markers.h"
#include "inject/core/libraries.h"
#include "schema/roctx_hooks.h"

namespace gputap::markers {
namespace {

// Keeps these ranges apart from NVTX's, which are numbered from 1 as well.
constexpr uint64_t kRoctxIdBit = uint64_t{1} << 63;

void pause(uint64_t thread, bool pauses) {
  if (thread == 0) return inject::ask_to_pause(pauses);
  static std::atomic<bool> has_said{false};
  if (has_said.exchange(true)) return;
  inject::guarded([] {
    inject::notice("gputap pauses whole processes, so requests for one thread are ignored; pass 0");
  });
}

constexpr RoctxHooks kHooks{
    .mark = [](const char* name) { mark(kRoctxDomain, name); },
    .push = [](const char* name) { push(kRoctxDomain, name); },
    .pop = [] { pop(kRoctxDomain); },
    .start = [](uint64_t id, const char* name) { start(kRoctxDomain, id | kRoctxIdBit, name); },
    .stop = [](uint64_t id) { stop(id | kRoctxIdBit); },
    .label = label,
    .pause = pause,
};

// For a program that has no ROCTX library, and found these functions by a weak reference or dlsym.
void* find_in_own_library(const char* name) {
  const std::filesystem::path agent = inject::library_path_of(&kHooks);
  void* library = dlopen((agent.parent_path() / "compat/librocprofiler-sdk-roctx.so.1").c_str(), RTLD_NOW);
  return library != nullptr ? dlsym(library, name) : nullptr;
}

// The definition that one of the functions below hides.
template <class Result, class... Parameters>
class Shadowed {
 public:
  constexpr explicit Shadowed(const char* name) : name_(name) {}

  // `record` gets the library's result, if it has one.
  template <class Record>
  Result call(const void* caller, Record record, Parameters... arguments) {
    if (const Function own = own_library_.load(std::memory_order_acquire)) return own(arguments...);
    return call_and_record(caller, record, arguments...);
  }

 private:
  using Function = Result (*)(Parameters...);

  template <class Record>
  [[gnu::noinline]] Result call_and_record(const void* caller, Record record, Parameters... arguments) {
    Function function = function_.load(std::memory_order_acquire);
    if (function == nullptr) [[unlikely]] {
      function = find(caller);
    }
    if (own_library_.load(std::memory_order_relaxed) != nullptr) return function(arguments...);
    if constexpr (std::is_void_v<Result>) {
      record();
      function(arguments...);
    } else {
      const Result result = function(arguments...);
      record(result);
      return result;
    }
  }

  [[gnu::noinline]] Function find(const void* caller) {
    Function function = [](Parameters... /*arguments*/) { return Result(); };
    inject::guarded([&] {
      void* symbol = inject::find_shadowed(name_, caller);
      if (symbol == nullptr) symbol = find_in_own_library(name_);
      if (symbol == nullptr) return;
      function = reinterpret_cast<Function>(symbol);
      const void* marker = nullptr;
      if (inject::find_function(inject::pin_library_of(symbol), kRoctxCallsHooksSymbol, marker))
        own_library_.store(function);
    });
    function_.store(function, std::memory_order_release);
    return function;
  }

  const char* name_;
  std::atomic<Function> function_{nullptr};
  // Set too where the library is gputap's, which calls the hooks itself.
  std::atomic<Function> own_library_{nullptr};
};

}  // namespace
}  // namespace gputap::markers

using gputap::LabelKind;
using gputap::markers::kHooks;
using gputap::markers::Shadowed;

GPUTAP_EXPORT const gputap::RoctxHooks gputap_roctx_hooks_v1 = kHooks;

GPUTAP_EXPORT void roctxMarkA(const char* name) {
  static constinit Shadowed<void, const char*> next("roctxMarkA");
  const auto record = [=] { kHooks.mark(name); };
  next.call(__builtin_return_address(0), record, name);
}

GPUTAP_EXPORT int roctxRangePushA(const char* name) {
  static constinit Shadowed<int, const char*> next("roctxRangePushA");
  const auto record = [=](int /*level*/) { kHooks.push(name); };
  return next.call(__builtin_return_address(0), record, name);
}

GPUTAP_EXPORT int roctxRangePop() {
  static constinit Shadowed<int> next("roctxRangePop");
  return next.call(__builtin_return_address(0), [](int /*level*/) { kHooks.pop(); });
}

GPUTAP_EXPORT uint64_t roctxRangeStartA(const char* name) {
  static constinit Shadowed<uint64_t, const char*> next("roctxRangeStartA");
  const auto record = [=](uint64_t id) { kHooks.start(id, name); };
  return next.call(__builtin_return_address(0), record, name);
}

GPUTAP_EXPORT void roctxRangeStop(uint64_t id) {
  static constinit Shadowed<void, uint64_t> next("roctxRangeStop");
  const auto record = [=] { kHooks.stop(id); };
  next.call(__builtin_return_address(0), record, id);
}

GPUTAP_EXPORT int roctxProfilerPause(uint64_t thread) {
  static constinit Shadowed<int, uint64_t> next("roctxProfilerPause");
  const auto record = [=](int /*status*/) { kHooks.pause(thread, true); };
  return next.call(__builtin_return_address(0), record, thread);
}

GPUTAP_EXPORT int roctxProfilerResume(uint64_t thread) {
  static constinit Shadowed<int, uint64_t> next("roctxProfilerResume");
  const auto record = [=](int /*status*/) { kHooks.pause(thread, false); };
  return next.call(__builtin_return_address(0), record, thread);
}

GPUTAP_EXPORT int roctxNameOsThread(const char* name) {
  static constinit Shadowed<int, const char*> next("roctxNameOsThread");
  const auto record = [=](int /*status*/) {
    kHooks.label(LabelKind::kThread, static_cast<uint64_t>(gettid()), name);
  };
  return next.call(__builtin_return_address(0), record, name);
}

GPUTAP_EXPORT int roctxNameHipDevice(const char* name, int device) {
  static constinit Shadowed<int, const char*, int> next("roctxNameHipDevice");
  const auto record = [=](int /*status*/) {
    kHooks.label(LabelKind::kDevice, static_cast<uint64_t>(device), name);
  };
  return next.call(__builtin_return_address(0), record, name, device);
}

GPUTAP_EXPORT int roctxNameHipStream(const char* name, const void* stream) {
  static constinit Shadowed<int, const char*, const void*> next("roctxNameHipStream");
  const auto record = [=](int /*status*/) {
    kHooks.label(LabelKind::kStream, reinterpret_cast<uintptr_t>(stream), name);
  };
  return next.call(__builtin_return_address(0), record, name, stream);
}

// An hsa_agent_t is one 64-bit handle.
GPUTAP_EXPORT int roctxNameHsaAgent(const char* name, const uint64_t* agent) {
  static constinit Shadowed<int, const char*, const uint64_t*> next("roctxNameHsaAgent");
  const auto record = [=](int /*status*/) {
    if (agent != nullptr) kHooks.label(LabelKind::kHsaAgent, *agent, name);
  };
  return next.call(__builtin_return_address(0), record, name, agent);
}
