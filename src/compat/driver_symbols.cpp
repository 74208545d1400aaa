// libgputap-driver.so, which `record --light` preloads for programs that are linked to NVIDIA's driver. Each
// symbol asks dlsym for the driver's, and so gets the agent's hook as any other program does.

#include <dlfcn.h>

#include <atomic>

#include "schema/driver_functions.h"

namespace {

constexpr int kCudaErrorNotFound = 500;

gputap::DriverEntry find(std::atomic<gputap::DriverEntry>& known, const char* symbol) {
  gputap::DriverEntry entry = known.load(std::memory_order_acquire);
  if (entry != nullptr) [[likely]] {
    return entry;
  }
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  if (driver != nullptr) entry = reinterpret_cast<gputap::DriverEntry>(dlsym(driver, symbol));
  known.store(entry, std::memory_order_release);
  return entry;
}

}  // namespace

#define GPUTAP_FORWARD(symbol, ...)                                                        \
  extern "C" __attribute__((visibility("default"))) int symbol(GPUTAP_DRIVER_PARAMETERS) { \
    static std::atomic<gputap::DriverEntry> known{nullptr};                                \
    const gputap::DriverEntry entry = find(known, #symbol);                                \
    return entry != nullptr ? entry(GPUTAP_DRIVER_ARGUMENTS) : kCudaErrorNotFound;         \
  }
#define GPUTAP_FORWARD_BOTH(symbol, since, action, ending, stream) \
  GPUTAP_FORWARD(symbol) GPUTAP_FORWARD(symbol##ending)

GPUTAP_DRIVER_FUNCTIONS(GPUTAP_FORWARD, GPUTAP_FORWARD_BOTH)
