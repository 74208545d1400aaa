#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <future>
#include <thread>
#include <vector>

namespace gputap {

// Calls `work(index)` for each index below `count`, and passes on an exception.
void for_each_in_parallel(size_t count, const auto& work, size_t least_for_a_thread = 1) {
  // A login node has hundreds of cores, and other users.
  constexpr size_t kMostThreads = 8;
  std::atomic<size_t> next = 0;
  const auto take = [&] {
    for (size_t index = next++; index < count; index = next++) work(index);
  };
  std::vector<std::future<void>> others;
  // Where no thread can be had, as at a container's limit, this one does it all.
  static const size_t cores = std::thread::hardware_concurrency();
  while (others.size() + 1 < std::min({count / least_for_a_thread, kMostThreads, cores}))
    others.push_back(std::async(take));
  take();
  for (std::future<void>& other : others) other.get();
}

}  // namespace gputap
