#include "inject/backends/nccl/handles.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <map>
#include <mutex>
#include <vector>

#include "base/mix.h"
#include "inject/core/libraries.h"
#include "inject/core/safe_reads.h"

namespace gputap::nccl {
namespace {

struct Known {
  std::shared_ptr<Group> group;
  // Of its library, until that has been asked for its size.
  const void* function = nullptr;
};

struct Expected {
  Handle* place = nullptr;
  Known known;
  // Until its call or group has returned.
  const void* thread = nullptr;
};

struct Handles {
  std::mutex mutex;
  std::map<Handle, Known> known;
  std::vector<Expected> expected;
  // By id, size and member.
  std::map<uint64_t, uint64_t> uses_of_ids;
};

const void* own_thread() { return &detail::depth; }

// The place may have been on a stack that is gone.
Handle handle_at(const Expected& expected) {
  return std::bit_cast<Handle>(inject::read_safely(reinterpret_cast<uintptr_t>(expected.place)));
}

// It must be ready, or the library complains.
void ask_for_place(Handle handle, const Known& known) {
  void* library = inject::pin_library_of(known.function);
  Result (*count)(Handle, int*) = nullptr;
  Result (*user_rank)(Handle, int*) = nullptr;
  int size = 0;
  int member = 0;
  if (library != nullptr && inject::find_function(library, "ncclCommCount", count) &&
      inject::find_function(library, "ncclCommUserRank", user_rank) &&
      count(handle, &size) == Result::kSuccess && user_rank(handle, &member) == Result::kSuccess)
    known.group->set_place(static_cast<uint32_t>(size), static_cast<uint32_t>(member));
}

}  // namespace

void expect_handle(Handle* place, uint64_t key, const void* function) {
  auto& handles = inject::per_process<Handles>();
  const std::lock_guard lock(handles.mutex);
  std::erase_if(handles.expected, [&](const Expected& each) { return each.place == place; });
  handles.expected.push_back({place, {std::make_shared<Group>(key), function}, own_thread()});
}

void settle_handles(Result result) {
  auto& handles = inject::per_process<Handles>();
  std::vector<Handle> made;
  std::unique_lock lock(handles.mutex);
  if (handles.expected.empty() || is_in_group()) return;
  std::erase_if(handles.expected, [&](Expected& each) {
    if (each.thread != own_thread()) return false;
    each.thread = nullptr;
    if (result != Result::kSuccess && result != Result::kInProgress) return true;
    Handle handle = handle_at(each);
    if (handle != nullptr) handles.known[made.emplace_back(handle)] = each.known;
    return handle != nullptr || result == Result::kSuccess;
  });
  lock.unlock();
  // So that a member which never uses it is known too.
  if (result == Result::kSuccess) std::ranges::for_each(made, group_of);
}

std::shared_ptr<Group> group_of(Handle handle) {
  auto& handles = inject::per_process<Handles>();
  std::unique_lock lock(handles.mutex);
  auto found = handles.known.find(handle);
  if (found == handles.known.end()) {
    const auto late = std::ranges::find(handles.expected, handle, handle_at);
    if (handle == nullptr || late == handles.expected.end()) return nullptr;
    found = handles.known.emplace(handle, late->known).first;
    handles.expected.erase(late);
  }
  const Known known = found->second;
  found->second.function = nullptr;
  lock.unlock();
  if (known.function != nullptr) ask_for_place(handle, known);
  return known.group;
}

void forget_handle(Handle handle) {
  auto& handles = inject::per_process<Handles>();
  const std::lock_guard lock(handles.mutex);
  handles.known.erase(handle);
}

uint64_t key_of_id(const void* unique_id, int size, int member) {
  std::array<uint64_t, 16> words{};
  std::memcpy(words.data(), unique_id, sizeof words);
  uint64_t key = mix(0, size);
  for (const uint64_t word : words) key = mix(key, word);
  auto& handles = inject::per_process<Handles>();
  const std::lock_guard lock(handles.mutex);
  return mix(key, ++handles.uses_of_ids[mix(key, member)]);
}

}  // namespace gputap::nccl
