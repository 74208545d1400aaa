// The functions and ranges by which frameworks' compilers are known.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace gputap::model {

enum class Compiler : uint8_t { kNone, kTorch, kXla, kTriton };
inline constexpr size_t kCompilerCount = 4;

// "torch.compile", "XLA" or "Triton".
std::string_view title_of(Compiler compiler);

struct CompilerSign {
  enum class Stage : uint8_t {
    // Such as tracing, which can also end in a cache. It counts only where a compilation follows.
    kPrepares,
    // Times the kernels of an earlier compilation, as they first run.
    kTunes,
    kCompiles,
  };

  explicit operator bool() const { return compiler != Compiler::kNone; }
  bool is_busy() const { return *this && stage != Stage::kPrepares; }

  Compiler compiler{};
  Stage stage{};
};

CompilerSign sign_in_frame(std::string_view file, std::string_view function);
// Of a range or an operator.
CompilerSign sign_in_span(std::string_view name);

}  // namespace gputap::model
