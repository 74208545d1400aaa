// What `gputap report` says about one or more traces: the answers to all its questions.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/answers.h"
#include "analysis/devices.h"
#include "analysis/host_totals.h"
#include "analysis/inspections.h"
#include "analysis/replays.h"
#include "analysis/run_description.h"
#include "analysis/telemetry_totals.h"
#include "analysis/work_totals.h"

namespace gputap::analysis {

struct KernelEstimate {
  uint64_t count = 0;
  uint64_t total_ns = 0;
};

struct Summary : RunDescription, DeviceTotals, WorkTotals, HostTotals {
  // For all the time that `windows` are a sample of.
  KernelEstimate estimate() const;

  std::vector<InspectionSummary> inspections;
  std::vector<TelemetrySummary> telemetry;
  // Oldest first.
  std::vector<OpenItem> unfinished;
  Answers answers;
  // Absent where no device had timed work.
  std::optional<Replay> replay;
};

// Memory grows with the different names and places in the program, and with the steps, but not with the
// events.
Summary summarise(const model::Model& model, const trace::Progress& progress = {});

// Of whole files.
Summary summarise(std::span<const store::TraceFile> files);

}  // namespace gputap::analysis
