#include "inject/backends/cuda/activity_buffers.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <new>

#include "inject/backends/cuda/activity_records.h"
#include "inject/backends/cuda/cupti_library.h"
#include "inject/core/agent.h"

namespace gputap::cuda {
namespace {

constexpr size_t kBufferBytes = size_t{256} << 10;
constexpr size_t kMaxSpareBuffers = 128;
constexpr size_t kPageBytes = 4096;
// CUPTI 12 and 13 set this bit of a record's kind until the record is complete. It is not documented, and
// only the naming of a hung graph node depends on it.
constexpr uint32_t kIncompleteBit = 1U << 31;

uint32_t load_kind(const uint8_t* record) {
  return __atomic_load_n(reinterpret_cast<const uint32_t*>(record), __ATOMIC_ACQUIRE);
}

// A record's size depends on CUPTI's version, and CUPTI tells it only by stepping to a complete record. So
// it is shown a buffer full of records of this kind.
const uint8_t* end_of(const CUpti_Activity& record) {
  std::array<CUpti_Activity, 256> same_kind{};
  same_kind.fill(record);
  auto* bytes = reinterpret_cast<uint8_t*>(same_kind.data());
  CUpti_Activity* next = same_kind.data();
  if (cupti.cuptiActivityGetNextRecord(bytes, sizeof same_kind, &next) != CUPTI_SUCCESS) return nullptr;
  return reinterpret_cast<const uint8_t*>(&record) + (reinterpret_cast<uint8_t*>(next) - bytes);
}

}  // namespace

std::span<uint8_t> ActivityBuffers::lend() {
  const std::lock_guard lock(list_mutex_);
  if (spare_.empty()) {
    const inject::SystemCallScope scope;
    void* data = mmap(nullptr, kBufferBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED) throw std::bad_alloc();
    spare_.push_front({static_cast<uint8_t*>(data)});
  }
  held_.splice(held_.end(), spare_, spare_.begin());
  ++lent_;
  return {held_.back().data, kBufferBytes};
}

void ActivityBuffers::take_back(uint8_t* data, size_t valid_size) {
  const std::lock_guard read_lock(read_mutex_);
  std::unique_lock list_lock(list_mutex_);
  const auto buffer =
      std::find_if(held_.begin(), held_.end(), [&](const Buffer& held) { return held.data == data; });
  // Not ours where another client registered its callbacks first, or where a fork came between.
  if (buffer == held_.end()) return;
  const bool keep = spare_.size() < kMaxSpareBuffers;
  list_lock.unlock();

  read(*buffer, valid_size);
  buffer->last_read = nullptr;
  // CUPTI has been promised zeroed buffers, which saves it clearing them on the application's thread.
  if (keep) {
    std::memset(data, 0, valid_size);
  } else {
    munmap(data, kBufferBytes);
  }

  list_lock.lock();
  if (keep) {
    spare_.splice(spare_.begin(), held_, buffer);
  } else {
    held_.erase(buffer);
  }
}

void ActivityBuffers::read(Buffer& buffer, size_t size) {
  // It stops at the first record that is incomplete or not yet written.
  CUpti_Activity* record = buffer.last_read;
  while (cupti.cuptiActivityGetNextRecord(buffer.data, size, &record) == CUPTI_SUCCESS) {
    record_activity(*record, is_exiting_.load(std::memory_order_relaxed));
    buffer.last_read = record;
    ++records_read_;
  }
}

std::vector<ActivityBuffers::Buffer*> ActivityBuffers::held_now() {
  const std::lock_guard lock(list_mutex_);
  std::vector<Buffer*> buffers;
  for (Buffer& buffer : held_) buffers.push_back(&buffer);
  return buffers;
}

ActivityBuffers::Held ActivityBuffers::read_held() {
  const std::lock_guard read_lock(read_mutex_);
  for (Buffer* buffer : held_now()) read(*buffer, kBufferBytes);
  const std::lock_guard list_lock(list_mutex_);
  return {held_.size(), lent_, records_read_};
}

void ActivityBuffers::announce_oldest_graph_node() {
  const std::lock_guard lock(read_mutex_);
  for (const Buffer* buffer : held_now()) {
    const uint8_t* next = buffer->last_read != nullptr ? end_of(*buffer->last_read) : buffer->data;
    if (next == nullptr || next + sizeof(CUpti_ActivityKernel9) > buffer->data + kBufferBytes) continue;
    const uint32_t kind = load_kind(next);
    if ((kind & kIncompleteBit) == 0) continue;
    if (kind == (kIncompleteBit | CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)) {
      announce_graph_node(*reinterpret_cast<const CUpti_ActivityKernel9*>(next));
    }
    return;
  }
}

size_t ActivityBuffers::held_bytes() {
  const std::lock_guard lock(read_mutex_);
  size_t bytes = 0;
  for (const Buffer* buffer : held_now()) {
    for (const uint8_t* page = buffer->data; page < buffer->data + kBufferBytes; page += kPageBytes) {
      if (std::all_of(page, page + kPageBytes, [](uint8_t byte) { return byte == 0; })) break;
      bytes += kPageBytes;
    }
  }
  return bytes;
}

}  // namespace gputap::cuda
