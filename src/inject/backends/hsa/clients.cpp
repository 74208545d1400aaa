#include "inject/backends/hsa/clients.h"

#include <array>
#include <atomic>
#include <cstdlib>

#include "inject/core/host.h"
#include "inject/core/libraries.h"
#include "schema/hsa_tools.h"

namespace gputap::hsa {
namespace {

// The child of a fork keeps them, as it does their libraries.
std::array<std::atomic<const HsaClient*>, 4> clients{};

void for_each_client(const auto& visit) {
  for (const auto& slot : clients) {
    if (const HsaClient* client = slot.load()) inject::guarded([&] { visit(*client); });
  }
}

// ROCm 5.2 finds tools through the variable alone. That function came with 5.6.
void ask_old_runtime_for_tool() {
  const inject::LoadedLibrary library("libhsa-runtime64.");
  void* function = nullptr;
  if (library.handle() != nullptr &&
      !inject::find_function(library.handle(), "hsa_amd_memory_async_copy_on_engine", function))
    setenv(kHsaToolsVariable, hsa_tools_entry(inject::library_path_of(&clients)).c_str(), 0);
}

}  // namespace

void add_client(const HsaClient* client) {
  for (auto& slot : clients) {
    if (const HsaClient* none = nullptr; slot.compare_exchange_strong(none, client)) break;
  }
  inject::guarded(ask_old_runtime_for_tool);
}

bool has_clients() { return clients[0].load() != nullptr; }

void tell_clients_of_start() {
  for_each_client([](const HsaClient& client) { client.on_start(); });
}

void tell_clients_of_end() {
  for_each_client([](const HsaClient& client) { client.on_end(); });
}

void tell_clients_of(const LoadedCode& code) {
  for_each_client([&](const HsaClient& client) { client.on_code(code); });
}

}  // namespace gputap::hsa
