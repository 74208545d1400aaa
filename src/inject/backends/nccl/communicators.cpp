#include "inject/backends/nccl/communicators.h"

#include <atomic>

#include "base/mix.h"
#include "inject/core/agent.h"

namespace gputap::nccl {
namespace {

std::atomic<uint32_t> last_id{0};

}  // namespace

// A key stays exact in a double, and is never 0.
Group::Group(uint64_t key) : id_(++last_id), key_(key >> 12 | uint64_t{1} << 52) {}

Maybe32 Group::size() const {
  const std::lock_guard lock(mutex_);
  return size_;
}

void Group::set_place(uint32_t size, uint32_t member) {
  const std::lock_guard lock(mutex_);
  size_ = size;
  member_ = member;
  describe();
}

void Group::take_name(const inject::torch::GroupNote& note) {
  const std::lock_guard lock(mutex_);
  // PyTorch may give two ranks of a group a communicator of their own, to send and receive.
  const bool fits = is_point_to_point(note.kind) || size_.value_or(note.size) == note.size;
  if (!fits || !name_.empty() || note.name.empty()) return;
  name_ = note.name;
  description_ = note.description != "undefined" ? note.description : "";
  if (!is_point_to_point(note.kind)) size_ = note.size;
  describe();
}

uint64_t Group::next_sequence(CollectiveKind kind, Maybe32 peer) {
  const std::lock_guard lock(mutex_);
  if (!is_described_) describe();
  return ++(is_point_to_point(kind) ? transfers_[{kind == CollectiveKind::kSend, *peer}] : collectives_);
}

uint64_t Group::key_of_split(uint64_t color) {
  const std::lock_guard lock(mutex_);
  return mix(key_, ++splits_, color);
}

uint64_t Group::key_of_shrink(uint64_t excluded) {
  const std::lock_guard lock(mutex_);
  return mix(~key_, ++shrinks_, excluded);
}

void Group::describe() {
  if (inject::Writer out; out) {
    is_described_ = out.write_detail(Communicator{.id = id_,
                                                  .size = size_,
                                                  .name = out.text(name_),
                                                  .key = key_,
                                                  .member = member_,
                                                  .description = out.text(description_)});
  }
}

}  // namespace gputap::nccl
