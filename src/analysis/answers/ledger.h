// The devices' time, booked to its causes. Every answer is a sum over these cells.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/answers/stack_tree.h"
#include "base/text_hash.h"

namespace gputap::analysis {

enum class Part : uint8_t {
  kCompute,
  kCommunication,
  kCopies,
  // The rest is idle time.
  kLateLaunch,
  kHostBusy,
  kSynchronization,
  kOtherRanks,
  kStreamWait,
  kAllocation,
  kCodeLoading,
  kQueue,
  kUnknown,
};
inline constexpr size_t kPartCount = 12;

inline bool is_idle(Part part) { return part > Part::kCopies; }
// As in JSON, and for people.
std::string_view key_of(Part part);
std::string_view title_of(Part part);

// Where in the program something was done.
struct Context {
  bool operator==(const Context&) const = default;

  // Nodes of the StackTree.
  uint32_t stack = 0;
  uint32_t ranges = 0;
  // One of the ledger's names.
  uint32_t operation = 0;
};

struct Cause {
  bool operator==(const Cause&) const = default;

  Context context;
  // Of the kernel or copy. For idle time, of the call that is to blame.
  uint32_t name = 0;
  Part part{};
  bool is_pageable = false;
  // No sample showed what the host was doing, so the stack is that of its next call.
  bool is_guess = false;
  // In the queue for longer than a start takes, as behind another process. Larger kernels would not help.
  bool is_held_up = false;
};

struct Amount {
  void add(const Amount& other, int64_t sign = 1) {
    count += sign * other.count;
    own_ns += sign * other.own_ns;
    exposed_ns += sign * other.exposed_ns;
  }

  int64_t count = 0;
  // The sum of the durations of its work.
  int64_t own_ns = 0;
  // Its part of the devices' spans, in which overlapping work counts once.
  int64_t exposed_ns = 0;
};

struct Cell {
  Amount steady() const {
    Amount rest = all;
    rest.add(unsteady, -1);
    return rest;
  }

  Cause cause;
  Amount all;
  // In the warm-up, or in no step.
  Amount unsteady;
};

struct Booking {
  uint32_t cell = 0;
  Amount amount;
};

struct StepRecord {
  // From 1.
  uint64_t number = 0;
  uint64_t duration_ns = 0;
  std::vector<Booking> bookings;
};

class Ledger {
 public:
  // 0 is the empty name.
  uint32_t number(std::string_view name);
  const std::string& name(uint32_t number) const { return names_[number]; }

  uint32_t cell_of(const Cause& cause) {
    for (size_t slot = hash_of(cause);; ++slot) {
      const uint32_t entry = index_[slot & (index_.size() - 1)];
      if (entry == 0) return add_cell(cause);
      if (cells[entry - 1].cause == cause) return entry - 1;
    }
  }
  // Leaves one booking for each cell.
  void condense(std::vector<Booking>& bookings);

  StackTree stacks;
  std::vector<Cell> cells;

 private:
  static size_t hash_of(const Cause& cause) {
    const Context& at = cause.context;
    const uint64_t mixed =
        (uint64_t{at.stack} << 32 | cause.name) * 0x9e3779b97f4a7c15 +
        (uint64_t{at.ranges} << 32 | at.operation << 4 | static_cast<uint32_t>(cause.part));
    return (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9 >> 32;
  }
  uint32_t add_cell(const Cause& cause);
  void enter(uint32_t cell);

  std::vector<std::string> names_ = std::vector<std::string>(1);
  TextMap<uint32_t> name_numbers_;
  // Open addressing, of each cell's number plus one: this is looked up twice for every kernel.
  std::vector<uint32_t> index_ = std::vector<uint32_t>(256);
  std::vector<uint32_t> positions_;
};

}  // namespace gputap::analysis
