#include "stand_ins/libtorch.h"

#include <array>
#include <atomic>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "base/system.h"

// NOLINTBEGIN(readability-identifier-naming,readability-convert-member-functions-to-static): PyTorch's own
namespace c10 {

struct GradMode {
  static bool is_enabled();
};
bool GradMode::is_enabled() { return true; }

struct IValue {
  uintptr_t payload = 0;
  uint32_t tag = 0;
};

}  // namespace c10

namespace at {

struct RecordFunction {
  const char* name() const;
  bool isAsync() const;
  static uint64_t currentThreadId();

  const char* text = nullptr;
  int64_t sequence = -1;
  std::span<const c10::IValue> inputs;
  std::array<char, 80> others{};
  uint64_t forward_thread = 0;
  std::array<char, 16> more{};
  int64_t debug_handle = -1;
};

struct RecordFunctionCallback {
  std::unique_ptr<int> (*start)(const RecordFunction&);
  void (*end)(const RecordFunction&, int*);
  double probability;
  std::array<bool, 10> scopes;
  std::array<bool, 3> needs;
};

namespace {

std::mutex mutex;
std::map<uint64_t, RecordFunctionCallback> callbacks;
uint64_t last_handle = 0;
std::atomic<uint64_t> observed{0};

void run(const RecordFunction& record, size_t scope, const std::function<void()>& body) {
  std::unique_lock lock(mutex);
  auto active = callbacks;
  lock.unlock();
  std::erase_if(active, [&](const auto& each) { return !each.second.scopes.at(scope); });
  observed += active.empty() ? 0 : 1;
  for (const auto& [handle, callback] : active) callback.start(record);
  body();
  for (const auto& [handle, callback] : active) {
    if (callback.end != nullptr) callback.end(record, nullptr);
  }
}

struct TensorImpl {
  uint64_t header = 0;
  uint64_t rank = 0;
  std::array<int64_t, 12> sizes{};
  uint16_t type = 0;
};

}  // namespace

const char* RecordFunction::name() const { return text; }
bool RecordFunction::isAsync() const { return false; }
uint64_t RecordFunction::currentThreadId() {
  static std::atomic<uint64_t> last{0};
  thread_local const uint64_t own = ++last;
  return own;
}

uint64_t addGlobalCallback(RecordFunctionCallback callback) {
  const std::lock_guard lock(mutex);
  callbacks.emplace(++last_handle, callback);
  return last_handle;
}
uint64_t addThreadLocalCallback(RecordFunctionCallback callback) { return addGlobalCallback(callback); }
void removeCallback(uint64_t handle) {
  const std::lock_guard lock(mutex);
  if (callbacks.erase(handle) == 0) std::abort();
}

// STAND_IN_TORCH names the part whose layout is another.
extern "C" int32_t aoti_torch_empty_strided(int64_t /*rank*/, const int64_t* sizes,
                                            const int64_t* /*strides*/, int32_t type, int32_t /*device*/,
                                            int32_t /*index*/, TensorImpl*** tensor) {
  const std::string_view moved = gputap::environment_value("STAND_IN_TORCH");
  const std::array<c10::IValue, 2> values{
      {{static_cast<uintptr_t>(sizes[0]), 5}, {static_cast<uintptr_t>(sizes[1]), 5}}};
  const std::array<const c10::IValue*, 4> list{nullptr, nullptr, values.begin(), values.end()};
  const c10::IValue as_list{moved == "list" ? 8 : reinterpret_cast<uintptr_t>(&list), 13};
  const std::array<c10::IValue, 6> inputs{
      as_list, as_list, {static_cast<uintptr_t>(type), moved == "tags" ? 6U : 5U}};
  run({.text = "aten::empty_strided", .inputs = inputs, .debug_handle = moved == "record" ? 0 : -1}, 0,
      [] {});
  static TensorImpl made{
      .rank = 2, .sizes = {sizes[0], sizes[1]}, .type = static_cast<uint16_t>(moved == "tensor" ? 0 : type)};
  static TensorImpl* handle = &made;
  *tensor = &handle;
  return 0;
}
extern "C" int32_t aoti_torch_delete_tensor_object(void* /*tensor*/) { return 0; }

}  // namespace at
// NOLINTEND(readability-identifier-naming,readability-convert-member-functions-to-static)

namespace gputap::test::torch {

int64_t run_operator(const char* name, int64_t length, const std::function<void()>& body) {
  thread_local int64_t sequence = 0;
  const at::TensorImpl tensor{.rank = 1, .sizes = {length}, .type = 6};
  const c10::IValue input{reinterpret_cast<uintptr_t>(&tensor), 1};
  at::run({name, ++sequence, {&input, 1}}, 0, body);
  return sequence;
}

void run_backward_node(const char* name, int64_t sequence, const std::function<void()>& body) {
  at::run({.text = name, .sequence = sequence, .forward_thread = at::RecordFunction::currentThreadId()}, 1,
          body);
}

uint64_t observed_operators() { return at::observed; }

}  // namespace gputap::test::torch
