#include "record/shared_pool.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/system.h"

namespace gputap::record {
namespace {

void* map_memfd(wire::PoolMessage& message) {
  UniqueFd memory(memfd_create("gputap", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  // The seals stop the application from shrinking the memory, which would kill the recorder with SIGBUS.
  if (!memory || ftruncate(memory.get(), sizeof(wire::Pool)) != 0 ||
      fcntl(memory.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
    return MAP_FAILED;
  void* mapping = mmap(nullptr, sizeof(wire::Pool), PROT_READ | PROT_WRITE, MAP_SHARED, memory.get(), 0);
  if (mapping != MAP_FAILED) message.memory = std::move(memory);
  return mapping;
}

// A file size limit holds for a memfd too, and not for this. It needs no descriptor and cannot change its
// size.
void* map_segment(wire::PoolMessage& message) {
  message.segment = shmget(IPC_PRIVATE, sizeof(wire::Pool), S_IRUSR | S_IWUSR | SHM_NORESERVE);
  if (message.segment < 0) return MAP_FAILED;
  void* mapping = shmat(message.segment, nullptr, 0);
  // It then goes with its last mapping, and until that Linux lets the application attach it.
  shmctl(message.segment, IPC_RMID, nullptr);
  return mapping;
}

}  // namespace

SharedPool::SharedPool(wire::Settings settings) {
  void* mapping = map_memfd(message_);
  if (mapping == MAP_FAILED) mapping = map_segment(message_);
  if (mapping == MAP_FAILED) throw_errno("cannot create shared memory");
  // The pages are zero, and stay untouched until a thread writes to them.
  pool_ = static_cast<wire::Pool*>(mapping);
  pool_->version = wire::kVersion;
  pool_->settings = settings;
  for (size_t index = 0; index < wire::kChunkCount; ++index) offer(static_cast<uint16_t>(index));
}

SharedPool::~SharedPool() { munmap(pool_, sizeof(wire::Pool)); }

void SharedPool::offer(uint16_t index) {
  const size_t slot = offered_ % wire::kChunkCount;
  ring_[slot] = index;
  pool_->ring[slot].store(index, std::memory_order_relaxed);
  pool_->offered.store(++offered_, std::memory_order_release);
}

size_t SharedPool::drain(ChunkConsumer& consumer) {
  // Read once, before any chunk: a thread seals one chunk before it takes the next, so every chunk that
  // comes before one of these is seen whole.
  const uint64_t taken = std::clamp(pool_->taken.load(std::memory_order_acquire), taken_, offered_);
  for (; taken_ < taken; ++taken_) open_.push_back({.index = ring_[taken_ % wire::kChunkCount]});

  size_t bytes = 0;
  size_t kept = 0;
  for (OpenChunk& open : open_) {
    if (read(open, consumer, bytes)) {
      pool_->chunks[open.index].progress.store(0, std::memory_order_relaxed);
      offer(open.index);
    } else {
      open_[kept++] = open;
    }
  }
  open_.resize(kept);
  return bytes;
}

bool SharedPool::read(OpenChunk& open, ChunkConsumer& consumer, size_t& bytes) {
  wire::Chunk& chunk = pool_->chunks[open.index];
  const uint32_t progress = chunk.progress.load(std::memory_order_acquire);
  const uint32_t size = progress & wire::Chunk::kSizeMask;
  if (size > chunk.data.size() || size < open.consumed) {
    // The thread's next message mends it.
    if (!std::exchange(open.is_damaged, true)) consumer.note_overwritten();
    return false;
  }
  if (progress == 0) return false;
  const Sender sender{chunk.writer, chunk.thread};
  if (size > open.consumed) {
    consumer.consume(sender, std::span(chunk.data).subspan(open.consumed, size - open.consumed));
    bytes += size - open.consumed;
    open.consumed = size;
  }
  if ((progress & wire::Chunk::kThreadEnded) != 0) consumer.end_thread(sender);
  return (progress & wire::Chunk::kSealed) != 0;
}

}  // namespace gputap::record
