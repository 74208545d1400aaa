#include "model/compilations.h"

#include <algorithm>

#include "base/system.h"

namespace gputap::model {
namespace {

// A sample shows a change that came at some time since the round before.
constexpr uint64_t kSamplingPeriod = 50 * kMillisecond;
// A deep stack that keeps changing is not read in every round.
constexpr uint64_t kLongestUnsampled = 10 * kSamplingPeriod;

bool descends_from(const Tree& tree, StackId stack, StackId caller) {
  while (stack > caller) stack = tree.parent(stack);
  return stack == caller;
}

}  // namespace

CompilationLog::Open& CompilationLog::open(Thread& thread, uint64_t begin) {
  if (thread.open) return *thread.open;
  ++open_count_;
  begin = std::max(begin, thread.free_since);
  return thread.open.emplace(Open{{{begin, begin}}});
}

void CompilationLog::close(Thread& thread, uint64_t end) {
  if (!thread.open) return;
  auto [compilation, stage, span_end, left_at] = *std::exchange(thread.open, {});
  --open_count_;
  compilation.time.end =
      span_end != 0 ? span_end : std::max(compilation.time.end, left_at != 0 ? left_at : end);
  if (stage == CompilerSign::Stage::kPrepares) return;
  thread.free_since = compilation.time.end;
  compilation.counts = stage == CompilerSign::Stage::kCompiles;
  if (compilation.counts) {
    thread.compiled_for = compilation.stack;
  } else if (thread.compiled_for != 0 &&
             descends_from(stacks_.tree(), compilation.stack, thread.compiled_for)) {
    compilation.stack = thread.compiled_for;
  }
  compilations_.push_back(compilation);
}

void CompilationLog::add_span(uint32_t id, trace::Interval time, CompilerSign sign, StackId stack) {
  Thread& thread = threads_[id];
  if (thread.open && time.begin < thread.open->span_end) return;
  // A compiler's own workers compile the candidates that it tunes.
  if (time.begin < spans_end_ && !thread.has_stacks && stack == 0) return;
  if (thread.open && (thread.open->span_end != 0 || thread.open->left_at != 0)) close(thread, time.begin);
  Open& under_way = open(thread, time.begin);
  under_way.span_end = time.end;
  under_way.stage = std::max(under_way.stage, sign.stage);
  spans_end_ = std::max(spans_end_, time.end);
  Compilation& compilation = under_way.compilation;
  compilation.compiler = sign.compiler;
  compilation.evidence = Evidence::kRecorded;
  if (stack != 0) compilation.stack = stacks_.caller_of_compiler(stack);
}

// Closes the thread's compilation where that is over. False where the sighting says no more than that.
bool CompilationLog::follow_open(Thread& thread, trace::Interval time, StackId stack, bool is_call,
                                 uint64_t changed_at) {
  const CompilerSign sign = stacks_.compiler_of(stack);
  const StackId caller = stacks_.caller_of_compiler(stack);
  Open& under_way = *thread.open;
  StackId& own = under_way.compilation.stack;
  // A compilation that no sample saw is for the line that makes the next call.
  if (own == 0) own = caller;
  if (time.begin < under_way.span_end) {
    if (sign.is_busy()) own = caller;
    return false;
  }
  const bool is_its_tail = under_way.span_end == 0 || is_call || sign.is_busy();
  // A sample of a running thread can lack its outer frames, so a later one has to bear it out.
  if (!sign && !is_call && under_way.span_end == 0) {
    if (under_way.left_at == 0) under_way.left_at = changed_at;
    thread.was_seen_elsewhere = true;
    return false;
  }
  const bool was_away = under_way.left_at != 0 && time.begin > under_way.left_at + kLongestUnsampled;
  if (!sign || caller != own || !is_its_tail || was_away) close(thread, changed_at);
  return true;
}

void CompilationLog::see(Thread& thread, trace::Interval time, StackId stack, bool is_call) {
  thread.has_stacks = true;
  const CompilerSign sign = stacks_.compiler_of(stack);
  const StackId caller = stacks_.caller_of_compiler(stack);
  const uint64_t changed_at = time.begin - std::min(time.begin, is_call ? 0 : kSamplingPeriod / 2);
  if (thread.open && !follow_open(thread, time, stack, is_call, changed_at)) return;
  if (!sign) {
    if (is_call) thread.free_since = std::max(thread.free_since, time.end);
    thread.was_seen_elsewhere = !is_call;
    return;
  }
  const bool follows_at_once =
      !thread.was_seen_elsewhere && time.begin <= thread.free_since + kLongestUnsampled;
  Open& under_way = open(thread, follows_at_once ? 0 : changed_at);
  under_way.stage = std::max(under_way.stage, sign.stage);
  under_way.left_at = 0;
  under_way.compilation.time.end = time.end;
  under_way.compilation.stack = caller;
  if (under_way.compilation.compiler == Compiler::kNone) under_way.compilation.compiler = sign.compiler;
}

void CompilationLog::add_sample(uint32_t thread, uint64_t time, StackId stack) {
  if (stack != 0) see(threads_[thread], {time, time}, stack, false);
}

void CompilationLog::add_call(uint32_t id, trace::Interval time, StackId stack, bool launches) {
  if (stack == 0 || (!stacks_.has_compiler() && spans_end_ == 0)) return;
  Thread& thread = threads_[id];
  see(thread, time, stack, true);
  if (open_count_ == 0 || thread.open || !launches) return;
  for (auto& [other_id, other] : threads_) {
    if (other.open &&
        (other.open->span_end == 0 ? other.open->left_at == 0 : time.begin < other.open->span_end))
      other.open->compilation.is_in_background = true;
  }
}

std::vector<Compilation> CompilationLog::finish() {
  for (auto& [id, thread] : threads_) close(thread, 0);
  std::ranges::stable_sort(compilations_, {}, [](const Compilation& each) { return each.time.begin; });
  return std::move(compilations_);
}

const Compilation* recorded_compilation_at(const std::vector<Compilation>& compilations, uint64_t time) {
  const auto next = std::ranges::upper_bound(compilations, time, {},
                                             [](const Compilation& each) { return each.time.begin; });
  if (next == compilations.begin()) return nullptr;
  const Compilation& last = *std::prev(next);
  return last.evidence == Evidence::kRecorded && time < last.time.end ? &last : nullptr;
}

}  // namespace gputap::model
