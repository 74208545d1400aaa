// The machine as the driver describes it in sysfs: node 0 is the CPU, and the other nodes are gfx90a GPUs.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace amdsim {

// The text of a file, by its path below the topology directory.
std::optional<std::string> topology_file(std::string_view path);

}  // namespace amdsim
