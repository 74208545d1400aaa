// The facts by which readers tell this process's recording from others. store/run_facts.h names them.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "schema/records.h"

namespace gputap::record {

// Call it before the trace is begun. `pattern` still has its placeholders, and `path` has them filled in.
void set_trace_place(const std::filesystem::path& pattern, const std::filesystem::path& path);

std::vector<std::pair<std::string_view, std::string>> run_properties(const Run& run);

// Where no launcher says, it is absent.
Maybe32 job_size();
std::string this_boot_id();

}  // namespace gputap::record
