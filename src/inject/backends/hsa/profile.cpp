#include "inject/backends/hsa/profile.h"

#include <atomic>
#include <bit>
#include <cstring>
#include <mutex>

#include "base/system.h"
#include "counters/expression.h"
#include "inject/backends/hsa/devices.h"
#include "inject/core/agent.h"
#include "inject/core/collector.h"

namespace gputap::hsa {
namespace {

using Pm4Packet = hsa_ext_amd_aql_pm4_packet_t;

// aqlprofile keeps the first runtime's agents for good, and crashes on those of the next.
enum class LibraryState : uint8_t { kUnused, kUsed, kOutlivedRuntime };
std::atomic<LibraryState> library_state{LibraryState::kUnused};

hsa_ven_amd_aqlprofile_pfn_t aqlprofile() {
  if (library_state == LibraryState::kOutlivedRuntime)
    throw counters::UsageError(
        "the program started the HSA runtime a second time, which aqlprofile does not survive");
  hsa_ven_amd_aqlprofile_pfn_t table{};
  if (runtime.hsa_system_get_major_extension_table(HSA_EXTENSION_AMD_AQLPROFILE, 1, sizeof table, &table) !=
      HSA_STATUS_SUCCESS) {
    throw counters::UsageError(
        "the HSA runtime cannot load libhsa-amd-aqlprofile64.so. Install ROCm's hsa-amd-aqlprofile package, "
        "or add its folder to LD_LIBRARY_PATH");
  }
  // The runtime has only now loaded it, so its static objects would be destroyed before the last round.
  if (library_state.exchange(LibraryState::kUsed) == LibraryState::kUnused) inject::renew_exit_handler();
  return table;
}

// aqlprofile keeps its traces' settings in a map that it does not lock.
std::unique_lock<std::mutex> lock_library() {
  struct Guard {
    std::mutex mutex;
  };
  return std::unique_lock(inject::per_process<Guard>().mutex);
}

void check_profile(const hsa_ven_amd_aqlprofile_pfn_t& library, hsa_status_t status) {
  if (status == HSA_STATUS_SUCCESS) return;
  const char* message = nullptr;
  library.hsa_ven_amd_aqlprofile_error_string(&message);
  throw counters::UsageError(std::string("aqlprofile refuses them: ") +
                             (message != nullptr ? message : "it gives no reason"));
}

Packet with_header(Pm4Packet packet) {
  packet.header = HSA_PACKET_TYPE_VENDOR_SPECIFIC | 1 << HSA_PACKET_HEADER_BARRIER |
                  HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
  packet.completion_signal = {};
  return std::bit_cast<Packet>(packet);
}

}  // namespace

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
    throw counters::UsageError("the HSA runtime has no memory left for them");
  buffer.ptr = std::memset(address, 0, bytes);
  return memory;
}

hsa_ven_amd_aqlprofile_id_query_t find_block(hsa_agent_t agent, const std::string& name) {
  const hsa_ven_amd_aqlprofile_profile_t profile{agent, HSA_VEN_AMD_AQLPROFILE_EVENT_TYPE_PMC};
  hsa_ven_amd_aqlprofile_id_query_t block{name.c_str()};
  if (aqlprofile().hsa_ven_amd_aqlprofile_get_info(&profile, HSA_VEN_AMD_AQLPROFILE_INFO_BLOCK_ID, &block) !=
      HSA_STATUS_SUCCESS)
    block.instance_count = 0;
  return block;
}

void note_end_of_runtime() {
  if (library_state == LibraryState::kUsed) library_state = LibraryState::kOutlivedRuntime;
}

Profile::Profile(hsa_agent_t agent, hsa_ven_amd_aqlprofile_event_type_t type)
    : library(aqlprofile()), description{agent, type} {}

Profile::~Profile() {
  if (done_.handle == 0) return;
  // The device may yet use what it has not finished with, so that goes with the runtime.
  if (is_done()) {
    runtime.hsa_signal_destroy(done_);
  } else {
    (void)commands_.release();
    (void)output.release();
  }
}

void Profile::measure() {
  const auto lock = lock_library();
  check_profile(library, library.hsa_ven_amd_aqlprofile_start(&description, nullptr));
}

void Profile::make_packets() {
  commands_ = share_with(description.agent, description.command_buffer);
  const auto make = [&](auto fill) {
    Pm4Packet packet{};
    const auto lock = lock_library();
    check_profile(library, fill(&description, &packet));
    return with_header(packet);
  };
  start_ = make(library.hsa_ven_amd_aqlprofile_start);
  try {
    if (description.type == HSA_VEN_AMD_AQLPROFILE_EVENT_TYPE_PMC)
      read_ = make(library.hsa_ven_amd_aqlprofile_read);
  } catch (const counters::UsageError&) {
    // With this at 0, as PAPI's manual asks, aqlprofile has no such packet and its stop packet reads.
    if (environment_value("AQLPROFILE_READ_API").empty()) throw;
  }
  stop_ = make(library.hsa_ven_amd_aqlprofile_stop);
  if (runtime.hsa_amd_signal_create(0, 0, nullptr, HSA_AMD_SIGNAL_AMD_GPU_ONLY, &done_) != HSA_STATUS_SUCCESS)
    throw counters::UsageError("the HSA runtime has no signal left for them");
}

const Packet& Profile::read() const {
  if (!read_) throw counters::UsageError("running counters cannot be read while AQLPROFILE_READ_API is 0");
  return *read_;
}

void Profile::surround(const Packet& dispatch, std::vector<Packet>& packets) {
  packets.insert(packets.end(), {start_, dispatch});
  if (read_) packets.push_back(*read_);
  packets.push_back(watched(stop_));
}

std::vector<Profile::Sample> Profile::samples(hsa_status_t& status) const {
  std::vector<Sample> samples;
  const auto keep = [](hsa_ven_amd_aqlprofile_info_type_t /*type*/, Sample* sample, void* all) {
    static_cast<std::vector<Sample>*>(all)->push_back(*sample);
    return HSA_STATUS_SUCCESS;
  };
  const auto lock = lock_library();
  status = library.hsa_ven_amd_aqlprofile_iterate_data(&description, keep, &samples);
  return samples;
}

Packet Profile::watched(Packet packet) {
  runtime.hsa_signal_add_screlease(done_, 1);
  packet.completion_signal = done_;
  return packet;
}

bool Profile::is_done() const { return runtime.hsa_signal_load_scacquire(done_) <= 0; }

bool Profile::wait(uint64_t limit_ns) const {
  for (const uint64_t begin = clock_ns(); !is_done(); sleep_ns(20 * kMicrosecond)) {
    if (clock_ns() - begin > limit_ns) return false;
  }
  return true;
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
