#include "analysis/durations.h"

#include <utility>

namespace gputap::analysis {

uint64_t Durations::middle_of(size_t bucket) {
  const size_t shift = std::max<size_t>(bucket >> kPrecisionBits, 1) - 1;
  return ((bucket - (shift << kPrecisionBits)) << shift) + ((uint64_t{1} << shift) >> 1);
}

void Durations::add_slowly(uint64_t ns) {
  if (count_ <= kExactCount) return values_.push_back(ns);
  if (count_ == kExactCount + 1) {
    first_bucket_ = bucket_of(min_);
    for (const uint64_t earlier : std::exchange(values_, {})) add_to_bucket(earlier);
  }
  add_to_bucket(ns);
}

void Durations::add_to_bucket(uint64_t ns) {
  const size_t bucket = bucket_of(ns);
  if (bucket < first_bucket_) {
    values_.insert(values_.begin(), first_bucket_ - bucket, 0);
    first_bucket_ = bucket;
  }
  if (bucket - first_bucket_ >= values_.size()) values_.resize(bucket - first_bucket_ + 1);
  ++values_[bucket - first_bucket_];
}

uint64_t Durations::percentile(unsigned percent) const {
  if (count_ == 0) return 0;
  const uint64_t rank = std::max<uint64_t>((count_ * percent + 99) / 100, 1);
  if (count_ <= kExactCount) {
    std::vector<uint64_t> values = values_;
    const auto wanted = values.begin() + static_cast<ptrdiff_t>(rank - 1);
    std::nth_element(values.begin(), wanted, values.end());
    return *wanted;
  }
  size_t slot = 0;
  for (uint64_t seen = values_[0]; seen < rank; seen += values_[slot]) ++slot;
  return std::clamp(middle_of(first_bucket_ + slot), min_, max_);
}

}  // namespace gputap::analysis
