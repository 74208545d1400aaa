/* The interface of a telemetry module: a shared library that reads devices' state. Functions, layouts, ids
 * and units are those of AMD's RDC, so one module serves both. docs/telemetry.md lists the fields, and what
 * differs under the RDC of ROCm 7. */
#ifndef GPUTAP_TELEMETRY_H
#define GPUTAP_TELEMETRY_H

/* NOLINTBEGIN: this is C */
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef uint32_t gputap_module_status_t;

enum {
  GPUTAP_MODULE_OK = 0,
  GPUTAP_MODULE_NOT_SUPPORTED = 1, /* this machine or device never has it */
  GPUTAP_MODULE_DEVICE_ERROR = 2,
  GPUTAP_MODULE_NOT_LOADED = 3,
  GPUTAP_MODULE_BAD_PARAMETER = 5,
  GPUTAP_MODULE_NOT_FOUND = 6,
  GPUTAP_MODULE_CONFLICT = 7, /* a profiler has the hardware */
  GPUTAP_MODULE_NO_DATA = 13, /* none just now, and nothing is wrong */
  GPUTAP_MODULE_NO_PERMISSION = 14,
  GPUTAP_MODULE_CORRUPTED_EEPROM = 15, /* The RDC of ROCm 6.3 means "disabled" by it. */
  GPUTAP_MODULE_DISABLED = 16
};

enum {
  /* RDC's, as from ROCm 6.3 on. */
  GPUTAP_FIELD_GPU_COUNT = 1, /* A module that has it numbers its own GPUs. Others get the host's numbers. */
  GPUTAP_FIELD_NAME = 2,
  GPUTAP_FIELD_CLOCK = 100, /* Hz */
  GPUTAP_FIELD_MEMORY_CLOCK = 101,
  GPUTAP_FIELD_MEMORY_TEMPERATURE = 200, /* thousandths of a degree Celsius */
  GPUTAP_FIELD_TEMPERATURE = 201,
  GPUTAP_FIELD_POWER = 300,     /* microwatts */
  GPUTAP_FIELD_PCIE_SENT = 400, /* bytes a second */
  GPUTAP_FIELD_PCIE_RECEIVED = 401,
  GPUTAP_FIELD_UTILIZATION = 500, /* percent */
  GPUTAP_FIELD_MEMORY_USED = 501, /* bytes */
  GPUTAP_FIELD_MEMORY_TOTAL = 502,
  GPUTAP_FIELD_MEMORY_ACTIVITY = 505, /* percent */
  GPUTAP_FIELD_ECC_CORRECTED = 600,
  GPUTAP_FIELD_ECC_UNCORRECTED = 601,
  GPUTAP_FIELD_LINK_RECEIVED = 716, /* KiB so far, over XGMI or NVLink */
  GPUTAP_FIELD_LINK_SENT = 717,
  GPUTAP_FIELD_OCCUPANCY = 800,     /* percent */
  GPUTAP_FIELD_ACTIVE_CYCLES = 801, /* these three in 10 ms */
  GPUTAP_FIELD_WAVES = 802,
  GPUTAP_FIELD_ELAPSED_CYCLES = 803,
  GPUTAP_FIELD_TENSOR_ACTIVE = 804, /* percent */
  GPUTAP_FIELD_ENGINE_ACTIVE = 805, /* from 0 to 1 */
  GPUTAP_FIELD_MEMORY_READ = 806,   /* KiB a millisecond */
  GPUTAP_FIELD_MEMORY_WRITTEN = 807,
  GPUTAP_FIELD_OPERATIONS_16 = 808, /* a millisecond */
  GPUTAP_FIELD_OPERATIONS_32 = 809,
  GPUTAP_FIELD_OPERATIONS_64 = 810,

  /* gputap's own. */
  GPUTAP_FIELD_UUID = 50000,
  GPUTAP_FIELD_PCI_ADDRESS = 50001, /* such as 0000:c1:00.0. Modules that give the same one share that GPU. */
  GPUTAP_FIELD_VENDOR = 50002,
  GPUTAP_FIELD_POWER_LIMIT = 50100, /* microwatts */
  GPUTAP_FIELD_ENERGY = 50101,      /* microjoules so far */
  GPUTAP_FIELD_THROTTLED = 50110, /* these four from 0 to 1: now, or the share of the time since last read */
  GPUTAP_FIELD_THROTTLED_POWER = 50111,
  GPUTAP_FIELD_THROTTLED_THERMAL = 50112,
  GPUTAP_FIELD_THROTTLED_HARDWARE = 50113,
  GPUTAP_FIELD_FAULTS = 50120,
  GPUTAP_FIELD_XID_FAULTS = 50121,          /* keyed by Xid */
  GPUTAP_FIELD_PROCESS_MEMORY = 50130,      /* bytes, keyed by pid */
  GPUTAP_FIELD_PROCESS_UTILIZATION = 50131, /* percent, keyed by pid */
  GPUTAP_FIELD_SM_ACTIVE = 50200,           /* these five in percent */
  GPUTAP_FIELD_DRAM_ACTIVE = 50201,
  GPUTAP_FIELD_FP16_ACTIVE = 50202,
  GPUTAP_FIELD_FP32_ACTIVE = 50203,
  GPUTAP_FIELD_FP64_ACTIVE = 50204,
  /* Of the host, and asked for as GPU 0's. */
  GPUTAP_FIELD_HOST_CPU = 51000,         /* percent of all cores */
  GPUTAP_FIELD_HOST_MEMORY_USED = 51001, /* bytes */
  GPUTAP_FIELD_HOST_MEMORY_TOTAL = 51002
};

enum { GPUTAP_MAX_FIELDS = 8192, GPUTAP_MAX_GPUS = 128 };

enum {
  GPUTAP_FIELD_INTEGER = 0,
  GPUTAP_FIELD_DOUBLE = 1,
  GPUTAP_FIELD_STRING = 2, /* Where the status is not OK, it may say why. */
  GPUTAP_FIELD_KEYED = 3   /* RDC's blob. The field has one value for each key, or none. */
};

typedef struct gputap_field_t {
  uint32_t gpu_index;
  uint32_t field_id;
} gputap_field_t;

typedef struct gputap_keyed_value_t {
  uint64_t key;
  double value;
} gputap_keyed_value_t;

typedef struct gputap_field_value_t {
  uint32_t gpu_index;
  uint32_t reserved;
  uint32_t field_id;
  gputap_module_status_t status;
  uint64_t time_ms; /* since 1970 */
  uint32_t type;
  union {
    int64_t integer;
    double real;
    char text[256];
    gputap_keyed_value_t keyed;
  } value;
} gputap_field_value_t;

/* Any result but OK ends the reading. */
typedef gputap_module_status_t (*gputap_field_callback_t)(gputap_field_value_t* values, uint32_t count,
                                                          void* user);

/* Called first, with 0. Where it fails, none of the other five is. */
gputap_module_status_t rdc_module_init(uint64_t flags);
/* Optional. */
gputap_module_status_t rdc_module_destroy(void);
gputap_module_status_t rdc_telemetry_fields_query(uint32_t field_ids[GPUTAP_MAX_FIELDS], uint32_t* count);
/* Calls back before it returns. */
gputap_module_status_t rdc_telemetry_fields_value_get(gputap_field_t* fields, uint32_t count,
                                                      gputap_field_callback_t callback, void* user);
/* When the first client wants a field, and when the last no longer does. */
gputap_module_status_t rdc_telemetry_fields_watch(gputap_field_t* fields, uint32_t count);
gputap_module_status_t rdc_telemetry_fields_unwatch(gputap_field_t* fields, uint32_t count);

/* Optional, and not RDC's: why rdc_module_init failed. */
const char* gputap_module_error(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND */

#endif
