// The way in for loaders that lack layers, such as the one in NVIDIA's toolkit. The agent is preloaded and
// defines the OpenCL functions itself. Where the loader does take the layer, they only pass calls on.

#include <atomic>
#include <mutex>
#include <tuple>

#include "inject/backends/opencl/functions.h"
#include "inject/backends/opencl/runtime.h"
#include "inject/core/agent.h"
#include "inject/core/libraries.h"

namespace gputap::opencl {
namespace {

cl_icd_dispatch loader{};
std::atomic<const cl_icd_dispatch*> entry_table{nullptr};
// A driver may call these functions while the loader starts it.
GPUTAP_THREAD_LOCAL bool is_starting = false;

void find_loader(const void* caller) {
  // A user's own preload may define some of the functions, so each is looked up in the usual order first.
  const void* anchor = inject::find_shadowed("clGetPlatformIDs", caller);
  // With none loaded, the program found these functions by dlsym, and would have opened the loader next.
  void* library = anchor != nullptr ? inject::pin_library_of(anchor) : dlopen("libOpenCL.so.1", RTLD_LAZY);
#define GPUTAP_FIND(function, arity)                                                       \
  if (!inject::find_function(RTLD_NEXT, #function, loader.function) && library != nullptr) \
    inject::find_function(library, #function, loader.function);
  GPUTAP_OPENCL_FUNCTIONS(GPUTAP_FIND)
#undef GPUTAP_FIND
}

struct StartLock {
  std::mutex mutex;
};

__attribute__((noinline)) const cl_icd_dispatch* start(const void* caller) {
  if (is_starting) return &loader;
  const std::lock_guard lock(inject::per_process<StartLock>().mutex);
  if (const cl_icd_dispatch* table = entry_table.load()) return table;
  is_starting = true;
  inject::guarded([&] { find_loader(caller); });
  const cl_icd_dispatch* table = nullptr;
  if (loader.clGetPlatformIDs != nullptr) {
    // This starts the loader, and with it the layer if it has layers.
    cl_uint platforms = 0;
    loader.clGetPlatformIDs(0, nullptr, &platforms);
    if (!is_attached()) table = attach(loader, sizeof loader / sizeof(void*), "preload");
  }
  is_starting = false;
  entry_table.store(table != nullptr ? table : &loader, std::memory_order_release);
  return entry_table.load();
}

template <class Function>
struct Signature;

template <class Returned, class... Parameters>
struct Signature<Returned (*)(Parameters...)> {
  using Result = Returned;
  template <size_t kIndex>
  using Parameter = std::tuple_element_t<kIndex, std::tuple<Parameters...>>;
};

template <class Result, class... Parameters>
Result enter(Result (*cl_icd_dispatch::*entry)(Parameters...), const void* caller,
             std::type_identity_t<Parameters>... arguments) {
  const cl_icd_dispatch* table = entry_table.load(std::memory_order_acquire);
  if (table == nullptr) table = start(caller);
  if (table->*entry != nullptr) return (table->*entry)(arguments...);
  // The loader is missing, or older than this function.
  if constexpr (std::is_same_v<Result, cl_int>) {
    return CL_INVALID_OPERATION;
  } else {
    const auto set_status = []<class Parameter>([[maybe_unused]] Parameter argument) {
      if constexpr (std::is_same_v<Parameter, cl_int*>) {
        if (argument != nullptr) *argument = CL_INVALID_OPERATION;
      }
    };
    (set_status(arguments), ...);
    return Result();
  }
}

}  // namespace
}  // namespace gputap::opencl

// clang-format off
#define GPUTAP_EACH_0(M, f)
#define GPUTAP_EACH_1(M, f) M(f, 0)
#define GPUTAP_EACH_2(M, f) GPUTAP_EACH_1(M, f), M(f, 1)
#define GPUTAP_EACH_3(M, f) GPUTAP_EACH_2(M, f), M(f, 2)
#define GPUTAP_EACH_4(M, f) GPUTAP_EACH_3(M, f), M(f, 3)
#define GPUTAP_EACH_5(M, f) GPUTAP_EACH_4(M, f), M(f, 4)
#define GPUTAP_EACH_6(M, f) GPUTAP_EACH_5(M, f), M(f, 5)
#define GPUTAP_EACH_7(M, f) GPUTAP_EACH_6(M, f), M(f, 6)
#define GPUTAP_EACH_8(M, f) GPUTAP_EACH_7(M, f), M(f, 7)
#define GPUTAP_EACH_9(M, f) GPUTAP_EACH_8(M, f), M(f, 8)
#define GPUTAP_EACH_10(M, f) GPUTAP_EACH_9(M, f), M(f, 9)
#define GPUTAP_EACH_11(M, f) GPUTAP_EACH_10(M, f), M(f, 10)
#define GPUTAP_EACH_12(M, f) GPUTAP_EACH_11(M, f), M(f, 11)
#define GPUTAP_EACH_13(M, f) GPUTAP_EACH_12(M, f), M(f, 12)
#define GPUTAP_EACH_14(M, f) GPUTAP_EACH_13(M, f), M(f, 13)
// clang-format on

#define GPUTAP_SIGNATURE(f) gputap::opencl::Signature<decltype(cl_icd_dispatch::f)>
#define GPUTAP_PARAMETER(f, index) GPUTAP_SIGNATURE(f)::Parameter<index> argument##index
#define GPUTAP_ARGUMENT(f, index) argument##index
#define GPUTAP_AFTER_COMMA(...) __VA_OPT__(, ) __VA_ARGS__
#define GPUTAP_DEFINE(f, arity)                                                                       \
  GPUTAP_EXPORT GPUTAP_SIGNATURE(f)::Result f(GPUTAP_EACH_##arity(GPUTAP_PARAMETER, f)) {             \
    return gputap::opencl::enter(&cl_icd_dispatch::f, __builtin_return_address(0) GPUTAP_AFTER_COMMA( \
                                                          GPUTAP_EACH_##arity(GPUTAP_ARGUMENT, f)));  \
  }

GPUTAP_OPENCL_FUNCTIONS(GPUTAP_DEFINE)
