// The databases of rocmProfileData, which share only the prefix of their tables with rocprofv3's rocpd.
#pragma once

#include "base/sqlite/sqlite.h"
#include "import/trace_builder.h"

namespace gputap::formats {

bool is_rpd(const Database& database);
Backend import_rpd(const Database& database, TraceBuilder& trace);

}  // namespace gputap::formats
