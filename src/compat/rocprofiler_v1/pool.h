// A rocprofiler_pool_t. Any thread; its functions take the library's lock.
#pragma once

#include <array>
#include <deque>
#include <memory>
#include <vector>

#include "compat/rocprofiler_v1/context.h"

namespace gputap::rocprofiler_v1 {

class Pool : public std::enable_shared_from_this<Pool> {
 public:
  Pool(std::shared_ptr<const Features> features, const rocprofiler_pool_properties_t& properties)
      : features_(std::move(features)), properties_(properties) {}

  static rocprofiler_pool_t* open(hsa_agent_t agent, rocprofiler_feature_t* features, uint32_t count,
                                  const rocprofiler_pool_properties_t& properties);
  void close();

  // It makes one more entry where waiting for a free one could last for ever.
  rocprofiler_pool_entry_t fetch(bool may_wait);
  // Without `has_run`, the entry gets no handler.
  void finish(const rocprofiler_t* context, bool has_run);

 private:
  // As aligned as AMD's payloads are.
  struct alignas(64) Line {
    std::array<char, 64> bytes;
  };

  struct Entry {
    enum class State : uint8_t { kFetched, kFinished, kUnused };

    rocprofiler_pool_entry_t given() { return {context, payload.data()}; }

    rocprofiler_t* context = nullptr;
    std::vector<Line> payload;
    State state{};
  };

  // These need the lock.
  void add_entry();
  Entry* take_ended();

  rocprofiler_pool_t* const handle_ = new_handle();
  const std::shared_ptr<const Features> features_;
  const rocprofiler_pool_properties_t properties_;

  bool is_closed_ = false;
  bool is_handling_ = false;
  std::deque<Entry> entries_;
  std::deque<Entry*> free_;
  // In the order of their fetches.
  std::deque<Entry*> in_use_;
};

}  // namespace gputap::rocprofiler_v1
