#include "replay/threads.h"

#include <algorithm>

namespace gputap::replay {
namespace {

// Threads that run side by side alternate more often.
constexpr uint64_t kLeastCallsOfTurn = 4;

struct ThreadCounts {
  bool is_backward() const { return 2 * backward > calls; }

  uint64_t calls = 0;
  uint64_t launches = 0;
  uint64_t forward = 0;
  uint64_t backward = 0;
  // Against the busiest thread: how often it took over, and how often inside one of that one's calls.
  uint64_t turns = 0;
  uint64_t overlaps = 0;
  const OwnCall* followed = nullptr;
};

ThreadRole role_beside(const ThreadCounts& thread, const ThreadCounts& busiest) {
  const bool is_pytorchs =
      (thread.is_backward() && busiest.forward != 0) || (busiest.is_backward() && thread.forward != 0);
  const bool takes_turns = thread.launches >= kLeastCallsOfTurn * std::max<uint64_t>(thread.turns, 1) &&
                           10 * thread.overlaps <= thread.turns;
  if (is_pytorchs || takes_turns) return ThreadRole::kMain;
  return 4 * thread.launches < busiest.launches ? ThreadRole::kHelper : ThreadRole::kIndependent;
}

}  // namespace

std::map<uint32_t, ThreadRole> thread_roles(const Excerpt& excerpt) {
  std::map<uint32_t, ThreadCounts> threads;
  for (const OwnCall& call : excerpt.calls) {
    ThreadCounts& thread = threads[call.thread];
    ++thread.calls;
    thread.launches += call.gives_work() ? 1 : 0;
    thread.forward += call.context.phase == model::Phase::kForward ? 1 : 0;
    thread.backward += call.context.phase == model::Phase::kBackward ? 1 : 0;
  }
  if (threads.empty()) return {};
  const auto& [main, busiest] =
      *std::ranges::max_element(threads, {}, [](const auto& each) { return each.second.launches; });
  const OwnCall* latest = nullptr;
  for (const OwnCall& call : excerpt.calls) {
    if (call.thread == main) latest = &call;
    ThreadCounts& thread = threads[call.thread];
    if (std::exchange(thread.followed, latest) == latest) continue;
    ++thread.turns;
    thread.overlaps += call.time.begin < latest->time.end ? 1 : 0;
  }
  std::map<uint32_t, ThreadRole> roles;
  for (const auto& [id, thread] : threads)
    roles[id] = id == main ? ThreadRole::kMain : role_beside(thread, busiest);
  return roles;
}

}  // namespace gputap::replay
