/* The interface of librocprofiler64.so.1, with the names, numbers and layouts of version 1 of AMD's
 * rocprofiler. docs/rocprofiler.md is the guide. Any thread may call any function. */
#ifndef GPUTAP_COMPAT_ROCPROFILER_ROCPROFILER_H
#define GPUTAP_COMPAT_ROCPROFILER_ROCPROFILER_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C */
#include <hsa/amd_hsa_kernel_code.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <hsa/hsa_ven_amd_aqlprofile.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Tools mark their own entry points with these. */
#define ROCPROFILER_EXPORT __attribute__((visibility("default")))
#define ROCPROFILER_API

#define ROCPROFILER_VERSION_MAJOR 8
#define ROCPROFILER_VERSION_MINOR 0

uint32_t rocprofiler_version_major(void);
uint32_t rocprofiler_version_minor(void);

/* Why this thread's last failed call failed, or "". It lasts until the next failure. */
hsa_status_t rocprofiler_error_string(const char** text);

/* ---- Tools ----
 *
 * The library that ROCP_TOOL_LIB names is started inside hsa_init. It exports OnUnloadTool(void), and either
 * OnLoadTool(void) or OnLoadToolProp(rocprofiler_settings_t*). Settings without a comment have no effect. */
typedef struct {
  uint32_t intercept_mode;
  uint32_t code_obj_tracking;
  uint32_t memcopy_tracking;
  uint32_t trace_size;       /* of a thread trace's buffer, in bytes */
  uint32_t trace_local;      /* free a trace's copy with hsa_memory_free, and not with free */
  uint64_t timeout;          /* the longest wait for results, in nanoseconds */
  uint32_t timestamp_on;     /* each dispatch has a record */
  uint32_t hsa_intercepting; /* the HSA callbacks run */
  uint32_t k_concurrent;     /* as timestamp_on */
  uint32_t opt_mode;
  uint32_t obj_dumping;
} rocprofiler_settings_t;

/* ---- Features: what to collect, and the places for the results ---- */

typedef enum {
  ROCPROFILER_FEATURE_KIND_METRIC = 0,
  ROCPROFILER_FEATURE_KIND_TRACE = 1,
  ROCPROFILER_FEATURE_KIND_SPM_MOD = 2,  /* refused */
  ROCPROFILER_FEATURE_KIND_PCSMP_MOD = 4 /* refused */
} rocprofiler_feature_kind_t;

typedef hsa_ven_amd_aqlprofile_parameter_t rocprofiler_parameter_t;

typedef enum {
  ROCPROFILER_DATA_KIND_UNINIT = 0,
  ROCPROFILER_DATA_KIND_INT32 = 1,
  ROCPROFILER_DATA_KIND_INT64 = 2, /* a hardware counter */
  ROCPROFILER_DATA_KIND_FLOAT = 3,
  ROCPROFILER_DATA_KIND_DOUBLE = 4, /* a derived metric */
  ROCPROFILER_DATA_KIND_BYTES = 5   /* a thread trace */
} rocprofiler_data_kind_t;

typedef struct {
  rocprofiler_data_kind_t kind;
  union {
    uint32_t result_int32;
    uint64_t result_int64;
    float result_float;
    double result_double;
    struct {
      void* ptr;
      uint32_t size;
      uint32_t instance_count; /* shader engines */
      /* Set it to get memory of your own: for each engine a 32-bit size, then that many bytes, padded to a
       * multiple of 4. Otherwise `ptr` has the first engine's bytes, until the context is used again. */
      bool copy;
    } result_bytes;
  };
} rocprofiler_data_t;

typedef struct {
  rocprofiler_feature_kind_t kind;
  union {
    const char* name; /* NAME, or NAME[INSTANCE] */
    struct {
      const char* block;
      uint32_t event;
    } counter; /* unused: name it "BLOCK:EVENT" */
  };
  const rocprofiler_parameter_t* parameters; /* of a trace */
  uint32_t parameter_count;
  rocprofiler_data_t data;
} rocprofiler_feature_t;

/* ---- Contexts ---- */

typedef void rocprofiler_t;

/* A context has one group, of all its features. */
typedef struct {
  unsigned index;
  rocprofiler_feature_t** features;
  uint32_t feature_count;
  rocprofiler_t* context;
} rocprofiler_group_t;

/* With none of these, a context is for the dispatch callback to give out. */
typedef enum {
  ROCPROFILER_MODE_STANDALONE = 1,  /* it counts the whole GPU, from start to stop */
  ROCPROFILER_MODE_CREATEQUEUE = 2, /* with that: `queue` gets a new one, which you destroy */
  ROCPROFILER_MODE_SINGLEGROUP = 4  /* always so */
} rocprofiler_mode_t;

/* Runs on another thread, once there are results. What it returns is ignored. */
typedef bool (*rocprofiler_handler_t)(rocprofiler_group_t group, void* arg);

typedef struct {
  hsa_queue_t* queue;
  uint32_t queue_depth;
  rocprofiler_handler_t handler;
  void* handler_arg;
} rocprofiler_properties_t;

/* The context keeps `features`, and writes its results there. Without any, it only times its dispatch. */
hsa_status_t rocprofiler_open(hsa_agent_t agent, rocprofiler_feature_t* features, uint32_t feature_count,
                              rocprofiler_t** context, uint32_t mode, rocprofiler_properties_t* properties);
hsa_status_t rocprofiler_close(rocprofiler_t* context);
/* A standalone context's handler runs for one read or stop, and after this for one more. */
hsa_status_t rocprofiler_reset(rocprofiler_t* context, uint32_t group_index);
hsa_status_t rocprofiler_get_agent(rocprofiler_t* context, hsa_agent_t* agent);
hsa_status_t rocprofiler_group_count(const rocprofiler_t* context, uint32_t* group_count);
hsa_status_t rocprofiler_get_group(rocprofiler_t* context, uint32_t group_index, rocprofiler_group_t* group);

/* For a standalone context. Each takes effect behind the work in its queue. */
hsa_status_t rocprofiler_start(rocprofiler_t* context, uint32_t group_index);
hsa_status_t rocprofiler_read(rocprofiler_t* context, uint32_t group_index);
hsa_status_t rocprofiler_stop(rocprofiler_t* context, uint32_t group_index);

/* Waits for the dispatch, read or stop, and fills in the hardware counters or the trace. */
hsa_status_t rocprofiler_get_data(rocprofiler_t* context, uint32_t group_index);
/* After that, fills in the derived metrics. */
hsa_status_t rocprofiler_get_metrics(const rocprofiler_t* context);

hsa_status_t rocprofiler_group_start(rocprofiler_group_t* group);
hsa_status_t rocprofiler_group_read(rocprofiler_group_t* group);
hsa_status_t rocprofiler_group_stop(rocprofiler_group_t* group);
hsa_status_t rocprofiler_group_get_data(rocprofiler_group_t* group);

/* Gets each shader engine's trace, in host memory. */
typedef hsa_ven_amd_aqlprofile_data_callback_t rocprofiler_trace_data_callback_t;

hsa_status_t rocprofiler_iterate_trace_data(rocprofiler_t* context,
                                            rocprofiler_trace_data_callback_t callback, void* data);

/* ---- Dispatches ---- */

/* Nanoseconds of the HSA system clock. The last three are set just before the handler runs. */
typedef struct {
  uint64_t dispatch;
  uint64_t begin;
  uint64_t end;
  uint64_t complete;
} rocprofiler_dispatch_record_t;

/* `kernel_name` lasts for the life of the process. `packet` and `record` last until the context is closed or
 * has finished its next dispatch, and at least until the handler returns. */
typedef struct {
  hsa_agent_t agent;
  uint32_t agent_index; /* the driver's node id */
  const hsa_queue_t* queue;
  uint64_t queue_index; /* the packet's place */
  uint32_t queue_id;
  hsa_signal_t completion_signal;
  const hsa_kernel_dispatch_packet_t* packet;
  const char* kernel_name;
  uint64_t kernel_object;
  const amd_kernel_code_t* kernel_code;
  uint32_t thread_id;
  const rocprofiler_dispatch_record_t* record; /* NULL without timing */
} rocprofiler_callback_data_t;

/* Runs before the GPU gets the kernel. To profile it, fill in `group` and return success. */
typedef hsa_status_t (*rocprofiler_callback_t)(const rocprofiler_callback_data_t* callback_data,
                                               void* user_data, rocprofiler_group_t* group);

typedef struct {
  rocprofiler_callback_t dispatch;
  hsa_status_t (*create)(hsa_queue_t* queue, void* data);
  hsa_status_t (*destroy)(hsa_queue_t* queue, void* data);
} rocprofiler_queue_callbacks_t;

/* They run from now on: for every queue where ROCP_HSA_INTERCEPT is 1 or 2, and else for profiled ones. */
hsa_status_t rocprofiler_set_queue_callbacks(rocprofiler_queue_callbacks_t callbacks, void* data);
hsa_status_t rocprofiler_remove_queue_callbacks(void);
/* These two resume and pause the dispatch callback. */
hsa_status_t rocprofiler_start_queue_callbacks(void);
hsa_status_t rocprofiler_stop_queue_callbacks(void);

/* As hsa_queue_create. Its dispatches always reach the callback, and have records. */
hsa_status_t rocprofiler_queue_create_profiled(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                                               void (*callback)(hsa_status_t status, hsa_queue_t* source,
                                                                void* data),
                                               void* data, uint32_t private_segment_size,
                                               uint32_t group_segment_size, hsa_queue_t** queue);

typedef enum {
  ROCPROFILER_TIME_ID_CLOCK_REALTIME = 0,
  ROCPROFILER_TIME_ID_CLOCK_REALTIME_COARSE = 1,
  ROCPROFILER_TIME_ID_CLOCK_MONOTONIC = 2,
  ROCPROFILER_TIME_ID_CLOCK_MONOTONIC_COARSE = 3,
  ROCPROFILER_TIME_ID_CLOCK_MONOTONIC_RAW = 4
} rocprofiler_time_id_t;

/* A record's time on another clock. Either output may be NULL. */
hsa_status_t rocprofiler_get_time(rocprofiler_time_id_t time_id, uint64_t timestamp, uint64_t* value_ns,
                                  uint64_t* error_ns);

/* ---- Pools: contexts for dispatches, used again and again ---- */

typedef void rocprofiler_pool_t;

typedef struct {
  rocprofiler_t* context;
  void* payload; /* yours; zeroed before its first use */
} rocprofiler_pool_entry_t;

/* One runs at a time, and its entry is free afterwards. What it returns is ignored. */
typedef bool (*rocprofiler_pool_handler_t)(const rocprofiler_pool_entry_t* entry, void* arg);

typedef struct {
  uint32_t num_entries;
  uint32_t payload_bytes;
  rocprofiler_pool_handler_t handler;
  void* handler_arg;
} rocprofiler_pool_properties_t;

/* All its contexts write to the one array of features. `mode` is ignored. */
hsa_status_t rocprofiler_pool_open(hsa_agent_t agent, rocprofiler_feature_t* features, uint32_t feature_count,
                                   rocprofiler_pool_t** pool, uint32_t mode,
                                   rocprofiler_pool_properties_t* properties);
/* Waits while every entry is in use. */
hsa_status_t rocprofiler_pool_fetch(rocprofiler_pool_t* pool, rocprofiler_pool_entry_t* entry);
/* Returns once the kernels that have finished have had their handlers. It waits for no other. */
hsa_status_t rocprofiler_pool_flush(rocprofiler_pool_t* pool);
/* Flushes first. */
hsa_status_t rocprofiler_pool_close(rocprofiler_pool_t* pool);

/* ---- What can be collected ---- */

typedef enum {
  ROCPROFILER_INFO_KIND_METRIC = 0,
  ROCPROFILER_INFO_KIND_METRIC_COUNT = 1,
  ROCPROFILER_INFO_KIND_TRACE = 2,
  ROCPROFILER_INFO_KIND_TRACE_COUNT = 3,
  ROCPROFILER_INFO_KIND_TRACE_PARAMETER = 4,      /* refused */
  ROCPROFILER_INFO_KIND_TRACE_PARAMETER_COUNT = 5 /* refused */
} rocprofiler_info_kind_t;

typedef union {
  rocprofiler_info_kind_t info_kind;
  struct {
    const char* trace_name;
  } trace_parameter;
} rocprofiler_info_query_t;

/* The strings last for the life of the process. */
typedef struct {
  uint32_t agent_index; /* the driver's node id */
  rocprofiler_info_kind_t kind;
  union {
    struct {
      const char* name;
      uint32_t instances;
      const char* expr; /* NULL for a hardware counter */
      const char* description;
      const char* block_name;
      uint32_t block_counters; /* how many of the block's fit into a context */
    } metric;
    struct {
      const char* name;
      const char* description;
      uint32_t parameter_count;
    } trace;
    struct {
      uint32_t code;
      const char* trace_name;
      const char* parameter_name;
      const char* description;
    } trace_parameter;
  };
} rocprofiler_info_data_t;

/* Stores one of the two counts, as a uint32_t. */
hsa_status_t rocprofiler_get_info(const hsa_agent_t* agent, rocprofiler_info_kind_t kind, void* data);
/* For each metric or trace, until the callback returns something else than success. A NULL agent stands for
 * every GPU. */
hsa_status_t rocprofiler_iterate_info(const hsa_agent_t* agent, rocprofiler_info_kind_t kind,
                                      hsa_status_t (*callback)(rocprofiler_info_data_t info, void* data),
                                      void* data);
/* Always fails, as AMD's does. */
hsa_status_t rocprofiler_query_info(const hsa_agent_t* agent, rocprofiler_info_query_t query,
                                    hsa_status_t (*callback)(rocprofiler_info_data_t info, void* data),
                                    void* data);

/* ---- HSA callbacks ---- */

typedef enum {
  ROCPROFILER_HSA_CB_ID_ALLOCATE = 0,
  ROCPROFILER_HSA_CB_ID_DEVICE = 1,
  ROCPROFILER_HSA_CB_ID_MEMCOPY = 2,
  ROCPROFILER_HSA_CB_ID_SUBMIT = 3,
  ROCPROFILER_HSA_CB_ID_KSYMBOL = 4,
  ROCPROFILER_HSA_CB_ID_CODEOBJ = 5
} rocprofiler_hsa_cb_id_t;

typedef struct {
  union {
    struct {
      const void* ptr;
      size_t size; /* 0 as it is freed */
      hsa_amd_segment_t segment;
      hsa_amd_memory_pool_global_flag_t global_flag;
      int is_code;
    } allocate;
    /* An agent has got access to the memory. */
    struct {
      hsa_device_type_t type;
      uint32_t id; /* the driver's node id */
      hsa_agent_t agent;
      const void* ptr;
    } device;
    struct {
      const void* dst;
      const void* src;
      size_t size;
    } memcopy;
    struct {
      const void* packet;
      const char* kernel_name; /* NULL unless it is a dispatch */
      hsa_queue_t* queue;
      uint32_t device_type;
      uint32_t device_id;
    } submit;
    struct {
      uint64_t object;
      const char* name; /* NULL on unloading */
      uint32_t name_length;
      int unload;
    } ksymbol;
    struct {
      uint32_t storage_type;
      int storage_file;
      uint64_t memory_base; /* 0 on unloading */
      uint64_t memory_size;
      uint64_t load_base;
      uint64_t load_size;
      uint64_t load_delta;
      uint32_t uri_length;
      char* uri;
      int unload;
    } codeobj;
  };
} rocprofiler_hsa_callback_data_t;

/* Runs on the calling thread, and not for what it calls itself. What it returns is ignored. */
typedef hsa_status_t (*rocprofiler_hsa_callback_fun_t)(rocprofiler_hsa_cb_id_t id,
                                                       const rocprofiler_hsa_callback_data_t* data,
                                                       void* arg);

typedef struct {
  rocprofiler_hsa_callback_fun_t allocate;
  rocprofiler_hsa_callback_fun_t device;
  rocprofiler_hsa_callback_fun_t memcopy;
  rocprofiler_hsa_callback_fun_t submit;
  rocprofiler_hsa_callback_fun_t ksymbol;
  rocprofiler_hsa_callback_fun_t codeobj;
} rocprofiler_hsa_callbacks_t;

/* Replaces all six; any may be NULL. `submit` runs for the queues that the dispatch callback would see. The
 * others need the setting `hsa_intercepting`. */
hsa_status_t rocprofiler_set_hsa_callbacks(rocprofiler_hsa_callbacks_t callbacks, void* arg);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*,readability-identifier-naming) */
#endif
