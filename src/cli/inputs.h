// The files that a command line reads, which no output may replace.
#pragma once

#include <filesystem>
#include <vector>

#include "cli/commands.h"

namespace gputap::cli {

// The program, the files among its arguments, its standard input, and those of gputap's own options.
std::vector<std::filesystem::path> inputs_of(const std::vector<std::string>& command,
                                             const record::CounterArguments& counters,
                                             const PluginArguments& plugins);

// Throws std::invalid_argument where `output` is one of `inputs`, by whatever name.
void check_not_an_input(const std::filesystem::path& output,
                        const std::vector<std::filesystem::path>& inputs);

}  // namespace gputap::cli
