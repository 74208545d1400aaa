#include "inject/backends/cuda/light/streams.h"

#include <algorithm>

#include "inject/backends/cuda/driver.h"
#include "inject/backends/cuda/sole_launch.h"
#include "inject/backends/cuda/streams.h"
#include "inject/core/agent.h"

namespace gputap::cuda::light {
namespace {

// A thread's own stream ends with it, unannounced. After this long it is forgotten, and found again if need
// be.
constexpr uint32_t kIdleRoundsKept = 200;

bool is_default(CUstream handle) { return handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD; }

}  // namespace

Streams& streams() { return inject::per_process<Streams>(); }

Stream* Streams::find(CUstream handle) {
  struct Recent {
    const Streams* owner = nullptr;
    Key key;
    uint64_t generation = 0;
    std::shared_ptr<Stream> stream;
  };
  auto* const recent = inject::per_thread<Recent>();
  if (recent == nullptr) return nullptr;
  const Key key{handle, is_default(handle) ? current_context() : nullptr,
                handle == CU_STREAM_PER_THREAD ? inject::this_thread() : 0};
  const uint64_t generation = this->generation();
  if (recent->key != key || recent->generation != generation || recent->owner != this || !recent->stream)
      [[unlikely]] {
    *recent = {this, key, generation, find_or_add(key)};
  }
  return recent->stream.get();
}

std::shared_ptr<Stream> Streams::find_or_add(const Key& key) {
  std::unique_lock lock(mutex_);
  if (const auto known = entries_.find(key); known != entries_.end()) return known->second;
  lock.unlock();

  const OwnCalls own;
  auto [handle, owner, thread] = key;
  unsigned long long id = 0;
  unsigned flags = 0;
  if (!is_default(handle) &&
      !(call_driver("cuStreamGetCtx", handle, &owner) && call_driver("cuStreamGetFlags", handle, &flags)))
    return nullptr;
  if (owner == nullptr || !call_driver("cuStreamGetId", handle, &id)) return nullptr;
  lock.lock();
  std::shared_ptr<Context> context = contexts_.contains(owner) ? contexts_.at(owner) : nullptr;
  lock.unlock();
  if (!context) context = std::make_shared<Context>(owner);
  if (!context->device()) return nullptr;

  lock.lock();
  const auto [entry, is_new] = entries_.try_emplace(key);
  if (!is_new) return entry->second;
  context = contexts_.try_emplace(owner, context).first->second;
  const bool is_blocking = handle != CU_STREAM_LEGACY && (flags & CU_STREAM_NON_BLOCKING) == 0;
  entry->second = std::make_shared<Stream>(handle, context, static_cast<uint32_t>(id), is_blocking,
                                           inject::light_period());
  new_.push_back({StreamProgress(entry->second), key});
  return entry->second;
}

std::vector<std::pair<std::shared_ptr<Stream>, uint64_t>> Streams::mark_all_in(CUcontext context) {
  std::vector<std::pair<std::shared_ptr<Stream>, uint64_t>> marked;
  const std::lock_guard changing(changing_);
  if (has_captures()) return marked;
  std::shared_ptr<Stream> legacy;
  bool has_blocking = false;
  std::unique_lock lock(mutex_);
  for (const auto& [key, stream] : entries_) {
    if (stream->context().handle() != context) continue;
    has_blocking = has_blocking || stream->is_blocking();
    if (stream->handle() == CU_STREAM_LEGACY) legacy = stream;
    if (!is_default(stream->handle())) marked.emplace_back(stream, 0);
  }
  lock.unlock();
  if (legacy && !has_blocking && context == current_context()) marked.emplace_back(legacy, 0);
  for (auto& [stream, marks] : marked) marks = stream->mark_tail();
  return marked;
}

void Streams::begin_capture() {
  const std::lock_guard changing(changing_);
  const std::lock_guard polling(polling_);
  // A long capture must not look like a stall.
  poll_all(StreamProgress::Tail::kAlways);
  ++captures_;
}

void Streams::end_capture() {
  const std::lock_guard polling(polling_);
  if (captures_ != 0) --captures_;
}

void Streams::adopt_new() {
  const std::lock_guard lock(mutex_);
  polled_.splice(polled_.end(), new_);
}

void Streams::forget(Polled& polled) {
  if (std::exchange(polled.is_closed, true)) return;
  const std::lock_guard lock(mutex_);
  entries_.erase(polled.key);
  generation_.fetch_add(1, std::memory_order_release);
}

void Streams::close(CUstream handle) {
  const std::lock_guard changing(changing_);
  const std::lock_guard polling(polling_);
  adopt_new();
  for (Polled& polled : polled_) {
    if (polled.is_closed || is_default(handle) || polled.progress.stream().handle() != handle) continue;
    if (!has_captures() || !is_capturing(handle)) polled.progress.stream().mark_tail();
    forget(polled);
  }
}

void Streams::outlive(const std::function<void()>& call, const std::function<bool(const Context&)>& is_gone) {
  const std::lock_guard polling(polling_);
  inject::guarded([&] { poll_all(StreamProgress::Tail::kAlways); });
  call();
  inject::guarded([&] {
    const OwnCalls own;
    adopt_new();
    polled_.remove_if([&](Polled& polled) {
      if (!is_gone(polled.progress.stream().context())) return false;
      polled.progress.conclude(durations_);
      forget(polled);
      return true;
    });
    const std::lock_guard lock(mutex_);
    std::erase_if(contexts_, [&](const auto& each) { return is_gone(*each.second); });
  });
}

bool Streams::poll_all(StreamProgress::Tail tail) {
  if (has_captures()) return false;
  const OwnCalls own;
  adopt_new();
  bool has_open_work = false;
  polled_.remove_if([&](Polled& polled) {
    // Looked at first: whoever has let go of it has left all its work.
    const bool is_abandoned = polled.is_closed && polled.progress.is_abandoned();
    polled.progress.poll(durations_, polled.is_closed ? StreamProgress::Tail::kNever : tail);
    const bool is_open = polled.progress.has_open_work();
    has_open_work = has_open_work || is_open;
    polled.idle_rounds = is_open || polled.progress.was_active() ? 0 : polled.idle_rounds + 1;
    if (polled.idle_rounds > kIdleRoundsKept && std::get<2>(polled.key) != 0) forget(polled);
    return is_abandoned && !is_open;
  });
  return has_open_work;
}

bool Streams::poll(StreamProgress::Tail tail) {
  const std::lock_guard polling(polling_);
  return poll_all(tail);
}

}  // namespace gputap::cuda::light
