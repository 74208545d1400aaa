// What tells a trace's run from others. The recorder stores it as properties of process 0.
#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "store/trace_file.h"

namespace gputap::store {

namespace run_key {
// Of one recorder, and so also of its snapshots and of what is exported from them.
inline constexpr std::string_view kRecording = "run.recording";
// What the launchers around the recorder said.
inline constexpr std::string_view kJob = "run.job";
inline constexpr std::string_view kRank = "run.rank";
inline constexpr std::string_view kSize = "run.size";
// Digests of -o: with its placeholders, with those filled in, and of its folder's own name.
inline constexpr std::string_view kPlace = "run.place";
inline constexpr std::string_view kPath = "run.path";
inline constexpr std::string_view kFolder = "run.folder";
}  // namespace run_key

// A path can reveal more than a trace should, and it is only ever compared.
std::string digest_of(std::string_view text);

struct RunFacts {
  explicit RunFacts(TraceFile& file);

  struct Ranks {
    std::set<uint32_t> numbers;
    Maybe32 size;
  };

  // A conversion of another profiler's files is none.
  bool is_recording = false;
  bool is_snapshot = false;
  bool has_end = false;
  // Several where traces were merged.
  std::set<std::string> recordings;
  // On the wall clock.
  uint64_t begin_ns = 0;
  uint64_t end_ns = 0;
  std::string boot_id;
  std::string command;
  // The first release stored none of these four, except for Slurm's job.
  std::string job;
  std::string place;
  std::string path;
  std::string folder;
  // As the recorded processes had them, and as the recorder had. They differ where a launcher ran between.
  std::array<Ranks, 2> ranks;
};

}  // namespace gputap::store
