// What a trace means. It is const once made, so threads share it, each with readers of its own: activity.h
// for the devices' work, and host_reader.h for the threads'.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/communicators.h"
#include "model/compiled_work.h"
#include "model/contexts.h"
#include "model/host_sweep.h"
#include "model/phases.h"
#include "model/steps.h"
#include "trace/trace.h"

namespace gputap::model {

class Model {
 public:
  // The trace must outlive it. `step_range` is the user's choice of the ranges that mark steps, or empty.
  // Throws where no such range launches any work.
  explicit Model(const trace::Trace& trace, std::string_view step_range = {},
                 const trace::Progress& progress = {});
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  ~Model() = default;

  const trace::Trace& trace() const { return trace_; }
  const Contexts& contexts() const { return contexts_; }
  const Names& names() const { return contexts_.names; }
  const Stacks& stacks() const { return contexts_.stacks; }
  const Modules& modules() const { return contexts_.modules; }
  const Signatures& signatures() const { return contexts_.signatures; }
  Site site(const Context& context) const { return contexts_.site(context); }
  const Hosts& hosts() const { return hosts_; }
  const CompiledWork& compiled_work() const { return compiled_work_; }
  const Communicators& communicators() const { return communicators_; }

  // Without those that a pause or the slice tears.
  const ProcessSteps& steps(uint32_t process) const { return steps_[process]; }
  // Whether the step before it ran on into it, so that the time between them is its own.
  bool follows_step(uint32_t process, StepId step) const;
  // Of what was launched then. `hint` is a step that it may well be.
  StepId step_at(uint32_t process, uint64_t time, StepId hint = 0) const;

  const ProcessPhases& phases(uint32_t process) const { return phases_[process]; }

  // The files, parted so that no two parts share a device.
  std::vector<std::vector<uint32_t>> machines() const;
  // Equal for one physical device, whichever process or back end saw it.
  std::string identity_of(const trace::DeviceKey& device) const;
  bool share_a_clock(uint32_t process, uint32_t other) const;
  // Or their clocks have been aligned.
  bool have_comparable_times(uint32_t process, uint32_t other) const {
    return trace_.axis().clocks[trace_.processes()[process].file] ==
           trace_.axis().clocks[trace_.processes()[other].file];
  }

 private:
  void find_breaks(uint32_t process, const Stretches& stretches, bool are_steps_chosen);
  void drop_torn_steps();

  const trace::Trace& trace_;
  Contexts contexts_;
  trace::SpoolSpace space_;
  Hosts hosts_;
  CompiledWork compiled_work_;
  Communicators communicators_{trace_};
  std::vector<ProcessSteps> steps_;
  std::vector<ProcessPhases> phases_;
};

}  // namespace gputap::model
