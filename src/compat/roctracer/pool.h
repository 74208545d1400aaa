// A roctracer pool: two buffers of 64-byte records, and a thread that gives the full one to the client. Any
// thread.
#pragma once

#include <span>

#include "base/double_buffer.h"
#include "gputap/compat/roctracer/roctracer.h"

namespace gputap::roctracer {

// Thrown inside the library's functions, and turned into their status.
struct Failure {
  roctracer_status_t status;
  const char* message;
};

class Pool {
 public:
  explicit Pool(const roctracer_properties_t& properties);

  // The records stay together. Where both buffers are full, it waits.
  void write(std::span<const activity_record_t> records);
  void flush() { halves_.flush(); }
  // Not in the pool's own callback, nor in the child of a fork.
  bool can_wait() const { return halves_.can_wait(); }

 private:
  // From the client's allocator, if it gave one.
  class Memory {
   public:
    explicit Memory(const roctracer_properties_t& properties);
    Memory(const Memory&) = delete;
    Memory& operator=(const Memory&) = delete;
    ~Memory() { allocate_(&start_, 0, argument_); }

    std::span<std::byte> bytes() const { return {reinterpret_cast<std::byte*>(start_), size_}; }

   private:
    roctracer_allocator_t allocate_;
    void* argument_;
    size_t size_;
    char* start_ = nullptr;
  };

  Memory memory_;
  DoubleBuffer halves_;
};

}  // namespace gputap::roctracer
