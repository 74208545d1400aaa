// What the report says of each look inside a dispatch.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/wave_figures.h"
#include "store/trace_file.h"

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

// Of one file. Parts may come in any order. A dispatch's waves are held only until all have come.
class InspectionTotals {
 public:
  explicit InspectionTotals(const store::TraceFile& file) : file_(file) {}

  void open(const Inspection& inspection, const Process& process);
  void add(const Wave& wave);
  void add(const Instruction& instruction);
  void add(const Stall& stall);
  void add(const CounterSample& sample);
  void finish(std::vector<InspectionSummary>& all);

 private:
  struct Open {
    InspectionSummary summary;
    std::vector<WaveSpan> waves;
    std::vector<Instruction> instructions;
    std::vector<Stall> stalls;
  };

  Open* find(const InspectionKey& key);
  void add_lines(Open& open) const;

  const store::TraceFile& file_;
  std::map<InspectionKey, Open> open_;
};

}  // namespace gputap::analysis
