// Runs a vendor's program on some bytes.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace gputap::waves {

// In the first of `folders` that has it, or else on PATH. Empty where it is nowhere.
std::string find_tool(const std::string& name, std::vector<std::filesystem::path> folders);

// The command gets a file with `input` as its last argument. Empty where it fails, or has no program.
std::string output_of(std::vector<std::string> command, std::string_view input);

}  // namespace gputap::waves
