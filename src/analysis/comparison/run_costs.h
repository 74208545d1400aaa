// One run as plain numbers: all that a comparison knows of it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "analysis/utilization.h"

namespace gputap::model {
class Model;
}

namespace gputap::analysis {

struct Summary;

// The ways to match two runs' time, the most telling first.
enum class Dimension : uint8_t { kOperator, kKernel, kLine, kRange, kIdle, kPhase, kModule };
inline constexpr size_t kDimensionCount = 7;

struct RunCosts {
  struct Cost {
    double ns = 0;
    // Kernels, copies and fills.
    double count = 0;
  };

  // An operator, kernel, line, range, cause of idling, phase or module.
  struct Row {
    Cost whole;
    // The mean of a steady step, and the standard deviation of its time.
    Cost step;
    double step_deviation_ns = 0;
  };

  struct RowName {
    bool operator<(const RowName& other) const {
      return std::tie(name, file, line) < std::tie(other.name, other.file, other.line);
    }

    // Of a line, its function.
    std::string name;
    // Without its folder, so that a line stays the same one in another checkout.
    std::string file;
    uint32_t line = 0;
  };
  using Rows = std::map<RowName, Row>;

  struct Steps {
    size_t steady_count() const { return count - warm_up; }

    bool is_from_ranges = false;
    std::string name;
    // Of the process with the most. Ranks wait for each other, so the same step on all is one value.
    size_t count = 0;
    size_t warm_up = 0;
    // In order, with the warm-up.
    std::vector<double> durations_ns;
    // Of all processes' steady steps.
    double mean_ns = 0;
    // Of the devices' busy time, what lies in the steady steps.
    double busy_share = 0;
  };

  const Rows& rows_of(Dimension dimension) const { return rows[static_cast<size_t>(dimension)]; }

  // As the user named it.
  std::string name;
  // From the command's start to its end. A slice has none.
  std::optional<double> duration_ns;
  // Each of the device that has the most.
  double span_ns = 0;
  double busy_ns = 0;
  // Of the busy time, that whose pace the host sets: copies, and kernels that run on a CPU.
  double host_paced_ns = 0;
  // With at least two steady ones.
  std::optional<Steps> steps;
  std::optional<Utilization> utilization;
  // Of the process and device with the most. 0 where it is not known.
  uint64_t peak_bytes = 0;
  bool is_peak_of_tensors = false;
  // Summed over the devices.
  Row busy;
  std::array<Rows, kDimensionCount> rows;
  // The values that devices, drivers and libraries had, by their kind.
  std::map<std::string, std::set<std::string>> settings;

  // Such as "it exited with status 1". Empty for a run that ended well.
  std::string failure;
  // Why the trace is incomplete, or empty.
  std::string problem;
  uint64_t lost_events = 0;
  bool has_serialized_kernels = false;
  bool has_estimated_kernels = false;
  // Through pauses, a flight recorder or a snapshot, it holds only part of the run.
  bool is_excerpt = false;
  // For its findings. It has nothing that needs the model.
  std::shared_ptr<const Summary> summary;
};

// `progress` gets the share of the work that is done.
RunCosts read_costs(const model::Model& model, const std::function<void(double)>& progress);

}  // namespace gputap::analysis
