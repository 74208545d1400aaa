/* gputap's C API: collect kernels, copies and calls from inside a program, on AMD, NVIDIA and OpenCL devices.
 *
 * Link with -lgputap. Any thread may call any function. docs/c-api.md is the guide.
 *
 * Every struct begins with its size, and later versions add fields only at the end. In a struct that you pass
 * in, set `size` to its sizeof and leave at zero what you do not need. */
#ifndef GPUTAP_GPUTAP_H
#define GPUTAP_GPUTAP_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The minor version rises when something is added. */
#define GPUTAP_API_VERSION_MAJOR 1
#define GPUTAP_API_VERSION_MINOR 2

/* The value of a number that is unavailable. An unavailable string is NULL. */
#define GPUTAP_ABSENT32 UINT32_MAX
#define GPUTAP_ABSENT64 UINT64_MAX

typedef enum gputap_status_t {
  GPUTAP_SUCCESS = 0,
  GPUTAP_ERROR_INVALID_ARGUMENT = 1,
  GPUTAP_ERROR_INVALID_HANDLE = 2,
  GPUTAP_ERROR_NOT_INITIALIZED = 3,
  GPUTAP_ERROR_NOT_FOUND = 4,
  GPUTAP_ERROR_IN_USE = 5,
  GPUTAP_ERROR_IN_CALLBACK = 6,
  GPUTAP_ERROR_OUT_OF_RESOURCES = 7,
  GPUTAP_ERROR_UNSUPPORTED = 8
} gputap_status_t;

/* ---- These work at any time, also before gputap_initialize. ---- */

/* The library's API version. Either pointer may be NULL. */
void gputap_version(uint32_t* major, uint32_t* minor);

/* CLOCK_BOOTTIME nanoseconds: the clock of every record. */
uint64_t gputap_timestamp(void);

const char* gputap_status_message(gputap_status_t status);

/* What exactly was wrong in this thread's last failed call, or "". */
const char* gputap_last_error(void);

/* Why something is not being collected. Counts from 0, and gives NULL after the last. */
const char* gputap_notice(size_t position);

/* ---- Starting ---- */

enum {
  GPUTAP_BACKEND_OPENCL = 1 << 0,
  GPUTAP_BACKEND_CUDA = 1 << 1,
  GPUTAP_BACKEND_HSA = 1 << 2, /* HIP and HSA */
  GPUTAP_BACKEND_ALL = 0xffff
};

/* Attaches to the given back ends, and starts their runtimes. One that this machine or program lacks is left
 * out. It sets environment variables while it runs, so call it early, before other threads start. Calls nest.
 */
gputap_status_t gputap_initialize(uint32_t backends);

/* Undoes one gputap_initialize. The last one flushes and destroys the sessions and buffers that are left. */
gputap_status_t gputap_finalize(void);

/* ---- Devices ---- */

enum { GPUTAP_AGENT_OTHER = 0, GPUTAP_AGENT_GPU = 1, GPUTAP_AGENT_CPU = 2 };

/* Its strings stay valid for the life of the process. */
typedef struct gputap_agent_t {
  uint32_t size;
  uint32_t backend;
  uint32_t id;     /* as in records; unique within its back end */
  uint32_t device; /* the application's number for it */
  uint32_t node;   /* AMD's driver node id */
  uint32_t type;
  const char* name;
  const char* vendor;
  const char* architecture;
  const char* driver;
  const char* identity;
  uint32_t compute_units;
  uint32_t clock_mhz;
  uint32_t wave_size;
  uint32_t max_workgroup_size;
  uint64_t lds_bytes;
  uint64_t cache_bytes;
  uint64_t memory_bytes;
} gputap_agent_t;

/* Counts from 0, and gives GPUTAP_ERROR_NOT_FOUND after the last. Set `agent->size` first. */
gputap_status_t gputap_get_agent(size_t position, gputap_agent_t* agent);
gputap_status_t gputap_find_agent(uint32_t backend, uint32_t id, gputap_agent_t* agent);

/* ---- Records ---- */

enum {
  GPUTAP_KIND_DISPATCH = 1 << 0,     /* gputap_dispatch_t */
  GPUTAP_KIND_COPY = 1 << 1,         /* gputap_transfer_t */
  GPUTAP_KIND_FILL = 1 << 2,         /* gputap_transfer_t */
  GPUTAP_KIND_BARRIER = 1 << 3,      /* gputap_barrier_t */
  GPUTAP_KIND_ALLOCATION = 1 << 4,   /* gputap_allocation_t */
  GPUTAP_KIND_CODE_OBJECT = 1 << 5,  /* gputap_code_object_t */
  GPUTAP_KIND_CALL = 1 << 6,         /* gputap_call_t */
  GPUTAP_KIND_RANGE = 1 << 7,        /* gputap_range_t */
  GPUTAP_KIND_COUNTER = 1 << 8,      /* gputap_counter_t, of one dispatch */
  GPUTAP_KIND_SAMPLE = 1 << 9,       /* gputap_counter_t, of a whole device over a stretch of time */
  GPUTAP_KIND_THREAD_TRACE = 1 << 10 /* gputap_thread_trace_t, on AMD */
};

/* The start of every record. Cast it to the type that `kind` names. */
typedef struct gputap_record_t {
  uint32_t size; /* of the whole record */
  uint32_t kind;
  uint32_t backend; /* 0 in a range */
  uint32_t agent;   /* gputap_agent_t.id */
  uint32_t device;  /* the application's number for that agent */
  uint32_t thread;  /* the kernel's id of the thread that caused it */
  uint64_t begin_ns;
  uint64_t end_ns;      /* equal to begin_ns in what takes no time */
  uint64_t correlation; /* shared by a call and the work that it caused, within one back end; or 0 */
  uint64_t external_id; /* the top of the thread's stack at that call */
} gputap_record_t;

static inline const gputap_record_t* gputap_next_record(const gputap_record_t* record) {
  return (const gputap_record_t*)(const void*)((const char*)record + record->size);
}

/* Both names stay valid for the life of the process. */
typedef struct gputap_dispatch_t {
  gputap_record_t header;
  const char* name;    /* demangled */
  const char* symbol;  /* as the runtime gives it */
  uint64_t id;         /* from 1 in each back end */
  uint64_t graph_node; /* 0 outside a graph */
  uint64_t grid[3];    /* in work-items */
  uint32_t workgroup[3];
  uint32_t queue;
  uint32_t lds_bytes;
  uint32_t scratch_bytes;
  uint32_t vector_registers;
  uint32_t accumulation_registers;
  uint32_t scalar_registers;
  uint32_t wave_size;
} gputap_dispatch_t;

enum {
  GPUTAP_DIRECTION_UNKNOWN = 0,
  GPUTAP_DIRECTION_HOST_TO_DEVICE = 1,
  GPUTAP_DIRECTION_DEVICE_TO_HOST = 2,
  GPUTAP_DIRECTION_DEVICE_TO_DEVICE = 3,
  GPUTAP_DIRECTION_HOST_TO_HOST = 4,
  GPUTAP_DIRECTION_PEER_TO_PEER = 5,
  GPUTAP_DIRECTION_MAP = 6,
  GPUTAP_DIRECTION_UNMAP = 7,
  GPUTAP_DIRECTION_MIGRATE = 8
};

typedef struct gputap_transfer_t {
  gputap_record_t header;
  uint64_t bytes;
  uint64_t graph_node;
  uint32_t queue;
  uint32_t direction; /* unknown in a fill */
  uint32_t source_agent;
  uint32_t destination_agent;
} gputap_transfer_t;

typedef struct gputap_barrier_t {
  gputap_record_t header;
  uint32_t queue;
  uint32_t reserved;
} gputap_barrier_t;

enum { GPUTAP_MEMORY_DEVICE = 0, GPUTAP_MEMORY_PINNED_HOST = 1, GPUTAP_MEMORY_MANAGED = 2 };

typedef struct gputap_allocation_t {
  gputap_record_t header;
  uint64_t address;
  uint64_t bytes;
  uint32_t memory;
  uint32_t is_free;
} gputap_allocation_t;

typedef struct gputap_code_object_t {
  gputap_record_t header;
  const char* uri; /* valid during the callback */
  uint64_t address;
  uint64_t bytes;
  uint32_t is_unload;
  uint32_t reserved;
} gputap_code_object_t;

enum {
  GPUTAP_API_OPENCL = 1 << 0,
  GPUTAP_API_CUDA_RUNTIME = 1 << 1,
  GPUTAP_API_CUDA_DRIVER = 1 << 2,
  GPUTAP_API_HIP = 1 << 3,
  GPUTAP_API_HSA = 1 << 4
};

typedef struct gputap_call_t {
  gputap_record_t header;
  const char* name; /* valid for the life of the process */
  /* NULL in a buffer, and for OpenCL. In a call callback: HIP's hip_api_data_t, roctracer's hsa_api_data_t,
   * or CUPTI's struct of the function's parameters. */
  const void* arguments;
  uint32_t api;
  uint32_t function; /* the vendor's number for it; 0 for OpenCL */
  int32_t result;    /* 0 is success */
  uint32_t reserved;
} gputap_call_t;

/* A mark has no length. Both strings are valid during the callback. */
typedef struct gputap_range_t {
  gputap_record_t header;
  const char* name;
  const char* domain;
} gputap_range_t;

/* One for each metric that has a value. The strings stay valid for the life of the process. */
typedef struct gputap_counter_t {
  gputap_record_t header; /* as that of its dispatch */
  const char* name;
  const char* unit;   /* or "" */
  const char* kernel; /* demangled; NULL in a sample */
  uint64_t dispatch;  /* its id; 0 in a sample */
  double value;
  /* 0 where values add up. Of a ratio, its denominator: the mean by these weights is the ratio of the sums.
   */
  double weight;
} gputap_counter_t;

/* What one shader engine wrote during one dispatch. */
typedef struct gputap_thread_trace_t {
  gputap_record_t header; /* as that of its dispatch */
  const char* kernel;     /* demangled; valid for the life of the process */
  const void* data;       /* the contents of an .att file; valid during the callback */
  uint64_t bytes;
  uint64_t dispatch; /* its id */
  uint32_t queue;
  uint32_t shader_engine;
  uint32_t is_full; /* the engine's part of the buffer filled up, so the trace ends early */
  uint32_t reserved;
} gputap_thread_trace_t;

/* ---- Buffers ---- */

typedef struct gputap_buffer_s* gputap_buffer_t;

/* Runs on the buffer's own thread, one batch at a time:
 *   for (const gputap_record_t* record = begin; record != end; record = gputap_next_record(record)) */
typedef void (*gputap_buffer_callback_t)(const gputap_record_t* begin, const gputap_record_t* end,
                                         void* user);

enum {
  GPUTAP_OVERFLOW_DROP = 0, /* count the record as dropped, and never hold up the program */
  GPUTAP_OVERFLOW_WAIT = 1  /* wait for the callback */
};

typedef struct gputap_buffer_options_t {
  uint32_t size;
  uint32_t overflow;
  gputap_buffer_callback_t callback;
  void* user;
  uint64_t capacity_bytes;    /* of each of its two halves, from 1 KiB to 4 GiB; 0 for 4 MiB */
  uint64_t flush_interval_ns; /* 0 delivers only when a half is full, or on a flush */
} gputap_buffer_options_t;

gputap_status_t gputap_buffer_create(const gputap_buffer_options_t* options, gputap_buffer_t* buffer);

/* Fetches the work that has finished, and returns once the callback has had all of it. It does not wait for
 * work that is still running. */
gputap_status_t gputap_buffer_flush(gputap_buffer_t buffer);

/* Records that found no room, and those that a vendor's library lost while the buffer was collecting. */
gputap_status_t gputap_buffer_dropped(gputap_buffer_t buffer, uint64_t* count);

/* Flushes first. Destroy the sessions that use it before. */
gputap_status_t gputap_buffer_destroy(gputap_buffer_t buffer);

/* ---- Sessions ---- */

typedef struct gputap_session_s* gputap_session_t;

enum { GPUTAP_PHASE_ENTER = 0, GPUTAP_PHASE_EXIT = 1 };

/* Runs on the calling thread. On entering, `end_ns` and `result` are 0. */
typedef void (*gputap_call_callback_t)(uint32_t phase, const gputap_call_t* call, void* user);

/* What to collect, and where it goes. A record must meet each condition that applies to its kind. Patterns
 * are POSIX extended regular expressions, and may match any part of a name. */
typedef struct gputap_filter_t {
  uint32_t size;
  uint32_t kinds;
  /* At least one of these two. The callback needs GPUTAP_KIND_CALL. */
  gputap_buffer_t buffer;
  gputap_call_callback_t call_callback;
  void* user;
  /* Calls. Without a pattern: those that give a device work, wait for it, allocate or load code. */
  const char* functions;
  uint32_t apis; /* 0 for all */
  /* Records that have a device: the application's numbers. None for all. */
  uint32_t device_count;
  const uint32_t* devices;
  /* Dispatches: by either name, and by id. Both ends are included, and 0 leaves one open. */
  const char* kernels;
  uint64_t first_dispatch;
  uint64_t last_dispatch;
  /* For counters or samples: metrics and presets, with commas between them. One filter of one
   * started session can have them. The conditions above choose what is counted. */
  const char* counters;
  const char* metrics_file;    /* more definitions, or NULL */
  uint64_t sample_interval_ns; /* from 100 us to 1 s; 0 for 10 ms */
  /* For a thread trace, which takes the place of counters. The conditions above choose the
   * dispatches, and `counters` may name up to 8 of the SQ block to go inside the trace. */
  uint64_t trace_buffer_bytes;  /* from 1 MiB to 4,000 MiB; 0 for 256 MiB */
  uint32_t shader_engine_mask;  /* 0 for the first */
  uint32_t target_compute_unit; /* whose instructions are traced, from 0 to 15 */
  uint32_t simd_selection;      /* a mask on gfx9, and later an index in its two low bits; 0 for 0xf */
  uint32_t counter_period;      /* from 1 to 31; 0 for 8 */
} gputap_filter_t;

/* Up to 64 sessions can exist, and collect, at once. */
gputap_status_t gputap_session_create(gputap_session_t* session);

/* Only before the session's first start. The filter is copied. */
gputap_status_t gputap_session_add_filter(gputap_session_t session, const gputap_filter_t* filter);

/* A session gets what is launched between its start and its stop, even if that finishes later. It can be
 * started again. */
gputap_status_t gputap_session_start(gputap_session_t session);
gputap_status_t gputap_session_stop(gputap_session_t session);

/* Work that has finished goes to its buffers first. When this returns, its call callback runs no more. */
gputap_status_t gputap_session_destroy(gputap_session_t session);

/* ---- Your own ids ---- */

/* Each thread has a stack. Its top goes into the records of the thread's calls, and of the work that they
 * cause. */
gputap_status_t gputap_push_external_id(uint64_t id);

/* GPUTAP_ERROR_NOT_FOUND where the stack is empty. `id` may be NULL. */
gputap_status_t gputap_pop_external_id(uint64_t* id);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*,readability-identifier-naming) */
#endif
