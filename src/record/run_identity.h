// The facts by which readers tell this process's recording from others. store/run_facts.h names them.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "schema/records.h"

namespace gputap::record {

// `pattern` still has its placeholders, and `path` has them filled in.
struct TracePlace {
  std::filesystem::path pattern;
  std::filesystem::path path;
};

// In a folder, the trace is named after the command.
TracePlace trace_place(const std::string& output, const std::vector<std::string>& command, pid_t pid);

std::vector<std::pair<std::string_view, std::string>> run_properties(const Run& run, const TracePlace& place);

// Where no launcher says, it is absent.
Maybe32 job_size();
std::string this_boot_id();

}  // namespace gputap::record
