// What both halves of the stand-in for aqlprofile need to write commands for the simulated device.
#pragma once

#include <hsa/hsa_ven_amd_aqlprofile.h>

#include <array>
#include <cstring>
#include <vector>

namespace stand_in {

using Profile = hsa_ven_amd_aqlprofile_profile_t;
using Pm4Packet = hsa_ext_amd_aql_pm4_packet_t;
using Commands = std::vector<uint32_t>;

// See amdsim/registers.cpp.
inline constexpr uint32_t kEngines = 8;
inline constexpr uint32_t kEngineSelect = 0xc200;
inline constexpr uint32_t kFirstSelect = 0xd9c0;
// The command buffer has one such part each to start, read and stop.
inline constexpr uint32_t kPartBytes = 4096;

inline void add_command(Commands& commands, uint32_t opcode, std::initializer_list<uint32_t> body) {
  commands.push_back(3U << 30 | static_cast<uint32_t>(body.size() - 1) << 16 | opcode << 8);
  commands.insert(commands.end(), body);
}

inline void set_register(Commands& commands, uint32_t address, uint32_t value) {
  add_command(commands, 0x79, {address - 0xc000, value});
}

// It and the next.
inline void copy_registers(Commands& commands, uint32_t address, const uint64_t* to) {
  constexpr uint32_t kRegisterToMemoryWide = 2 << 8 | 1 << 16;
  const auto place = reinterpret_cast<uint64_t>(to);
  add_command(
      commands, 0x40,
      {kRegisterToMemoryWide, address, 0, static_cast<uint32_t>(place), static_cast<uint32_t>(place >> 32)});
}

inline hsa_status_t point_at(const Profile& profile, uint32_t part, const Commands& commands,
                             Pm4Packet* packet) {
  char* start = static_cast<char*>(profile.command_buffer.ptr) + size_t{part} * kPartBytes;
  std::memcpy(start, commands.data(), commands.size() * sizeof(uint32_t));
  const auto address = reinterpret_cast<uint64_t>(start);
  const std::array<uint32_t, 5> words{1 << 16, 0xc0023f00, static_cast<uint32_t>(address),
                                      static_cast<uint32_t>(address >> 32),
                                      static_cast<uint32_t>(commands.size())};
  *packet = {};
  std::memcpy(packet, words.data(), sizeof words);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t start_trace(Profile& profile, Pm4Packet* packet);
hsa_status_t stop_trace(const Profile& profile, Pm4Packet* packet);
hsa_status_t iterate_trace(const Profile& profile, hsa_ven_amd_aqlprofile_data_callback_t callback,
                           void* data);

}  // namespace stand_in
