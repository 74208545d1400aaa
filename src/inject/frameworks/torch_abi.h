// What gputap knows of PyTorch's RecordFunction, with none of its headers. The functions are the same
// from 2.4 to 2.14. The layouts are not, so they are found at run time.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>

namespace gputap::inject::torch {

// An at::RecordFunction.
struct Record;

// A std::unique_ptr<at::ObserverContext>, as far as the calling convention goes. It is always null.
struct NoContext {
  NoContext() = default;
  NoContext(const NoContext&) = delete;
  NoContext& operator=(const NoContext&) = delete;
  ~NoContext() {}  // NOLINT(modernize-use-equals-default): a trivial one would be returned in a register

  void* pointer = nullptr;
};

enum class Scope : uint8_t { kOperator = 0, kBackwardNode = 1, kUser = 7 };

// An at::RecordFunctionCallback.
struct Callback {
  using Start = NoContext (*)(const Record*);
  using End = void (*)(const Record*, void* context);

  Callback(Scope scope, Start on_start, End on_end, bool has_inputs)
      : start(on_start), end(on_end), needs_inputs(has_inputs) {
    scopes[static_cast<size_t>(scope)] = true;
  }

  Start start;
  End end;
  double sampling_probability = 1;
  std::array<bool, 10> scopes{};
  bool needs_inputs;
  // The flags for outputs and ids, and zeros for a later version's fields.
  std::array<bool, 29> others{};
};

// A c10::IValue.
struct Value {
  static constexpr uint32_t kTensor = 1;
  static constexpr uint32_t kDouble = 3;
  static constexpr uint32_t kInteger = 5;

  uint64_t payload;
  uint32_t tag;
};

// In bytes.
struct Layout {
  // In a RecordFunction, from its sequence number.
  static constexpr size_t kInputs = 8;
  static constexpr size_t kForwardThread = 104;
  static constexpr size_t kDebugHandle = 128;
  // In a TensorImpl, from its rank. Beyond kInlineRank, the sizes' place holds a pointer to them.
  static constexpr size_t kSizes = 8;
  static constexpr size_t kType = 104;
  static constexpr size_t kInlineRank = 5;
  // In a ListImpl, the begin and end of its values.
  static constexpr size_t kListValues = 16;

  uint32_t bool_tag() const { return list_tag - 4; }

  size_t sequence = 0;
  size_t rank = 0;
  uint32_t list_tag = 0;
};

template <class Field>
Field field_at(const void* object, size_t offset) {
  Field field;
  std::memcpy(&field, static_cast<const std::byte*>(object) + offset,
              sizeof field);  // NOLINT(bugprone-sizeof-expression)
  return field;
}

struct Library {
  uint64_t (*add_callback)(Callback) = nullptr;
  void (*remove_callback)(uint64_t) = nullptr;
  const char* (*name)(const Record*) = nullptr;
  bool (*is_async)(const Record*) = nullptr;
  // PyTorch's own number for it.
  uint64_t (*this_thread)() = nullptr;
  bool (*are_gradients_on)() = nullptr;
  // Absent where the check failed.
  std::optional<Layout> layout;
};

// Absent where it lacks a function. It runs one operator, so call it where no other is under way.
std::optional<Library> open_library(void* handle);

}  // namespace gputap::inject::torch
