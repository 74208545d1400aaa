#include "model/compilers.h"

#include <array>

#include "base/words.h"
#include "schema/xla_titles.h"

namespace gputap::model {
namespace {

using Stage = CompilerSign::Stage;

struct CompilerFunction {
  std::string_view file;
  // Without its class. An empty one stands for all.
  std::string_view function;
  CompilerSign sign;
};

// The first that fits counts.
constexpr auto kCompilerFunctions = std::to_array<CompilerFunction>({
    {"torch/_dynamo/convert_frame.py", "_compile", {Compiler::kTorch, Stage::kCompiles}},
    {"torch/_dynamo/convert_frame.py", "", {Compiler::kTorch, Stage::kPrepares}},
    // The backward pass is compiled when it first runs.
    {"torch/_dynamo/backends/common.py", "_wrapped_bw_compiler", {Compiler::kTorch, Stage::kCompiles}},
    {"torch/_inductor/compile_fx.py", "compile_fx_inner", {Compiler::kTorch, Stage::kCompiles}},
    {"torch/_inductor/runtime/triton_heuristics.py",
     "autotune_to_one_config",
     {Compiler::kTorch, Stage::kTunes}},
    {"torch/_inductor/runtime/triton_heuristics.py",
     "coordinate_descent_tuning",
     {Compiler::kTorch, Stage::kTunes}},
    {"torch/_inductor/runtime/triton_heuristics.py", "precompile", {Compiler::kTorch, Stage::kTunes}},
    {"torch/_inductor/runtime/benchmarking.py", "", {Compiler::kTorch, Stage::kPrepares}},
    {"triton/runtime/autotuner.py", "_bench", {Compiler::kTriton, Stage::kCompiles}},
    {"triton/compiler/compiler.py", "compile", {Compiler::kTriton, Stage::kCompiles}},
    {"triton/compiler/compiler.py", "_init_handles", {Compiler::kTriton, Stage::kTunes}},
    {"triton/runtime/jit.py", "_do_compile", {Compiler::kTriton, Stage::kPrepares}},
    {"triton/runtime/build.py", "", {Compiler::kTriton, Stage::kPrepares}},
    {"jax/_src/compiler.py", "compile_or_get_cached", {Compiler::kXla, Stage::kCompiles}},
    {"jax/_src/compiler.py", "backend_compile", {Compiler::kXla, Stage::kCompiles}},
    {"jax/_src/compiler.py", "backend_compile_and_load", {Compiler::kXla, Stage::kCompiles}},
    {"jax/_src/interpreters/partial_eval.py", "trace_to_jaxpr", {Compiler::kXla, Stage::kPrepares}},
    {"jax/_src/interpreters/partial_eval.py", "trace_to_jaxpr_dynamic", {Compiler::kXla, Stage::kPrepares}},
    {"jax/_src/pjit.py", "_infer_params", {Compiler::kXla, Stage::kPrepares}},
    {"jax/_src/pjit.py", "_resolve_and_lower", {Compiler::kXla, Stage::kPrepares}},
    {"jax/_src/interpreters/pxla.py", "compile", {Compiler::kXla, Stage::kPrepares}},
});

}  // namespace

std::string_view title_of(Compiler compiler) {
  constexpr std::array<std::string_view, kCompilerCount> kTitles{"", "torch.compile", "XLA", "Triton"};
  return kTitles[static_cast<size_t>(compiler)];
}

CompilerSign sign_in_frame(std::string_view file, std::string_view function) {
  function.remove_prefix(function.rfind('.') + 1);
  for (const CompilerFunction& known : kCompilerFunctions) {
    if (file.ends_with(known.file) && (known.function.empty() || known.function == function))
      return known.sign;
  }
  return {};
}

CompilerSign sign_in_span(std::string_view name) {
  if (is_xla_compilation(name)) return {Compiler::kXla, Stage::kCompiles};
  if (!name.ends_with(" (dynamo_timed)")) return {};
  if (contains(name, "compile_inner ") || contains(name, "compile_fx_inner ") ||
      contains(name, "bw_compiler ") || name.starts_with("entire_"))
    return {Compiler::kTorch, Stage::kCompiles};
  return name.starts_with("CachingAutotuner.") ? CompilerSign{Compiler::kTorch, Stage::kTunes}
                                               : CompilerSign();
}

}  // namespace gputap::model
