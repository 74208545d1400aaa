// Keeps apart the runs whose traces share a folder.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "store/trace_file.h"

namespace gputap::formats {

// As --run gives it: 1 is the latest.
using RunChoice = std::optional<size_t>;
inline constexpr size_t kAllRuns = 0;

// Takes a message for the user.
using Tell = std::function<void(std::string_view)>;

// Of a folder's .gputap files, those to read. It says what it leaves out: copies of the same recording, and
// without a choice the runs that a later one followed into the same place.
std::vector<std::filesystem::path> traces_to_read(const std::string& folder,
                                                  std::span<const std::filesystem::path> traces,
                                                  RunChoice choice, const Tell& tell);

// The same for a folder's files of torch.profiler, where a rank comes twice. Takes those of other runs out of
// `imports`.
void keep_one_run(const std::string& folder, std::vector<store::TraceFile*>& imports, RunChoice choice,
                  const Tell& tell);

// For the user, where the traces that add up are not of one run. Else empty. `native` has the names of
// the .gputap files among them.
std::string mixture_of(std::span<store::TraceFile> files, const std::set<std::string>& native);

}  // namespace gputap::formats
