// Writes one inspection and its parts, whichever vendor's data they come from.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <tuple>

#include "store/trace_writer.h"

namespace gputap::waves {

struct SourceLine {
  std::string file;
  Maybe32 line;
};

// Of "path:12". Without a number, all of it is the file.
SourceLine parse_source_line(std::string_view text);

// An Instruction while it is being added up.
struct InstructionTotals {
  Instruction record;
  // Of NVIDIA's function in its cubin, where that is known.
  uint32_t symbol = 0;
  std::string function;
  std::string assembly;
  SourceLine source;
  std::map<std::string, uint64_t, std::less<>> stalls;
};

inline void add_to(Maybe64& total, uint64_t amount) { total = total.value_or(0) + amount; }

class Results {
 public:
  // `inspection` has its dispatch's times.
  Results(store::TraceWriter& trace, const Inspection& inspection) : trace_(trace), inspection_(inspection) {}

  Inspection& inspection() { return inspection_; }
  store::TraceWriter& trace() { return trace_; }
  Time after_start(uint64_t ns) const { return {inspection_.begin.value + ns}; }

  // Both fill in what the record shares with its inspection. The first returns the wave's number.
  uint32_t add(Wave wave);
  void add(WaveEvent event);

  InstructionTotals& instruction(uint64_t code, uint32_t symbol, uint64_t address);
  std::deque<InstructionTotals>& instructions() { return instructions_; }

  // Writes the totals, and the inspection itself.
  void finish();

 private:
  template <class Part>
  void write(Part part);
  StringId text(const std::string& text) { return text.empty() ? StringId{} : trace_.intern(text); }

  store::TraceWriter& trace_;
  Inspection inspection_;
  std::deque<InstructionTotals> instructions_;
  std::map<std::tuple<uint64_t, uint32_t, uint64_t>, InstructionTotals*> by_place_;
};

}  // namespace gputap::waves
