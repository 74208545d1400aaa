// Devices' curves and waves as pictures need them, in a bounded size however long the run is.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "analysis/summary.h"

namespace gputap::analysis {

struct Curve {
  struct Point {
    double sum = 0;
    double weight = 0;
  };

  std::string device;
  std::string name;
  std::string unit;
  // Equal parts of the span.
  std::vector<Point> points;
};

// The mean number of waves on each compute unit, in equal parts of one dispatch.
struct WaveMap {
  static constexpr size_t kColumns = 120;

  // Its place in Summary::inspections.
  size_t inspection = 0;
  std::map<std::pair<uint32_t, uint32_t>, std::pair<std::string, std::array<float, kColumns>>> units;
};

struct Overview {
  uint64_t span_ns = 0;
  std::vector<Curve> curves;
  std::vector<WaveMap> wave_maps;
};

Overview survey(const model::Model& model, const Summary& summary, const trace::Progress& progress = {});

}  // namespace gputap::analysis
