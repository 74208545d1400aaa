#include "model/step_breaks.h"

#include <algorithm>

namespace gputap::model {

ProcessSteps steps_by_decoding(std::span<const Generation> generations) {
  ProcessSteps steps{StepSource::kDecode, Evidence::kInferred, "one token"};
  for (const Generation& each : generations)
    steps.spans.insert(steps.spans.end(), each.decodes.begin(), each.decodes.end());
  return steps;
}

void cut_evaluations(ProcessSteps& steps, std::span<const Evaluation> evaluations) {
  std::vector<trace::Interval> spans = steps.spans;
  for (const Evaluation& evaluation : evaluations) {
    const auto first =
        std::ranges::upper_bound(steps.spans, evaluation.time.begin, {}, &trace::Interval::end);
    for (auto own = first; own != steps.spans.end() && own->begin < evaluation.resumed_ns; ++own) {
      trace::Interval& span = spans[static_cast<size_t>(own - steps.spans.begin())];
      const bool trains_before = evaluation.trained_at_ns >= own->begin;
      const bool trains_after = evaluation.trains_again_ns < own->end;
      if (!trains_before) span.begin = std::max(span.begin, evaluation.resumed_ns);
      if (!trains_after) span.end = std::min(span.end, evaluation.time.begin);
    }
  }
  std::erase_if(spans, [](const trace::Interval& span) { return span.begin >= span.end; });
  // Else they are the evaluations' own steps.
  if (!spans.empty()) steps.spans = std::move(spans);
}

void add_breaks(ProcessSteps& steps, std::span<const Evaluation> evaluations,
                std::span<const Generation> generations) {
  for (const Evaluation& each : evaluations) steps.breaks.push_back(each.time.begin);
  for (const Generation& each : generations) steps.breaks.push_back(each.prefill.begin);
  std::ranges::sort(steps.breaks);
}

}  // namespace gputap::model
