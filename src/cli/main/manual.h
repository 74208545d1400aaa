// Man pages and shell completions, made from the options themselves.
#pragma once

#include <CLI/CLI.hpp>

#include <filesystem>

namespace gputap::cli {

// `share` gets the folders that /usr/share has for them.
int write_manual(const CLI::App& app, const std::filesystem::path& share);

}  // namespace gputap::cli
