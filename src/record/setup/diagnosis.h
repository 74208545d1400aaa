// Why a run gave no records.
#pragma once

#include <string>
#include <vector>

namespace gputap::record {

// Where PATH has it, or else as it is.
std::string find_program(const std::string& program);

// Lines for the user, after a run in which no process reached the recorder.
std::vector<std::string> why_nothing_attached(const std::vector<std::string>& command);

}  // namespace gputap::record
