// AMD's Advanced Thread Trace on one GPU: each chosen shader engine writes tokens into its part of a buffer.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "inject/backends/hsa/profile.h"
#include "inject/core/counting.h"
#include "schema/hsa_profiling.h"

namespace gputap::hsa {

class TraceProfile final : public Profile {
 public:
  using Parameter = hsa_ven_amd_aqlprofile_parameter_t;

  // False for a parameter that is not one of the settings.
  static bool apply(const Parameter& parameter, counters::Inspecting& settings);

  // aqlprofile gets `others` as they are.
  TraceProfile(hsa_agent_t agent, std::shared_ptr<inject::Counting> counting,
               std::vector<Parameter> others = {});

  // Once it is done. Throws where they cannot be had.
  std::vector<EngineTrace> traces() const;
  void write_results(const Dispatch& dispatch, const Kernel* kernel) const override;

 private:
  void add_parameter(uint32_t name, uint64_t value);
  bool is_chosen(const Sample& engine) const;
  // As an .att file has it. Throws where it cannot be had.
  std::string fetch(const Sample& sample) const;

  std::shared_ptr<inject::Counting> counting_;
  bool is_gfx9_ = false;
  uint64_t engine_mask_ = 0;
  uint64_t bytes_per_engine_ = 0;
  std::vector<Parameter> parameters_;
};

}  // namespace gputap::hsa
