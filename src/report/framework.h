// The parts of a report that speak of operators, modules and phases.
#pragma once

#include <cstddef>
#include <string>

#include "analysis/framework.h"

namespace gputap::report {

// Further lines for the section on steps, and then the sections on tokens and phases.
std::string step_lines(const analysis::Framework& framework, size_t width);
std::string phase_sections(const analysis::Framework& framework, size_t width);
std::string operator_sections(const analysis::Framework& framework, size_t width, size_t top);

// "44.0 TFLOP/s, 65.8% of the peak for float32".
std::string utilization_text(const analysis::Utilization& utilization);

}  // namespace gputap::report
