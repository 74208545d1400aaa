// Stands in for AMD's aqlprofile, after its public header. It writes commands for the simulated device's SQ
// counters, and refuses more events than a block has registers.
//
// The device counts nothing else, so the rest follow from its waves: instance i of another block's event e
// reads as e + i, or 1, for each wave, and an accumulator as 100 more for each wave than the counter before
// it.

#include <hsa/hsa_ven_amd_aqlprofile.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <string_view>
#include <vector>

#include "stand_ins/aqlprofile_commands.h"

using namespace stand_in;

namespace {

using Event = hsa_ven_amd_aqlprofile_event_t;

struct Block {
  std::string_view name;
  hsa_ven_amd_aqlprofile_block_name_t id;
  uint32_t instances;
  ptrdiff_t registers;
};
constexpr std::array<Block, 4> kBlocks{{{"SQ", HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_SQ, 1, 8},
                                        {"GRBM", HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_GRBM, 1, 2},
                                        {"TCC", HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_TCC, 32, 4},
                                        {"TCP", HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_TCP, 16, 4}}};

// See amdsim/registers.cpp.
constexpr uint32_t kControl = 0xd808;
constexpr uint32_t kFirstValue = 0xd1c0;
constexpr uint32_t kWavesRegister = 8;

void count_this_queue(Commands& commands) { add_command(commands, 0x76, {0x20b, 1}); }

std::span<const Event> events_of(const Profile& profile) { return {profile.events, profile.event_count}; }

bool is_trace(const Profile& profile) { return profile.type == HSA_VEN_AMD_AQLPROFILE_EVENT_TYPE_TRACE; }

bool is_sq(const Event& event) { return event.block_name == HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_SQ; }

bool fits(const Profile& profile) {
  return std::ranges::all_of(kBlocks, [&](const Block& block) {
    return std::ranges::count_if(events_of(profile), [&](const Event& event) {
             return event.block_name == block.id && event.block_index == 0;
           }) <= block.registers;
  });
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): AMD's names
extern "C" {

uint32_t hsa_ven_amd_aqlprofile_version_major() { return 2; }
uint32_t hsa_ven_amd_aqlprofile_version_minor() { return 0; }

hsa_status_t hsa_ven_amd_aqlprofile_error_string(const char** text) {
  *text = "a block has too many events";
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_ven_amd_aqlprofile_start(Profile* profile, Pm4Packet* packet) {
  if (is_trace(*profile)) return start_trace(*profile, packet);
  if (!fits(*profile)) return HSA_STATUS_ERROR;
  profile->command_buffer.size = 3 * kPartBytes;
  profile->output_buffer.size = sizeof(uint64_t) * (kWavesRegister + 1) * kEngines;
  if (profile->command_buffer.ptr == nullptr) return HSA_STATUS_SUCCESS;
  Commands commands;
  count_this_queue(commands);
  set_register(commands, kControl, 0);
  uint32_t selected = 0;
  uint32_t next = 0;
  for (const Event& event : events_of(*profile)) {
    if (!is_sq(event)) continue;
    selected = event.counter_id == 1 || event.counter_id == 185 ? selected + 100 : event.counter_id;
    set_register(commands, kFirstSelect + next++, selected);
  }
  set_register(commands, kFirstSelect + kWavesRegister, 4);
  set_register(commands, kControl, 1);
  return point_at(*profile, 0, commands, packet);
}

hsa_status_t hsa_ven_amd_aqlprofile_read(const Profile* profile, Pm4Packet* packet) {
  Commands commands;
  for (uint32_t engine = 0; engine < kEngines; ++engine) {
    set_register(commands, kEngineSelect, engine << 16);
    for (uint32_t counter = 0; counter <= kWavesRegister; ++counter) {
      copy_registers(
          commands, kFirstValue + 2 * counter,
          static_cast<uint64_t*>(profile->output_buffer.ptr) + size_t{counter} * kEngines + engine);
    }
  }
  return point_at(*profile, 1, commands, packet);
}

hsa_status_t hsa_ven_amd_aqlprofile_stop(const Profile* profile, Pm4Packet* packet) {
  if (is_trace(*profile)) return stop_trace(*profile, packet);
  Commands commands;
  set_register(commands, kControl, 2);
  return point_at(*profile, 2, commands, packet);
}

hsa_status_t hsa_ven_amd_aqlprofile_get_info(const Profile* profile,
                                             hsa_ven_amd_aqlprofile_info_type_t attribute, void* value) {
  if (attribute == HSA_VEN_AMD_AQLPROFILE_INFO_ENABLE_CMD) {
    Commands commands;
    count_this_queue(commands);
    const_cast<Profile*>(profile)->command_buffer.size = kPartBytes;
    return profile->command_buffer.ptr != nullptr
               ? point_at(*profile, 0, commands, static_cast<Pm4Packet*>(value))
               : HSA_STATUS_SUCCESS;
  }
  if (attribute != HSA_VEN_AMD_AQLPROFILE_INFO_BLOCK_ID) return HSA_STATUS_ERROR;
  auto& query = *static_cast<hsa_ven_amd_aqlprofile_id_query_t*>(value);
  const auto* block = std::ranges::find(kBlocks, query.name, &Block::name);
  if (block == kBlocks.end()) return HSA_STATUS_ERROR;
  query.id = block->id;
  query.instance_count = block->instances;
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_ven_amd_aqlprofile_iterate_data(const Profile* profile,
                                                 hsa_ven_amd_aqlprofile_data_callback_t callback,
                                                 void* data) {
  if (is_trace(*profile)) return iterate_trace(*profile, callback, data);
  const auto* values = static_cast<const uint64_t*>(profile->output_buffer.ptr);
  const std::span by_engine(values + size_t{kWavesRegister} * kEngines, kEngines);
  const uint64_t waves = std::accumulate(by_engine.begin(), by_engine.end(), uint64_t{0});
  for (const Event& event : events_of(*profile)) {
    for (uint32_t sample = 0; sample < (is_sq(event) ? kEngines : 1); ++sample) {
      hsa_ven_amd_aqlprofile_info_data_t info{sample};
      info.pmc_data = {event,
                       is_sq(event) ? *values++ : waves * std::max(1U, event.counter_id + event.block_index)};
      callback(HSA_VEN_AMD_AQLPROFILE_INFO_PMC_DATA, &info, data);
    }
  }
  return HSA_STATUS_SUCCESS;
}
}
// NOLINTEND(readability-identifier-naming)
