// What one trace says about its run, apart from the events.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "analysis/summary.h"
#include "store/block_reader.h"

namespace gputap::analysis {

using DeviceKey = std::tuple<uint32_t, Backend, uint32_t>;  // process, back end, agent

struct RunDescription {
  // Also adds the file's processes, losses and notices to `summary`.
  RunDescription(store::TraceFile& file, store::BlockReader& reader, Summary& summary);

  // Adds the file's own entry and its problems. Call it after the events, since reading them finds damage.
  void conclude(const store::TraceFile& file, Summary& summary) const;

  // With the run's host and boot where it has none of its own. Blank where the file lacks it.
  Process process(uint32_t number) const;

  bool is_snapshot() const { return end && end->ending != Ending::kCommandEnded; }

  Run run;
  std::optional<RunEnd> end;
  std::map<uint32_t, Process> processes;
  std::map<uint32_t, ProcessEnd> process_ends;
  // By process, where it has any switch.
  std::map<uint32_t, Windows> windows;
  std::map<DeviceKey, Device> agents;
  std::vector<Inspection> inspections;

 private:
  void add_windows(uint64_t end_ns, Summary& summary) const;
};

}  // namespace gputap::analysis
