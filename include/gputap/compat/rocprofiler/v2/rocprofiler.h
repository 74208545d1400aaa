/* The interface of gputap's librocprofiler64.so.2. It has the names, numbers and layouts of AMD's
 * rocprofiler API 9.0, so that a program built with either header runs on either library.
 * docs/rocprofiler.md lists the differences. */
#ifndef GPUTAP_COMPAT_ROCPROFILER_V2_H
#define GPUTAP_COMPAT_ROCPROFILER_V2_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C */
#include <stddef.h>
#include <stdint.h>

#define ROCPROFILER_VERSION_MAJOR 9
#define ROCPROFILER_VERSION_MINOR 0
#define ROCPROFILER_VERSION_9_0

/* Tools and plugins mark their own entry points with these. */
#define ROCPROFILER_EXPORT __attribute__((visibility("default")))
#define ROCPROFILER_API

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  ROCPROFILER_STATUS_SUCCESS = 0,
  ROCPROFILER_STATUS_ERROR = -1,
  ROCPROFILER_STATUS_ERROR_ALREADY_INITIALIZED = -2,
  ROCPROFILER_STATUS_ERROR_NOT_INITIALIZED = -3,
  ROCPROFILER_STATUS_ERROR_SESSION_MISSING_BUFFER = -4,
  ROCPROFILER_STATUS_ERROR_TIMESTAMP_NOT_APPLICABLE = -5,
  ROCPROFILER_STATUS_ERROR_AGENT_NOT_FOUND = -6,
  ROCPROFILER_STATUS_ERROR_AGENT_INFORMATION_MISSING = -7,
  ROCPROFILER_STATUS_ERROR_QUEUE_NOT_FOUND = -8,
  ROCPROFILER_STATUS_ERROR_QUEUE_INFORMATION_MISSING = -9,
  ROCPROFILER_STATUS_ERROR_KERNEL_NOT_FOUND = -10,
  ROCPROFILER_STATUS_ERROR_KERNEL_INFORMATION_MISSING = -11,
  ROCPROFILER_STATUS_ERROR_COUNTER_NOT_FOUND = -12,
  ROCPROFILER_STATUS_ERROR_COUNTER_INFORMATION_MISSING = -13,
  ROCPROFILER_STATUS_ERROR_TRACER_API_DATA_NOT_FOUND = -14,
  ROCPROFILER_STATUS_ERROR_TRACER_API_DATA_INFORMATION_MISSING = -15,
  ROCPROFILER_STATUS_ERROR_INCORRECT_DOMAIN = -16,
  ROCPROFILER_STATUS_ERROR_SESSION_NOT_FOUND = -17,
  ROCPROFILER_STATUS_ERROR_CORRUPTED_SESSION_BUFFER = -18,
  ROCPROFILER_STATUS_ERROR_RECORD_CORRUPTED = -19,
  ROCPROFILER_STATUS_ERROR_INCORRECT_REPLAY_MODE = -20,
  ROCPROFILER_STATUS_ERROR_SESSION_MISSING_FILTER = -21,
  ROCPROFILER_STATUS_ERROR_INCORRECT_SIZE = -22,
  ROCPROFILER_STATUS_ERROR_INCORRECT_FLUSH_INTERVAL = -23,
  ROCPROFILER_STATUS_ERROR_SESSION_FILTER_DATA_MISMATCH = -24,
  ROCPROFILER_STATUS_ERROR_FILTER_DATA_CORRUPTED = -25,
  ROCPROFILER_STATUS_ERROR_CORRUPTED_LABEL_DATA = -26,
  ROCPROFILER_STATUS_ERROR_RANGE_STACK_IS_EMPTY = -27,
  ROCPROFILER_STATUS_ERROR_PASS_NOT_STARTED = -28,
  ROCPROFILER_STATUS_ERROR_HAS_ACTIVE_SESSION = -29,
  ROCPROFILER_STATUS_ERROR_SESSION_NOT_ACTIVE = -30,
  ROCPROFILER_STATUS_ERROR_FILTER_NOT_FOUND = -31,
  ROCPROFILER_STATUS_ERROR_BUFFER_NOT_FOUND = -32,
  ROCPROFILER_STATUS_ERROR_FILTER_NOT_SUPPORTED = -33,
  ROCPROFILER_STATUS_ERROR_INVALID_ARGUMENTS = -34,
  ROCPROFILER_STATUS_ERROR_INVALID_OPERATION_ID = -35,
  ROCPROFILER_STATUS_ERROR_INVALID_DOMAIN_ID = -36,
  ROCPROFILER_STATUS_ERROR_NOT_IMPLEMENTED = -37,
  ROCPROFILER_STATUS_ERROR_MISMATCHED_EXTERNAL_CORRELATION_ID = -38
} rocprofiler_status_t;

/* ---- Numbers that have a type of their own ---- */

/* clang-format off */
typedef struct { uint64_t handle; } rocprofiler_session_id_t;
typedef struct { uint64_t value; } rocprofiler_buffer_id_t;
typedef struct { uint64_t value; } rocprofiler_filter_id_t;
typedef struct { uint64_t handle; } rocprofiler_record_id_t;
typedef struct { uint64_t handle; } rocprofiler_agent_id_t; /* the driver's node id */
typedef struct { uint64_t handle; } rocprofiler_queue_id_t;
typedef struct { uint64_t value; } rocprofiler_queue_index_t;
typedef struct { uint64_t handle; } rocprofiler_kernel_id_t; /* differs for each dispatch */
typedef struct { uint64_t value; } rocprofiler_kernel_dispatch_id_t;
typedef struct { uint64_t handle; } rocprofiler_counter_id_t;
typedef struct { uint32_t value; } rocprofiler_event_id_t;
typedef struct { uint32_t value; } rocprofiler_thread_id_t;
typedef struct { uint64_t value; } rocprofiler_timestamp_t; /* CLOCK_BOOTTIME nanoseconds */
typedef struct { uint64_t value; } rocprofiler_correlation_id_t;
typedef struct { uint64_t value; } rocprofiler_tracer_activity_correlation_id_t;
typedef struct { uint64_t id; } rocprofiler_tracer_external_id_t;
typedef struct { uint32_t id; } rocprofiler_tracer_operation_id_t;
typedef struct { double value; } rocprofiler_counter_value_t;
typedef struct { double value; } rocprofiler_record_counter_value_t;
typedef struct { uint64_t value; } rocprofiler_record_counters_instances_count_t;
typedef struct { uint16_t value; } rocprofiler_record_spm_counters_instances_count_t;
/* clang-format on */

/* ---- Starting ---- */

uint32_t rocprofiler_version_major(void);
uint32_t rocprofiler_version_minor(void);
/* A function that fails also says why on standard error. */
const char* rocprofiler_error_str(rocprofiler_status_t status);

/* Device profiling, code object capture and the names of operations work without this. */
rocprofiler_status_t rocprofiler_initialize(void);
/* Terminates the active session, and flushes every buffer. */
rocprofiler_status_t rocprofiler_finalize(void);
rocprofiler_status_t rocprofiler_get_timestamp(rocprofiler_timestamp_t* timestamp);

/* ---- Names. A size leaves out the final NUL. ---- */

typedef enum { ROCPROFILER_CPU_AGENT = 0, ROCPROFILER_GPU_AGENT = 1 } rocprofiler_agent_type_t;
typedef enum { ROCPROFILER_AGENT_NAME = 0, ROCPROFILER_AGENT_TYPE = 1 } rocprofiler_agent_info_kind_t;
typedef enum { ROCPROFILER_QUEUE_SIZE = 0 } rocprofiler_queue_info_kind_t;
typedef enum { ROCPROFILER_KERNEL_NAME = 0 } rocprofiler_kernel_info_kind_t;
typedef enum {
  ROCPROFILER_COUNTER_NAME = 0,
  ROCPROFILER_COUNTER_BLOCK_ID = 2,
  ROCPROFILER_COUNTER_HIERARCHY_LEVEL = 3
} rocprofiler_counter_info_kind_t;

rocprofiler_status_t rocprofiler_query_agent_info_size(rocprofiler_agent_info_kind_t kind,
                                                       rocprofiler_agent_id_t agent, size_t* size);
rocprofiler_status_t rocprofiler_query_agent_info(rocprofiler_agent_info_kind_t kind,
                                                  rocprofiler_agent_id_t agent, const char** text);
rocprofiler_status_t rocprofiler_query_queue_info_size(rocprofiler_queue_info_kind_t kind,
                                                       rocprofiler_queue_id_t queue, size_t* size);
rocprofiler_status_t rocprofiler_query_queue_info(rocprofiler_queue_info_kind_t kind,
                                                  rocprofiler_queue_id_t queue, const char** text);
rocprofiler_status_t rocprofiler_query_kernel_info_size(rocprofiler_kernel_info_kind_t kind,
                                                        rocprofiler_kernel_id_t kernel, size_t* size);
/* The name is mangled, and is the caller's to free. */
rocprofiler_status_t rocprofiler_query_kernel_info(rocprofiler_kernel_info_kind_t kind,
                                                   rocprofiler_kernel_id_t kernel, const char** text);
rocprofiler_status_t rocprofiler_query_counter_info_size(rocprofiler_session_id_t session,
                                                         rocprofiler_counter_info_kind_t kind,
                                                         rocprofiler_counter_id_t counter, size_t* size);
rocprofiler_status_t rocprofiler_query_counter_info(rocprofiler_session_id_t session,
                                                    rocprofiler_counter_info_kind_t kind,
                                                    rocprofiler_counter_id_t counter, const char** text);

typedef struct {
  const char* name;
  const char* description;
  const char* expression; /* NULL for a hardware counter */
  uint32_t instances_count;
  const char* block_name;
  uint32_t block_counters; /* how many of that block fit in one session */
} rocprofiler_counter_info_t;

/* Its result is ignored. */
typedef int (*rocprofiler_counters_info_callback_t)(rocprofiler_counter_info_t counter, const char* gpu_name,
                                                    uint32_t gpu_index);
rocprofiler_status_t rocprofiler_iterate_counters(rocprofiler_counters_info_callback_t callback);

/* roctracer.h has these too, so one file cannot include both. */
typedef enum {
  ACTIVITY_DOMAIN_HSA_API = 0,
  ACTIVITY_DOMAIN_HSA_OPS = 1,
  ACTIVITY_DOMAIN_HIP_OPS = 2,
  ACTIVITY_DOMAIN_HIP_API = 3,
  ACTIVITY_DOMAIN_KFD_API = 4,
  ACTIVITY_DOMAIN_EXT_API = 5,
  ACTIVITY_DOMAIN_ROCTX = 6,
  ACTIVITY_DOMAIN_HSA_EVT = 7,
  ACTIVITY_DOMAIN_NUMBER = 8
} rocprofiler_tracer_activity_domain_t;

rocprofiler_status_t rocprofiler_query_tracer_operation_name(rocprofiler_tracer_activity_domain_t domain,
                                                             rocprofiler_tracer_operation_id_t operation,
                                                             const char** name);
rocprofiler_status_t rocprofiler_tracer_operation_id(rocprofiler_tracer_activity_domain_t domain,
                                                     const char* name,
                                                     rocprofiler_tracer_operation_id_t* operation);

/* ---- Code objects ---- */

typedef enum {
  ROCPROFILER_CAPTURE_SYMBOLS_ONLY = 0,
  ROCPROFILER_CAPTURE_COPY_MEMORY = 1,
  ROCPROFILER_CAPTURE_COPY_FILE_AND_MEMORY = 2
} rocprofiler_codeobj_capture_mode_t;

typedef struct {
  const char* filepath; /* a file:// or memory:// URI */
  uint64_t base_address;
  uint64_t mem_size;
  const char* data; /* the ELF file, where the mode asks for it */
  uint64_t data_size;
  rocprofiler_timestamp_t clock_start;
  rocprofiler_timestamp_t clock_end; /* 0 while it is loaded */
  uint32_t att_marker_id;
} rocprofiler_intercepted_codeobj_t;

typedef struct {
  const rocprofiler_intercepted_codeobj_t* symbols;
  uint64_t count;
  uint64_t userdata;
} rocprofiler_codeobj_symbols_t;

/* A capture holds each code object that is loaded at some time between its start and its stop. */
rocprofiler_status_t rocprofiler_codeobj_capture_create(rocprofiler_record_id_t* capture,
                                                        rocprofiler_codeobj_capture_mode_t mode,
                                                        uint64_t userdata);
rocprofiler_status_t rocprofiler_codeobj_capture_start(rocprofiler_record_id_t capture);
rocprofiler_status_t rocprofiler_codeobj_capture_stop(rocprofiler_record_id_t capture);
/* The list lasts until the next call of this, or until the capture is freed. */
rocprofiler_status_t rocprofiler_codeobj_capture_get(rocprofiler_record_id_t capture,
                                                     rocprofiler_codeobj_symbols_t* symbols);
rocprofiler_status_t rocprofiler_codeobj_capture_free(rocprofiler_record_id_t capture);

/* ---- Records. What one points to lasts until its callback returns. ---- */

typedef enum {
  ROCPROFILER_PROFILER_RECORD = 0,
  ROCPROFILER_TRACER_RECORD = 1,
  ROCPROFILER_ATT_TRACER_RECORD = 2,
  ROCPROFILER_PC_SAMPLING_RECORD = 3,
  ROCPROFILER_SPM_RECORD = 4,
  ROCPROFILER_COUNTERS_SAMPLER_RECORD = 5
} rocprofiler_record_kind_t;

typedef struct {
  rocprofiler_record_kind_t kind;
  rocprofiler_record_id_t id;
} rocprofiler_record_header_t;

typedef struct {
  rocprofiler_timestamp_t begin;
  rocprofiler_timestamp_t end;
} rocprofiler_record_header_timestamp_t;

typedef struct {
  uint64_t grid_size; /* work-items, of all three dimensions */
  uint64_t workgroup_size;
  uint64_t lds_size;
  uint64_t scratch_size;
  uint64_t arch_vgpr_count;
  uint64_t accum_vgpr_count;
  uint64_t sgpr_count;
  uint64_t wave_size;
  uint64_t signal_handle;
} rocprofiler_kernel_properties_t;

typedef struct {
  rocprofiler_counter_id_t counter_handler;
  rocprofiler_record_counter_value_t value;
} rocprofiler_record_counter_instance_t;

/* A dispatch. */
typedef struct {
  rocprofiler_record_header_t header;
  rocprofiler_kernel_id_t kernel_id;
  rocprofiler_agent_id_t gpu_id;
  rocprofiler_queue_id_t queue_id;
  rocprofiler_record_header_timestamp_t timestamps;
  const rocprofiler_record_counter_instance_t* counters; /* NULL without any */
  rocprofiler_record_counters_instances_count_t counters_count;
  uint32_t xcc_index;
  rocprofiler_kernel_properties_t kernel_properties;
  rocprofiler_thread_id_t thread_id;
  rocprofiler_queue_index_t queue_idx;
  rocprofiler_correlation_id_t correlation_id;
} rocprofiler_record_profiler_t;

typedef enum {
  ROCPROFILER_PHASE_NONE = 0,
  ROCPROFILER_PHASE_ENTER = 1,
  ROCPROFILER_PHASE_EXIT = 2
} rocprofiler_api_tracing_phase_t;

/* Only in the synchronous callback. The types are those of HIP and roctracer. */
typedef struct {
  __extension__ union {
    const struct hip_api_data_s* hip;
    const struct hsa_api_data_s* hsa;
    const struct roctx_api_data_s* roctx;
  };
} rocprofiler_tracer_api_data_t;

/* A call, a marker, or a piece of a device's work. */
typedef struct {
  rocprofiler_record_header_t header;
  rocprofiler_tracer_external_id_t external_id; /* of a ROCTX range that is started and stopped */
  rocprofiler_tracer_activity_domain_t domain;
  rocprofiler_tracer_operation_id_t operation_id;
  rocprofiler_tracer_api_data_t api_data;
  rocprofiler_tracer_activity_correlation_id_t correlation_id;
  rocprofiler_record_header_timestamp_t timestamps;
  rocprofiler_agent_id_t agent_id;
  rocprofiler_queue_id_t queue_id;
  rocprofiler_thread_id_t thread_id;
  rocprofiler_api_tracing_phase_t phase;
  const char* name; /* a kernel's symbol, a marker's message, or NULL */
} rocprofiler_record_tracer_t;

typedef struct {
  void* buffer_ptr; /* NULL for an engine that was not traced */
  uint32_t buffer_size;
} rocprofiler_record_se_att_data_t;

/* A dispatch's thread trace. */
typedef struct {
  rocprofiler_record_header_t header;
  rocprofiler_kernel_id_t kernel_id;
  rocprofiler_agent_id_t gpu_id;
  rocprofiler_queue_id_t queue_id;
  rocprofiler_kernel_properties_t kernel_properties;
  rocprofiler_thread_id_t thread_id;
  rocprofiler_queue_index_t queue_idx;
  uint64_t writer_id; /* the dispatch's number, from 0 */
  rocprofiler_record_se_att_data_t* shader_engine_data;
  uint64_t shader_engine_data_count;
  rocprofiler_codeobj_symbols_t intercept_list; /* its userdata is 1 on gfx9 */
} rocprofiler_record_att_tracer_t;

/* gputap makes none of the next three kinds. Clients name them all the same. */

typedef struct {
  rocprofiler_kernel_dispatch_id_t dispatch_id;
  __extension__ union {
    rocprofiler_timestamp_t timestamp;
    uint64_t cycle;
  };
  uint64_t pc;
  uint32_t se;
  rocprofiler_agent_id_t gpu_id;
} rocprofiler_pc_sample_t;

typedef struct {
  rocprofiler_record_header_t header;
  rocprofiler_pc_sample_t pc_sample;
} rocprofiler_record_pc_sample_t;

typedef struct {
  rocprofiler_record_spm_counters_instances_count_t counters_data[32];
} rocprofiler_record_se_spm_data_t;

typedef struct {
  rocprofiler_record_header_t header;
  rocprofiler_record_header_timestamp_t timestamps;
  rocprofiler_record_se_spm_data_t shader_engine_data[4];
} rocprofiler_record_spm_t;

typedef enum {
  ROCPROFILER_COUNTERS_SAMPLER_PCIE_COUNTERS = 0,
  ROCPROFILER_COUNTERS_SAMPLER_XGMI_COUNTERS = 1
} rocprofiler_counters_sampler_counter_type_t;

typedef struct {
  rocprofiler_counters_sampler_counter_type_t type;
  rocprofiler_record_counter_value_t value;
} rocprofiler_counters_sampler_counter_output_t;

typedef struct {
  rocprofiler_record_header_t header;
  rocprofiler_agent_id_t gpu_id;
  rocprofiler_counters_sampler_counter_output_t* counters;
  uint32_t num_counters;
} rocprofiler_record_counters_sampler_t;

/* ---- Sessions ---- */

typedef enum { ROCPROFILER_NONE_REPLAY_MODE = -1 } rocprofiler_replay_mode_t;

rocprofiler_status_t rocprofiler_create_session(rocprofiler_replay_mode_t replay_mode,
                                                rocprofiler_session_id_t* session);
/* One is active at a time. It needs a filter and a buffer, and can be started again. */
rocprofiler_status_t rocprofiler_start_session(rocprofiler_session_id_t session);
/* Waits up to 2 s for the session's kernels, and flushes its buffers. */
rocprofiler_status_t rocprofiler_terminate_session(rocprofiler_session_id_t session);
rocprofiler_status_t rocprofiler_destroy_session(rocprofiler_session_id_t session);

/* ---- Buffers ---- */

/* Runs on the buffer's own thread: when it is full or flushed, after its interval, and at exit. */
typedef void (*rocprofiler_buffer_callback_t)(const rocprofiler_record_header_t* begin,
                                              const rocprofiler_record_header_t* end,
                                              rocprofiler_session_id_t session,
                                              rocprofiler_buffer_id_t buffer);

/* In milliseconds; 0 for none. */
typedef enum { ROCPROFILER_BUFFER_PROPERTY_KIND_INTERVAL_FLUSH = 0 } rocprofiler_buffer_property_kind_t;

typedef struct {
  rocprofiler_buffer_property_kind_t kind;
  uint64_t value;
} rocprofiler_buffer_property_t;

rocprofiler_status_t rocprofiler_create_buffer(rocprofiler_session_id_t session,
                                               rocprofiler_buffer_callback_t callback, size_t size,
                                               rocprofiler_buffer_id_t* buffer);
rocprofiler_status_t rocprofiler_set_buffer_properties(rocprofiler_session_id_t session,
                                                       rocprofiler_buffer_id_t buffer,
                                                       rocprofiler_buffer_property_t* properties,
                                                       uint32_t count);
rocprofiler_status_t rocprofiler_flush_data(rocprofiler_session_id_t session, rocprofiler_buffer_id_t buffer);
rocprofiler_status_t rocprofiler_next_record(const rocprofiler_record_header_t* record,
                                             const rocprofiler_record_header_t** next,
                                             rocprofiler_session_id_t session,
                                             rocprofiler_buffer_id_t buffer);
rocprofiler_status_t rocprofiler_destroy_buffer(rocprofiler_session_id_t session,
                                                rocprofiler_buffer_id_t buffer);

/* ---- Filters: what to collect ---- */

typedef enum {
  ROCPROFILER_DISPATCH_TIMESTAMPS_COLLECTION = 1,
  ROCPROFILER_COUNTERS_COLLECTION = 2,
  ROCPROFILER_PC_SAMPLING_COLLECTION = 3,
  ROCPROFILER_ATT_TRACE_COLLECTION = 4,
  ROCPROFILER_SPM_COLLECTION = 5,
  ROCPROFILER_API_TRACE = 6,
  ROCPROFILER_COUNTERS_SAMPLER = 7
} rocprofiler_filter_kind_t;

typedef enum {
  ROCPROFILER_ATT_COMPUTE_UNIT = 0,
  ROCPROFILER_ATT_VMID_MASK = 1,
  ROCPROFILER_ATT_MASK = 2,
  ROCPROFILER_ATT_TOKEN_MASK = 3,
  ROCPROFILER_ATT_TOKEN_MASK2 = 4,
  ROCPROFILER_ATT_SE_MASK = 5,
  ROCPROFILER_ATT_SAMPLE_RATE = 6,
  ROCPROFILER_ATT_SIMD_SELECT = 8,
  ROCPROFILER_ATT_OCCUPANCY = 9,
  ROCPROFILER_ATT_BUFFER_SIZE = 10, /* MiB */
  ROCPROFILER_ATT_CAPTURE_MODE = 11,
  ROCPROFILER_ATT_PERF_MASK = 240,
  ROCPROFILER_ATT_PERF_CTRL = 241,
  ROCPROFILER_ATT_PERFCOUNTER = 242,
  ROCPROFILER_ATT_PERFCOUNTER_NAME = 243,
  ROCPROFILER_ATT_MAXVALUE = 244
} rocprofiler_att_parameter_name_t;

typedef struct {
  rocprofiler_att_parameter_name_t parameter_name;
  __extension__ union {
    uint32_t value;
    const char* counter_name;
  };
} rocprofiler_att_parameter_t;

typedef struct {
  const char** counters_names;
  int counters_count;
  uint32_t sampling_rate;
  rocprofiler_agent_id_t* gpu_agent_id;
} rocprofiler_spm_parameter_t;

typedef struct {
  char* name;
  rocprofiler_counters_sampler_counter_type_t type;
} rocprofiler_counters_sampler_counter_input_t;

typedef struct {
  rocprofiler_counters_sampler_counter_input_t* counters;
  int counters_num;
  uint32_t sampling_rate;
  uint32_t sampling_duration;
  uint32_t initial_delay;
  int gpu_agent_index;
} rocprofiler_counters_sampler_parameters_t;

/* The filter's kind says which. */
typedef union {
  rocprofiler_tracer_activity_domain_t* trace_apis;
  const char** counters_names;
  rocprofiler_att_parameter_t* att_parameters;
  rocprofiler_spm_parameter_t* spm_parameters;
  rocprofiler_counters_sampler_parameters_t counters_sampler_parameters;
} rocprofiler_filter_data_t;

/* The first two narrow an API trace, and the others a filter of dispatches. */
typedef enum {
  ROCPROFILER_FILTER_HSA_TRACER_API_FUNCTIONS = 1,
  ROCPROFILER_FILTER_HIP_TRACER_API_FUNCTIONS = 2,
  ROCPROFILER_FILTER_GPU_NAME = 3,
  ROCPROFILER_FILTER_RANGE = 4,
  ROCPROFILER_FILTER_KERNEL_NAMES = 5,
  ROCPROFILER_FILTER_DISPATCH_IDS = 6
} rocprofiler_filter_property_kind_t;

typedef const char* rocprofiler_hip_function_name_t;
typedef const char* rocprofiler_hsa_function_name_t;

/* Both ends are included. */
struct rocprofiler_dispatch_ids_s {
  uint64_t start;
  uint64_t end;
};

/* All zero for none. Dispatches count from 0. */
typedef struct {
  rocprofiler_filter_property_kind_t kind;
  __extension__ union {
    const char** name_regex; /* of kernels or GPUs */
    rocprofiler_hip_function_name_t* hip_functions_names;
    rocprofiler_hsa_function_name_t* hsa_functions_names;
    uint32_t range[2]; /* the first dispatch, and the one after the last */
    struct rocprofiler_dispatch_ids_s* dispatch_ids;
  };
  uint64_t data_count;
} rocprofiler_filter_property_t;

/* Runs on the calling thread, as a call enters and exits, and once for a marker. */
typedef void (*rocprofiler_sync_callback_t)(rocprofiler_record_tracer_t record,
                                            rocprofiler_session_id_t session);

/* Everything is copied. These three take effect when the session is next started. */
rocprofiler_status_t rocprofiler_create_filter(rocprofiler_session_id_t session,
                                               rocprofiler_filter_kind_t kind, rocprofiler_filter_data_t data,
                                               uint64_t data_count, rocprofiler_filter_id_t* filter,
                                               rocprofiler_filter_property_t property);
rocprofiler_status_t rocprofiler_set_filter_buffer(rocprofiler_session_id_t session,
                                                   rocprofiler_filter_id_t filter,
                                                   rocprofiler_buffer_id_t buffer);
/* Calls and markers then go to the callback, and only the devices' work to the buffer. */
rocprofiler_status_t rocprofiler_set_api_trace_sync_callback(rocprofiler_session_id_t session,
                                                             rocprofiler_filter_id_t filter,
                                                             rocprofiler_sync_callback_t callback);

rocprofiler_status_t rocprofiler_destroy_filter(rocprofiler_session_id_t session,
                                                rocprofiler_filter_id_t filter);

/* A session with one filter and its buffer. `sync_callback` may be NULL. */
rocprofiler_status_t rocprofiler_create_ready_session(
    rocprofiler_replay_mode_t replay_mode, rocprofiler_filter_kind_t kind, rocprofiler_filter_data_t data,
    uint64_t data_count, size_t buffer_size, rocprofiler_buffer_callback_t buffer_callback,
    rocprofiler_session_id_t* session, rocprofiler_filter_property_t property,
    rocprofiler_sync_callback_t sync_callback);

/* ---- Counters of a whole GPU ---- */

typedef struct {
  char metric_name[64];
  rocprofiler_counter_value_t value;
} rocprofiler_device_profile_metric_t;

/* `cpu_index` is ignored. */
rocprofiler_status_t rocprofiler_device_profiling_session_create(const char** names, uint64_t count,
                                                                 rocprofiler_session_id_t* session,
                                                                 int cpu_index, int gpu_index);
rocprofiler_status_t rocprofiler_device_profiling_session_start(rocprofiler_session_id_t session);
/* Fills in one metric for each name, with its value since the start. */
rocprofiler_status_t rocprofiler_device_profiling_session_poll(rocprofiler_session_id_t session,
                                                               rocprofiler_device_profile_metric_t* metrics);
rocprofiler_status_t rocprofiler_device_profiling_session_stop(rocprofiler_session_id_t session);
rocprofiler_status_t rocprofiler_device_profiling_session_destroy(rocprofiler_session_id_t session);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*,readability-identifier-naming) */
#endif
