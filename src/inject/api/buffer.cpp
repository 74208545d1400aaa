#include "inject/api/buffer.h"

#include <cstring>

#include "inject/api/error.h"

namespace gputap::api {
namespace {

constexpr uint64_t kMinCapacity = 1024;
constexpr uint64_t kDefaultCapacity = uint64_t{4} << 20;
constexpr uint64_t kMaxCapacity = uint64_t{4} << 30;
// Longer than any job, and far from overflowing a deadline.
constexpr uint64_t kMaxInterval = kSecond * 3600 * 24 * 3650;

// The strings that do not outlive the moment of their record.
template <class Visitor>
void for_each_passing_text(gputap_record_t& record, Visitor&& visit) {
  if (record.kind == GPUTAP_KIND_RANGE) {
    visit(reinterpret_cast<gputap_range_t&>(record).name);
    visit(reinterpret_cast<gputap_range_t&>(record).domain);
  } else if (record.kind == GPUTAP_KIND_CODE_OBJECT) {
    visit(reinterpret_cast<gputap_code_object_t&>(record).uri);
  }
}

}  // namespace

Buffer::Buffer(const gputap_buffer_options_t& options) : options_(options) {
  require(options.callback != nullptr, "a buffer needs a callback");
  require(options.overflow <= GPUTAP_OVERFLOW_WAIT, "`overflow` is not one of GPUTAP_OVERFLOW_*");
  const uint64_t capacity =
      options.capacity_bytes != 0 ? options.capacity_bytes & ~uint64_t{7} : kDefaultCapacity;
  require(options.capacity_bytes == 0 || (capacity >= kMinCapacity && capacity <= kMaxCapacity),
          "`capacity_bytes` must be from 1 KiB to 4 GiB");
  memory_.reset(new std::byte[2 * capacity]);
  halves_.emplace(std::span(memory_.get(), 2 * capacity), std::min(options.flush_interval_ns, kMaxInterval),
                  [this](std::span<const std::byte> bytes) {
                    const auto* begin = reinterpret_cast<const gputap_record_t*>(bytes.data());
                    const auto* end = reinterpret_cast<const gputap_record_t*>(bytes.data() + bytes.size());
                    call_user(options_.callback, begin, end, options_.user);
                  });
}

void Buffer::add(const gputap_record_t& record) {
  if (is_direct()) return options_.callback(&record, gputap_next_record(&record), options_.user);
  const auto* trace = record.kind == GPUTAP_KIND_THREAD_TRACE
                          ? reinterpret_cast<const gputap_thread_trace_t*>(&record)
                          : nullptr;
  size_t text_size = trace != nullptr ? trace->bytes : 0;
  for_each_passing_text(const_cast<gputap_record_t&>(record),
                        [&](const char* text) { text_size += text != nullptr ? std::strlen(text) : 0; });
  const auto write = [&](std::byte* at, DoubleBuffer::Texts& texts) {
    auto* copy = static_cast<gputap_record_t*>(std::memcpy(at, &record, record.size));
    if (copy->kind == GPUTAP_KIND_CALL) reinterpret_cast<gputap_call_t*>(copy)->arguments = nullptr;
    if (trace != nullptr)
      reinterpret_cast<gputap_thread_trace_t*>(copy)->data =
          texts.emplace_back(static_cast<const char*>(trace->data), trace->bytes).data();
    for_each_passing_text(*copy, [&](const char*& text) {
      if (text != nullptr) text = texts.emplace_back(text).c_str();
    });
  };
  if (!halves_->push(record.size, text_size, options_.overflow == GPUTAP_OVERFLOW_WAIT, write)) ++dropped_;
}

void Buffer::flush() {
  if (halves_) halves_->flush();
}

}  // namespace gputap::api
