// The tables and views of rocpd, rocprofv3's database, in the layout that it calls version 3.
#pragma once

#include <string>
#include <string_view>

#include "base/sqlite/sqlite.h"

namespace gputap::formats {

// Each table is named rocpd_NAME_GUID, so that databases can be merged, and a view gives it its plain name.
// Gives the ending of those names.
std::string create_rocpd(const Database& database, std::string_view guid);

}  // namespace gputap::formats
