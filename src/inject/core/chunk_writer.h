// One thread's side of the pool in schema/wire.h.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

#include "schema/wire.h"

namespace gputap::inject {

// What all writers of one pool share.
class ChunkSource {
 public:
  ChunkSource(wire::Pool& pool, pid_t recorder) : pool_(pool), recorder_(recorder) {}

  // Waits a bounded time for the recorder where the pool is empty. Null if it stays so.
  wire::Chunk* take();
  // Has the kernel back the next chunks with memory, so that their writers take no page fault. One thread.
  void prepare_ahead();
  uint64_t next_writer() { return writers_.fetch_add(1, std::memory_order_relaxed) + 1; }
  wire::Pool& pool() { return pool_; }

 private:
  wire::Chunk* try_take();

  wire::Pool& pool_;
  pid_t recorder_;
  std::atomic<uint64_t> writers_{0};
  // The value of `offered` at which a wait last ran out. Nobody waits again until the recorder moves it.
  std::atomic<uint64_t> stalled_at_{0};
  uint64_t prepared_ = 0;
};

// Used by the thread that made it.
class ChunkWriter {
 public:
  explicit ChunkWriter(ChunkSource& source);
  // For a process without a recorder. It overwrites one chunk of its own, so that records need no other path.
  ChunkWriter();

  uint32_t thread() const { return thread_; }

  // False where there was no room.
  template <class Message>
  bool put(const Message& message, uint8_t flags = 0) {
    std::byte* body = reserve({wire::kKindOf<Message>, flags, sizeof message});
    if (body == nullptr) [[unlikely]] {
      return false;
    }
    store_fields(message, body);
    publish();
    return true;
  }

  bool put_text(uint32_t id, std::string_view text);
  bool put_data(std::string_view bytes);

  // Hands the chunk back at the end of the thread.
  void close();

 private:
  static constexpr uint32_t kCapacity = sizeof(wire::Chunk::data);
  static constexpr uint32_t kPrefetchBytes = 128;

  std::byte* reserve(wire::MessageHeader header) {
    const uint32_t size = sizeof header + header.size;
    if (used_ + size > kCapacity && !next_chunk()) [[unlikely]] {
      return nullptr;
    }
    std::byte* at = chunk_->data.data() + used_;
    // The pool is larger than the cache, and the vendor's next lock would wait for these stores to land.
    __builtin_prefetch(at + kPrefetchBytes, 1);
    std::memcpy(at, &header, sizeof header);
    used_ += size;
    return at + sizeof header;
  }

  void publish() { chunk_->progress.store(used_, std::memory_order_release); }
  void seal(uint32_t flags);
  bool next_chunk();

  wire::Chunk* chunk_ = nullptr;
  // kCapacity while there is no chunk, so that one comparison covers both cases.
  uint32_t used_ = kCapacity;
  uint32_t thread_;
  uint64_t id_ = 0;
  ChunkSource* source_ = nullptr;
  std::unique_ptr<wire::Chunk> own_chunk_;
};

}  // namespace gputap::inject
