// The recorder's side of the pool in schema/wire.h.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "schema/socket.h"
#include "schema/wire.h"

namespace gputap::record {

struct Sender {
  uint64_t writer = 0;
  uint32_t thread = 0;
};

class ChunkConsumer {
 public:
  virtual ~ChunkConsumer() = default;

  // Whole messages, in the order that their thread wrote them. The application can still change the bytes.
  virtual void consume(Sender sender, std::span<const std::byte> messages) = 0;
  virtual void end_thread(Sender sender) = 0;
  virtual void note_overwritten() = 0;
};

class SharedPool {
 public:
  explicit SharedPool(wire::Settings settings);
  SharedPool(const SharedPool&) = delete;
  SharedPool& operator=(const SharedPool&) = delete;
  ~SharedPool();

  // For the application. It can be taken once.
  wire::PoolMessage take_message() { return std::move(message_); }
  wire::Pool& pool() const { return *pool_; }

  // As of the last drain.
  bool is_used() const { return taken_ != 0; }

  // Passes on what has been published since the last call, and returns how many bytes that was.
  size_t drain(ChunkConsumer& consumer);

 private:
  struct OpenChunk {
    uint16_t index = 0;
    uint32_t consumed = 0;
    bool is_damaged = false;
  };

  void offer(uint16_t index);
  // Whether the chunk has been sealed and is used up.
  bool read(OpenChunk& open, ChunkConsumer& consumer, size_t& bytes);

  wire::PoolMessage message_;
  wire::Pool* pool_ = nullptr;
  // The recorder's own copies.
  std::array<uint16_t, wire::kChunkCount> ring_{};
  uint64_t offered_ = 0;
  uint64_t taken_ = 0;
  // In the order they were taken, which keeps each thread's chunks in order.
  std::vector<OpenChunk> open_;
};

}  // namespace gputap::record
