// The three ways in which `monitor` shows a round.
#pragma once

#include <deque>

#include "telemetry/sampler.h"

namespace gputap::telemetry {

struct MonitorLayout {
  std::vector<const Field*> fields;
  // Those that are shown, and kHost last where a field is the host's.
  std::vector<uint32_t> devices;
};

// As rdci dmon prints them, in the modules' own units.
std::string plain_header(const MonitorLayout& layout, bool has_times);
std::string plain_rows(const MonitorLayout& layout, const Round& round, bool has_times);

// One line, in base units.
std::string monitor_json(const MonitorLayout& layout, const Round& round, const std::vector<Gpu>& gpus);

// Each value with its recent course.
class LiveTable {
 public:
  std::vector<std::string> lines(const MonitorLayout& layout, const Round& round,
                                 const std::vector<Gpu>& gpus, size_t width);

 private:
  std::string cell(const Field& field, uint32_t device, const Round& round);

  // By field and device. NaN is absent.
  std::map<std::pair<uint32_t, uint32_t>, std::deque<double>> histories_;
};

// One, none, or for a keyed field several.
std::span<const Reading> readings_of(const Round& round, const Field& field, uint32_t device);

}  // namespace gputap::telemetry
