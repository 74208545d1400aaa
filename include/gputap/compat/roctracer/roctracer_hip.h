/* Adds HIP's own hip_api_data_t and HIP_API_ID_* to the interface. */
#include <hip/hip_runtime.h>
#if __has_include(<hip/hip_deprecated.h>)
#include <hip/hip_deprecated.h>
#endif

/* This needs the two above. */
#include <hip/amd_detail/hip_prof_str.h>

#include "roctracer.h"
