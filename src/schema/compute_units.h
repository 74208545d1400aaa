#pragma once

#include <string>

#include "schema/records.h"

namespace gputap {

// "SM 12", or "SE 0 CU 3".
inline std::string compute_unit_name(Backend backend, Maybe32 shader_engine, uint32_t unit) {
  return (shader_engine ? "SE " + std::to_string(*shader_engine) + " " : "") +
         (backend == Backend::kCuda ? "SM " : "CU ") + std::to_string(unit);
}

}  // namespace gputap
