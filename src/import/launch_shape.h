#pragma once

#include <array>
#include <tuple>

#include "schema/records.h"

namespace gputap::formats {

using ThreeCounts = std::array<Maybe32, 3>;

// From CUDA's terms, in which a grid counts blocks.
inline void set_launch_shape(Dispatch& kernel, const ThreeCounts& grid, const ThreeCounts& block) {
  const auto work_items = [&](size_t axis) {
    return uint64_t{grid[axis].value_or(0)} * block[axis].value_or(0);
  };
  std::tie(kernel.workgroup_x, kernel.workgroup_y, kernel.workgroup_z) = std::tuple_cat(block);
  std::tie(kernel.grid_x, kernel.grid_y, kernel.grid_z) =
      std::tuple(work_items(0), work_items(1), work_items(2));
}

}  // namespace gputap::formats
