// Reads CPython's frames without its lock and without running its code, so it knows each version's layout.
#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <span>

#include "inject/stacks/line_table.h"
#include "inject/stacks/python_layouts.h"
#include "inject/stacks/raw_frame.h"

namespace gputap::inject::python {

// A thread's own frames stand still while it is inside a call. Another's can be freed at any moment, so the
// kernel copies them, and gives an error where a plain read would crash.
enum class Owner : uint8_t { kThisThread, kOtherThread };

// What is needed of a Python's exports.
struct Symbols {
  const char* (*version)() = nullptr;
  int (*is_initialized)() = nullptr;
  void* (*this_thread_state)() = nullptr;
  char* code_type = nullptr;
  char* type_type = nullptr;
};

// One thread's last long line tables. Generated functions have thousands of calls, and decoding the table
// for each would take quadratic time.
struct LongTables {
  struct Entry {
    uintptr_t code = 0;
    uint32_t stamp = 0;
    LineTable lines;
  };

  std::array<Entry, 8> entries;
  size_t next = 0;
};

// The code of the function that calls a PyTorch module, once a stack has had it. Its first local is that
// module.
inline std::atomic<uintptr_t> module_call_code{0};

struct Fingerprint {
  // 0 for no frames. It holds only until a code object is freed.
  uint64_t hash = 0;
  bool has_module = false;
};

// One loaded CPython, with all its subinterpreters. Any thread.
class Interpreter {
 public:
  // Absent where its layout is not known. `version` is such as "3.12.3".
  static std::optional<Interpreter> recognize(const Symbols& symbols, std::string_view version);

  // 0 where the thread has never run Python, or the interpreter has ended.
  uintptr_t this_thread_state() const {
    return symbols_.is_initialized() != 0 ? reinterpret_cast<uintptr_t>(symbols_.this_thread_state()) : 0;
  }
  // Innermost first. Gives how many, which is 0 where the frames made no sense.
  size_t walk(uintptr_t thread_state, Owner owner, std::span<RawFrame> frames) const;
  // Of this thread's frames and their modules. It reads the frames alone, which Python keeps in the cache.
  Fingerprint fingerprint(uintptr_t thread_state) const;
  // Absent where it cannot be read. A frame of the interpreter's own has no line.
  std::optional<FrameText> describe(const RawFrame& frame, Owner owner, LongTables& tables) const;

  const Symbols& symbols() const { return symbols_; }
  const Layout& layout() const { return layout_; }
  bool is_free_threaded() const { return layout_.type == kTypeFreeThreaded; }

  // The tp_dealloc of its code objects.
  using Destructor = void (*)(void*);
  Destructor& code_destructor() const {
    return *reinterpret_cast<Destructor*>(symbols_.code_type + layout_.type + kTypeDealloc);
  }

 private:
  Interpreter(const Symbols& symbols, const Layout& layout) : symbols_(symbols), layout_(layout) {}

  Symbols symbols_;
  Layout layout_;
};

}  // namespace gputap::inject::python
