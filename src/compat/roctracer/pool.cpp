#include "compat/roctracer/pool.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace gputap::roctracer {
namespace {

static_assert(sizeof(activity_record_t) == 64 && offsetof(activity_record_t, queue_id) == 48 &&
              sizeof(roctracer_properties_t) == 48);

// A call's record may come with that of its external id.
constexpr size_t kMinBufferBytes = 2 * sizeof(activity_record_t);
constexpr size_t kMaxBufferBytes = size_t{1} << 36;

void allocate_from_heap(char** start, size_t size, void* /*argument*/) {
  std::free(*start);
  *start = size != 0 ? static_cast<char*>(std::malloc(size)) : nullptr;
}

}  // namespace

Pool::Memory::Memory(const roctracer_properties_t& properties)
    : allocate_(properties.alloc_fun != nullptr ? properties.alloc_fun : allocate_from_heap),
      argument_(properties.alloc_arg),
      size_(2 * (std::max(properties.buffer_size, kMinBufferBytes) & ~(sizeof(activity_record_t) - 1))) {
  if (properties.buffer_size <= kMaxBufferBytes) allocate_(&start_, size_, argument_);
  if (start_ == nullptr)
    throw Failure{ROCTRACER_STATUS_ERROR_MEMORY_ALLOCATION, "there is no memory for the pool's buffers"};
}

// Kineto opens a pool without a callback, and never uses it.
Pool::Pool(const roctracer_properties_t& properties)
    : memory_(properties), halves_(memory_.bytes(), 0, [properties](std::span<const std::byte> bytes) {
        const auto* begin = reinterpret_cast<const char*>(bytes.data());
        if (properties.buffer_callback_fun != nullptr)
          properties.buffer_callback_fun(begin, begin + bytes.size(), properties.buffer_callback_arg);
      }) {}

void Pool::write(std::span<const activity_record_t> records) {
  halves_.push(records.size_bytes(), 0, true, [&](std::byte* at, DoubleBuffer::Texts& /*texts*/) {
    std::memcpy(at, records.data(), records.size_bytes());
  });
}

}  // namespace gputap::roctracer
