// A client of rocprofiler's version 2, whose functions a script reaches through `call:`, and a plugin of
// rocprofv2. Both print each record as a word and KEY=VALUE fields.

#include <rocprofiler/v2/rocprofiler_plugin.h>
#include <roctracer/roctracer_roctx.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#define EXPECT(condition) ((condition) ? (void)0 : (dprintf(2, "expected that %s\n", #condition), _exit(99)))
#define OK(call) EXPECT(rocprofiler_##call == ROCPROFILER_STATUS_SUCCESS)
#define FAILS(status, call) EXPECT(rocprofiler_##call == ROCPROFILER_STATUS_##status)

namespace {

using Header = const rocprofiler_record_header_t;
constexpr auto kNoReplay = ROCPROFILER_NONE_REPLAY_MODE;

class Line {
 public:
  explicit Line(const char* word) { text_ << word; }
  ~Line() { dprintf(STDOUT_FILENO, "%s\n", text_.str().c_str()); }

  Line& operator()(const std::string& key, const auto& value) {
    text_ << ' ' << key << '=' << value;
    return *this;
  }

 private:
  std::ostringstream text_;
};

std::vector<std::string> words_in(const char* list) {
  std::vector<std::string> words;
  std::istringstream stream(list);
  for (std::string word; std::getline(stream, word, ',');) words.push_back(word);
  return words;
}

std::vector<const char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<const char*> pointers;
  pointers.reserve(words.size());
  for (const std::string& word : words) pointers.push_back(word.c_str());
  return pointers;
}

std::string kernel_name(rocprofiler_kernel_id_t kernel) {
  size_t size = 0;
  const char* name = nullptr;
  OK(query_kernel_info_size(ROCPROFILER_KERNEL_NAME, kernel, &size));
  OK(query_kernel_info(ROCPROFILER_KERNEL_NAME, kernel, &name));
  EXPECT(std::strlen(name) == size);
  std::string copy = name;
  std::free(const_cast<char*>(name));
  return copy;
}

void save(const std::string& path, const void* data, size_t bytes) {
  std::ofstream(path).write(static_cast<const char*>(data), static_cast<std::streamsize>(bytes));
}

void print(const rocprofiler_codeobj_symbols_t& list) {
  for (uint64_t at = 0; at < list.count; ++at) {
    const rocprofiler_intercepted_codeobj_t& code = list.symbols[at];
    Line("code")("user", list.userdata)("marker", code.att_marker_id)("uri", code.filepath)(
        "size", code.mem_size)("copied", code.data_size)("loaded", code.clock_start.value)(
        "unloaded", code.clock_end.value);
    if (code.data != nullptr) save("code" + std::to_string(code.att_marker_id), code.data, code.data_size);
  }
}

void print(const rocprofiler_record_profiler_t& record, rocprofiler_session_id_t session,
           rocprofiler_buffer_id_t buffer) {
  const rocprofiler_kernel_properties_t& kernel = record.kernel_properties;
  Line line("kernel");
  line("id", record.header.id.handle)("buffer", buffer.value)("name", kernel_name(record.kernel_id))(
      "gpu", record.gpu_id.handle)("queue", record.queue_id.handle)("index", record.queue_idx.value)(
      "thread", record.thread_id.value)("correlation", record.correlation_id.value)(
      "begin", record.timestamps.begin.value)("end", record.timestamps.end.value)("grid", kernel.grid_size)(
      "workgroup", kernel.workgroup_size)("lds", kernel.lds_size)("scratch", kernel.scratch_size)(
      "vgprs", kernel.arch_vgpr_count)("agprs", kernel.accum_vgpr_count)("wave", kernel.wave_size);
  for (uint64_t at = 0; at < record.counters_count.value; ++at) {
    const auto& [counter, value] = record.counters[at];
    size_t size = 0;
    const char* name = nullptr;
    OK(query_counter_info_size(session, ROCPROFILER_COUNTER_NAME, counter, &size));
    OK(query_counter_info(session, ROCPROFILER_COUNTER_NAME, counter, &name));
    EXPECT(counter.handle != 0 && std::strlen(name) == size);
    line(name, value.value);
  }
}

void print(const rocprofiler_record_tracer_t& record, const char* word) {
  const char* operation = "";
  rocprofiler_tracer_operation_id_t again{};
  if (record.domain != ACTIVITY_DOMAIN_ROCTX) {
    OK(query_tracer_operation_name(record.domain, record.operation_id, &operation));
    if (record.domain != ACTIVITY_DOMAIN_HIP_OPS || record.name == nullptr) {
      OK(tracer_operation_id(record.domain, operation, &again));
      EXPECT(again.id == record.operation_id.id);
    }
  }
  Line{word}("id", record.header.id.handle)("domain", record.domain)("number", record.operation_id.id)(
      "operation", operation)("phase", record.phase)("name", record.name != nullptr ? record.name : "-")(
      "external", record.external_id.id)("gpu", record.agent_id.handle)("thread", record.thread_id.value)(
      "correlation", record.correlation_id.value)("begin", record.timestamps.begin.value)(
      "end", record.timestamps.end.value);
}

void print(const rocprofiler_record_att_tracer_t& record) {
  Line("att")("name", kernel_name(record.kernel_id))("writer", record.writer_id)(
      "engines", record.shader_engine_data_count);
  for (uint64_t engine = 0; engine < record.shader_engine_data_count; ++engine) {
    const auto [data, bytes] = record.shader_engine_data[engine];
    if (data != nullptr)
      save("tokens" + std::to_string(record.writer_id) + "_" + std::to_string(engine), data, bytes);
  }
  print(record.intercept_list);
}

std::atomic<uint64_t> delivered{0};

void on_buffer(Header* record, Header* end, rocprofiler_session_id_t session,
               rocprofiler_buffer_id_t buffer) {
  while (record < end) {
    if (record->kind == ROCPROFILER_PROFILER_RECORD) {
      print(*reinterpret_cast<const rocprofiler_record_profiler_t*>(record), session, buffer);
    } else if (record->kind == ROCPROFILER_TRACER_RECORD) {
      print(*reinterpret_cast<const rocprofiler_record_tracer_t*>(record), "trace");
    } else {
      print(*reinterpret_cast<const rocprofiler_record_att_tracer_t*>(record));
    }
    ++delivered;
    OK(next_record(record, &record, session, buffer));
  }
}

void on_sync(rocprofiler_record_tracer_t record, rocprofiler_session_id_t /*session*/) {
  if (record.domain == ACTIVITY_DOMAIN_ROCTX) {
    const char* message = record.api_data.roctx->args.message;
    EXPECT(std::string(record.name) == (message != nullptr ? message : ""));
    // A client's own markers must not come back to it.
    roctxMarkA("echo");
  } else {
    // The data of both runtimes begins with the correlation id.
    EXPECT(*reinterpret_cast<const uint64_t*>(record.api_data.hip) == record.correlation_id.value);
  }
  print(record, "sync");
}

// One thread at a time uses these.
rocprofiler_session_id_t session;
rocprofiler_buffer_id_t buffer;
rocprofiler_filter_id_t filter;
rocprofiler_session_id_t device_session;
size_t device_counters = 0;
rocprofiler_record_id_t capture;
// It narrows the next filter.
std::string narrowing;

void add_filter(rocprofiler_filter_kind_t kind, rocprofiler_filter_data_t data, size_t count) {
  std::vector<std::string> words = words_in(std::exchange(narrowing, "").c_str());
  rocprofiler_filter_property_t property{};
  if (!words.empty()) {
    property.kind = static_cast<rocprofiler_filter_property_kind_t>(std::stoi(words[0]));
    words.erase(words.begin());
  }
  std::vector<const char*> names = pointers_to(words);
  std::vector<uint64_t> numbers;
  property.name_regex = names.data();
  property.data_count = names.size();
  if (property.kind == ROCPROFILER_FILTER_RANGE) {
    for (const size_t end : {0U, 1U}) property.range[end] = static_cast<uint32_t>(std::stoul(words[end]));
  } else if (property.kind == ROCPROFILER_FILTER_DISPATCH_IDS) {
    for (const std::string& word : words) numbers.push_back(std::stoull(word));
    property.dispatch_ids = reinterpret_cast<decltype(property.dispatch_ids)>(numbers.data());
    property.data_count /= 2;
  }
  OK(create_filter(session, kind, data, count, &filter, property));
  OK(set_filter_buffer(session, filter, buffer));
}

rocprofiler_session_id_t ready_session(rocprofiler_buffer_callback_t callback, size_t size = 4096) {
  rocprofiler_session_id_t made{};
  OK(create_ready_session(kNoReplay, ROCPROFILER_DISPATCH_TIMESTAMPS_COLLECTION, {}, 0, size, callback, &made,
                          {}, nullptr));
  return made;
}

// As a client in C can pass it.
template <class Enum>
Enum unknown() {
  return std::bit_cast<Enum>(77);
}

// With the ids in a record, and with the functions that wait for this callback.
void misuse_callback(Header* record, Header* /*end*/, rocprofiler_session_id_t own,
                     rocprofiler_buffer_id_t own_buffer) {
  const auto& kernel = *reinterpret_cast<const rocprofiler_record_profiler_t*>(record);
  size_t size = 0;
  const char* text = nullptr;
  FAILS(ERROR_KERNEL_INFORMATION_MISSING,
        query_kernel_info_size(unknown<rocprofiler_kernel_info_kind_t>(), kernel.kernel_id, &size));
  FAILS(ERROR_QUEUE_INFORMATION_MISSING,
        query_queue_info_size(ROCPROFILER_QUEUE_SIZE, kernel.queue_id, &size));
  FAILS(ERROR_QUEUE_INFORMATION_MISSING, query_queue_info(ROCPROFILER_QUEUE_SIZE, kernel.queue_id, &text));
  FAILS(ERROR_COUNTER_INFORMATION_MISSING,
        query_counter_info(own, ROCPROFILER_COUNTER_BLOCK_ID, kernel.counters[0].counter_handler, &text));
  FAILS(ERROR_INVALID_ARGUMENTS, query_kernel_info(ROCPROFILER_KERNEL_NAME, kernel.kernel_id, nullptr));
  FAILS(ERROR, flush_data(own, own_buffer));
  FAILS(ERROR, terminate_session(own));
  FAILS(ERROR, destroy_buffer(own, own_buffer));
  FAILS(ERROR, destroy_session(own));
  FAILS(ERROR, finalize());
  Line{"refused"};
}

void misuse_queries() {
  size_t size = 0;
  const char* text = nullptr;
  rocprofiler_tracer_operation_id_t operation{};
  OK(query_agent_info_size(ROCPROFILER_AGENT_NAME, {1}, &size));
  OK(query_agent_info(ROCPROFILER_AGENT_NAME, {1}, &text));
  EXPECT(std::string(text) == "gfx90a" && size == 6);
  FAILS(ERROR_AGENT_NOT_FOUND, query_agent_info(ROCPROFILER_AGENT_NAME, {77}, &text));
  FAILS(ERROR_AGENT_INFORMATION_MISSING,
        query_agent_info_size(unknown<rocprofiler_agent_info_kind_t>(), {1}, &size));
  FAILS(ERROR_QUEUE_NOT_FOUND, query_queue_info(ROCPROFILER_QUEUE_SIZE, {77}, &text));
  FAILS(ERROR_KERNEL_NOT_FOUND, query_kernel_info(ROCPROFILER_KERNEL_NAME, {77}, &text));
  FAILS(ERROR_COUNTER_NOT_FOUND, query_counter_info(session, ROCPROFILER_COUNTER_NAME, {77}, &text));
  FAILS(ERROR_SESSION_NOT_FOUND, query_counter_info_size({77}, ROCPROFILER_COUNTER_NAME, {1}, &size));
  FAILS(ERROR_INVALID_OPERATION_ID, query_tracer_operation_name(ACTIVITY_DOMAIN_HIP_API, {77777}, &text));
  EXPECT(text == nullptr);
  FAILS(ERROR_INVALID_OPERATION_ID, tracer_operation_id(ACTIVITY_DOMAIN_HSA_API, "hipMalloc", &operation));
  FAILS(ERROR_INVALID_DOMAIN_ID, query_tracer_operation_name(ACTIVITY_DOMAIN_KFD_API, {0}, &text));
  FAILS(ERROR_INVALID_DOMAIN_ID, tracer_operation_id(ACTIVITY_DOMAIN_NUMBER, "hipMalloc", &operation));
  FAILS(ERROR_INVALID_ARGUMENTS, tracer_operation_id(ACTIVITY_DOMAIN_HIP_API, nullptr, &operation));
  FAILS(ERROR_INVALID_ARGUMENTS, get_timestamp(nullptr));
  FAILS(ERROR_INVALID_ARGUMENTS, iterate_counters(nullptr));
  rocprofiler_record_header_t header{unknown<rocprofiler_record_kind_t>()};
  Header* next = nullptr;
  FAILS(ERROR_RECORD_CORRUPTED, next_record(&header, &next, session, buffer));
  FAILS(ERROR_BUFFER_NOT_FOUND, next_record(&header, &next, session, {77}));
  FAILS(ERROR_SESSION_NOT_FOUND, next_record(&header, &next, {77}, buffer));
  FAILS(ERROR_INVALID_ARGUMENTS, next_record(nullptr, &next, session, buffer));
}

void misuse_filters() {
  rocprofiler_filter_id_t id{};
  const char* name = "SQ_WAVEZ";
  const auto counters = ROCPROFILER_COUNTERS_COLLECTION;
  const auto timestamps = ROCPROFILER_DISPATCH_TIMESTAMPS_COLLECTION;
  FAILS(ERROR_COUNTER_NOT_FOUND, create_filter(session, counters, {.counters_names = &name}, 1, &id, {}));
  std::vector<const char*> three{"GRBM:0", "GRBM:1", "GRBM:2"};
  FAILS(ERROR_INVALID_ARGUMENTS,
        create_filter(session, counters, {.counters_names = three.data()}, 3, &id, {}));
  FAILS(ERROR_INVALID_ARGUMENTS, create_filter(session, counters, {}, 1, &id, {}));
  FAILS(ERROR_SESSION_FILTER_DATA_MISMATCH, create_filter(session, counters, {}, 0, &id, {}));
  FAILS(ERROR_SESSION_FILTER_DATA_MISMATCH,
        create_filter(session, timestamps, {}, 0, &id,
                      {ROCPROFILER_FILTER_HIP_TRACER_API_FUNCTIONS, {&name}, 1}));
  FAILS(ERROR_AGENT_NOT_FOUND,
        create_filter(session, timestamps, {}, 0, &id, {ROCPROFILER_FILTER_GPU_NAME, {&name}, 1}));
  name = "tick(";
  FAILS(ERROR_INVALID_ARGUMENTS,
        create_filter(session, timestamps, {}, 0, &id, {ROCPROFILER_FILTER_KERNEL_NAMES, {&name}, 1}));
  FAILS(ERROR_INVALID_ARGUMENTS, create_filter(session, timestamps, {}, 0, &id, {ROCPROFILER_FILTER_RANGE}));
  FAILS(ERROR_INVALID_ARGUMENTS, create_filter(session, timestamps, {}, 0, nullptr, {}));
  FAILS(ERROR_SESSION_NOT_FOUND, create_filter({77}, timestamps, {}, 0, &id, {}));
  FAILS(ERROR_FILTER_NOT_SUPPORTED, create_filter(session, {}, {}, 0, &id, {}));
  for (const auto kind :
       {ROCPROFILER_PC_SAMPLING_COLLECTION, ROCPROFILER_SPM_COLLECTION, ROCPROFILER_COUNTERS_SAMPLER})
    FAILS(ERROR_NOT_IMPLEMENTED, create_filter(session, kind, {}, 0, &id, {}));
  rocprofiler_tracer_activity_domain_t domain = ACTIVITY_DOMAIN_KFD_API;
  FAILS(ERROR_INVALID_DOMAIN_ID, create_filter(session, ROCPROFILER_API_TRACE, {&domain}, 1, &id, {}));
  domain = ACTIVITY_DOMAIN_HIP_API;
  FAILS(ERROR_SESSION_FILTER_DATA_MISMATCH, create_filter(session, ROCPROFILER_API_TRACE, {&domain}, 1, &id,
                                                          {ROCPROFILER_FILTER_KERNEL_NAMES, {&name}, 1}));
  for (rocprofiler_att_parameter_t parameter :
       {rocprofiler_att_parameter_t{ROCPROFILER_ATT_COMPUTE_UNIT, {16}},
        {ROCPROFILER_ATT_CAPTURE_MODE, {3}},
        {ROCPROFILER_ATT_MAXVALUE, {0}}})
    FAILS(ERROR_INVALID_ARGUMENTS, create_filter(session, ROCPROFILER_ATT_TRACE_COLLECTION,
                                                 {.att_parameters = &parameter}, 1, &id, {}));
  FAILS(ERROR_FILTER_NOT_FOUND, set_filter_buffer(session, {77}, buffer));
  FAILS(ERROR_FILTER_NOT_FOUND, set_api_trace_sync_callback(session, {77}, on_sync));
  FAILS(ERROR_FILTER_NOT_FOUND, destroy_filter(session, {77}));
}

void misuse_sessions() {
  rocprofiler_session_id_t other{};
  rocprofiler_filter_id_t id{};
  rocprofiler_buffer_id_t small{};
  OK(create_session(kNoReplay, &other));
  FAILS(ERROR_SESSION_MISSING_FILTER, start_session(other));
  OK(create_filter(other, ROCPROFILER_DISPATCH_TIMESTAMPS_COLLECTION, {}, 0, &id, {}));
  FAILS(ERROR_SESSION_MISSING_BUFFER, start_session(other));
  FAILS(ERROR_FILTER_NOT_SUPPORTED, set_api_trace_sync_callback(other, id, on_sync));
  FAILS(ERROR_BUFFER_NOT_FOUND, set_filter_buffer(other, id, {1}));
  FAILS(ERROR_INVALID_ARGUMENTS, create_buffer(other, nullptr, 4096, &small));
  for (const size_t size : {size_t{0}, SIZE_MAX})
    FAILS(ERROR_INCORRECT_SIZE, create_buffer(other, on_buffer, size, &small));
  OK(create_buffer(other, on_buffer, 100, &small));
  FAILS(ERROR_INCORRECT_SIZE, set_filter_buffer(other, id, small));
  FAILS(ERROR_SESSION_MISSING_BUFFER, start_session(other));
  rocprofiler_buffer_property_t interval{ROCPROFILER_BUFFER_PROPERTY_KIND_INTERVAL_FLUSH, UINT64_MAX};
  FAILS(ERROR_INCORRECT_FLUSH_INTERVAL, set_buffer_properties(other, small, &interval, 1));
  OK(destroy_buffer(other, small));
  FAILS(ERROR_BUFFER_NOT_FOUND, flush_data(other, small));
  FAILS(ERROR_BUFFER_NOT_FOUND, destroy_buffer(other, small));
  OK(destroy_filter(other, id));
  FAILS(ERROR_SESSION_MISSING_FILTER, start_session(other));
  OK(destroy_session(other));
  for (const auto function :
       {rocprofiler_start_session, rocprofiler_terminate_session, rocprofiler_destroy_session})
    EXPECT(function(other) == ROCPROFILER_STATUS_ERROR_SESSION_NOT_FOUND);

  const rocprofiler_session_id_t first = ready_session(on_buffer);
  const rocprofiler_session_id_t second = ready_session(on_buffer);
  FAILS(ERROR_SESSION_NOT_ACTIVE, terminate_session(first));
  OK(start_session(first));
  FAILS(ERROR_HAS_ACTIVE_SESSION, start_session(first));
  FAILS(ERROR_HAS_ACTIVE_SESSION, start_session(second));
  FAILS(ERROR_SESSION_NOT_ACTIVE, terminate_session(second));
  OK(destroy_session(first));
  OK(start_session(second));
  OK(destroy_session(second));
}

// These need no rocprofiler_initialize.
void misuse_devices_and_captures() {
  const char* name = "SQ_WAVES";
  rocprofiler_session_id_t id{};
  rocprofiler_device_profile_metric_t metric{};
  FAILS(ERROR_AGENT_NOT_FOUND, device_profiling_session_create(&name, 1, &id, 0, 77));
  FAILS(ERROR_INVALID_ARGUMENTS, device_profiling_session_create(&name, 0, &id, 0, 0));
  OK(device_profiling_session_create(&name, 1, &id, 0, 0));
  FAILS(ERROR_SESSION_NOT_ACTIVE, device_profiling_session_poll(id, &metric));
  FAILS(ERROR_SESSION_NOT_ACTIVE, device_profiling_session_stop(id));
  OK(device_profiling_session_start(id));
  FAILS(ERROR_HAS_ACTIVE_SESSION, device_profiling_session_start(id));
  FAILS(ERROR_INVALID_ARGUMENTS, device_profiling_session_poll(id, nullptr));
  OK(device_profiling_session_destroy(id));
  FAILS(ERROR_SESSION_NOT_FOUND, device_profiling_session_start(id));
  name = "SQ_WAVEZ";
  FAILS(ERROR_COUNTER_NOT_FOUND, device_profiling_session_create(&name, 1, &id, 0, 0));

  rocprofiler_codeobj_symbols_t symbols{};
  FAILS(ERROR_INVALID_ARGUMENTS, codeobj_capture_create(nullptr, ROCPROFILER_CAPTURE_SYMBOLS_ONLY, 0));
  FAILS(ERROR_INVALID_ARGUMENTS, codeobj_capture_get({77}, &symbols));
  for (const auto function : {rocprofiler_codeobj_capture_start, rocprofiler_codeobj_capture_stop,
                              rocprofiler_codeobj_capture_free})
    EXPECT(function({77}) == ROCPROFILER_STATUS_ERROR_INVALID_ARGUMENTS);
}

}  // namespace

extern "C" {

void v2_buffer(const char* size) { OK(create_buffer(session, on_buffer, std::stoul(size), &buffer)); }

// With the buffer of AMD's samples.
void v2_begin(const char* /*argument*/) {
  EXPECT(rocprofiler_version_major() == 9 && rocprofiler_version_minor() == 0);
  OK(initialize());
  OK(create_session(kNoReplay, &session));
  v2_buffer("39321");
}

void v2_narrow(const char* kind_and_values) { narrowing = kind_and_values; }
void v2_timestamps(const char* /*argument*/) {
  add_filter(ROCPROFILER_DISPATCH_TIMESTAMPS_COLLECTION, {}, 0);
}

void v2_counters(const char* list) {
  const std::vector<std::string> words = words_in(list);
  std::vector<const char*> names = pointers_to(words);
  add_filter(ROCPROFILER_COUNTERS_COLLECTION, {.counters_names = names.data()}, names.size());
}

void v2_trace(const char* list) {
  std::vector<rocprofiler_tracer_activity_domain_t> domains;
  for (const std::string& word : words_in(list))
    domains.push_back(static_cast<rocprofiler_tracer_activity_domain_t>(std::stoi(word)));
  add_filter(ROCPROFILER_API_TRACE, {domains.data()}, domains.size());
}

// As NUMBER=VALUE,...
void v2_att(const char* list) {
  std::vector<rocprofiler_att_parameter_t> parameters;
  for (const std::string& word : words_in(list))
    parameters.push_back({static_cast<rocprofiler_att_parameter_name_t>(std::stoi(word)),
                          {static_cast<uint32_t>(std::stoul(word.substr(word.find('=') + 1)))}});
  add_filter(ROCPROFILER_ATT_TRACE_COLLECTION, {.att_parameters = parameters.data()}, parameters.size());
}

void v2_sync(const char* /*argument*/) { OK(set_api_trace_sync_callback(session, filter, on_sync)); }
void v2_start(const char* /*argument*/) { OK(start_session(session)); }
void v2_try_start(const char* /*argument*/) { Line("start")("status", rocprofiler_start_session(session)); }
void v2_flush(const char* id) { OK(flush_data(session, {std::stoul(id)})); }
void v2_terminate(const char* /*argument*/) { OK(terminate_session(session)); }
void v2_drop_filter(const char* /*argument*/) { OK(destroy_filter(session, filter)); }
void v2_drop_buffer(const char* /*argument*/) { OK(destroy_buffer(session, buffer)); }

void v2_end(const char* /*argument*/) {
  OK(destroy_session(session));
  OK(finalize());
}

void v2_interval(const char* ms) {
  rocprofiler_buffer_property_t interval{ROCPROFILER_BUFFER_PROPERTY_KIND_INTERVAL_FLUSH, std::stoul(ms)};
  OK(set_buffer_properties(session, buffer, &interval, 1));
}

void v2_await(const char* count) {
  while (delivered < std::stoul(count)) usleep(1000);
}

// Any thread may take its turn with a session of its own.
void v2_compete(const char* /*argument*/) {
  const rocprofiler_session_id_t own = ready_session(on_buffer);
  const rocprofiler_status_t status = rocprofiler_start_session(own);
  EXPECT(status == ROCPROFILER_STATUS_SUCCESS || status == ROCPROFILER_STATUS_ERROR_HAS_ACTIVE_SESSION);
  OK(flush_data(own, {1}));
  if (status == ROCPROFILER_STATUS_SUCCESS) OK(terminate_session(own));
  OK(destroy_session(own));
}

void v2_list(const char* /*argument*/) {
  OK(iterate_counters([](rocprofiler_counter_info_t counter, const char* gpu, uint32_t index) {
    Line("counter")("gpu", gpu)("index", index)("name", counter.name)(
        "derived", counter.expression != nullptr)("block", counter.block_name)("registers",
                                                                               counter.block_counters);
    return 1;
  }));
}

// The GPU's index, and then the names.
void v2_device_start(const char* list) {
  const std::vector<std::string> words = words_in(list);
  std::vector<const char*> names = pointers_to(words);
  device_counters = names.size() - 1;
  OK(device_profiling_session_create(&names[1], device_counters, &device_session, 0, std::stoi(words[0])));
  OK(device_profiling_session_start(device_session));
}

void v2_device_poll(const char* /*argument*/) {
  std::vector<rocprofiler_device_profile_metric_t> metrics(device_counters);
  OK(device_profiling_session_poll(device_session, metrics.data()));
  Line line("poll");
  for (const auto& metric : metrics) line(metric.metric_name, metric.value.value);
}

void v2_device_end(const char* /*argument*/) {
  OK(device_profiling_session_stop(device_session));
  OK(device_profiling_session_destroy(device_session));
}

void v2_capture(const char* mode) {
  OK(codeobj_capture_create(&capture, static_cast<rocprofiler_codeobj_capture_mode_t>(std::stoi(mode)), 42));
  OK(codeobj_capture_start(capture));
}

void v2_capture_stop(const char* /*argument*/) { OK(codeobj_capture_stop(capture)); }

void v2_capture_print(const char* /*argument*/) {
  rocprofiler_codeobj_symbols_t symbols{};
  OK(codeobj_capture_get(capture, &symbols));
  print(symbols);
  OK(codeobj_capture_free(capture));
}

// It leaves a started session whose callback makes mistakes too.
void v2_make_mistakes(const char* /*argument*/) {
  rocprofiler_timestamp_t now{};
  FAILS(ERROR_NOT_INITIALIZED, get_timestamp(&now));
  FAILS(ERROR_NOT_INITIALIZED, create_session(kNoReplay, &session));
  FAILS(ERROR_NOT_INITIALIZED, start_session({1}));
  FAILS(ERROR_NOT_INITIALIZED, finalize());
  misuse_devices_and_captures();
  v2_begin("");
  FAILS(ERROR_ALREADY_INITIALIZED, initialize());
  OK(get_timestamp(&now));
  Line("now")("ns", now.value);
  for (int status = 0; status >= -39; --status)
    Line("status")("text", std::strlen(rocprofiler_error_str(static_cast<rocprofiler_status_t>(status))));
  misuse_queries();
  misuse_filters();
  misuse_sessions();
  OK(create_buffer(session, misuse_callback, 4096, &buffer));
  v2_counters("SQ_WAVES");
  v2_start("");
}

// For the benchmark: a tool that looks at each dispatch and its name, and prints nothing.
void v2_tally(const char* /*argument*/) {
  OK(initialize());
  session = ready_session(
      [](Header* record, Header* end, rocprofiler_session_id_t own, rocprofiler_buffer_id_t own_buffer) {
        for (; record < end; rocprofiler_next_record(record, &record, own, own_buffer)) {
          const auto& kernel = *reinterpret_cast<const rocprofiler_record_profiler_t*>(record);
          size_t size = 0;
          OK(query_kernel_info_size(ROCPROFILER_KERNEL_NAME, kernel.kernel_id, &size));
          if (kernel.timestamps.end.value != 0) ++delivered;
        }
      },
      1 << 20);
  v2_start("");
}

void v2_say_tally(const char* /*argument*/) { dprintf(STDOUT_FILENO, "%lu records\n", delivered.load()); }

int rocprofiler_plugin_initialize(uint32_t major, uint32_t minor, void* data) {
  Line line("initialize");
  line("major", major)("minor", minor);
  for (const char* name : {"OUTPUT_PATH", "OUT_FILE_NAME", "ROCPROFILER_TRUNCATE_KERNEL_PATH"}) {
    if (const char* value = std::getenv(name)) line(name, value);
  }
  if (std::getenv("ROCPROFILER_COUNTERS") != nullptr) {
    for (const char* name : *static_cast<std::vector<const char*>*>(data)) line(name, 1);
  }
  if (std::getenv("COUNTERS_PATH") != nullptr) line("header", reinterpret_cast<uintptr_t>(data));
  return std::getenv("PLUGIN_FAILS") != nullptr ? -1 : 0;
}

int rocprofiler_plugin_write_buffer_records(Header* begin, Header* end, rocprofiler_session_id_t own,
                                            rocprofiler_buffer_id_t own_buffer) {
  on_buffer(begin, end, own, own_buffer);
  return 0;
}

int rocprofiler_plugin_write_record(rocprofiler_record_tracer_t record) {
  EXPECT(record.api_data.hip != nullptr);
  print(record, "sync");
  return 0;
}

void rocprofiler_plugin_finalize() { Line{"finalize"}; }
}
