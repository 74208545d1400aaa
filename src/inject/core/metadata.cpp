#include "inject/core/metadata.h"

#include <algorithm>
#include <deque>
#include <mutex>
#include <vector>

#include "inject/core/host.h"

namespace gputap::inject {
namespace {

constexpr size_t kMaxNotices = 256;

struct Described {
  std::vector<const KnownDevice*>::iterator find(Backend backend, uint32_t agent) {
    return std::find_if(agents.begin(), agents.end(), [&](const KnownDevice* known) {
      return known->record.backend == backend && known->record.agent == agent;
    });
  }

  std::mutex mutex;
  std::deque<KnownDevice> storage;
  std::vector<const KnownDevice*> agents;
  std::deque<std::string> notices;
};

}  // namespace

void remember_device(const Device& agent, const ThreadStrings& texts) noexcept {
  guarded([&] {
    const auto text = [&](StringId id) { return std::string(id ? texts.text(id) : ""); };
    auto& described = per_process<Described>();
    const std::lock_guard lock(described.mutex);
    const auto earlier = described.find(agent.backend, agent.agent);
    // A runtime that starts again describes the same devices again.
    if (earlier != described.agents.end() && (*earlier)->record.index == agent.index) return;
    const KnownDevice* known = &described.storage.emplace_back(
        KnownDevice{agent, text(agent.name), text(agent.vendor), text(agent.architecture), text(agent.driver),
                    text(agent.identity)});
    (earlier != described.agents.end() ? *earlier : described.agents.emplace_back()) = known;
  });
}

void remember_notice(const std::string& text) {
  auto& described = per_process<Described>();
  const std::lock_guard lock(described.mutex);
  std::deque<std::string>& notices = described.notices;
  if (notices.size() < kMaxNotices && std::find(notices.begin(), notices.end(), text) == notices.end())
    notices.push_back(text);
}

const KnownDevice* known_device(size_t position) {
  auto& described = per_process<Described>();
  const std::lock_guard lock(described.mutex);
  return position < described.agents.size() ? described.agents[position] : nullptr;
}

const KnownDevice* known_device(Backend backend, uint32_t agent) {
  auto& described = per_process<Described>();
  const std::lock_guard lock(described.mutex);
  const auto found = described.find(backend, agent);
  return found != described.agents.end() ? *found : nullptr;
}

const char* known_notice(size_t position) {
  auto& described = per_process<Described>();
  const std::lock_guard lock(described.mutex);
  return position < described.notices.size() ? described.notices[position].c_str() : nullptr;
}

}  // namespace gputap::inject
