// A ROCP_TOOL_LIB that makes the calls of TAU and Omnitrace in their order. TOOL_STYLE chooses:
//
//   open     a context for each dispatch, as in TAU
//   pool     a pool of four entries for each GPU, as in Omnitrace and later TAU
//   trace    a thread trace for each dispatch
//   hsa      the HSA callbacks too
//
// TOOL_METRICS names the counters. Kernels named `shaped` are passed over where TOOL_SKIPS is set.

#include <array>
#include <atomic>
#include <map>

#include "programs/rocprofiler_v1_client.h"

using namespace v1_client;

namespace {

struct Entry {
  rocprofiler_group_t group;
  rocprofiler_callback_data_t data;
};

struct Tool {
  const std::string style = getenv("TOOL_STYLE") != nullptr ? getenv("TOOL_STYLE") : "open";
  Features features = metrics(getenv("TOOL_METRICS"));
  std::map<uint64_t, rocprofiler_pool_t*> pools;
  std::atomic<int> open_entries{0};
  std::atomic<bool> is_loaded{false};
};

Tool& tool = *new Tool;

uint32_t adler32(const void* data, uint32_t bytes) {
  uint32_t low = 1;
  uint32_t high = 0;
  for (uint32_t at = 0; at < bytes; ++at) {
    low = (low + static_cast<const uint8_t*>(data)[at]) % 65521;
    high = (high + low) % 65521;
  }
  return high << 16 | low;
}

void say_trace(rocprofiler_t* context) {
  const auto& result = tool.features[0].data.result_bytes;
  EXPECT(tool.features[0].data.kind == ROCPROFILER_DATA_KIND_BYTES);
  const char* next = static_cast<const char*>(result.ptr);
  for (uint32_t engine = 0; engine < result.instance_count; ++engine) {
    const uint32_t bytes = *reinterpret_cast<const uint32_t*>(next);
    say("copy", bytes, adler32(next + 4, bytes));
    next += 4 + (bytes + 3) / 4 * 4;
  }
  EXPECT(next == static_cast<const char*>(result.ptr) + result.size);
  CHECK(HSA(memory_free)(result.ptr));
  const auto print = [](hsa_ven_amd_aqlprofile_info_type_t /*type*/, hsa_ven_amd_aqlprofile_info_data_t* info,
                        void* /*data*/) {
    say("trace", info->sample_id, info->trace_data.size,
        adler32(info->trace_data.ptr, info->trace_data.size));
    return HSA_STATUS_SUCCESS;
  };
  CHECK(ROCP(iterate_trace_data)(context, print, nullptr));
}

void dump(Entry& entry) {
  const rocprofiler_callback_data_t& data = entry.data;
  const rocprofiler_dispatch_record_t record =
      data.record != nullptr ? *data.record : rocprofiler_dispatch_record_t{};
  EXPECT(record.dispatch <= record.begin && record.begin <= record.end && record.end <= record.complete);
  hsa_agent_t agent{};
  CHECK(ROCP(get_agent)(entry.group.context, &agent));
  EXPECT(agent.handle == data.agent.handle && data.packet->kernel_object == data.kernel_object);
  if (!tool.features.empty()) {
    CHECK(ROCP(group_get_data)(&entry.group));
    CHECK(ROCP(get_metrics)(entry.group.context));
  }
  if (tool.style == "trace") return say_trace(entry.group.context);
  dprintf(1, "kernel|%s|%u %u %u %lu %lu|%s\n", data.kernel_name, data.agent_index, data.thread_id,
          data.packet->grid_size_x, record.begin, record.end, values_of(tool.features).c_str());
}

bool on_pool_entry(const rocprofiler_pool_entry_t* entry, void* /*argument*/) {
  dump(*static_cast<Entry*>(entry->payload));
  --tool.open_entries;
  return true;
}

bool on_context(rocprofiler_group_t group, void* entry) {
  dump(*static_cast<Entry*>(entry));
  CHECK(ROCP(close)(group.context));
  delete static_cast<Entry*>(entry);
  return false;
}

hsa_status_t on_dispatch(const rocprofiler_callback_data_t* data, void* /*argument*/,
                         rocprofiler_group_t* group) {
  rocprofiler_pool_entry_t fetched{};
  if (tool.style == "pool") {
    CHECK(ROCP(pool_fetch)(tool.pools.at(data->agent.handle), &fetched));
    if (getenv("TOOL_SKIPS") != nullptr && std::strstr(data->kernel_name, "shaped") != nullptr)
      return HSA_STATUS_ERROR;
    say("open", ++tool.open_entries);
  } else {
    fetched.payload = new Entry;
    rocprofiler_properties_t properties{.handler = on_context, .handler_arg = fetched.payload};
    CHECK(ROCP(open)(data->agent, tool.features.data(), count_of(tool.features), &fetched.context, 0,
                     &properties));
  }
  CHECK(ROCP(get_group)(fetched.context, 0, group));
  *static_cast<Entry*>(fetched.payload) = {*group, *data};
  return HSA_STATUS_SUCCESS;
}

hsa_status_t on_hsa_event(rocprofiler_hsa_cb_id_t id, const rocprofiler_hsa_callback_data_t* event,
                          void* /*argument*/) {
  const auto or_dash = [](const char* text) { return text != nullptr ? text : "-"; };
  if (id == ROCPROFILER_HSA_CB_ID_ALLOCATE)
    say("allocate", event->allocate.ptr, event->allocate.size, event->allocate.is_code);
  if (id == ROCPROFILER_HSA_CB_ID_DEVICE)
    say("device", event->device.ptr, event->device.type, event->device.id);
  if (id == ROCPROFILER_HSA_CB_ID_MEMCOPY)
    say("memcopy", event->memcopy.dst, event->memcopy.src, event->memcopy.size);
  if (id == ROCPROFILER_HSA_CB_ID_SUBMIT)
    say("submit", event->submit.device_id, or_dash(event->submit.kernel_name));
  if (id == ROCPROFILER_HSA_CB_ID_KSYMBOL)
    say("ksymbol", event->ksymbol.unload, event->ksymbol.object, or_dash(event->ksymbol.name));
  if (id == ROCPROFILER_HSA_CB_ID_CODEOBJ)
    say("codeobj", event->codeobj.unload, event->codeobj.load_base, event->codeobj.load_size,
        event->codeobj.memory_size);
  return HSA_STATUS_SUCCESS;
}

void open_pools() {
  const auto count = [](rocprofiler_info_data_t /*info*/, void* total) {
    ++*static_cast<int*>(total);
    return HSA_STATUS_INFO_BREAK;
  };
  for (const hsa_agent_t gpu : gpus()) {
    int total = 0;
    CHECK(ROCP(iterate_info)(&gpu, ROCPROFILER_INFO_KIND_METRIC, count, &total));
    EXPECT(total == 1);
    rocprofiler_pool_properties_t properties{4, sizeof(Entry), on_pool_entry};
    CHECK(ROCP(pool_open)(gpu, tool.features.data(), count_of(tool.features), &tool.pools[gpu.handle], 0,
                          &properties));
  }
}

}  // namespace

extern "C" {

void OnLoadToolProp(rocprofiler_settings_t* settings) {
  say("settings", settings->intercept_mode, settings->code_obj_tracking, settings->trace_local,
      settings->trace_size, settings->timestamp_on);
  tool.is_loaded = true;
  settings->timestamp_on = 1;
  if (tool.style == "pool") open_pools();
  if (tool.style == "trace") {
    static const rocprofiler_parameter_t engines{HSA_VEN_AMD_AQLPROFILE_PARAMETER_NAME_SE_MASK, 0x5};
    tool.features = {
        {.kind = ROCPROFILER_FEATURE_KIND_TRACE, .name = "TT", .parameters = &engines, .parameter_count = 1}};
    tool.features[0].data.result_bytes.copy = true;
    settings->trace_size = 1 << 20;
  }
  if (tool.style == "hsa") {
    settings->hsa_intercepting = 1;
    CHECK(ROCP(set_hsa_callbacks)(
        {on_hsa_event, on_hsa_event, on_hsa_event, on_hsa_event, on_hsa_event, on_hsa_event}, nullptr));
  }
  const auto say_queue = [](hsa_queue_t* queue, void* /*data*/) {
    say("queue", queue->size);
    return HSA_STATUS_SUCCESS;
  };
  CHECK(ROCP(set_queue_callbacks)({on_dispatch, say_queue, say_queue}, nullptr));
}

void OnUnloadTool() {
  if (!tool.is_loaded.exchange(false)) return;
  CHECK(ROCP(remove_queue_callbacks)());
  for (const auto& [gpu, pool] : tool.pools) {
    CHECK(ROCP(pool_flush)(pool));
    CHECK(ROCP(pool_close)(pool));
  }
  say("unloaded");
}

// HIP 5 never shuts the runtime down.
[[gnu::destructor]] void unload_at_exit() { OnUnloadTool(); }

// Omnitrace's way in, where HSA_TOOLS_LIB names this library.
bool OnLoad(void* table, uint64_t version, uint64_t failed_count, const char* const* failed) {
  return FIND(dlopen(getenv("TOOL_ROCPROFILER"), RTLD_LAZY | RTLD_GLOBAL), OnLoad)(table, version,
                                                                                   failed_count, failed);
}

hsa_queue_t* make_profiled_queue() {
  hsa_queue_t* queue = nullptr;
  CHECK(ROCP(queue_create_profiled)(gpus()[0], 256, HSA_QUEUE_TYPE_MULTI, nullptr, nullptr, UINT32_MAX,
                                    UINT32_MAX, &queue));
  return queue;
}

// Each clock must be within the stated error of two readings around the conversion.
void check_clocks(const char* /*argument*/) {
  const auto read = [](clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return static_cast<uint64_t>(time.tv_sec * 1'000'000'000 + time.tv_nsec);
  };
  const std::array clocks{CLOCK_REALTIME, CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_MONOTONIC,
                          CLOCK_MONOTONIC_RAW};
  for (size_t id = 0; id < clocks.size(); ++id) {
    const uint64_t before = read(clocks[id]);
    const uint64_t stamp = read(CLOCK_BOOTTIME);
    const uint64_t after = read(clocks[id]);
    uint64_t value = 0;
    uint64_t error = 0;
    CHECK(ROCP(get_time)(static_cast<rocprofiler_time_id_t>(id), stamp, &value, &error));
    // The raw clock drifts a little meanwhile.
    error += 100'000;
    EXPECT(before <= value + error && value <= after + error && error < 20'000'000);
  }
}
}
