#include "query/source.h"

#include <fmt/core.h>

#include <stdexcept>

namespace gputap::query {

const model::Model& Source::make_model() {
  const model::Model& made = model_.emplace(trace(), step_range_, progress_);
  if (progress_) progress_(1);
  if (step_range_.empty()) return made;
  for (uint32_t process = 0; process < trace().processes().size(); ++process) {
    if (!made.steps(process).spans.empty()) return made;
  }
  model_.reset();
  throw std::runtime_error(
      fmt::format("no range named \"{}\" marks any step; `gputap report` lists the ranges", step_range_));
}

}  // namespace gputap::query
