// The thread trace of the stand-in for aqlprofile. See amdsim/thread_trace.cpp for the registers.

#include <atomic>
#include <bit>
#include <cstdlib>
#include <span>

#include "stand_ins/aqlprofile_commands.h"

namespace stand_in {
namespace {

constexpr uint32_t kModeRegister = 0xc336;
constexpr uint32_t kAllEngines = 1U << 31;
constexpr uint64_t kPage = 4096;

// AMD's keeps its traces' settings in a static object, which goes at exit.
std::atomic<bool> is_destroyed{false};
[[gnu::constructor]] void destroy_at_exit() {
  (void)std::atexit([] { is_destroyed = true; });
}

std::vector<uint32_t> values_of(const Profile& profile, uint32_t name) {
  std::vector<uint32_t> values;
  for (const auto& parameter : std::span(profile.parameters, profile.parameter_count)) {
    if (std::bit_cast<std::array<uint32_t, 2>>(parameter)[0] == name) values.push_back(parameter.value);
  }
  return values;
}

uint32_t value_of(const Profile& profile, uint32_t name, uint32_t otherwise) {
  return values_of(profile, name).empty() ? otherwise : values_of(profile, name)[0];
}

// Calls `visit(engine, its buffer, its pages)` for each that is traced.
void for_each_engine(const Profile& profile, const auto& visit) {
  const uint32_t mask = value_of(profile, 5, 1);
  const auto count = static_cast<uint64_t>(std::popcount(mask));
  const uint64_t pages = (profile.output_buffer.size / kPage - (64 - count)) / count;
  char* next = static_cast<char*>(profile.output_buffer.ptr);
  for (uint32_t engine = 0; engine < kEngines; ++engine) {
    if ((mask >> engine & 1) == 0) continue;
    visit(engine, next, static_cast<uint32_t>(pages));
    next += pages * kPage;
  }
}

// In the part that counters use for reading.
uint64_t* write_pointers(const Profile& profile) {
  constexpr size_t kPartWords = kPartBytes / sizeof(uint64_t);
  return static_cast<uint64_t*>(profile.command_buffer.ptr) + kPartWords;
}

}  // namespace

hsa_status_t start_trace(Profile& profile, Pm4Packet* packet) {
  profile.command_buffer.size = 3 * kPartBytes;
  if (profile.command_buffer.ptr == nullptr) return HSA_STATUS_SUCCESS;
  Commands commands;
  set_register(commands, kEngineSelect, kAllEngines);
  set_register(commands, 0xc332, value_of(profile, 0, 0) | value_of(profile, 8, 0xf) << 8);
  const std::vector<uint32_t> events = values_of(profile, 242);
  set_register(commands, 0xc333, events.empty() ? 0 : 1 << 14);
  for (uint32_t at = 0; at < events.size(); ++at) set_register(commands, kFirstSelect + at, events[at]);
  for_each_engine(profile, [&](uint32_t engine, const char* buffer, uint32_t pages) {
    const uint64_t page = reinterpret_cast<uint64_t>(buffer) / kPage;
    set_register(commands, kEngineSelect, engine << 16);
    set_register(commands, 0xc330, static_cast<uint32_t>(page));
    set_register(commands, 0xc337, static_cast<uint32_t>(page >> 32));
    set_register(commands, 0xc331, pages);
    set_register(commands, kModeRegister, 1 << 21);
  });
  return point_at(profile, 0, commands, packet);
}

hsa_status_t stop_trace(const Profile& profile, Pm4Packet* packet) {
  Commands commands;
  set_register(commands, kEngineSelect, kAllEngines);
  set_register(commands, kModeRegister, 0);
  for_each_engine(profile, [&](uint32_t engine, const char* /*buffer*/, uint32_t /*pages*/) {
    set_register(commands, kEngineSelect, engine << 16);
    copy_registers(commands, 0xc339, write_pointers(profile) + engine);
  });
  return point_at(profile, 2, commands, packet);
}

hsa_status_t iterate_trace(const Profile& profile, hsa_ven_amd_aqlprofile_data_callback_t callback,
                           void* data) {
  if (is_destroyed) return HSA_STATUS_ERROR;
  for_each_engine(profile, [&](uint32_t engine, void* buffer, uint32_t /*pages*/) {
    hsa_ven_amd_aqlprofile_info_data_t info{engine};
    info.trace_data = {buffer, static_cast<uint32_t>(write_pointers(profile)[engine]) * 32};
    callback(HSA_VEN_AMD_AQLPROFILE_INFO_TRACE_DATA, &info, data);
  });
  return HSA_STATUS_SUCCESS;
}

}  // namespace stand_in
