#include "compat/rocprofiler_v2/buffer.h"

#include <array>
#include <cstring>
#include <new>

#include "compat/rocprofiler_v2/callbacks.h"

namespace gputap::rocprofiler_v2 {
namespace {

constexpr size_t kMaxBufferBytes = size_t{1} << 36;
// Longer than any job, and far from overflowing a deadline.
constexpr uint64_t kMaxIntervalMs = uint64_t{1} << 40;

size_t checked_size(size_t size) {
  require(size >= sizeof(rocprofiler_record_tracer_t) && size <= kMaxBufferBytes,
          "a buffer has from 96 bytes to 64 GiB", ROCPROFILER_STATUS_ERROR_INCORRECT_SIZE);
  return size & ~size_t{7};
}

}  // namespace

size_t record_size(rocprofiler_record_kind_t kind) {
  constexpr std::array kSizes{
      sizeof(rocprofiler_record_profiler_t),   sizeof(rocprofiler_record_tracer_t),
      sizeof(rocprofiler_record_att_tracer_t), sizeof(rocprofiler_record_pc_sample_t),
      sizeof(rocprofiler_record_spm_t),        sizeof(rocprofiler_record_counters_sampler_t)};
  return static_cast<size_t>(kind) < kSizes.size() ? kSizes[kind] : 0;
}

Buffer::Buffer(rocprofiler_session_id_t session, rocprofiler_buffer_id_t id,
               rocprofiler_buffer_callback_t callback, size_t size)
    : size_(checked_size(size)),
      memory_(new std::byte[2 * size_]),
      halves_({memory_.get(), 2 * size_}, 0, [=, this](std::span<const std::byte> bytes) {
        using Header = const rocprofiler_record_header_t;
        if (is_open_)
          call_client({session.handle, id.value}, callback, reinterpret_cast<Header*>(bytes.data()),
                      reinterpret_cast<Header*>(bytes.data() + bytes.size()), session, id);
      }) {}

void Buffer::set_properties(std::span<const rocprofiler_buffer_property_t> properties) {
  for (const auto& [kind, value] : properties) {
    require(kind == ROCPROFILER_BUFFER_PROPERTY_KIND_INTERVAL_FLUSH, "a buffer has no such property");
    require(value <= kMaxIntervalMs, "the interval is in milliseconds, and this is too many",
            ROCPROFILER_STATUS_ERROR_INCORRECT_FLUSH_INTERVAL);
    halves_.set_interval(value * kMillisecond);
  }
}

template <class Record, class Item>
void Buffer::push(const Record& record, const Item* Record::*member, std::span<const Item> items) {
  halves_.push(sizeof record, items.size_bytes(), true, [&](std::byte* at, DoubleBuffer::Texts& texts) {
    auto* stored = new (at) Record(record);
    if (items.empty()) return;
    const std::string& copy =
        texts.emplace_back(reinterpret_cast<const char*>(items.data()), items.size_bytes());
    stored->*member = reinterpret_cast<const Item*>(copy.data());
  });
}

void Buffer::add(const rocprofiler_record_tracer_t& record) {
  const bool has_message = record.domain == ACTIVITY_DOMAIN_ROCTX && record.name != nullptr;
  push(record, &rocprofiler_record_tracer_t::name,
       {record.name, has_message ? std::strlen(record.name) + 1 : 0});
}

void Buffer::add(const rocprofiler_record_profiler_t& record) {
  push(record, &rocprofiler_record_profiler_t::counters, {record.counters, record.counters_count.value});
}

void Buffer::add(const rocprofiler_record_att_tracer_t& record) {
  if (!halves_.can_wait())
    return complain("rocprofiler", "a thread trace ended inside its buffer's callback, and is lost");
  halves_.push(sizeof record, 0, true, [&](std::byte* at, DoubleBuffer::Texts& /*texts*/) {
    std::memcpy(at, &record, sizeof record);
  });
  flush();
}

void Buffer::close() {
  flush();
  is_open_ = false;
  // A callback may have begun in between.
  flush();
}

}  // namespace gputap::rocprofiler_v2
