// What AMD's aqlprofile makes for counters and thread traces alike: commands that start and stop them.
#pragma once

#include <hsa/hsa_ven_amd_aqlprofile.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "inject/backends/hsa/functions.h"
#include "inject/backends/hsa/kernels.h"
#include "schema/records.h"

namespace gputap::hsa {

// Every packet has this size, and keeps its header and its completion signal in the same places.
using Packet = hsa_kernel_dispatch_packet_t;

// Memory that a GPU can reach.
using SharedMemory = std::unique_ptr<void, hsa_status_t (*)(void*)>;

// Host memory of the buffer's size, from which the GPU can also run commands. Throws counters::UsageError.
SharedMemory share_with(hsa_agent_t agent, hsa_ven_amd_aqlprofile_descriptor_t& buffer);

// Without instances where aqlprofile knows no such block. Throws counters::UsageError where there is no
// aqlprofile.
hsa_ven_amd_aqlprofile_id_query_t find_block(hsa_agent_t agent, const std::string& name);

void note_end_of_runtime();

// For one GPU, with room for one result. Constructors throw counters::UsageError.
class Profile {
 public:
  Profile(const Profile&) = delete;
  Profile& operator=(const Profile&) = delete;
  virtual ~Profile();

  // Each waits for the packets before it. Only counters are read.
  const Packet& start() const { return start_; }
  bool can_read() const { return read_.has_value(); }
  // Throws counters::UsageError unless it can.
  const Packet& read() const;
  const Packet& stop() const { return stop_; }
  // Appends the dispatch between those, of which the last is watched.
  void surround(const Packet& dispatch, std::vector<Packet>& packets);

  // Gives the packet with the signal that the next two look at. Several may be under way.
  Packet watched(Packet packet);
  bool is_done() const;
  bool wait(uint64_t limit_ns) const;

  // Once it is done. The same thread writes the dispatch next.
  virtual void write_results(const Dispatch& dispatch, const Kernel* kernel) const = 0;

 protected:
  using Sample = hsa_ven_amd_aqlprofile_info_data_t;

  Profile(hsa_agent_t agent, hsa_ven_amd_aqlprofile_event_type_t type);

  // Sets the sizes that the buffers must have.
  void measure();
  // Once there is `output`.
  void make_packets();
  std::vector<Sample> samples(hsa_status_t& status) const;

  hsa_ven_amd_aqlprofile_pfn_t library;
  hsa_ven_amd_aqlprofile_profile_t description;
  SharedMemory output{nullptr, nullptr};

 private:
  SharedMemory commands_{nullptr, nullptr};
  Packet start_{};
  std::optional<Packet> read_;
  Packet stop_{};
  hsa_signal_t done_{};
};

// A queue's waves are counted only once it has run this packet, or a start packet of its own.
struct EnablePacket {
  explicit EnablePacket(hsa_agent_t agent);

  SharedMemory commands{nullptr, nullptr};
  Packet packet{};
};

}  // namespace gputap::hsa
