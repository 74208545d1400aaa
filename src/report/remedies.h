// What to change, in the program's own framework.
#pragma once

#include <string>
#include <string_view>

#include "analysis/findings.h"
#include "model/program.h"

namespace gputap::report {

// The same advice for each kind of program. Where one is empty, the next more general stands in: PyTorch's
// for a trainer's, and `plain` for all.
struct Dialects {
  std::string_view plain;
  std::string_view cuda;
  std::string_view hip;
  std::string_view opencl;
  std::string_view jax;
  std::string_view pytorch;
  std::string_view hugging_face;
  std::string_view lightning;
};

std::string in_dialect(const Dialects& dialects, const model::Program& program);

// For a finding that `is_of_busy_gpu`.
std::string busy_remedy(const analysis::Finding& finding, const model::Program& program);
// For one of a GPU that waits for its host, for copies or for other ranks.
std::string wait_remedy(const analysis::Finding& finding, const model::Program& program, bool is_of_steps);

// The setting of a remedy that several kinds share, as a sentence. Empty for any other.
std::string setting_of(analysis::Finding::Remedy remedy, const model::Program& program);

}  // namespace gputap::report
