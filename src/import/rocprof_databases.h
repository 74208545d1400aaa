// rocprof v1's results.db, and rocprofv3's rocpd. They have nothing in common but SQLite.
#pragma once

#include "base/sqlite/sqlite.h"
#include "import/rocprof_run.h"

namespace gputap::formats {

bool is_rocprof_database(const Database& database);
void import_rocprof_database(const Database& database, const std::string& name, RocprofRun& run);

bool is_rocpd(const Database& database);
void import_rocpd(const Database& database, RocprofRun& run);

}  // namespace gputap::formats
