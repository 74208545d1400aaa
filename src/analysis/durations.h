#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace gputap::analysis {

// The distribution of many durations, in bounded memory. Count, total and extremes are exact. Percentiles
// are exact up to kExactCount values, and within 0.2% beyond.
class Durations {
 public:
  static constexpr size_t kExactCount = 4096;

  void add(uint64_t ns) {
    ++count_;
    total_ += ns;
    min_ = std::min(min_, ns);
    max_ = std::max(max_, ns);
    if (const size_t slot = bucket_of(ns) - first_bucket_; is_bucketed() && slot < values_.size())
        [[likely]] {
      ++values_[slot];
    } else {
      add_slowly(ns);
    }
  }

  uint64_t count() const { return count_; }
  uint64_t total() const { return total_; }
  uint64_t min() const { return count_ != 0 ? min_ : 0; }
  uint64_t max() const { return max_; }
  uint64_t mean() const { return count_ != 0 ? total_ / count_ : 0; }
  // The least value that `percent` of all values do not exceed.
  uint64_t percentile(unsigned percent) const;

 private:
  static constexpr unsigned kPrecisionBits = 8;

  static size_t bucket_of(uint64_t ns) {
    const auto shift = static_cast<unsigned>(std::bit_width(ns >> (kPrecisionBits + 1)));
    return (size_t{shift} << kPrecisionBits) + (ns >> shift);
  }
  static uint64_t middle_of(size_t bucket);

  bool is_bucketed() const { return count_ > kExactCount + 1; }
  void add_slowly(uint64_t ns);
  void add_to_bucket(uint64_t ns);

  uint64_t count_ = 0;
  uint64_t total_ = 0;
  uint64_t min_ = UINT64_MAX;
  uint64_t max_ = 0;
  // The durations themselves, or past kExactCount the counts of the buckets from `first_bucket_` on.
  std::vector<uint64_t> values_;
  size_t first_bucket_ = 0;
};

}  // namespace gputap::analysis
