/* The interface of gputap's libroctracer64.so.4. It has the names, numbers and layouts of AMD's
 * roctracer 4.1, so that a program built with either header runs on either library. docs/roctracer.md lists
 * the differences. */
#ifndef GPUTAP_COMPAT_ROCTRACER_H
#define GPUTAP_COMPAT_ROCTRACER_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ROCTRACER_VERSION_MAJOR 4
#define ROCTRACER_VERSION_MINOR 1

typedef enum {
  ROCTRACER_STATUS_SUCCESS = 0,
  ROCTRACER_STATUS_ERROR = -1,
  ROCTRACER_STATUS_ERROR_INVALID_DOMAIN_ID = -2,
  ROCTRACER_STATUS_ERROR_INVALID_ARGUMENT = -3,
  ROCTRACER_STATUS_ERROR_DEFAULT_POOL_UNDEFINED = -4,
  ROCTRACER_STATUS_ERROR_DEFAULT_POOL_ALREADY_DEFINED = -5,
  ROCTRACER_STATUS_ERROR_MEMORY_ALLOCATION = -6,
  ROCTRACER_STATUS_ERROR_MISMATCHED_EXTERNAL_CORRELATION_ID = -7,
  ROCTRACER_STATUS_ERROR_NOT_IMPLEMENTED = -8
} roctracer_status_t;

typedef enum {
  ACTIVITY_DOMAIN_HSA_API = 0,
  ACTIVITY_DOMAIN_HSA_OPS = 1,
  ACTIVITY_DOMAIN_HIP_OPS = 2,
  ACTIVITY_DOMAIN_HCC_OPS = ACTIVITY_DOMAIN_HIP_OPS,
  ACTIVITY_DOMAIN_HIP_VDI = ACTIVITY_DOMAIN_HIP_OPS,
  ACTIVITY_DOMAIN_HIP_API = 3,
  ACTIVITY_DOMAIN_KFD_API = 4,
  ACTIVITY_DOMAIN_EXT_API = 5,
  ACTIVITY_DOMAIN_ROCTX = 6,
  ACTIVITY_DOMAIN_HSA_EVT = 7,
  ACTIVITY_DOMAIN_NUMBER = 8
} activity_domain_t;
typedef activity_domain_t roctracer_domain_t;

/* The `op` of a record in each domain that is not one of calls. */
typedef enum {
  HIP_OP_ID_DISPATCH = 0,
  HIP_OP_ID_COPY = 1,
  HIP_OP_ID_BARRIER = 2,
  HIP_OP_ID_NUMBER = 3
} hip_op_id_t;
typedef enum {
  HSA_OP_ID_DISPATCH = 0,
  HSA_OP_ID_COPY = 1,
  HSA_OP_ID_BARRIER = 2,
  HSA_OP_ID_NUMBER = 4
} hsa_op_id_t;
typedef enum { ACTIVITY_EXT_OP_MARK = 0, ACTIVITY_EXT_OP_EXTERN_ID = 1 } activity_ext_op_t;

typedef enum { ACTIVITY_API_PHASE_ENTER = 0, ACTIVITY_API_PHASE_EXIT = 1 } activity_api_phase_t;

typedef uint32_t activity_kind_t;
typedef uint32_t activity_op_t;
typedef uint64_t activity_correlation_id_t;
typedef uint64_t roctracer_timestamp_t;

typedef struct activity_record_s {
  uint32_t domain;
  activity_kind_t kind; /* in HIP_OPS, the number of the OpenCL command that does the same */
  activity_op_t op;
  activity_correlation_id_t correlation_id;
  roctracer_timestamp_t begin_ns;
  roctracer_timestamp_t end_ns;
  __extension__ union {
    __extension__ struct { /* device work */
      int device_id;       /* the driver's node id */
      uint64_t queue_id;
    };
    __extension__ struct { /* calls */
      uint32_t process_id;
      uint32_t thread_id;
    };
    activity_correlation_id_t external_id; /* EXT_API */
  };
  __extension__ union {
    size_t bytes;
    const char* kernel_name; /* mangled, and can be NULL */
    const char* mark_message;
  };
} activity_record_t;
typedef activity_record_t roctracer_record_t;

/* `data` is a hip_api_data_t, an hsa_api_data_t or a roctx_api_data_t. */
typedef void (*activity_rtapi_callback_t)(uint32_t domain, uint32_t cid, const void* data, void* arg);
typedef activity_rtapi_callback_t roctracer_rtapi_callback_t;

/* Allocates where *ptr is NULL, and frees where size is 0. */
typedef void (*roctracer_allocator_t)(char** ptr, size_t size, void* arg);
typedef void (*roctracer_buffer_callback_t)(const char* begin, const char* end, void* arg);
typedef void roctracer_pool_t;

typedef struct {
  uint32_t mode;
  size_t buffer_size;
  roctracer_allocator_t alloc_fun;
  void* alloc_arg;
  roctracer_buffer_callback_t buffer_callback_fun;
  void* buffer_callback_arg;
} roctracer_properties_t;

/* What roctracer_set_properties takes for EXT_API: functions to call when tracing starts and stops. */
typedef void (*roctracer_start_cb_t)(void);
typedef void (*roctracer_stop_cb_t)(void);
typedef struct {
  roctracer_start_cb_t start_cb;
  roctracer_stop_cb_t stop_cb;
} roctracer_ext_properties_t;

uint32_t roctracer_version_major(void);
uint32_t roctracer_version_minor(void);
const char* roctracer_error_string(void);
roctracer_status_t roctracer_set_properties(roctracer_domain_t domain, void* properties);

/* Gives 0, with success, while HSA is not initialised. */
roctracer_status_t roctracer_get_timestamp(roctracer_timestamp_t* timestamp);

const char* roctracer_op_string(uint32_t domain, uint32_t op, uint32_t kind);
roctracer_status_t roctracer_op_code(uint32_t domain, const char* name, uint32_t* op, uint32_t* kind);

/* Pause and resume whatever is enabled, except ROCTX. Tracing begins started. */
void roctracer_start(void);
void roctracer_stop(void);

roctracer_status_t roctracer_enable_domain_callback(activity_domain_t domain,
                                                    activity_rtapi_callback_t callback, void* arg);
roctracer_status_t roctracer_enable_op_callback(activity_domain_t domain, uint32_t op,
                                                activity_rtapi_callback_t callback, void* arg);
roctracer_status_t roctracer_disable_domain_callback(activity_domain_t domain);
roctracer_status_t roctracer_disable_op_callback(activity_domain_t domain, uint32_t op);

/* A function without _expl, or a NULL pool, means the default pool. */
roctracer_status_t roctracer_open_pool(const roctracer_properties_t* properties);
roctracer_status_t roctracer_open_pool_expl(const roctracer_properties_t* properties,
                                            roctracer_pool_t** pool);
roctracer_status_t roctracer_close_pool(void);
roctracer_status_t roctracer_close_pool_expl(roctracer_pool_t* pool);
roctracer_pool_t* roctracer_default_pool(void);
/* Makes `pool` the default unless it is NULL, and gives the one before. */
roctracer_pool_t* roctracer_default_pool_expl(roctracer_pool_t* pool);

roctracer_status_t roctracer_enable_domain_activity(activity_domain_t domain);
roctracer_status_t roctracer_enable_domain_activity_expl(activity_domain_t domain, roctracer_pool_t* pool);
roctracer_status_t roctracer_enable_op_activity(activity_domain_t domain, uint32_t op);
roctracer_status_t roctracer_enable_op_activity_expl(activity_domain_t domain, uint32_t op,
                                                     roctracer_pool_t* pool);
roctracer_status_t roctracer_disable_domain_activity(activity_domain_t domain);
roctracer_status_t roctracer_disable_op_activity(activity_domain_t domain, uint32_t op);

/* Returns after the pool's callback has run. It does not wait for the GPU. */
roctracer_status_t roctracer_flush_activity(void);
roctracer_status_t roctracer_flush_activity_expl(roctracer_pool_t* pool);
roctracer_status_t roctracer_next_record(const activity_record_t* record, const activity_record_t** next);

/* While a thread's stack is not empty, an EXT_API record comes directly before each record of its calls. */
roctracer_status_t roctracer_activity_push_external_correlation_id(activity_correlation_id_t id);
roctracer_status_t roctracer_activity_pop_external_correlation_id(activity_correlation_id_t* last_id);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*,readability-identifier-naming) */
#endif
