// The five functions that both of AMD's ROCTX libraries have. They work with or without a recorder.

#include <atomic>
#include <cstdint>

#include "compat/roctx/hooks.h"

namespace {

// roctracer's numbers for this domain and its functions.
constexpr uint32_t kRoctxDomain = 6;
enum class Operation : uint32_t { kMark = 0, kPush = 1, kPop = 2, kStart = 3, kStop = 4 };

struct CallbackData {
  const char* message;
  uint64_t id;
};

using TracerCallback = int (*)(uint32_t domain, uint32_t operation, void* data);

std::atomic<TracerCallback> tracer{nullptr};
std::atomic<uint64_t> last_range_id{0};
// Four bytes fit in the room that the loader keeps for libraries opened later.
__attribute__((tls_model("initial-exec"))) constinit thread_local int level = 0;

void tell_tracer(Operation operation, CallbackData data) {
  if (const TracerCallback callback = tracer.load(std::memory_order_acquire)) {
    callback(kRoctxDomain, static_cast<uint32_t>(operation), &data);
  }
}

}  // namespace

extern "C" {

extern const int gputap_roctx_calls_hooks_v1 = 1;

void roctxMarkA(const char* message) {
  tell_tracer(Operation::kMark, {message, 0});
  if (const auto* hooks = agent_hooks()) hooks->mark(message);
}

int roctxRangePushA(const char* message) {
  tell_tracer(Operation::kPush, {message, 0});
  if (const auto* hooks = agent_hooks()) hooks->push(message);
  return level++;
}

int roctxRangePop() {
  if (const auto* hooks = agent_hooks()) hooks->pop();
  tell_tracer(Operation::kPop, {nullptr, 0});
  return level > 0 ? --level : -1;
}

uint64_t roctxRangeStartA(const char* message) {
  const uint64_t id = last_range_id.fetch_add(1, std::memory_order_relaxed) + 1;
  tell_tracer(Operation::kStart, {message, id});
  if (const auto* hooks = agent_hooks()) hooks->start(id, message);
  return id;
}

void roctxRangeStop(uint64_t id) {
  if (const auto* hooks = agent_hooks()) hooks->stop(id);
  tell_tracer(Operation::kStop, {nullptr, id});
}

// libroctx64 alone exports these three.

void roctxRegisterTracerCallback(TracerCallback callback) {
  tracer.store(callback, std::memory_order_release);
}

uint32_t roctx_version_major() { return 4; }

uint32_t roctx_version_minor() { return 1; }
}
