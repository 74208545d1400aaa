// Makes the calls of PAPI and RDC in their order, and then every mistake.

#include <sys/stat.h>

#include <array>
#include <latch>
#include <map>
#include <mutex>
#include <semaphore>

#include "programs/rocprofiler_v1_client.h"

using namespace v1_client;

namespace {

struct Papi {
  // PAPI holds it in its handler, and around most of its calls.
  std::mutex mutex;
  bool intercepts = false;
  Features features;
  std::map<uint64_t, rocprofiler_pool_t*> pools;
  int started = 0;
  // By thread. It reads these with no flush.
  std::map<uint32_t, std::vector<uint64_t>> totals;
};

struct Payload {
  uint32_t thread;
  rocprofiler_group_t group;
};

struct Standalone {
  Features features;
  rocprofiler_t* context = nullptr;
  rocprofiler_properties_t properties{};
};

Papi& papi = *new Papi;
thread_local Standalone own;
// RDC takes one value at a time from each GPU.
std::array<std::mutex, 2> rdc_turns;

void set_unless_file(const char* variable, const std::string& path) {
  struct stat status {};
  const char* value = getenv(variable);
  if (value == nullptr || stat(value, &status) != 0) setenv(variable, path.c_str(), 1);
}

size_t device_of_thread() {
  int device = 0;
  if (void* get = dlsym(RTLD_DEFAULT, "hipGetDevice")) reinterpret_cast<int (*)(int*)>(get)(&device);
  return static_cast<size_t>(device);
}

hsa_agent_t gpu_of_thread() { return gpus().at(device_of_thread()); }

void say_values() {
  CHECK(ROCP(read)(own.context, 0));
  CHECK(ROCP(get_data)(own.context, 0));
  CHECK(ROCP(get_metrics)(own.context));
  say("values", values_of(own.features));
}

void open_and_start(const char* names, uint32_t mode) {
  own.features = metrics(names);
  CHECK(ROCP(open)(gpu_of_thread(), own.features.data(), count_of(own.features), &own.context, mode,
                   &own.properties));
  CHECK(ROCP(start)(own.context, 0));
}

void close_with_queue() {
  CHECK(ROCP(close)(own.context));
  CHECK(HSA(queue_destroy)(own.properties.queue));
}

hsa_status_t on_dispatch(const rocprofiler_callback_data_t* data, void* /*argument*/,
                         rocprofiler_group_t* group) {
  rocprofiler_pool_entry_t entry{};
  CHECK(ROCP(pool_fetch)(papi.pools.at(data->agent.handle), &entry));
  CHECK(ROCP(get_group)(entry.context, 0, group));
  EXPECT(data->record == nullptr);
  const std::lock_guard lock(papi.mutex);
  *static_cast<Payload*>(entry.payload) = {data->thread_id, *group};
  return HSA_STATUS_SUCCESS;
}

bool on_finished(const rocprofiler_pool_entry_t* entry, void* /*argument*/) {
  // A slow handler must not change what is read.
  usleep(200);
  const std::lock_guard lock(papi.mutex);
  auto& payload = *static_cast<Payload*>(entry->payload);
  CHECK(ROCP(group_get_data)(&payload.group));
  CHECK(ROCP(get_metrics)(payload.group.context));
  std::vector<uint64_t>& totals = papi.totals[payload.thread];
  totals.resize(papi.features.size());
  for (size_t at = 0; at < totals.size(); ++at) totals[at] += papi.features[at].data.result_int64;
  return false;
}

void start_intercepting(const char* names) {
  const std::lock_guard lock(papi.mutex);
  if (papi.pools.empty()) {
    papi.features = metrics(names);
    rocprofiler_pool_properties_t properties{128, sizeof(Payload), on_finished};
    for (const hsa_agent_t gpu : gpus())
      CHECK(ROCP(pool_open)(gpu, papi.features.data(), count_of(papi.features), &papi.pools[gpu.handle], 0,
                            &properties));
    CHECK(ROCP(set_queue_callbacks)({on_dispatch}, &papi));
  }
  if (papi.started++ == 0) CHECK(ROCP(start_queue_callbacks)());
}

void tell(const char* mistake, hsa_status_t status) {
  dprintf(1, "%s|%#x|%s\n", mistake, status, status != HSA_STATUS_SUCCESS ? last_error() : "");
}

hsa_status_t try_to_open(Features features, hsa_agent_t agent = gpus()[0], uint32_t mode = 0) {
  rocprofiler_t* context = nullptr;
  rocprofiler_properties_t properties{.queue_depth = 100};
  const hsa_status_t status =
      ROCP(open)(agent, features.data(), count_of(features), &context, mode, &properties);
  CHECK(ROCP(close)(context));
  return status;
}

void make_mistakes_in_opening() {
  for (const char* names : {"SQ_WAVEZ", "SQ_WAVES,sq_waves", "TCC_HIT[32]", "cache", "CU_NUM", "NO_BLOCK:1",
                            "SQ:2,SQ:3,SQ:4,SQ:5,SQ:6,SQ:7,SQ:8,SQ:9,SQ:10"})
    tell(names, try_to_open(metrics(names)));
  const rocprofiler_parameter_t unit{HSA_VEN_AMD_AQLPROFILE_PARAMETER_NAME_COMPUTE_UNIT_TARGET, 16};
  tell("no name", try_to_open({{}}));
  tell("spm", try_to_open({{.kind = ROCPROFILER_FEATURE_KIND_SPM_MOD}}));
  tell("trace and metric", try_to_open({metrics("SQ_WAVES")[0], {.kind = ROCPROFILER_FEATURE_KIND_TRACE}}));
  tell("unit",
       try_to_open({{.kind = ROCPROFILER_FEATURE_KIND_TRACE, .parameters = &unit, .parameter_count = 1}}));
  tell("cpu", try_to_open({}, agents_of(HSA_DEVICE_TYPE_CPU)[0]));
  tell("no agent", try_to_open({}, {1}));
  tell("mode", try_to_open({}, gpus()[0], ROCPROFILER_MODE_CREATEQUEUE));
  tell("no queue", try_to_open({}, gpus()[0], ROCPROFILER_MODE_STANDALONE));
  tell("depth", try_to_open({}, gpus()[0], 3));
  tell("no place", ROCP(open)(gpus()[0], nullptr, 0, nullptr, 0, nullptr));
}

void make_mistakes_with_contexts() {
  Features features = metrics("SQ_WAVES");
  rocprofiler_properties_t properties{new_queue(gpus()[0])};
  rocprofiler_t* first = nullptr;
  rocprofiler_t* second = nullptr;
  rocprofiler_t* for_dispatch = nullptr;
  for (rocprofiler_t** context : {&first, &second, &for_dispatch})
    CHECK(ROCP(open)(gpus()[0], features.data(), 1, context, context != &for_dispatch ? 1 : 0, &properties));
  tell("read first", ROCP(read)(first, 0));
  tell("stop first", ROCP(stop)(first, 0));
  tell("group", ROCP(start)(first, 1));
  tell("no group", ROCP(group_start)(nullptr));
  CHECK(ROCP(start)(first, 0));
  tell("data first", ROCP(get_data)(first, 0));
  tell("metrics first", ROCP(get_metrics)(first));
  tell("second start", ROCP(start)(second, 0));
  tell("not standalone", ROCP(start)(for_dispatch, 0));
  tell("no dispatch", ROCP(get_data)(for_dispatch, 0));
  CHECK(HSA(queue_destroy)(properties.queue));
  tell("queue gone", ROCP(stop)(first, 0));
  for (rocprofiler_t* context : {first, second, for_dispatch}) CHECK(ROCP(close)(context));
  tell("closed", ROCP(close)(first));
}

void make_mistakes_with_pools() {
  rocprofiler_pool_t* pool = nullptr;
  rocprofiler_pool_properties_t properties{0, 0, on_finished};
  tell("no entries", ROCP(pool_open)(gpus()[0], nullptr, 0, &pool, 0, &properties));
  properties.num_entries = 1;
  CHECK(ROCP(pool_open)(gpus()[0], nullptr, 0, &pool, 0, &properties));
  rocprofiler_pool_entry_t entry{};
  CHECK(ROCP(pool_fetch)(pool, &entry));
  tell("pool's context", ROCP(close)(entry.context));
  tell("pool as context", ROCP(close)(pool));
  CHECK(ROCP(pool_close)(pool));
  tell("closed pool", ROCP(pool_fetch)(pool, &entry));
  tell("closed pool's context", ROCP(reset)(entry.context, 0));
}

}  // namespace

extern "C" {

void papi_init(const char* /*argument*/) {
  const std::string root = getenv("PAPI_ROCM_ROOT");
  papi.intercepts = getenv("ROCP_HSA_INTERCEPT") != nullptr;
  set_unless_file("HSA_TOOLS_LIB", root + "/lib/librocprofiler64.so.1");
  set_unless_file("ROCP_METRICS", root + "/lib/rocprofiler/metrics.xml");
  EXPECT(FIND(dlopen((root + "/lib/libhsa-runtime64.so").c_str(), RTLD_NOW | RTLD_GLOBAL), hsa_init)() ==
         HSA_STATUS_SUCCESS);
  void* library = dlopen(getenv("HSA_TOOLS_LIB"), RTLD_NOW | RTLD_GLOBAL);
  EXPECT(library != nullptr && FIND(library, rocprofiler_iterate_info) != nullptr);
}

void papi_list(const char* /*argument*/) {
  const auto print = [](rocprofiler_info_data_t info, void* /*data*/) {
    const auto& metric = info.metric;
    say("metric", metric.name, info.agent_index, metric.instances,
        metric.expr != nullptr ? "derived" : metric.block_name, metric.block_counters);
    return HSA_STATUS_SUCCESS;
  };
  for (const hsa_agent_t gpu : gpus()) {
    uint32_t count = 0;
    CHECK(ROCP(iterate_info)(&gpu, ROCPROFILER_INFO_KIND_METRIC, print, nullptr));
    CHECK(ROCP(get_info)(&gpu, ROCPROFILER_INFO_KIND_METRIC_COUNT, &count));
    say("count", count);
  }
}

void papi_start(const char* names) {
  own.properties = {.queue_depth = 128};
  papi.intercepts ? start_intercepting(names) : open_and_start(names, 7);
}

void papi_read(const char* /*argument*/) {
  if (!papi.intercepts) return say_values();
  const std::lock_guard lock(papi.mutex);
  std::string text;
  for (const uint64_t total : papi.totals[static_cast<uint32_t>(gettid())])
    text += std::to_string(total) + " ";
  say("values", text);
}

void papi_stop(const char* /*argument*/) {
  const std::lock_guard lock(papi.mutex);
  if (papi.intercepts) return --papi.started == 0 ? CHECK(ROCP(stop_queue_callbacks)()) : void();
  CHECK(ROCP(stop)(own.context, 0));
  close_with_queue();
}

// The handler then waits for the program.
void papi_lock(const char* /*argument*/) { papi.mutex.lock(); }
void papi_unlock(const char* /*argument*/) { papi.mutex.unlock(); }

void meet_eight_threads(const char* /*argument*/) {
  static std::latch all(8);
  all.arrive_and_wait();
}

void rdc_start(const char* name) {
  rdc_turns.at(device_of_thread()).lock();
  own.properties = {new_queue(gpu_of_thread())};
  open_and_start(name, ROCPROFILER_MODE_STANDALONE | ROCPROFILER_MODE_SINGLEGROUP);
}

void rdc_stop(const char* /*argument*/) { CHECK(ROCP(stop)(own.context, 0)); }

void rdc_read(const char* /*argument*/) {
  say_values();
  close_with_queue();
  rdc_turns.at(device_of_thread()).unlock();
}

// By groups, and with a handler.
void start_with_handler(const char* names) {
  static std::binary_semaphore handled(0);
  own.properties = {.queue_depth = 64, .handler_arg = &own.features};
  own.properties.handler = [](rocprofiler_group_t group, void* features) {
    CHECK(ROCP(group_get_data)(&group));
    say("values", values_of(*static_cast<Features*>(features)));
    handled.release();
    return false;
  };
  own.features = metrics(names);
  rocprofiler_group_t group{};
  CHECK(ROCP(open)(gpus()[0], own.features.data(), 1, &own.context, 3, &own.properties));
  CHECK(ROCP(get_group)(own.context, 0, &group));
  EXPECT(group.feature_count == 1 && group.features[0] == own.features.data());
  CHECK(ROCP(group_start)(&group));
  CHECK(ROCP(group_read)(&group));
  handled.acquire();
  CHECK(ROCP(reset)(own.context, 0));
  CHECK(ROCP(group_stop)(&group));
  handled.acquire();
  close_with_queue();
}

void try_counters(const char* names) { tell(names, try_to_open(metrics(names))); }

void try_info(const char* /*argument*/) {
  const auto fail = [](rocprofiler_info_data_t /*info*/, void* /*data*/) {
    return HSA_STATUS_ERROR_EXCEPTION;
  };
  tell("failing callback", ROCP(iterate_info)(nullptr, ROCPROFILER_INFO_KIND_TRACE, fail, nullptr));
}

void try_old_context(const char* /*argument*/) {
  tell("old context", ROCP(read)(own.context, 0));
  CHECK(ROCP(close)(own.context));
}

void make_mistakes(const char* /*argument*/) {
  make_mistakes_in_opening();
  make_mistakes_with_contexts();
  make_mistakes_with_pools();
  CHECK(ROCP(set_queue_callbacks)({}, nullptr));
  tell("second callbacks", ROCP(set_queue_callbacks)({}, nullptr));
  CHECK(ROCP(remove_queue_callbacks)());
  CHECK(ROCP(set_queue_callbacks)({}, nullptr));
  const hsa_agent_t gpu = gpus()[0];
  uint32_t count = 0;
  tell("count of kind", ROCP(get_info)(&gpu, ROCPROFILER_INFO_KIND_METRIC, &count));
  tell("count without agent", ROCP(get_info)(nullptr, ROCPROFILER_INFO_KIND_METRIC_COUNT, &count));
  tell("no callback", ROCP(iterate_info)(&gpu, ROCPROFILER_INFO_KIND_METRIC, nullptr, nullptr));
  tell("query", ROCP(query_info)(&gpu, {}, nullptr, nullptr));
  tell("clock", ROCP(get_time)(static_cast<rocprofiler_time_id_t>(5), 0, nullptr, nullptr));
}
}
