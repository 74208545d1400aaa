// Makes the calls of roctracer's two best-known clients, in their order and with their buffer sizes. A script
// reaches these functions through `call:`. Each record is printed with the call that it was tied to.

#include <roctracer/roctracer_ext.h>
#include <roctracer/roctracer_hip.h>
#include <roctracer/roctracer_roctx.h>
#include <unistd.h>

#include <atomic>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>

#define EXPECT(condition) ((condition) ? (void)0 : (dprintf(2, "expected that %s\n", #condition), _exit(99)))

namespace {

struct Seen {
  std::mutex mutex;
  std::map<uint64_t, std::string> calls;
  std::atomic<uint64_t> last_launched{0};
  std::atomic<uint64_t> last_finished{0};
};

Seen& seen = *new Seen;
roctracer_pool_t* kineto_pool = nullptr;

void on_hip_call(uint32_t function, const hip_api_data_t& data) {
  std::string text = roctracer_op_string(ACTIVITY_DOMAIN_HIP_API, function, 0);
  if (function == HIP_API_ID_hipLaunchKernel)
    text += ":" + std::to_string(data.args.hipLaunchKernel.numBlocks.x);
  const std::lock_guard lock(seen.mutex);
  if (data.phase == ACTIVITY_API_PHASE_ENTER) {
    EXPECT(seen.calls.emplace(data.correlation_id, text).second);
    return;
  }
  EXPECT(data.phase == ACTIVITY_API_PHASE_EXIT && seen.calls.at(data.correlation_id) == text);
  dprintf(1, "exit %s\n", text.c_str());
  if (function == HIP_API_ID_hipLaunchKernel || function == HIP_API_ID_hipGraphLaunch)
    seen.last_launched = std::max(seen.last_launched.load(), data.correlation_id);
}

void on_call(uint32_t domain, uint32_t function, const void* data, void* /*argument*/) {
  if (domain == ACTIVITY_DOMAIN_HIP_API)
    return on_hip_call(function, *static_cast<const hip_api_data_t*>(data));
  const char* message = static_cast<const roctx_api_data_t*>(data)->args.message;
  dprintf(1, "marker %u %s\n", function, message != nullptr ? message : "-");
}

// roctracer's hsa_api_data_t, with the arguments of hsa_signal_create.
struct SignalCreateData {
  uint64_t correlation_id;
  uint32_t phase;
  uint64_t result;
  int64_t initial_value;
};

void on_signal_create(uint32_t /*domain*/, uint32_t /*function*/, const void* data, void* /*argument*/) {
  const auto& call = *static_cast<const SignalCreateData*>(data);
  dprintf(1, "hsa_signal_create %u %" PRId64 "\n", call.phase, call.initial_value);
}

void print_work(const roctracer_record_t& record) {
  const std::lock_guard lock(seen.mutex);
  const auto call = seen.calls.find(record.correlation_id);
  const bool is_kernel = record.op == HIP_OP_ID_DISPATCH && record.domain == ACTIVITY_DOMAIN_HIP_OPS;
  const std::string what = !is_kernel                      ? std::to_string(record.bytes)
                           : record.kernel_name != nullptr ? record.kernel_name
                                                           : "-";
  dprintf(1, "work %s %s %s %d %" PRIu64 " %" PRIu64 "\n",
          roctracer_op_string(record.domain, record.op, record.kind), what.c_str(),
          call != seen.calls.end() ? call->second.c_str() : "-", record.device_id, record.begin_ns,
          record.end_ns);
  seen.last_finished = std::max(seen.last_finished.load(), record.correlation_id);
}

// With an argument, it is slow.
void on_buffer(const char* begin, const char* end, void* is_slow) {
  if (is_slow != nullptr) usleep(2000);
  for (const auto* record = reinterpret_cast<const roctracer_record_t*>(begin);
       record != reinterpret_cast<const void*>(end);) {
    if (record->domain == ACTIVITY_DOMAIN_EXT_API) {
      dprintf(1, "external %" PRIu64 " %" PRIu64 "\n", record->external_id, record->correlation_id);
    } else if (record->domain == ACTIVITY_DOMAIN_HIP_API || record->domain == ACTIVITY_DOMAIN_HSA_API) {
      EXPECT(record->process_id == static_cast<uint32_t>(getpid()) && record->begin_ns <= record->end_ns);
      dprintf(1, "call %s %" PRIu64 " %u\n", roctracer_op_string(record->domain, record->op, 0),
              record->correlation_id, record->thread_id);
    } else {
      print_work(*record);
    }
    EXPECT(roctracer_next_record(record, &record) == 0);
  }
}

// A flush does not wait for the GPU, so both clients go on until their last launch has come.
void flush_until_complete(roctracer_pool_t* pool) {
  EXPECT(hipDeviceSynchronize() == hipSuccess);
  for (int tries = 0; tries == 0 || (tries < 5000 && seen.last_finished < seen.last_launched); ++tries) {
    EXPECT((pool != nullptr ? roctracer_flush_activity_expl(pool) : roctracer_flush_activity()) == 0);
    usleep(1000);
  }
}

void allocate_aloud(char** start, size_t size, void* /*argument*/) {
  dprintf(1, "allocator %zu\n", size);
  std::free(*start);
  *start = size != 0 ? static_cast<char*>(std::malloc(size)) : nullptr;
}

}  // namespace

extern "C" {

void kineto_start(const char* /*argument*/) {
  if (kineto_pool == nullptr) {
    EXPECT(roctracer_set_properties(ACTIVITY_DOMAIN_HIP_API, nullptr) == 0);
    EXPECT(roctracer_enable_domain_callback(ACTIVITY_DOMAIN_HIP_API, on_call, nullptr) == 0);
    for (const char* name :
         {"hipGetDevice", "hipSetDevice", "hipGetLastError", "hipEventRecord", "hipGetDeviceCount"}) {
      uint32_t function = 0;
      EXPECT(roctracer_op_code(ACTIVITY_DOMAIN_HIP_API, name, &function, nullptr) == 0);
      EXPECT(roctracer_disable_op_callback(ACTIVITY_DOMAIN_HIP_API, function) == 0);
    }
    const roctracer_properties_t unused{.buffer_size = 0x1000};
    const roctracer_properties_t used{.buffer_size = 0x4000, .buffer_callback_fun = on_buffer};
    EXPECT(roctracer_open_pool(&unused) == 0 && roctracer_open_pool_expl(&used, &kineto_pool) == 0);
    EXPECT(roctracer_enable_domain_activity_expl(ACTIVITY_DOMAIN_HCC_OPS, kineto_pool) == 0);
  }
  roctracer_start();
}

void kineto_stop(const char* /*argument*/) {
  flush_until_complete(kineto_pool);
  roctracer_stop();
}

void kineto_end(const char* /*argument*/) {
  EXPECT(roctracer_disable_domain_callback(ACTIVITY_DOMAIN_HIP_API) == 0);
  EXPECT(roctracer_disable_domain_activity(ACTIVITY_DOMAIN_HCC_OPS) == 0);
  EXPECT(roctracer_close_pool_expl(kineto_pool) == 0);
}

void proton_start(const char* /*argument*/) {
  EXPECT(roctracer_enable_domain_callback(ACTIVITY_DOMAIN_ROCTX, on_call, nullptr) == 0);
  EXPECT(roctracer_enable_domain_callback(ACTIVITY_DOMAIN_HIP_API, on_call, nullptr) == 0);
  const roctracer_properties_t properties{.buffer_size = 64 << 20, .buffer_callback_fun = on_buffer};
  EXPECT(roctracer_open_pool(&properties) == 0);
  EXPECT(roctracer_enable_domain_activity(ACTIVITY_DOMAIN_HIP_OPS) == 0);
  roctracer_start();
}

void proton_stop(const char* /*argument*/) {
  flush_until_complete(nullptr);
  roctracer_stop();
  EXPECT(roctracer_disable_domain_callback(ACTIVITY_DOMAIN_HIP_API) == 0);
  EXPECT(roctracer_disable_domain_callback(ACTIVITY_DOMAIN_ROCTX) == 0);
  EXPECT(roctracer_disable_domain_activity(ACTIVITY_DOMAIN_HIP_OPS) == 0);
  EXPECT(roctracer_close_pool() == 0);
}

// The smallest pool there is, from the client's allocator, with a slow callback.
void open_slow_pool(const char* /*argument*/) {
  const roctracer_properties_t properties{.buffer_size = 128,
                                          .alloc_fun = allocate_aloud,
                                          .buffer_callback_fun = on_buffer,
                                          .buffer_callback_arg = &seen};
  EXPECT(roctracer_open_pool(&properties) == 0);
}

void record_function(const char* name) {
  const activity_domain_t domain = name[1] == 'i' ? ACTIVITY_DOMAIN_HIP_API : ACTIVITY_DOMAIN_HSA_API;
  uint32_t function = 0;
  EXPECT(roctracer_op_code(domain, name, &function, nullptr) == 0 &&
         roctracer_enable_op_activity(domain, function) == 0);
}

void record_hsa_copies(const char* /*argument*/) {
  EXPECT(roctracer_enable_op_activity(ACTIVITY_DOMAIN_HSA_OPS, HSA_OP_ID_COPY) == 0);
}

void watch_signal_create(const char* /*argument*/) {
  uint32_t function = 0;
  EXPECT(roctracer_op_code(ACTIVITY_DOMAIN_HSA_API, "hsa_signal_create", &function, nullptr) == 0);
  EXPECT(roctracer_enable_op_callback(ACTIVITY_DOMAIN_HSA_API, function, on_signal_create, nullptr) == 0);
}

void push_id(const char* id) { EXPECT(roctracer_activity_push_external_correlation_id(std::stoul(id)) == 0); }

void pop_id(const char* /*argument*/) {
  uint64_t id = 1;
  const roctracer_status_t status = roctracer_activity_pop_external_correlation_id(&id);
  dprintf(1, "popped %d %" PRIu64 "\n", status, id);
}

void flush_pool(const char* /*argument*/) { EXPECT(roctracer_flush_activity() == 0); }

void close_pool(const char* /*argument*/) { EXPECT(roctracer_close_pool() == 0); }

void make_mistakes(const char* /*argument*/) {
  uint32_t function = 0;
  roctracer_pool_t* other = nullptr;
  const roctracer_properties_t properties{.buffer_size = 1};
  const roctracer_properties_t huge{.buffer_size = SIZE_MAX};
  EXPECT(roctracer_version_major() == 4 && roctracer_version_minor() == 1);
  EXPECT(roctracer_enable_domain_callback(ACTIVITY_DOMAIN_KFD_API, on_call, nullptr) == -2);
  EXPECT(roctracer_enable_domain_callback(ACTIVITY_DOMAIN_HIP_API, nullptr, nullptr) == -3);
  EXPECT(roctracer_enable_op_callback(ACTIVITY_DOMAIN_ROCTX, 5, on_call, nullptr) == -3);
  EXPECT(roctracer_op_code(ACTIVITY_DOMAIN_HIP_API, "hipNothing", &function, nullptr) == -3 &&
         *roctracer_error_string() != '\0');
  EXPECT(roctracer_enable_domain_activity(ACTIVITY_DOMAIN_HIP_OPS) == -4 &&
         roctracer_default_pool() == nullptr);
  EXPECT(roctracer_flush_activity() == 0 && roctracer_close_pool() == 0);
  EXPECT(roctracer_open_pool(&huge) == -6 && roctracer_open_pool(&properties) == 0);
  EXPECT(roctracer_open_pool(&properties) == -5 && roctracer_open_pool_expl(&properties, &other) == 0);
  roctracer_pool_t* first = roctracer_default_pool_expl(other);
  EXPECT(first != other && roctracer_default_pool() == other && roctracer_close_pool_expl(first) == 0);
  EXPECT(roctracer_flush_activity_expl(first) == -3);
  EXPECT(roctracer_enable_domain_callback(ACTIVITY_DOMAIN_HSA_EVT, on_call, nullptr) == -8);
}
}
