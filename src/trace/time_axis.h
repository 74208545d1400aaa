// Puts traces from different hosts on one axis, by their wall-clock anchors and then by their collectives.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "store/trace_file.h"

namespace gputap::trace {

// The axis is the clock of the host that has been up the longest, so no time becomes negative. Files of one
// boot move together, and one without an anchor stays where it is.
struct TimeAxis {
  explicit TimeAxis(std::span<const store::TraceFile> files);

  // What to add to each file's times.
  std::vector<uint64_t> shifts;
  // Equal for files of one boot, and for those that collectives have tied together.
  std::vector<uint32_t> clocks;
  // The most by which those moved one wall clock against another.
  uint64_t corrected_ns = 0;
  // Of all the files, on the axis. 0 where they have no times.
  uint64_t begin_ns = 0;
  uint64_t end_ns = 0;
  // What to add to a time on the axis to get nanoseconds since 1970.
  std::optional<uint64_t> to_wall_ns;

 private:
  void align(std::span<const store::TraceFile> files);
};

}  // namespace gputap::trace
