#include "report/speed_wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text/counts.h"
#include "base/text/names.h"
#include "base/text/output/quantities.h"
#include "base/text/output/terminal.h"
#include "report/remedies.h"

namespace gputap::report {
namespace {

using analysis::Answers;
using analysis::Finding;

std::string kernel_count_text(const Answers& answers) {
  if (!answers.are_findings_of_steps || answers.steps->kernels == 0) return {};
  const analysis::Steps& steps = *answers.steps;
  return fmt::format(": {} a step, of {} on average",
                     count_text((steps.kernels + steps.steady.count() / 2) / steps.steady.count()),
                     duration_text(steps.kernel_ns / steps.kernels));
}

// Those at the finding's first site, or where that has none, all.
uint64_t compilations_at(const Finding& finding, const analysis::Compilations& all) {
  const model::Place place = finding.sites.empty() ? model::Place() : finding.sites[0].first.place;
  const auto line = std::ranges::find_if(all.lines, [&](const analysis::Compilations::Line& each) {
    return each.site.place.file == place.file && each.site.place.line == place.line;
  });
  return line != all.lines.end() ? line->count : all.count;
}

FindingText compilation_text(const Finding& finding, const Answers& answers) {
  const uint64_t all = answers.compilations ? answers.compilations->count : 0;
  const uint64_t here = all != 0 ? compilations_at(finding, *answers.compilations) : 0;
  // Within the steady steps, even one comes after the first.
  const bool recurs = here > 1 || answers.are_findings_of_steps;
  std::string title =
      fmt::format("The GPU waits while {} compiles{}", finding.name, here > 1 ? " again" : "");
  if (all > 1) title += ", with " + counted(all, "compilation") + " in the run";
  if (here > 1 && here < all) title += fmt::format(" and {} at this line", count_text(here));
  if (finding.name == title_of(model::Compiler::kTorch)) {
    return {
        "compilation", title,
        recurs
            ? "Pass dynamic=True to torch.compile, or pad to a few shapes. Each new shape, or new value of a "
              "Python argument, compiles again: TORCH_LOGS=recompiles says why."
            : "Set TORCHINDUCTOR_CACHE_DIR to a folder that outlasts the run, so that the next one finds "
              "what was compiled."};
  }
  if (finding.name == title_of(model::Compiler::kXla)) {
    if (answers.program.library != model::Library::kJax)
      return {"compilation", title, "Each new shape compiles again. Pad to a few shapes."};
    return {"compilation", title,
            recurs ? "Pad to a few shapes, and call jax.jit once, outside the loop. Each new shape, static "
                     "argument or "
                     "function object compiles again: JAX_EXPLAIN_CACHE_MISSES=1 says why."
                   : "Set JAX_COMPILATION_CACHE_DIR, which keeps what was compiled for the next run."};
  }
  return {
      "compilation", title,
      "Each new constexpr value compiles again, and each new autotuning key tunes again. Keep those few, and "
      "keep TRITON_CACHE_DIR for the next run."};
}

using Heading = std::pair<std::string_view, std::string>;

Heading wait_heading(const Finding& finding, const Answers& answers, const std::string& name) {
  using enum Finding::Kind;
  const bool loads =
      finding.remedy == Finding::Remedy::kWorkers || finding.remedy == Finding::Remedy::kMoreWorkers;
  switch (finding.kind) {
    case kSynchronization:
      return {"synchronization", "The GPU runs dry, because the host stops to wait for it in " + name};
    case kHostBusy:
      return {"host_busy", loads ? "The GPU waits while the host loads data"
                                 : "The GPU waits while the host is busy with something else"};
    case kSlowLaunches:
      return {"host_busy", "The GPU waits while the host is held up in " + name};
    case kPageMigration:
      return {"page_migration", "Kernels or the host stand still while pages of managed memory are moved"};
    case kSmallKernels:
      return {"small_kernels",
              "The GPU finishes kernels faster than they can be launched" + kernel_count_text(answers)};
    case kShortSteps:
      return {"short_steps",
              "The kernels are launched together already, and the GPU still finishes them before the host "
              "has the next"};
    case kPageableCopies:
      return {"pageable_copies", "Copies with pageable memory are slow, and hold up both host and GPU"};
    case kExposedCopies:
      return {"exposed_copies", "Nothing computes during copies and fills, mostly " + name};
    case kExposedCommunication:
      return {"exposed_communication",
              "Nothing computes while the ranks communicate" + (name.empty() ? "" : ", mostly in " + name)};
    case kAllocation:
      return {"allocation", "The GPU waits while the host allocates or frees memory in " + name};
    case kCodeLoading:
      return {"code_loading", "The GPU waits while code is compiled or loaded in " + name};
    default:
      return {"stream_wait", "A stream waits for " + (name.empty() ? "an event" : name) +
                                 " while its GPU has nothing else to do"};
  }
}

Heading busy_heading(const Finding& finding, const Answers& answers, const std::string& name) {
  using enum Finding::Kind;
  const std::string kernels =
      counted(finding.count, "kernel") + (answers.are_findings_of_steps ? " a step" : "");
  switch (finding.kind) {
    case kSlowPrecision:
      return {"slow_precision", "Matrices are multiplied in plain float32, without the tensor cores"};
    case kNoMixedPrecision:
      return {"no_mixed_precision",
              "Products and convolutions work on float32, where 16 bits would be faster"};
    case kUnfusedAttention:
      return {"unfused_attention",
              "Attention is not fused, and passes its scores through memory in " + kernels};
    case kLayoutConversion:
      return {"layout_conversion",
              "Images have their channels first, so they are converted around the convolutions, "
              "and any batch normalisation is slow"};
    case kUnfusedOptimizer:
      return {"unfused_optimizer", "The optimizer is not fused, and passes over its tensors in " + kernels};
    case kUnfusedKernels:
      return {"unfused_kernels",
              "Chains of memory-bound kernels each read what the last one wrote: " + kernels};
    case kMisalignedShapes:
      return {"misaligned_shapes",
              finding.present != 0
                  ? fmt::format("Products with a size of {} miss the tensor cores' alignment",
                                count_text(finding.present))
                  : "Products have sizes that miss the tensor cores' alignment"};
    case kSmallGrids:
      return {"small_grids", fmt::format("Grids are too small to fill the device: {} has {}", name,
                                         counted(finding.present, "workgroup"))};
    default:
      return {"throttling", fmt::format("The GPU is throttled to {} of {} MHz while it computes",
                                        count_text(finding.present), count_text(finding.wanted))};
  }
}

}  // namespace

FindingText speed_text(const Finding& finding, const Answers& answers, const ShortNames& names) {
  if (finding.kind == Finding::Kind::kCompilation) return compilation_text(finding, answers);
  const std::string name = names.of(printable(finding.name));
  const bool is_busy = finding.is_of_busy_gpu();
  auto [kind, title] = is_busy ? busy_heading(finding, answers, name) : wait_heading(finding, answers, name);
  FindingText text{kind, std::move(title),
                   is_busy ? busy_remedy(finding, answers.program)
                           : wait_remedy(finding, answers.program, answers.are_findings_of_steps)};
  if (const std::optional<Finding::Alternative>& other = finding.alternative) {
    text.alternative = fmt::format("Or, to gain about {}: {}", duration_text(other->gain.ns),
                                   setting_of(other->remedy, answers.program));
  }
  return text;
}

}  // namespace gputap::report
