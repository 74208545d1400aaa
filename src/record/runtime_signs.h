// What shows that a program may use a device, where it is out of the agent's reach.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace gputap::record {

// The first library of a device runtime or of markers that the bytes name, or a device's file. Else empty.
std::string_view runtime_named_in(std::string_view bytes);
std::string_view runtime_named_in_file(const std::filesystem::path& path);

// Whether the program has others run on another host, in a container, by a service or as another user.
bool is_launcher(std::string_view name);
// Those that a job uses for its own work. It also runs ssh for git, and docker to ask for its version.
bool launches_work(const std::vector<std::string>& command);

}  // namespace gputap::record
