// AMD's thread traces: raw .att files, and the ui_output folders that rocprofv3 decodes them into.
#pragma once

#include <filesystem>
#include <set>
#include <span>
#include <vector>

#include "import/source.h"
#include "waves/results.h"

namespace gputap::formats {

// The files of each dispatch. A raw one is left out where its decoded folder is there too.
std::vector<std::vector<const Source*>> group_thread_traces(std::span<const Source> sources);

// Of one dispatch.
void import_thread_trace(std::span<const Source* const> sources, UniqueFd file);

// Returns the kernel's name, where the files tell it.
std::string read_decoded_folder(const std::filesystem::path& occupancy_file, waves::Results& results);

}  // namespace gputap::formats
