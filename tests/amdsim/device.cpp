#include "amdsim/device.h"

#include <algorithm>
#include <cstdlib>
#include <ctime>

namespace amdsim {
namespace {

uint64_t setting(const char* name, uint64_t fallback) {
  const char* text = std::getenv(name);
  return text != nullptr && *text != '\0' ? std::strtoull(text, nullptr, 0) : fallback;
}

}  // namespace

const Settings& settings() {
  static const Settings chosen{
      .gpus = static_cast<uint32_t>(std::clamp<uint64_t>(setting("AMDSIM_GPUS", 1), 1, kMaxGpus)),
      .has_large_bar = setting("AMDSIM_LARGE_BAR", 1) != 0,
      .kernel_ns = setting("AMDSIM_KERNEL_NS", 50'000),
      .workgroup_ns = setting("AMDSIM_WORKGROUP_NS", 100),
      .machine = std::getenv("AMDSIM_MACHINE")};
  return chosen;
}

uint64_t now_ns() {
  timespec time{};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return static_cast<uint64_t>(time.tv_sec * 1'000'000'000 + time.tv_nsec);
}

}  // namespace amdsim
