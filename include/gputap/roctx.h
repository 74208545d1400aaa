/* Ranges and marks for any C or C++ program, source-compatible with AMD's ROCTX.
 *
 * Link with -lroctx64 or -lrocprofiler-sdk-roctx from gputap's lib/compat folder. Without
 * `gputap record` the calls cost a few nanoseconds and record nothing. */
#ifndef GPUTAP_ROCTX_H
#define GPUTAP_ROCTX_H

#include <stdint.h> /* NOLINT(modernize-deprecated-headers): this is a C header */

#ifdef __cplusplus
extern "C" {
#endif

typedef uint64_t roctx_range_id_t; /* NOLINT(modernize-use-using) */

/* Marks one instant. */
void roctxMarkA(const char* message);

/* Opens a range on this thread, and returns its level, from 0. */
int roctxRangePushA(const char* message);

/* Closes this thread's innermost range, and returns its level, or -1 if none was open. */
int roctxRangePop(void);

/* Opens a range that may overlap others, and that any thread may stop. */
roctx_range_id_t roctxRangeStartA(const char* message);
void roctxRangeStop(roctx_range_id_t id);

/* Pause and resume the recording of this process. `thread` must be 0. Only in librocprofiler-sdk-roctx. */
int roctxProfilerPause(uint64_t thread);
int roctxProfilerResume(uint64_t thread);

#define roctxMark(message) roctxMarkA(message)
#define roctxRangePush(message) roctxRangePushA(message)
#define roctxRangeStart(message) roctxRangeStartA(message)

#ifdef __cplusplus
}
#endif

#endif
