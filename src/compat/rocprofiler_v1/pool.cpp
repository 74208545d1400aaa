#include "compat/rocprofiler_v1/pool.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace gputap::rocprofiler_v1 {
namespace {

// The entries may all be waiting for this very thread.
constexpr std::chrono::seconds kFetchPatience(5);

}  // namespace

rocprofiler_pool_t* Pool::open(hsa_agent_t agent, rocprofiler_feature_t* features, uint32_t count,
                               const rocprofiler_pool_properties_t& properties) {
  require(properties.num_entries != 0 && properties.handler != nullptr, "a pool needs entries and a handler");
  const auto pool = std::make_shared<Pool>(std::make_shared<Features>(agent, features, count), properties);
  const auto lock = lock_library();
  open_objects<Pool>().emplace(pool->handle_, pool);
  return pool->handle_;
}

void Pool::close() {
  profiling().flush();
  auto lock = lock_library();
  is_closed_ = true;
  library().changed.notify_all();
  lock.unlock();
  // A handler that has begun meanwhile still needs its context.
  profiling().flush();
  std::vector<std::shared_ptr<Context>> contexts;
  lock.lock();
  for (const Entry& entry : entries_) {
    if (auto node = open_objects<Context>().extract(entry.context))
      contexts.push_back(std::move(node.mapped()));
  }
  open_objects<Pool>().erase(handle_);
  lock.unlock();
}

void Pool::add_entry() {
  const auto handler = [weak = weak_from_this()](Context& ended, bool has_run) {
    if (const std::shared_ptr<Pool> pool = weak.lock()) pool->finish(ended.handle(), has_run);
  };
  const auto context = std::make_shared<Context>(features_, handler, true);
  free_.push_back(&entries_.emplace_back(
      Entry{context->handle(), std::vector<Line>(properties_.payload_bytes / sizeof(Line) + 1)}));
  open_objects<Context>().emplace(context->handle(), context);
}

rocprofiler_pool_entry_t Pool::fetch(bool may_wait) {
  auto lock = lock_library();
  const bool is_whole = entries_.size() >= properties_.num_entries;
  if (is_whole && may_wait)
    library().changed.wait_for(lock, kFetchPatience, [&] { return is_closed_ || !free_.empty(); });
  require(!is_closed_, "the pool has been closed");
  if (free_.empty()) add_entry();
  Entry& entry = *in_use_.emplace_back(free_.front());
  free_.pop_front();
  entry.state = Entry::State::kFetched;
  return entry.given();
}

// Counted kernels run one by one, in the order of their fetches unless two threads race. Their handlers keep
// to the GPU's order, because the program's wait for one kernel ends with its handler.
Pool::Entry* Pool::take_ended() {
  const auto ended = std::ranges::find_if(in_use_, [&](const Entry* entry) {
    return entry->state != Entry::State::kFetched || features_->meter() == nullptr;
  });
  if (is_closed_ || ended == in_use_.end() || (*ended)->state == Entry::State::kFetched) return nullptr;
  Entry* entry = *ended;
  in_use_.erase(ended);
  return entry;
}

void Pool::finish(const rocprofiler_t* context, bool has_run) {
  auto lock = lock_library();
  const auto finished = std::ranges::find(in_use_, context, &Entry::context);
  if (finished == in_use_.end()) return;
  (*finished)->state = has_run ? Entry::State::kFinished : Entry::State::kUnused;
  if (std::exchange(is_handling_, true)) return;
  while (Entry* entry = take_ended()) {
    if (entry->state == Entry::State::kFinished) {
      const rocprofiler_pool_entry_t given = entry->given();
      lock.unlock();
      with_status([&] { properties_.handler(&given, properties_.handler_arg); });
      lock.lock();
    }
    free_.push_back(entry);
    library().changed.notify_all();
  }
  is_handling_ = false;
}

}  // namespace gputap::rocprofiler_v1
