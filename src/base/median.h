// Of values, of which there must be some, and which get another order. An even count has two middle ones.
#pragma once

#include <algorithm>
#include <vector>

namespace gputap {

template <class Value>
Value lower_median(std::vector<Value>& values) {
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

template <class Value>
Value upper_median(std::vector<Value>& values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace gputap
