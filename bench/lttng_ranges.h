// A named begin and a bare end, as ROCTX has. LTTng includes this file several times over.

#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER ranges
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "lttng_ranges.h"

#if !defined(GPUTAP_LTTNG_RANGES_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define GPUTAP_LTTNG_RANGES_H

#include <lttng/tracepoint.h>

// NOLINTBEGIN
LTTNG_UST_TRACEPOINT_EVENT(ranges, push, LTTNG_UST_TP_ARGS(const char*, name),
                           LTTNG_UST_TP_FIELDS(lttng_ust_field_string(name, name)))
LTTNG_UST_TRACEPOINT_EVENT(ranges, pop, LTTNG_UST_TP_ARGS(), LTTNG_UST_TP_FIELDS())
// NOLINTEND

#endif

#include <lttng/tracepoint-event.h>
