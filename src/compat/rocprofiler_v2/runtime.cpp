#include "compat/rocprofiler_v2/runtime.h"

#include <atomic>
#include <mutex>

#include "base/per_process.h"
#include "base/system.h"
#include "compat/rocprofiler_v2/failure.h"
#include "schema/wire.h"

namespace gputap::rocprofiler_v2 {
namespace {

// Threads that race here each initialize the agent, whose calls nest. A lock could be held across hsa_init,
// in which other tools call this library.
struct Attachment {
  std::atomic<bool> has_agent{false};
  std::atomic<bool> has_runtime{false};
  std::mutex printing;
  size_t printed_notices = 0;
};

void start_runtime() {
  attach_to_agent();
  if (per_process<Attachment>().has_runtime && agent().hsa->is_running()) return;
  check(agent().initialize(GPUTAP_BACKEND_HSA));
  note_runtime_start();
}

}  // namespace

void attach_to_agent() {
  if (per_process<Attachment>().has_agent) return;
  check(agent().initialize(0));
  per_process<Attachment>().has_agent = true;
}

void note_runtime_start() { per_process<Attachment>().has_runtime = true; }

void join_running_runtime() {
  if (agent().hsa->is_running()) start_runtime();
}

std::vector<gputap_agent_t> gpus() {
  start_runtime();
  std::vector<gputap_agent_t> found;
  gputap_agent_t each{.size = sizeof each};
  for (size_t at = 0; agent().get_agent(at, &each) == GPUTAP_SUCCESS; ++at) {
    if (each.backend == GPUTAP_BACKEND_HSA) found.push_back(each);
  }
  return found;
}

void print_new_notices() {
  if (!environment_value(wire::kSocketVariable).empty()) return;
  auto& attachment = per_process<Attachment>();
  const std::lock_guard lock(attachment.printing);
  for (; const char* notice = agent().notice(attachment.printed_notices); ++attachment.printed_notices)
    complain("rocprofiler", notice);
}

}  // namespace gputap::rocprofiler_v2
