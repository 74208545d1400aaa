// A run as pictures need it, in a bounded size however long it is.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "analysis/summary.h"

namespace gputap::analysis {

// Times count from `Overview::origin_ns`.
struct Lane {
  struct Event {
    uint64_t begin = 0;
    uint64_t duration = 0;
    uint32_t name = 0;
  };
  // The events of one stretch of time that are too short to keep.
  struct Bin {
    void add(const Bin& other);

    float busy_ns = 0;
    uint32_t count = 0;
    // The name that has most of the time, if any has, and its lead.
    uint32_t name = 0;
    float lead_ns = 0;
  };

  // Its process.
  std::string group;
  std::string title;
  bool is_queue = false;
  std::vector<Event> events;
  std::vector<Bin> bins;
};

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
  // After the start of the earliest trace, as --from counts.
  uint64_t origin_ns = 0;
  uint64_t span_ns = 0;
  // 0 where every event is kept.
  uint64_t bin_ns = 0;
  std::vector<std::string> names;
  std::vector<Lane> lanes;
  uint64_t omitted_events = 0;
  std::vector<Curve> curves;
  std::vector<WaveMap> wave_maps;
};

Overview survey(const model::Model& model, const Summary& summary, const trace::Progress& progress = {});

}  // namespace gputap::analysis
