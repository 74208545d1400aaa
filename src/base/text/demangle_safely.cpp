#include "base/text/demangle_safely.h"

#include <pthread.h>

#include <future>

#include "base/system.h"
#include "base/text/names.h"

namespace gputap {

std::string demangle_safely(std::string_view name) {
  // The C++ runtime's own demangler takes as much on any stack.
  constexpr size_t kMaxBytesInPlace = 1024;
  constexpr size_t kStackBytes = size_t{8} << 20;
  if (name.size() <= kMaxBytesInPlace) return demangle(name);

  std::packaged_task<std::string()> task([&] { return demangle(name); });
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  const auto run = [](void* given) -> void* {
    (*static_cast<decltype(task)*>(given))();
    return nullptr;
  };
  const AllSignalsBlocked inherited;
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, run, &task);
  pthread_attr_destroy(&attributes);
  if (error != 0) return std::string(name);
  // Joining is a point of cancellation.
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  pthread_join(thread, nullptr);
  pthread_setcancelstate(cancel_state, nullptr);
  return task.get_future().get();
}

}  // namespace gputap
