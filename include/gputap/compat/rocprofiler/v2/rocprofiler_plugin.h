/* What a plugin of rocprofv2 defines. `gputap rocprofv2 --plugin` loads it into each process that uses a GPU,
 * and calls one of these functions at a time. Those with a result give 0 for success. */
#ifndef GPUTAP_COMPAT_ROCPROFILER_V2_PLUGIN_H
#define GPUTAP_COMPAT_ROCPROFILER_V2_PLUGIN_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C */
#include "rocprofiler.h"

#ifdef __cplusplus
extern "C" {
#endif

/* `data` points to a std::vector<const char*> of the counters' names. With a thread trace it is itself the 8
 * bytes that begin an .att file. */
ROCPROFILER_EXPORT int rocprofiler_plugin_initialize(uint32_t major_version, uint32_t minor_version,
                                                     void* data);
ROCPROFILER_EXPORT int rocprofiler_plugin_write_buffer_records(const rocprofiler_record_header_t* begin,
                                                               const rocprofiler_record_header_t* end,
                                                               rocprofiler_session_id_t session,
                                                               rocprofiler_buffer_id_t buffer);
/* A plugin with "json" in its file's name gets calls and markers here, with their arguments. */
ROCPROFILER_EXPORT int rocprofiler_plugin_write_record(rocprofiler_record_tracer_t record);
ROCPROFILER_EXPORT void rocprofiler_plugin_finalize(void);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*,readability-identifier-naming) */
#endif
