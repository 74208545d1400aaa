#include "compat/rocprofiler_v1/library.h"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <map>

#include "base/text/demangle_safely.h"

namespace gputap::rocprofiler_v1 {
namespace {

// Not a string, whose destructor would have run before the exit handlers call.
thread_local std::array<char, 1024> message{};

void set_message(const char* text) { (void)std::snprintf(message.data(), message.size(), "%s", text); }

// A tool's destructor also runs in the child of a fork.
[[gnu::constructor]] void keep_lock_free_in_children() {
  const auto unlock = [] { library().mutex.unlock(); };
  pthread_atfork([] { library().mutex.lock(); }, unlock, unlock);
}

}  // namespace

hsa_status_t status_of_exception() noexcept {
  try {
    throw;
  } catch (const Failure& failure) {
    set_message(failure.message.c_str());
    return failure.status;
  } catch (const std::exception& error) {
    set_message(error.what());
  } catch (...) {
    set_message("a callback threw an exception");
  }
  return HSA_STATUS_ERROR;
}

const char* last_message() { return message.data(); }

void print_last_message() { (void)std::fprintf(stderr, "gputap: librocprofiler64: %s\n", message.data()); }

rocprofiler_settings_t current_settings() {
  const auto lock = lock_library();
  return library().settings;
}

void* runtime_function(const char* name) {
  void* function = profiling().function(name);
  if (function == nullptr) throw Failure{"the HSA runtime is not running", HSA_STATUS_ERROR_NOT_INITIALIZED};
  return function;
}

AgentFacts facts_of(hsa_agent_t agent) {
  const auto get = GPUTAP_HSA(hsa_agent_get_info);
  AgentFacts facts;
  get(agent, HSA_AGENT_INFO_DEVICE, &facts.type);
  get(agent, std::bit_cast<hsa_agent_info_t>(HSA_AMD_AGENT_INFO_DRIVER_NODE_ID), &facts.node);
  return facts;
}

std::vector<hsa_agent_t> all_gpus() {
  auto agents = items_of<hsa_agent_t>(GPUTAP_HSA(hsa_iterate_agents));
  std::erase_if(agents, [](hsa_agent_t agent) { return facts_of(agent).type != HSA_DEVICE_TYPE_GPU; });
  return agents;
}

void require_gpu(hsa_agent_t agent) {
  require(std::ranges::count(all_gpus(), agent.handle, &hsa_agent_t::handle) != 0,
          "the agent is not one of the runtime's GPUs");
}

const char* kernel_name_of(std::string_view symbol) {
  if (symbol.empty()) return "";
  auto& names = lasting<std::map<std::string, std::string, std::less<>>>();
  const auto lock = lock_library();
  auto found = names.find(symbol);
  if (found == names.end()) {
    const std::string name = demangle_safely(symbol);
    found = names.emplace(symbol, name + (name == symbol ? ".kd" : " [clone .kd]")).first;
  }
  return found->second.c_str();
}

}  // namespace gputap::rocprofiler_v1
