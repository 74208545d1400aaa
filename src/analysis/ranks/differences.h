// What one rank spends its time on that its peers do not.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/cost_table.h"
#include "analysis/telemetry_totals.h"
#include "model/model.h"

namespace gputap::analysis {

struct Difference {
  enum class Kind : uint8_t {
    kHost,
    kLoader,
    kKernel,
    kCopy,
    // All its kernels take longer, and telemetry shows a lower clock or does not.
    kClock,
    kAllKernels,
    kTransfers,
  };

  Kind kind{};
  TimeCategory category{};
  // Of the kernel, copy or call.
  std::string name;
  model::Site site;
  uint64_t extra_ns = 0;
  model::Evidence evidence{};
  // Its own and its peers': the time that this takes them, or with kClock their clocks in hertz.
  double own = 0;
  double peers = 0;
};

// As in JSON.
std::string_view key_of(Difference::Kind kind);

struct Watched {
  uint32_t process = 0;
  trace::Interval time;
};

// The greatest first, of those that are a good part of `excess_ns`.
std::vector<Difference> differences_of(const model::Model& model, Watched late,
                                       std::span<const Watched> peers, uint64_t excess_ns, bool shares_device,
                                       std::span<const TelemetrySummary> telemetry);

}  // namespace gputap::analysis
