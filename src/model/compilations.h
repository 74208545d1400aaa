// When one process compiled, and for which line. Ranges tell where there are any, and else stacks.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "model/compilers.h"
#include "model/evidence.h"
#include "model/stacks.h"
#include "trace/interval.h"

namespace gputap::model {

struct Compilation {
  // With the tracing that led up to it.
  trace::Interval time;
  // As far as the line that called the compiler.
  StackId stack = 0;
  Compiler compiler{};
  Evidence evidence = Evidence::kInferred;
  // False for the later tuning of another's kernels.
  bool counts = false;
  // Another thread of the program went on launching.
  bool is_in_background = false;
};

// It takes one process's events in order of time.
class CompilationLog {
 public:
  explicit CompilationLog(const Stacks& stacks) : stacks_(stacks) {}

  void add_span(uint32_t thread, trace::Interval time, CompilerSign sign, StackId stack);
  void add_sample(uint32_t thread, uint64_t time, StackId stack);
  void add_call(uint32_t thread, trace::Interval time, StackId stack, bool launches);
  // In order of begin.
  std::vector<Compilation> finish();

 private:
  struct Open {
    Compilation compilation;
    CompilerSign::Stage stage{};
    // 0 where no span has begun.
    uint64_t span_end = 0;
    // Since when samples have shown it elsewhere, or 0.
    uint64_t left_at = 0;
  };

  struct Thread {
    std::optional<Open> open;
    // Of its last call, or of its last compilation.
    uint64_t free_since = 0;
    // The stack of its last compilation that counts.
    StackId compiled_for = 0;
    bool has_stacks = false;
    // Since its last call.
    bool was_seen_elsewhere = false;
  };

  bool follow_open(Thread& thread, trace::Interval time, StackId stack, bool is_call, uint64_t changed_at);
  void see(Thread& thread, trace::Interval time, StackId stack, bool is_call);
  Open& open(Thread& thread, uint64_t begin);
  void close(Thread& thread, uint64_t end);

  const Stacks& stacks_;
  std::map<uint32_t, Thread> threads_;
  size_t open_count_ = 0;
  uint64_t spans_end_ = 0;
  std::vector<Compilation> compilations_;
};

// Whether a span of one of them, which are in order, held that moment. Null where none did.
const Compilation* recorded_compilation_at(const std::vector<Compilation>& compilations, uint64_t time);

}  // namespace gputap::model
