// Memory and symbols come from the call callback of a session of the C API.

#include "compat/rocprofiler_v1/hsa_callbacks.h"

#include <hsa/hsa_ven_amd_loader.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "compat/rocprofiler_v1/queue_callbacks.h"

namespace gputap::rocprofiler_v1 {
namespace {

using Event = rocprofiler_hsa_callback_data_t;

struct HsaCallbacks {
  // By rocprofiler_hsa_cb_id_t.
  std::array<rocprofiler_hsa_callback_fun_t, 6> functions{};
  void* argument = nullptr;
  // Held while the session is made, started or stopped, and taken before the library's lock.
  std::mutex switching;
  gputap_session_t session = nullptr;
};

thread_local bool is_reporting = false;

// `fill` runs only where there is a callback.
void report(rocprofiler_hsa_cb_id_t id, const auto& fill) {
  auto lock = lock_library();
  const bool is_on = id == ROCPROFILER_HSA_CB_ID_SUBMIT || library().settings.hsa_intercepting != 0;
  const rocprofiler_hsa_callback_fun_t callback = lasting<HsaCallbacks>().functions[id];
  void* const argument = lasting<HsaCallbacks>().argument;
  lock.unlock();
  if (!is_on || callback == nullptr || is_reporting) return;
  is_reporting = true;
  with_status([&] {
    Event event{};
    fill(event);
    callback(id, &event, argument);
  });
  is_reporting = false;
}

// Of hsa_api_data_t. Each argument of the functions here has a word of its own.
template <class Value>
Value argument_of(const gputap_call_t& call, size_t position) {
  constexpr size_t kFirst = 3;
  Value value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): many are pointers
  std::memcpy(&value, static_cast<const uint64_t*>(call.arguments) + kFirst + position, sizeof(Value));
  return value;
}

void report_access(hsa_agent_t agent, const void* address) {
  report(ROCPROFILER_HSA_CB_ID_DEVICE, [&](Event& event) {
    const AgentFacts facts = facts_of(agent);
    event.device = {facts.type, facts.node, agent, address};
  });
}

// A region has the handle of its pool.
void report_allocation(const gputap_call_t& call, size_t result_position) {
  const auto pool = argument_of<hsa_amd_memory_pool_t>(call, 0);
  const auto bytes = argument_of<size_t>(call, 1);
  const void* address = *argument_of<void**>(call, result_position);
  report(ROCPROFILER_HSA_CB_ID_ALLOCATE, [&](Event& event) {
    const auto get = GPUTAP_HSA(hsa_amd_memory_pool_get_info);
    event.allocate = {address, bytes};
    get(pool, HSA_AMD_MEMORY_POOL_INFO_SEGMENT, &event.allocate.segment);
    get(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &event.allocate.global_flag);
  });
  for (const hsa_agent_t agent : items_of<hsa_agent_t>(GPUTAP_HSA(hsa_iterate_agents))) {
    hsa_amd_memory_pool_access_t access{};
    GPUTAP_HSA(hsa_amd_agent_memory_pool_get_info)
    (agent, pool, HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS, &access);
    if (access == HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT) report_access(agent, address);
  }
}

void report_free(const gputap_call_t& call) {
  if (const void* address = argument_of<void*>(call, 0))
    report(ROCPROFILER_HSA_CB_ID_ALLOCATE, [&](Event& event) { event.allocate = {address}; });
}

void report_copy(const gputap_call_t& call, size_t step) {
  report(ROCPROFILER_HSA_CB_ID_MEMCOPY, [&](Event& event) {
    event.memcopy = {argument_of<void*>(call, 0), argument_of<void*>(call, step),
                     argument_of<size_t>(call, 2 * step)};
  });
}

void report_allowed(const gputap_call_t& call) {
  for (const hsa_agent_t agent :
       std::span(argument_of<const hsa_agent_t*>(call, 1), argument_of<uint32_t>(call, 0)))
    report_access(agent, argument_of<void*>(call, 3));
}

void report_symbols(const gputap_call_t& call, bool is_unload) {
  const auto get = GPUTAP_HSA(hsa_executable_symbol_get_info);
  for (const auto symbol : items_of<hsa_executable_symbol_t>(GPUTAP_HSA(hsa_executable_iterate_symbols),
                                                             argument_of<hsa_executable_t>(call, 0))) {
    hsa_symbol_kind_t kind{};
    get(symbol, HSA_EXECUTABLE_SYMBOL_INFO_TYPE, &kind);
    if (kind != HSA_SYMBOL_KIND_KERNEL) continue;
    report(ROCPROFILER_HSA_CB_ID_KSYMBOL, [&](Event& event) {
      event.ksymbol = {.unload = is_unload ? 1 : 0};
      get(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &event.ksymbol.object);
      if (is_unload) return;
      uint32_t length = 0;
      get(symbol, HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH, &length);
      std::string name(length, '\0');
      get(symbol, HSA_EXECUTABLE_SYMBOL_INFO_NAME, name.data());
      if (name.ends_with(".kd")) name.resize(length - 3);
      event.ksymbol.name = kernel_name_of(name);
      event.ksymbol.name_length = static_cast<uint32_t>(std::strlen(event.ksymbol.name));
    });
  }
}

struct ReportedCall {
  std::string_view name;
  // What ends is reported while it is still there.
  uint32_t phase;
  void (*report)(const gputap_call_t& call);
};

constexpr std::array<ReportedCall, 11> kReportedCalls{{
    {"hsa_memory_allocate", GPUTAP_PHASE_EXIT, [](const gputap_call_t& call) { report_allocation(call, 2); }},
    {"hsa_amd_memory_pool_allocate", GPUTAP_PHASE_EXIT,
     [](const gputap_call_t& call) { report_allocation(call, 3); }},
    {"hsa_memory_free", GPUTAP_PHASE_ENTER, report_free},
    {"hsa_amd_memory_pool_free", GPUTAP_PHASE_ENTER, report_free},
    {"hsa_memory_assign_agent", GPUTAP_PHASE_EXIT,
     [](const gputap_call_t& call) {
       report_access(argument_of<hsa_agent_t>(call, 1), argument_of<void*>(call, 0));
     }},
    {"hsa_amd_agents_allow_access", GPUTAP_PHASE_EXIT, report_allowed},
    {"hsa_memory_copy", GPUTAP_PHASE_EXIT, [](const gputap_call_t& call) { report_copy(call, 1); }},
    {"hsa_amd_memory_async_copy", GPUTAP_PHASE_EXIT, [](const gputap_call_t& call) { report_copy(call, 2); }},
    {"hsa_amd_memory_async_copy_on_engine", GPUTAP_PHASE_EXIT,
     [](const gputap_call_t& call) { report_copy(call, 2); }},
    {"hsa_executable_freeze", GPUTAP_PHASE_EXIT,
     [](const gputap_call_t& call) { report_symbols(call, false); }},
    {"hsa_executable_destroy", GPUTAP_PHASE_ENTER,
     [](const gputap_call_t& call) { report_symbols(call, true); }},
}};

void on_call(uint32_t phase, const gputap_call_t* call, void* /*user*/) {
  const auto* known = std::ranges::find(kReportedCalls, std::string_view(call->name), &ReportedCall::name);
  if (known != kReportedCalls.end() && known->phase == phase && call->result == 0)
    with_status([&] { known->report(*call); });
}

void require_success(gputap_status_t status) {
  require(status == GPUTAP_SUCCESS, gputap_agent_api_v1.last_error());
}

}  // namespace

void set_hsa_callbacks(rocprofiler_hsa_callbacks_t callbacks, void* argument) {
  auto lock = lock_library();
  lasting<HsaCallbacks>().functions = {callbacks.allocate, callbacks.device,  callbacks.memcopy,
                                       callbacks.submit,   callbacks.ksymbol, callbacks.codeobj};
  lasting<HsaCallbacks>().argument = argument;
  lock.unlock();
  update_hsa_callbacks();
}

void update_hsa_callbacks() {
  auto& state = lasting<HsaCallbacks>();
  const std::lock_guard switching(state.switching);
  auto lock = lock_library();
  const auto has = [&](rocprofiler_hsa_cb_id_t id) { return state.functions[id] != nullptr; };
  const bool wants_packets = has(ROCPROFILER_HSA_CB_ID_SUBMIT);
  const bool wants_calls = library().settings.hsa_intercepting != 0 &&
                           (has(ROCPROFILER_HSA_CB_ID_ALLOCATE) || has(ROCPROFILER_HSA_CB_ID_DEVICE) ||
                            has(ROCPROFILER_HSA_CB_ID_MEMCOPY) || has(ROCPROFILER_HSA_CB_ID_KSYMBOL));
  lock.unlock();
  queue_callbacks().set_submit_wanted(wants_packets);
  const AgentApi& api = gputap_agent_api_v1;
  if (wants_calls && state.session == nullptr) {
    const gputap_filter_t filter{.size = sizeof filter,
                                 .kinds = GPUTAP_KIND_CALL,
                                 .call_callback = on_call,
                                 .functions = "memory_|allow_access|executable_",
                                 .apis = GPUTAP_API_HSA};
    require_success(api.session_create(&state.session));
    require_success(api.session_add_filter(state.session, &filter));
  }
  if (state.session != nullptr)
    require_success((wants_calls ? api.session_start : api.session_stop)(state.session));
}

void report_submission(const PacketInfo& packet) {
  report(ROCPROFILER_HSA_CB_ID_SUBMIT, [&](Event& event) {
    event.submit = {packet.packet, packet.symbol != nullptr ? kernel_name_of(packet.symbol) : nullptr,
                    const_cast<hsa_queue_t*>(packet.queue),
                    packet.is_gpu ? uint32_t{HSA_DEVICE_TYPE_GPU} : uint32_t{HSA_DEVICE_TYPE_CPU},
                    packet.node};
  });
}

void report_code(const LoadedCode& code) {
  // The runtime maps files, so it has every code object in memory.
  report(ROCPROFILER_HSA_CB_ID_CODEOBJ, [&](Event& event) {
    event.codeobj = {.storage_type = HSA_VEN_AMD_LOADER_CODE_OBJECT_STORAGE_TYPE_MEMORY,
                     .storage_file = -1,
                     .memory_base = reinterpret_cast<uintptr_t>(code.file),
                     .memory_size = code.file_bytes,
                     .load_base = code.address,
                     .load_size = code.bytes,
                     .load_delta = code.load_delta,
                     .uri_length = static_cast<uint32_t>(std::strlen(code.uri)),
                     .uri = const_cast<char*>(code.uri),
                     .unload = code.is_unload ? 1 : 0};
  });
  report(ROCPROFILER_HSA_CB_ID_ALLOCATE, [&](Event& event) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    event.allocate = {reinterpret_cast<const void*>(code.address), code.is_unload ? 0 : code.bytes,
                      HSA_AMD_SEGMENT_GLOBAL, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED, 1};
  });
}

}  // namespace gputap::rocprofiler_v1
