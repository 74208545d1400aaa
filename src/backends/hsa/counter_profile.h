// Counters through AMD's aqlprofile, which writes the commands that start, read and stop them.
#pragma once

#include <hsa/hsa_ven_amd_aqlprofile.h>

#include <memory>
#include <span>
#include <vector>

#include "backends/hsa/functions.h"
#include "counters/place.h"
#include "counters/request.h"

namespace gputap::hsa {

// Every packet has this size, and keeps its header and its completion signal in the same places.
using Packet = hsa_kernel_dispatch_packet_t;

// Host memory that a GPU can reach, and run commands from.
using SharedMemory = std::unique_ptr<void, hsa_status_t (*)(void*)>;

void note_end_of_runtime();

// One set of counters on one GPU, with room for one reading. The constructor throws counters::Refusal.
class CounterProfile {
 public:
  CounterProfile(uint32_t node, hsa_agent_t agent, std::span<const counters::Wanted> wanted);
  CounterProfile(const CounterProfile&) = delete;
  CounterProfile& operator=(const CounterProfile&) = delete;
  ~CounterProfile();

  // Each waits for the packets before it.
  const Packet& start() const { return start_; }
  const Packet& read() const { return read_; }
  const Packet& stop() const { return stop_; }

  // Gives the packet with the signal that the next two look at.
  Packet watched(Packet packet);
  bool is_done() const;
  bool wait(uint64_t limit_ns) const;

  // After `read` has run. Empty where that fails.
  std::vector<counters::Reading> readings() const;

 private:
  void add_events(const counters::Wanted& wanted);

  hsa_ven_amd_aqlprofile_pfn_t library_;
  uint32_t engines_per_die_ = 1;
  std::vector<hsa_ven_amd_aqlprofile_event_t> events_;
  // For each event.
  std::vector<uint32_t> counters_;
  hsa_ven_amd_aqlprofile_profile_t profile_{};
  SharedMemory commands_{nullptr, nullptr};
  SharedMemory output_{nullptr, nullptr};
  Packet start_{};
  Packet read_{};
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
