#pragma once

#include <utility>
#include <vector>

#include "counters/place.h"
#include "schema/wire.h"

namespace gputap::counters {

// Gathers the readings that one thread writes ahead of a dispatch or sample.
class Readings {
 public:
  void add(const wire::CounterReading& reading) {
    if (reading.position == 0) gathered_.clear();
    expected_ = reading.total;
    if (reading.position == gathered_.size() && gathered_.size() < kMaxReadings)
      gathered_.push_back({reading.counter, reading.place, reading.value});
  }

  // Empty where any was lost, since the totals would be wrong.
  std::vector<Reading> take() {
    if (gathered_.size() != expected_) gathered_.clear();
    return std::exchange(gathered_, {});
  }

 private:
  static constexpr size_t kMaxReadings = size_t{1} << 16;

  std::vector<Reading> gathered_;
  size_t expected_ = 0;
};

}  // namespace gputap::counters
