// Kernels, copies and fills, added up by name.
#pragma once

#include <vector>

#include "analysis/groups.h"
#include "model/activity.h"

namespace gputap::analysis {

struct WorkTotals {
  std::vector<Group> kernels;
  std::vector<Group> copies;
  std::vector<Group> fills;
};

class WorkTotaller {
 public:
  explicit WorkTotaller(const model::Model& model)
      : model_(model), kernels_(model.trace()), copies_(model.trace()), fills_(model.trace()) {}

  void add(const model::Activity& activity);
  // It adds the kernels' counters.
  WorkTotals finish();

 private:
  const model::Model& model_;
  Groups kernels_;
  Groups copies_;
  Groups fills_;
};

}  // namespace gputap::analysis
