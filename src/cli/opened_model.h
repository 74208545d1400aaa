#pragma once

#include <span>

#include "cli/commands.h"
#include "cli/progress_line.h"
#include "model/model.h"

namespace gputap::cli {

// The model of some files, made with a line of progress, whose second half is left for the questions.
struct OpenedModel {
  OpenedModel(std::span<const store::TraceFile> files, const TraceArguments& arguments)
      : trace(files, arguments.selection),
        model(trace, arguments.step_range, trace::part_of(progress, 0, 2)) {}

  trace::Progress rest() const { return trace::part_of(progress, 1, 2); }

  ProgressLine line{"reading"};
  trace::Progress progress = [this](double done) { line.update(done); };
  trace::Trace trace;
  model::Model model;
};

}  // namespace gputap::cli
