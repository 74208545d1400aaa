// The operators of processes that gave no device any work, as PyTorch's builds for CPUs do.
#pragma once

#include <functional>

#include "model/contexts.h"
#include "model/steps.h"
#include "trace/interval.h"

namespace gputap::model {

class Model;

struct OperatorCall {
  uint32_t process = 0;
  trace::Interval time;
  // Without the operators inside it.
  uint64_t self_ns = 0;
  Context context;
  // Its own link is a first, and those around it are not.
  SignatureId signature = 0;
  StepId step = 0;
  uint32_t thread = 0;
};

bool has_device_work(const trace::Trace& trace, uint32_t process);

// One process after another, each in order of end.
void scan_operator_calls(const Model& model, const std::function<void(const OperatorCall&)>& visit);

}  // namespace gputap::model
