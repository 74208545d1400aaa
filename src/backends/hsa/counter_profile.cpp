#include "backends/hsa/counter_profile.h"

#include <atomic>
#include <bit>
#include <cstring>

#include "agent/agent.h"
#include "backends/hsa/devices.h"
#include "base/system.h"
#include "counters/expression.h"

namespace gputap::hsa {
namespace {

using Pm4Packet = hsa_ext_amd_aql_pm4_packet_t;

// aqlprofile keeps the first runtime's agents for good, and crashes on those of the next.
enum class LibraryState : uint8_t { kUnused, kUsed, kOutlivedRuntime };
std::atomic<LibraryState> library_state{LibraryState::kUnused};

hsa_ven_amd_aqlprofile_pfn_t aqlprofile() {
  if (library_state == LibraryState::kOutlivedRuntime)
    throw counters::Refusal(
        "the program started the HSA runtime a second time, which aqlprofile does not survive");
  hsa_ven_amd_aqlprofile_pfn_t table{};
  if (runtime.hsa_system_get_major_extension_table(HSA_EXTENSION_AMD_AQLPROFILE, 1, sizeof table, &table) !=
      HSA_STATUS_SUCCESS) {
    throw counters::Refusal(
        "the HSA runtime cannot load libhsa-amd-aqlprofile64.so. Install ROCm's hsa-amd-aqlprofile package, "
        "or add its folder to LD_LIBRARY_PATH");
  }
  library_state = LibraryState::kUsed;
  return table;
}

void check_profile(const hsa_ven_amd_aqlprofile_pfn_t& library, hsa_status_t status) {
  if (status == HSA_STATUS_SUCCESS) return;
  const char* message = nullptr;
  library.hsa_ven_amd_aqlprofile_error_string(&message);
  throw counters::Refusal(std::string("aqlprofile refuses them: ") +
                          (message != nullptr ? message : "it gives no reason"));
}

SharedMemory share_with(hsa_agent_t agent, hsa_ven_amd_aqlprofile_descriptor_t& buffer) {
  // ROCm 6.4 needs this flag for commands, and 5.2 refuses it.
  constexpr uint32_t kExecutable = 4;
  constexpr uint32_t kPage = 4096;
  const uint32_t bytes = (buffer.size / kPage + 1) * kPage;
  const hsa_amd_memory_pool_t pool = devices().shared_pool();
  void* address = nullptr;
  const bool is_allocated =
      runtime.hsa_amd_memory_pool_allocate(pool, bytes, kExecutable, &address) == HSA_STATUS_SUCCESS ||
      runtime.hsa_amd_memory_pool_allocate(pool, bytes, 0, &address) == HSA_STATUS_SUCCESS;
  SharedMemory memory(is_allocated ? address : nullptr, runtime.hsa_amd_memory_pool_free);
  if (memory == nullptr ||
      runtime.hsa_amd_agents_allow_access(1, &agent, nullptr, address) != HSA_STATUS_SUCCESS)
    throw counters::Refusal("the HSA runtime has no memory left for them");
  buffer.ptr = std::memset(address, 0, bytes);
  return memory;
}

Packet with_header(Pm4Packet packet) {
  packet.header = HSA_PACKET_TYPE_VENDOR_SPECIFIC | 1 << HSA_PACKET_HEADER_BARRIER |
                  HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
  packet.completion_signal = {};
  return std::bit_cast<Packet>(packet);
}

}  // namespace

void note_end_of_runtime() {
  if (library_state == LibraryState::kUsed) library_state = LibraryState::kOutlivedRuntime;
}

CounterProfile::CounterProfile(uint32_t node, hsa_agent_t agent, std::span<const counters::Wanted> wanted)
    : library_(aqlprofile()), profile_{agent, HSA_VEN_AMD_AQLPROFILE_EVENT_TYPE_PMC} {
  const Agent& device = agent::known_agent(Backend::kHsa, node)->record;
  engines_per_die_ = std::max(1U, device.shader_engines.value_or(1) / device.dies.value_or(1));
  for (const counters::Wanted& counter : wanted) add_events(counter);
  profile_.events = events_.data();
  profile_.event_count = static_cast<uint32_t>(events_.size());
  // Without buffers, it only says how large they must be.
  check_profile(library_, library_.hsa_ven_amd_aqlprofile_start(&profile_, nullptr));
  commands_ = share_with(agent, profile_.command_buffer);
  output_ = share_with(agent, profile_.output_buffer);
  const auto make = [&](auto fill) {
    Pm4Packet packet{};
    check_profile(library_, fill(&profile_, &packet));
    return with_header(packet);
  };
  start_ = make(library_.hsa_ven_amd_aqlprofile_start);
  read_ = make(library_.hsa_ven_amd_aqlprofile_read);
  stop_ = make(library_.hsa_ven_amd_aqlprofile_stop);
  if (runtime.hsa_amd_signal_create(0, 0, nullptr, HSA_AMD_SIGNAL_AMD_GPU_ONLY, &done_) != HSA_STATUS_SUCCESS)
    throw counters::Refusal("the HSA runtime has no signal left for them");
}

CounterProfile::~CounterProfile() {
  // The device may yet use what it has not finished with, so that goes with the runtime.
  if (is_done()) {
    runtime.hsa_signal_destroy(done_);
  } else {
    (void)commands_.release();
    (void)output_.release();
  }
}

void CounterProfile::add_events(const counters::Wanted& wanted) {
  hsa_ven_amd_aqlprofile_id_query_t block{wanted.name.c_str()};
  if (library_.hsa_ven_amd_aqlprofile_get_info(&profile_, HSA_VEN_AMD_AQLPROFILE_INFO_BLOCK_ID, &block) !=
      HSA_STATUS_SUCCESS)
    throw counters::Refusal("aqlprofile knows no block " + wanted.name + " on this GPU");
  for (uint32_t instance = 0; instance < block.instance_count; ++instance) {
    events_.push_back({static_cast<hsa_ven_amd_aqlprofile_block_name_t>(block.id), instance, wanted.event});
    counters_.push_back(wanted.counter);
  }
}

Packet CounterProfile::watched(Packet packet) {
  runtime.hsa_signal_silent_store_screlease(done_, 1);
  packet.completion_signal = done_;
  return packet;
}

bool CounterProfile::is_done() const { return runtime.hsa_signal_load_scacquire(done_) <= 0; }

bool CounterProfile::wait(uint64_t limit_ns) const {
  for (const uint64_t deadline = clock_ns() + limit_ns; !is_done(); sleep_ns(20 * kMicrosecond)) {
    if (clock_ns() > deadline) return false;
  }
  return true;
}

// Samples come die by die, and in each in the order of the events. Those of one event count from 0, over the
// shader engines and then, from gfx10 on, their two arrays and those arrays' workgroup processors.
std::vector<counters::Reading> CounterProfile::readings() const {
  using counters::Dimension;
  using Sample = hsa_ven_amd_aqlprofile_info_data_t;
  std::vector<Sample> samples;
  const auto keep = [](hsa_ven_amd_aqlprofile_info_type_t /*type*/, Sample* sample, void* all) {
    static_cast<std::vector<Sample>*>(all)->push_back(*sample);
    return HSA_STATUS_SUCCESS;
  };
  if (library_.hsa_ven_amd_aqlprofile_iterate_data(&profile_, keep, &samples) != HSA_STATUS_SUCCESS)
    return {};

  std::vector<counters::Reading> readings;
  size_t position = 0;
  for (auto first = samples.begin(), last = first; first != samples.end(); first = last, ++position) {
    const auto& event = first->pmc_data.event;
    const auto is_other = [&](const auto& other) { return std::memcmp(&other, &event, sizeof event) != 0; };
    last = std::find_if(first + 1, samples.end(), [&](const Sample& each) {
      return each.sample_id == 0 || is_other(each.pmc_data.event);
    });
    // Blocks outside the dies, such as the memory controllers, come once and out of turn.
    for (size_t tries = 0; is_other(events_[position % events_.size()]); ++position) {
      if (++tries > events_.size()) return {};
    }
    const uint32_t counter = counters_[position % events_.size()];
    const size_t per_engine = std::max<size_t>(1, static_cast<size_t>(last - first) / engines_per_die_);
    const size_t per_array = std::max<size_t>(1, per_engine / 2);
    for (size_t at = 0; counter != counters::Wanted::kUnused && at < static_cast<size_t>(last - first);
         ++at) {
      const counters::Place place = place_at(Dimension::kXcc, position / events_.size()) |
                                    place_at(Dimension::kInstance, event.block_index) |
                                    place_at(Dimension::kEngine, at / per_engine) |
                                    place_at(Dimension::kArray, at % per_engine / per_array) |
                                    place_at(Dimension::kWorkgroupProcessor, at % per_array);
      readings.push_back(
          {counter, place, static_cast<double>(first[static_cast<ptrdiff_t>(at)].pmc_data.result)});
    }
  }
  return readings;
}

EnablePacket::EnablePacket(hsa_agent_t agent) {
  const hsa_ven_amd_aqlprofile_pfn_t library = aqlprofile();
  hsa_ven_amd_aqlprofile_profile_t profile{agent};
  Pm4Packet enable{};
  check_profile(library, library.hsa_ven_amd_aqlprofile_get_info(
                             &profile, HSA_VEN_AMD_AQLPROFILE_INFO_ENABLE_CMD, nullptr));
  commands = share_with(agent, profile.command_buffer);
  check_profile(library, library.hsa_ven_amd_aqlprofile_get_info(
                             &profile, HSA_VEN_AMD_AQLPROFILE_INFO_ENABLE_CMD, &enable));
  packet = with_header(enable);
}

}  // namespace gputap::hsa
