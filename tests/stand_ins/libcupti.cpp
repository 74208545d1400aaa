// Stands in for CUPTI. As there: one subscriber; records are completed in launch order by a flush; an
// incomplete record has the top bit of its kind set; and only a wholly complete buffer is handed back.

#include <array>
#include <atomic>
#include <bitset>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

#include "base/system.h"
#include "stand_ins/cuda_hooks.h"

namespace {

using gputap::clock_ns;
using stand_in::Work;

constexpr uint32_t kIncomplete = 1U << 31;
constexpr size_t kRecordBytes = 224;

struct Buffer {
  uint8_t* data = nullptr;
  size_t size = 0;
  size_t used = 0;
  size_t open = 0;
  bool is_current = true;
};

struct OpenRecord {
  Buffer* buffer;
  uint8_t* record;
  Work work;
  uint64_t submitted_ns;
  uint64_t submitted_ticks;
};

struct State {
  std::recursive_mutex mutex;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  CUpti_TimestampCallbackFunc clock = [] { return clock_ns(CLOCK_REALTIME); };
  std::bitset<256> kinds;
  std::atomic<bool> traces_kernels{false};
  std::deque<Buffer> buffers;
  std::deque<OpenRecord> open;
  size_t dropped = 0;
  bool has_stamps_on_host = false;
  std::atomic<CUpti_CallbackFunc> callback{nullptr};
  std::array<std::array<std::atomic<bool>, 1024>, 8> enabled{};
};
State& state = *new State;
// A thread that is inside a function when its callback goes off keeps that call's id for good.
thread_local uint32_t stuck_id = 0;

bool has_fault(const char* name) { return gputap::environment_value("STAND_IN_FAULT") == name; }

// CUPTI holds launches up while a kind is being enabled, so a window tends to open in the middle of one.
void linger(std::chrono::milliseconds time) {
  static const bool is_slow = has_fault("slow");
  if (is_slow) std::this_thread::sleep_for(time);
}

// NOLINTBEGIN(readability-non-const-parameter): they are written through the casts
void set_kind(uint8_t* record, uint32_t kind) {
  __atomic_store_n(reinterpret_cast<uint32_t*>(record), kind, __ATOMIC_RELEASE);
}

template <class Record>
Record& describe(uint8_t* bytes, const Work& work) {
  auto& record = *reinterpret_cast<Record*>(bytes);
  record.deviceId = work.device;
  record.streamId = work.stream;
  record.correlationId = stuck_id != 0 ? stuck_id : work.correlation;
  if constexpr (requires { record.graphNodeId; }) record.graphNodeId = work.graph_node;
  if constexpr (requires { record.bytes; }) record.bytes = work.bytes;
  return record;
}
// NOLINTEND(readability-non-const-parameter)

void write_record(uint8_t* bytes, const Work& work) {
  if (work.kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
    auto& copy = describe<CUpti_ActivityMemcpy5>(bytes, work);
    const uint8_t host =
        work.is_pinned ? CUPTI_ACTIVITY_MEMORY_KIND_PINNED : CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
    const uint8_t device = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
    copy.copyKind = work.detail;
    copy.srcKind = work.detail == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD ? host : device;
    copy.dstKind = work.detail == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH ? host : device;
  } else if (work.kind == CUPTI_ACTIVITY_KIND_MEMSET) {
    describe<CUpti_ActivityMemset4>(bytes, work);
  } else if (work.kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE) {
    describe<CUpti_ActivityGraphTrace2>(bytes, work).graphId = 2;
  } else if (work.kind == CUPTI_ACTIVITY_KIND_MEMORY2) {
    auto& memory = describe<CUpti_ActivityMemory3>(bytes, work);
    memory.memoryOperationType = static_cast<CUpti_ActivityMemoryOperationType>(work.detail);
    memory.memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
    memory.timestamp = state.clock();
  } else {
    auto& kernel = describe<CUpti_ActivityKernel9>(bytes, work);
    kernel.name = work.name;
    kernel.registersPerThread = 16;
    kernel.gridX = work.is_shaped ? 2 : 1;
    kernel.gridY = work.is_shaped ? 3 : 1;
    kernel.gridZ = work.is_shaped ? 4 : 1;
    kernel.blockX = work.is_shaped ? 8 : 32;
    kernel.blockY = work.is_shaped ? 4 : 1;
    kernel.blockZ = work.is_shaped ? 2 : 1;
    kernel.dynamicSharedMemory = work.is_shaped ? 1024 : 0;
  }
  set_kind(bytes, work.kind | kIncomplete);
}

void submit(const Work& work) {
  const std::lock_guard lock(state.mutex);
  if (work.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
    stand_in::count_kernel(work, state.kinds[work.kind]);
  if (!state.kinds[work.kind]) return;
  if (has_fault("silent") || (has_fault("silent-graphs") && work.graph_node != 0)) return;
  if (has_fault("drop")) return void(++state.dropped);
  if (state.buffers.empty() || !state.buffers.back().is_current ||
      state.buffers.back().used + kRecordBytes > state.buffers.back().size) {
    size_t max_records = 0;
    Buffer& buffer = state.buffers.emplace_back();
    state.request(&buffer.data, &buffer.size, &max_records);
  }
  Buffer& buffer = state.buffers.back();
  write_record(buffer.data + buffer.used, work);
  state.open.push_back({&buffer, buffer.data + buffer.used, work, clock_ns(), state.clock()});
  buffer.used += kRecordBytes;
  ++buffer.open;
}

// A fault takes with it the times that lay on the device.
bool has_times(const Work& work, uint64_t now) {
  if (work.kind == CUPTI_ACTIVITY_KIND_MEMORY2 || now < stand_in::tool.fault_ns) return work.end_ns <= now;
  return state.has_stamps_on_host && work.end_ns < stand_in::tool.fault_ns;
}

// Device times are put on the client's clock afterwards, along a straight line.
void finish_record(const OpenRecord& open) {
  const uint64_t ticks = state.clock();
  const uint64_t now = clock_ns();
  if (has_times(open.work, now) && open.work.kind != CUPTI_ACTIVITY_KIND_MEMORY2 && !has_fault("no-times")) {
    const double rate =
        static_cast<double>(ticks - open.submitted_ticks) / static_cast<double>(now - open.submitted_ns);
    const auto to_ticks = [&](uint64_t ns) {
      return open.submitted_ticks +
             static_cast<uint64_t>(static_cast<double>(ns - std::min(ns, open.submitted_ns)) * rate);
    };
    // Copies and fills have their two times where kernels do.
    const size_t offset = open.work.kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE
                              ? offsetof(CUpti_ActivityGraphTrace2, start)
                              : offsetof(CUpti_ActivityKernel9, start);
    const std::array times{to_ticks(open.work.end_ns - open.work.duration_ns), to_ticks(open.work.end_ns)};
    std::memcpy(open.record + offset, times.data(), sizeof times);
  }
  set_kind(open.record, open.work.kind);
  --open.buffer->open;
}

void report_call(CUpti_CallbackFunc callback, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                 CUpti_CallbackData call) {
  static const bool misses_exits = has_fault("missed-exit");
  thread_local std::bitset<8> is_inside;
  static const bool mutes_driver = has_fault("mute-driver");
  const bool is_on =
      state.enabled.at(domain).at(id) && !(mutes_driver && domain == CUPTI_CB_DOMAIN_DRIVER_API);
  const bool enters = call.callbackSite == CUPTI_API_ENTER;
  const bool was_inside = is_inside[domain];
  is_inside[domain] = enters && is_on;
  if (!enters && was_inside && stuck_id == 0 && (!is_on || (misses_exits && !state.traces_kernels)))
    stuck_id = call.correlationId;
  if (!is_on) return;
  if (stuck_id != 0) call.correlationId = stuck_id;
  callback(nullptr, domain, id, &call);
  if (enters && domain == CUPTI_CB_DOMAIN_RUNTIME_API) linger(std::chrono::milliseconds(10));
}

void call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  const CUpti_CallbackFunc callback = state.callback;
  if (callback == nullptr) return;
  if (domain == CUPTI_CB_DOMAIN_RUNTIME_API || domain == CUPTI_CB_DOMAIN_DRIVER_API)
    return report_call(callback, domain, id, *static_cast<const CUpti_CallbackData*>(data));
  if (state.enabled.at(domain).at(id)) callback(nullptr, domain, id, data);
}

// A constructor function would run before `state` is made, while other threads can be launching.
[[maybe_unused]] const bool is_attached = [] {
  stand_in::tool.callback = call_back;
  stand_in::tool.submit = submit;
  return true;
}();

template <class Change>
CUptiResult locked(Change&& change) {
  const std::lock_guard lock(state.mutex);
  change();
  return CUPTI_SUCCESS;
}

CUptiResult set_traced(CUpti_ActivityKind kind, bool is_traced) {
  return locked([=] {
    state.kinds[kind] = is_traced;
    state.traces_kernels = state.kinds[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL];
    stand_in::tool.traces_whole_graphs = state.kinds[CUPTI_ACTIVITY_KIND_GRAPH_TRACE];
  });
}

}  // namespace

CUptiResult cuptiGetVersion(uint32_t* version) {
  *version = has_fault("future") ? 140000 : has_fault("newer") ? 130500 : 130001;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult /*result*/, const char** text) {
  *text = "a stand-in error";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphId(CUgraph graph, uint32_t* id) {
  *id = static_cast<uint32_t>(std::bit_cast<uintptr_t>(graph));
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphExecId(CUgraphExec graph, uint32_t* id) {
  return cuptiGetGraphId(std::bit_cast<CUgraph>(graph), id);
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t* id) {
  *id = reinterpret_cast<uintptr_t>(node);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char** name) {
  const auto is = [&](CUpti_CallbackDomain its_domain, uint32_t its_id, const char* its_name) {
    if (domain == its_domain && id == its_id) *name = its_name;
    return domain == its_domain && id == its_id;
  };
#define DRIVER(f) is(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_##f, #f)
#define RUNTIME(f) is(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_##f, #f)
  const bool is_known =
      DRIVER(cuLaunchKernel) || DRIVER(cuGraphLaunch) || DRIVER(cuCtxSynchronize) ||
      DRIVER(cuDeviceGetCount) || DRIVER(cuStreamBeginCapture_v2) || DRIVER(cuStreamEndCapture) ||
      DRIVER(cuDevicePrimaryCtxReset_v2) || DRIVER(cuProfilerStart) || DRIVER(cuProfilerStop) ||
      DRIVER(cuGraphInstantiate_v2) || DRIVER(cuStreamQuery) || RUNTIME(cudaStreamQuery_v3020) ||
      RUNTIME(cudaLaunchKernel_v7000) || RUNTIME(cudaGraphLaunch_v10000) ||
      RUNTIME(cudaDeviceSynchronize_v3020) || RUNTIME(cudaGetDeviceCount_v3020) ||
      RUNTIME(cudaMalloc_v3020) || RUNTIME(cudaMemcpy_v3020) || RUNTIME(cudaMemset_v3020) ||
      RUNTIME(cudaFree_v3020) || DRIVER(cuEventCreate) || DRIVER(cuEventRecord) ||
      RUNTIME(cudaEventRecord_v3020) || DRIVER(cuEventQuery) || RUNTIME(cudaEventQuery_v3020) ||
      DRIVER(cuEventSynchronize) || RUNTIME(cudaEventSynchronize_v3020) || DRIVER(cuStreamWaitEvent) ||
      RUNTIME(cudaStreamWaitEvent_v3020) || DRIVER(cuStreamSynchronize) ||
      RUNTIME(cudaStreamSynchronize_v3020);
  return is_known ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* /*user*/) {
  if (state.callback != nullptr || has_fault("taken")) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  *handle = reinterpret_cast<CUpti_SubscriberHandle>(&state);
  state.callback = callback;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle /*handle*/) {
  return locked([] { state.callback = nullptr; });
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle /*handle*/,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  if (id >= state.enabled[0].size()) return CUPTI_ERROR_INVALID_PARAMETER;
  state.enabled.at(domain)[id] = enable != 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle /*handle*/,
                              CUpti_CallbackDomain domain) {
  for (std::atomic<bool>& enabled : state.enabled.at(domain)) enabled = enable != 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
  return locked([=] { state.clock = clock; });
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t* /*size*/, void* value) {
  if (attribute != CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED) return CUPTI_SUCCESS;
  return locked([=] { state.has_stamps_on_host = *static_cast<uint8_t*>(value) != 0; });
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  return locked([=] {
    state.request = request;
    state.complete = complete;
  });
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  linger(std::chrono::milliseconds(3));
  if (has_fault("slow-start")) std::this_thread::sleep_for(std::chrono::milliseconds(20));
  return set_traced(kind, true);
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) { return set_traced(kind, false); }

// CUPTI refuses a mix of the functions for each subscriber and the others, which gputap uses.
#define REFUSE(name)                                     \
  extern "C" CUptiResult refuse_##name() __asm__(#name); \
  CUptiResult refuse_##name() { return CUPTI_ERROR_INVALID_OPERATION; }
REFUSE(cuptiActivityRegisterCallbacks_v2)
REFUSE(cuptiActivityEnable_v2)
REFUSE(cuptiActivityDisable_v2)
REFUSE(cuptiActivitySetAttribute_v2)

CUptiResult cuptiGetStreamIdEx(CUcontext /*context*/, CUstream stream, uint8_t /*is_per_thread*/,
                               uint32_t* id) {
  *id = stand_in::number_of(stream);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t* id) {
  *id = stand_in::device_of(context);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetContextId(CUcontext context, uint32_t* id) { return cuptiGetDeviceId(context, id); }

CUptiResult cuptiFinalize() {
  return locked([] {
    state.kinds.reset();
    state.callback = nullptr;
  });
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, uint32_t /*stream*/, size_t* dropped) {
  return locked([=] { *dropped = std::exchange(state.dropped, 0); });
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t size, CUpti_Activity** record) {
  uint8_t* next = *record == nullptr ? buffer : reinterpret_cast<uint8_t*>(*record) + kRecordBytes;
  if (next + kRecordBytes > buffer + size) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  const uint32_t kind = __atomic_load_n(reinterpret_cast<uint32_t*>(next), __ATOMIC_ACQUIRE);
  if (kind == 0 || (kind & kIncomplete) != 0) return CUPTI_ERROR_INVALID_KIND;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
  return locked([=] {
    for (; !state.open.empty() && (flags != 0 || has_times(state.open.front().work, clock_ns()));
         state.open.pop_front()) {
      finish_record(state.open.front());
    }
    for (; !state.buffers.empty() && state.buffers.front().open == 0; state.buffers.pop_front()) {
      const Buffer& buffer = state.buffers.front();
      state.complete(nullptr, 0, buffer.data, buffer.size, buffer.used);
    }
    if (!state.buffers.empty()) state.buffers.back().is_current = false;
  });
}
