#include "agent/thread_texts.h"

#include <new>

namespace gputap::agent {
namespace {

constexpr size_t kMaxBytes = size_t{2} << 20;

}  // namespace

ThreadTexts::Entry ThreadTexts::look_up(std::string_view text, ChunkWriter& out) noexcept {
  text = text.substr(0, wire::kMaxTextBytes);
  if (const auto known = known_.find(text); known != known_.end())
    return {known->first.data(), known->second};
  const Text id{static_cast<uint32_t>(known_.size() + 1)};
  if (!out.put_text(id.id, text)) return {};
  try {
    const std::string& copy = copies_.emplace_front(text);
    known_.emplace(copy, id);
    bytes_ += copy.size();
    full_ = bytes_ > kMaxBytes || known_.size() >= wire::kMaxThreadTexts;
    return {copy.c_str(), id};
  } catch (const std::bad_alloc&) {
    return {};
  }
}

void ThreadTexts::forget() {
  recent_.fill({});
  known_.clear();
  copies_.clear();
  bytes_ = 0;
  full_ = false;
}

}  // namespace gputap::agent
