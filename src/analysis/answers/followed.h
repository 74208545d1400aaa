// What Attribution holds, for its two source files.
#pragma once

#include "analysis/answers/attribution.h"

namespace gputap::analysis {

struct Attribution::Followed {
  explicit Followed(Attribution& owner)
      : host(owner.answers_.ledger.stacks, owner.votes_),
        steps(owner.answers_.ledger, owner.steps_, owner.max_sample_, host.torn_steps) {}

  // The node of one of its Frames, or 0.
  uint32_t node_of(uint32_t frame) const {
    if (frame - 1 < frames.size() && frames[frame - 1].first == frame) return frames[frame - 1].second;
    if (frame == 0) return 0;
    const auto found = std::ranges::lower_bound(frames, std::pair(frame, 0U));
    return found != frames.end() && found->first == frame ? found->second : 0;
  }

  RankRecord rank;
  // By the agent of its allocations.
  std::map<uint32_t, Maybe32> device_numbers;
  // In order of their ids.
  std::vector<std::pair<uint32_t, uint32_t>> frames;
  HeldEvents<HostEvent> held;
  HostState host;

  StepLog steps;
  std::string step_range;
  LaunchPattern pattern;
  RecentKernels recent;
  uint32_t pattern_step = 0;
  // The latest from which it has had work.
  size_t window = 0;
};

struct Attribution::Work {
  bool precedes(const Work& other) const { return begin < other.begin; }

  uint64_t begin = 0;
  uint64_t end = 0;
  uint64_t key = 0;
  Followed* process = nullptr;
  uint32_t device = 0;
  uint32_t name = 0;
  uint32_t stack = 0;
  uint32_t captured_ranges = 0;
  Part part{};
  bool is_pageable = false;
};

struct Attribution::Device {
  HeldEvents<Work>* held = nullptr;
  // How far three unions reach: of compute, of that and communication, and of all work. 0 before any.
  std::array<uint64_t, 3> covered_to{};
  // What last extended the second and the third. Later work of an earlier kind takes time away from it.
  std::array<Cause, 3> exposed{};
  // When the window of its latest work closed.
  uint64_t paused_from = UINT64_MAX;
  uint64_t unrecorded_ns = 0;
};

}  // namespace gputap::analysis
