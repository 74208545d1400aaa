#include "counters/constants.h"

#include <array>
#include <cmath>

#include "base/words.h"

namespace gputap::counters {
namespace {

template <class T>
double real(Maybe<T> value) {
  return value ? static_cast<double>(*value) : std::nan("");
}

struct Constant {
  // rocprof's name, and rocprofv3's.
  std::string_view names;
  double (*value)(const Device&);
};

constexpr std::array<Constant, 14> kConstants{{
    {"CU_NUM cu_count", [](const Device& agent) { return real(agent.compute_units); }},
    {"SIMD_NUM simd_count",
     [](const Device& agent) { return real(agent.compute_units) * real(agent.simds_per_unit); }},
    {"SE_NUM num_shader_banks", [](const Device& agent) { return real(agent.shader_engines); }},
    {"XCC_NUM num_xcc", [](const Device& agent) { return real(agent.dies); }},
    {"MAX_WAVE_SIZE wave_front_size", [](const Device& agent) { return real(agent.wave_size); }},
    {"simd_per_cu", [](const Device& agent) { return real(agent.simds_per_unit); }},
    {"simd_arrays_per_engine", [](const Device& agent) { return real(agent.arrays_per_engine); }},
    {"array_count",
     [](const Device& agent) { return real(agent.shader_engines) * real(agent.arrays_per_engine); }},
    {"cu_per_simd_array",
     [](const Device& agent) {
       return real(agent.compute_units) / real(agent.shader_engines) / real(agent.arrays_per_engine);
     }},
    {"max_waves_per_cu", [](const Device& agent) { return real(agent.waves_per_unit); }},
    {"max_waves_per_simd",
     [](const Device& agent) { return real(agent.waves_per_unit) / real(agent.simds_per_unit); }},
    {"lds_size_in_kb", [](const Device& agent) { return real(agent.lds_bytes) / 1024; }},
    {"max_engine_clk_fcompute", [](const Device& agent) { return real(agent.clock_mhz); }},
    {"memory_bytes_per_second", [](const Device& agent) { return real(agent.memory_bytes_per_second); }},
}};

}  // namespace

std::optional<uint32_t> constant_named(std::string_view name) {
  for (uint32_t constant = 0; constant < kConstants.size(); ++constant) {
    for (const std::string_view known : split(kConstants[constant].names, " ")) {
      if (known == name) return constant;
    }
  }
  return {};
}

double constant_value(uint32_t constant, const Device& agent) { return kConstants.at(constant).value(agent); }

}  // namespace gputap::counters
