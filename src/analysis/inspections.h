// What the report says of each look inside a dispatch.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/wave_figures.h"
#include "trace/trace.h"

namespace gputap::analysis {

// The instructions of one source line, or one instruction that is of no known line.
struct HotLine {
  std::string file;
  Maybe32 line;
  // Of its heaviest instruction.
  std::string function;
  std::string assembly;
  uint64_t address = 0;
  // In InspectionSummary::weight_unit(), as the stalls are.
  uint64_t weight = 0;
  Maybe64 hits;
  // The greatest first.
  std::vector<std::pair<std::string, uint64_t>> stalls;
};

struct InspectionSummary {
  // The patches changed the dispatch's duration so much that its picture misleads.
  bool is_distorted() const;
  // Its times are cycles.
  bool lacks_clock() const { return record.method == Method::kHardware && !record.clock_mhz; }
  std::string_view weight_unit() const;

  Inspection record;
  std::string kernel;
  uint32_t pid = 0;
  Maybe32 rank;
  bool knows_workgroups = false;
  WaveFigures waves;
  // The heaviest first.
  std::vector<HotLine> lines;
  uint64_t total_weight = 0;
  std::map<std::string, double, std::less<>> counters;
};

// The longest dispatch first.
std::vector<InspectionSummary> summarise_inspections(const trace::Trace& trace);

}  // namespace gputap::analysis
