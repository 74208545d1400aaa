/* What a callback in the ROCTX domain gets. It is called once, with no phase. */
#ifndef GPUTAP_COMPAT_ROCTRACER_ROCTX_H
#define GPUTAP_COMPAT_ROCTRACER_ROCTX_H

#include "roctx.h"

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C */
enum roctx_api_id_t {
  ROCTX_API_ID_roctxMarkA = 0,
  ROCTX_API_ID_roctxRangePushA = 1,
  ROCTX_API_ID_roctxRangePop = 2,
  ROCTX_API_ID_roctxRangeStartA = 3,
  ROCTX_API_ID_roctxRangeStop = 4,
  ROCTX_API_ID_NUMBER = 5
};

struct roctx_api_arguments_s {
  const char* message;
  roctx_range_id_t id;
};

typedef struct roctx_api_data_s {
  union {
    __extension__ struct {
      const char* message;
      roctx_range_id_t id;
    };
    struct roctx_api_arguments_s roctxMarkA, roctxRangePushA, roctxRangePop, roctxRangeStartA, roctxRangeStop;
  } args;
} roctx_api_data_t;

/* NOLINTEND(modernize-*,readability-identifier-naming) */
#endif
