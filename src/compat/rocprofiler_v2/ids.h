// The ids in records, and what clients can ask about them. Any thread.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "gputap/gputap.h"

namespace gputap::rocprofiler_v2 {

class Ids {
 public:
  struct OfDispatch {
    uint64_t kernel;
    uint64_t queue_index;
  };

  // A dispatch's record has the dispatch's own id, which is the same in every run. The others lie above.
  uint64_t new_record() { return last_record_.fetch_add(1, std::memory_order_relaxed) + 1; }
  uint64_t new_session() { return ++last_session_; }

  // Once or several times in a row for each dispatch.
  OfDispatch of_dispatch(const gputap_dispatch_t& dispatch);
  // `name` lives as long as the process.
  uint64_t of_counter(const char* name);
  void note_queue(uint32_t queue);

  // These two throw for an id that no record had.
  const char* kernel_name(uint64_t kernel);
  const char* counter_name(uint64_t counter);
  bool has_queue(uint64_t queue);

 private:
  // A kernel id has its dispatch's id in these low bits, and its name's number above, so none is kept.
  static constexpr unsigned kDispatchBits = 40;

  // Numbered from 1.
  struct Names {
    uint64_t number_of(const char* name);
    const char* at(uint64_t number) const { return number - 1 < names.size() ? names[number - 1] : nullptr; }

    std::vector<const char*> names;
    std::unordered_map<const char*, uint64_t> numbers;
  };

  struct Queue {
    uint64_t last_dispatch = 0;
    uint64_t dispatches = 0;
  };

  std::atomic<uint64_t> last_record_{uint64_t{1} << kDispatchBits};
  std::atomic<uint64_t> last_session_{0};
  // Guards the rest.
  std::mutex mutex_;
  Names kernels_;
  Names counters_;
  std::unordered_map<uint64_t, Queue> queues_;
};

Ids& ids();

}  // namespace gputap::rocprofiler_v2
