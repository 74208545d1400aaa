// Events of one kind, added up by name.
#pragma once

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/durations.h"
#include "analysis/gpu_times.h"

namespace gputap::analysis {

struct CounterTotal {
  void add(double value, double weight) {
    sum += value * (weight != 0 ? weight : 1);
    weights += weight != 0 ? weight : 1;
    is_ratio = is_ratio || weight != 0;
    greatest = count++ == 0 ? value : std::max(greatest, value);
  }

  double mean() const { return sum / weights; }
  // Of an amount its sum, and of a ratio that of the summed counters.
  double overall() const { return is_ratio ? mean() : sum; }

  double sum = 0;
  double weights = 0;
  double greatest = 0;
  uint64_t count = 0;
  bool is_ratio = false;
};

using CounterTotals = std::map<std::string, CounterTotal, std::less<>>;

// For a Counter or a CounterSample.
void add_counter(CounterTotals& totals, const model::Names& names, const auto& counter) {
  const std::string_view name = names[names.of(counter.name)];
  auto total = totals.find(name);
  if (total == totals.end()) total = totals.try_emplace(std::string(name)).first;
  total->second.add(counter.value, counter.weight);
}

struct Group {
  uint64_t count() const { return durations.count() + untimed; }

  std::string name;
  // Of a range or mark.
  std::string domain;
  // The model's id of that name.
  uint32_t id = 0;
  Durations durations;
  // Of copies and fills: the bytes of those whose size is known, and of those that also took a device's time.
  uint64_t bytes = 0;
  uint64_t timed_bytes = 0;
  uint64_t sized_ns = 0;
  bool has_bytes = false;
  // Of calls.
  uint64_t failed = 0;
  // Of kernels.
  uint64_t untimed = 0;
  uint64_t serialized = 0;
  // At the light depth, where the total is an estimate.
  bool is_sampled = false;
  uint64_t estimated = 0;
  uint64_t total_low_ns = 0;
  uint64_t total_high_ns = 0;
  CounterTotals counters;
  // Of ranges. Absent for one of the numbered ranges that mark steps, which are booked
  // together.
  std::optional<GpuTime> gpu;
};

class Groups {
 public:
  explicit Groups(const trace::Trace& trace) : trace_(trace) {}

  // `names` are the model's Names or RangeNames. Valid until the next call.
  Group& find(const auto& names, uint32_t id, StringId domain = {}) {
    if (id >= places_.size()) places_.resize(id + 1);
    Maybe32& place = domain ? places_in_domains_[uint64_t{domain.id} << 32 | id] : places_[id];
    if (!place) {
      place = static_cast<uint32_t>(groups_.size());
      groups_.push_back({std::string(names[id]), std::string(trace_.string(domain)), id});
    }
    return groups_[*place];
  }

  // By falling total time. Nothing is found afterwards.
  std::vector<Group> take_sorted();

 private:
  const trace::Trace& trace_;
  std::vector<Group> groups_;
  // By id, and by domain and id.
  std::vector<Maybe32> places_;
  boost::unordered_flat_map<uint64_t, Maybe32> places_in_domains_;
};

}  // namespace gputap::analysis
