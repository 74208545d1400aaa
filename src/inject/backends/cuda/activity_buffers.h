// The buffers that CUPTI writes activity records into.
//
// A flush completes records in launch order, but hands a buffer back only when all of its records are
// complete. On a GPU that is never idle, or behind a kernel that hangs, that can take for ever. The memory
// is ours, though, so `read_held` takes the complete records at the front of each buffer where they lie.
#pragma once

#include <cupti.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <mutex>
#include <span>
#include <vector>

namespace gputap::cuda {

class ActivityBuffers {
 public:
  // CUPTI's two callbacks. `lend` runs on application threads, and never waits for a reader.
  std::span<uint8_t> lend();
  void take_back(uint8_t* data, size_t valid_size);

  // For the collector thread, after a flush.
  struct Held {
    size_t buffers = 0;
    // Totals, which stand still while CUPTI makes no progress.
    uint64_t lent = 0;
    uint64_t records_read = 0;
  };
  Held read_held();
  void announce_oldest_graph_node();
  size_t held_bytes();

  void set_exiting(bool exits) { is_exiting_.store(exits); }

 private:
  struct Buffer {
    uint8_t* data = nullptr;
    CUpti_Activity* last_read = nullptr;
  };

  void read(Buffer& buffer, size_t size);
  std::vector<Buffer*> held_now();

  // Guards the lists. Taken after `read_mutex_`, and never held across a call into CUPTI.
  std::mutex list_mutex_;
  std::list<Buffer> held_;
  std::list<Buffer> spare_;
  uint64_t lent_ = 0;

  // Guards the buffers' contents, and removal from `held_`.
  std::mutex read_mutex_;
  uint64_t records_read_ = 0;
  std::atomic<bool> is_exiting_{false};
};

}  // namespace gputap::cuda
