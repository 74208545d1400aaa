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
  Source(const model::Model& model, trace::Progress progress)
      : texts_(model.trace()), progress_(std::move(progress)), model_(&model) {}

  const trace::Trace& trace() const { return texts_.trace(); }
  tables::Texts& texts() { return texts_; }
  const trace::Progress& progress() const { return progress_; }

  // It costs a pass over the host's events, so it is made at its first use.
  const model::Model& model() {
    if (model_ == nullptr) model_ = &own_model_.emplace(trace(), step_range_, progress_);
    return *model_;
  }
  const model::Arithmetic& arithmetic() { return arithmetic_ ? *arithmetic_ : arithmetic_.emplace(model()); }

 private:
  tables::Texts texts_;
  std::string step_range_;
  trace::Progress progress_;
  std::optional<model::Model> own_model_;
  const model::Model* model_ = nullptr;
  std::optional<model::Arithmetic> arithmetic_;
};

}  // namespace gputap::query
