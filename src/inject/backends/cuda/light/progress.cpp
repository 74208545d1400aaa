#include "inject/backends/cuda/light/progress.h"

#include <atomic>
#include <string>

#include "inject/backends/cuda/assertion_text.h"
#include "inject/backends/cuda/backend.h"
#include "inject/backends/cuda/devices.h"
#include "inject/backends/cuda/driver.h"
#include "inject/backends/cuda/light/streams.h"
#include "inject/backends/cuda/sole_launch.h"
#include "inject/core/agent.h"
#include "inject/core/window.h"

namespace gputap::cuda::light {
namespace {

// A later one may give a hooked function other parameters.
constexpr int kNewestKnownDriver = 13999;

struct Following {
  std::atomic<bool> has_begun{false};
  std::atomic<bool> polls_cupti{false};
};

bool poll(inject::Round round) {
  follow_window();
  const bool is_leaving = round == inject::Round::kLast || inject::is_exiting();
  return streams().poll(is_leaving ? StreamProgress::Tail::kAlways : StreamProgress::Tail::kIfQuiet);
}

// Not among the registered ones, since the C API has no light depth.
constexpr inject::Collector kLightCollector{.backend = Backend::kCuda, .poll = poll};

[[gnu::cold, gnu::noinline]] void begin_following() {
  const OwnCalls own;
  // A program may make its first calls before it starts the driver.
  if (!describe_devices() || inject::per_process<Following>().has_begun.exchange(true)) return;
  inject::set_property(kLightProperty, std::to_string(inject::light_period()));
  if (const int version = driver_version().value_or(0); version > kNewestKnownDriver) {
    inject::report_gap("CUDA " + std::to_string(version / 1000) +
                       " is newer than any whose functions --light knows, so work may be missing");
  }
  listen_for_assertions();
  inject::start_polling(kLightCollector);
}

}  // namespace

[[gnu::hot]] bool start_following() noexcept {
  if (!inject::has_recorder() || inject::light_period() == 0) return false;
  bool has_begun = false;
  inject::guarded([&] {
    const auto& following = inject::per_process<Following>();
    if (!following.has_begun.load(std::memory_order_acquire)) begin_following();
    has_begun = following.has_begun.load(std::memory_order_acquire);
  });
  return has_begun;
}

void follow_window() {
  auto& following = inject::per_process<Following>();
  if (following.polls_cupti) return;
  void* const library = inject::is_outside_window() ? library_in_use() : start_backend(nullptr);
  if (library != nullptr && !following.polls_cupti.exchange(true)) inject::start_polling(kCollector);
}

}  // namespace gputap::cuda::light
