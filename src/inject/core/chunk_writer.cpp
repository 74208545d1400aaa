#include "inject/core/chunk_writer.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/system.h"
#include "inject/core/host.h"

namespace gputap::inject {
namespace {

// About a second in all. It is counted in naps, not read from a clock, so that a job which was suspended
// together with its recorder does not give up on waking.
constexpr uint64_t kNap = 200 * kMicrosecond;
constexpr int kMaxNaps = 4000;
// What a thread that does nothing but launch fills between two rounds of the collector. A process that has
// written less gets as much again.
constexpr uint64_t kChunksAhead = (uint64_t{2} << 20) / wire::kChunkBytes;

}  // namespace

wire::Chunk* ChunkSource::try_take() {
  uint64_t ticket = pool_.taken.load(std::memory_order_acquire);
  while (ticket < pool_.offered.load(std::memory_order_acquire)) {
    // Read first: once the ticket is taken, the recorder may list another chunk in its place.
    const size_t index = pool_.ring[ticket % wire::kChunkCount].load(std::memory_order_relaxed);
    if (pool_.taken.compare_exchange_weak(ticket, ticket + 1, std::memory_order_acq_rel)) {
      return &pool_.chunks[index % wire::kChunkCount];
    }
  }
  return nullptr;
}

wire::Chunk* ChunkSource::take() {
  if (wire::Chunk* chunk = try_take()) return chunk;
  const uint64_t offered = pool_.offered.load(std::memory_order_relaxed);
  const SystemCallScope scope;
  for (int nap = 0; nap < kMaxNaps; ++nap) {
    if (stalled_at_.load(std::memory_order_relaxed) == offered) return nullptr;
    if (recorder_ > 0 && kill(recorder_, 0) != 0 && errno == ESRCH) break;
    sleep_ns(kNap);
    if (wire::Chunk* chunk = try_take()) return chunk;
  }
  stalled_at_.store(offered, std::memory_order_relaxed);
  return nullptr;
}

// The first tickets have the chunks in their order, and after those every page has been written.
void ChunkSource::prepare_ahead() {
  const uint64_t taken = std::min<uint64_t>(pool_.taken.load(std::memory_order_relaxed), wire::kChunkCount);
  const uint64_t first = std::max(prepared_, taken);
  prepared_ = std::min<uint64_t>(taken + std::min(taken, kChunksAhead), wire::kChunkCount);
  if (first < prepared_)
    madvise(&pool_.chunks[first], (prepared_ - first) * wire::kChunkBytes, MADV_POPULATE_WRITE);
}

ChunkWriter::ChunkWriter(ChunkSource& source)
    : thread_(static_cast<uint32_t>(gettid())), id_(source.next_writer()), source_(&source) {}

ChunkWriter::ChunkWriter()
    : thread_(static_cast<uint32_t>(gettid())), own_chunk_(new (std::nothrow) wire::Chunk) {}

bool ChunkWriter::put_text(uint32_t id, std::string_view text) {
  text = text.substr(0, wire::kMaxTextBytes);
  wire::TextPiece piece{.id = id, .total_size = static_cast<uint32_t>(text.size())};
  do {
    const std::string_view part = text.substr(piece.offset, wire::kMaxTextPieceBytes);
    std::byte* body = reserve({wire::kTextPieceKind, 0, static_cast<uint16_t>(sizeof piece + part.size())});
    if (body == nullptr) return false;
    std::memcpy(body, &piece, sizeof piece);
    part.copy(reinterpret_cast<char*>(body + sizeof piece), part.size());
    publish();
    piece.offset += static_cast<uint32_t>(part.size());
  } while (piece.offset < text.size());
  return true;
}

bool ChunkWriter::put_data(std::string_view bytes) {
  for (uint64_t offset = 0; offset < bytes.size(); offset += wire::kMaxDataPieceBytes) {
    const std::string_view part = bytes.substr(offset, wire::kMaxDataPieceBytes);
    std::byte* body = reserve({wire::kDataPieceKind, 0, static_cast<uint16_t>(sizeof offset + part.size())});
    if (body == nullptr) return false;
    std::memcpy(body, &offset, sizeof offset);
    std::memcpy(body + sizeof offset, part.data(), part.size());
    publish();
  }
  return true;
}

void ChunkWriter::seal(uint32_t flags) {
  if (chunk_ != nullptr)
    chunk_->progress.store(used_ | wire::Chunk::kSealed | flags, std::memory_order_release);
  chunk_ = nullptr;
  used_ = kCapacity;
}

bool ChunkWriter::next_chunk() {
  seal(0);
  chunk_ = source_ != nullptr ? source_->take() : own_chunk_.get();
  if (chunk_ == nullptr) return false;
  chunk_->thread = thread_;
  chunk_->writer = id_;
  used_ = 0;
  return true;
}

void ChunkWriter::close() { seal(wire::Chunk::kThreadEnded); }

}  // namespace gputap::inject
