#pragma once

#include <optional>
#include <string>

#include "model/arithmetic.h"
#include "model/model.h"
#include "tables/texts.h"

namespace gputap::query {

// What all the tables of a session read.
class Source {
 public:
  Source(const trace::Trace& trace, std::string step_range, trace::Progress progress)
      : texts_(trace), step_range_(std::move(step_range)), progress_(std::move(progress)) {}

  const trace::Trace& trace() const { return texts_.trace(); }
  tables::Texts& texts() { return texts_; }
  const trace::Progress& progress() const { return progress_; }

  // It costs a pass over the host's events, so it is made at its first use.
  const model::Model& model() { return model_ ? *model_ : model_.emplace(trace(), step_range_, progress_); }
  const model::Arithmetic& arithmetic() { return arithmetic_ ? *arithmetic_ : arithmetic_.emplace(model()); }

 private:
  tables::Texts texts_;
  std::string step_range_;
  trace::Progress progress_;
  std::optional<model::Model> model_;
  std::optional<model::Arithmetic> arithmetic_;
};

}  // namespace gputap::query
