// rocprofv3's --kernel-rename: a kernel is called after the marker under which it was launched.
#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "trace/join.h"

namespace gputap::formats {

// For one thread.
class KernelRenames {
 public:
  explicit KernelRenames(const trace::Trace& trace);

  // Absent outside all markers, and where the trace lacks the kernel's call.
  StringId of(const Dispatch& kernel) const;

 private:
  using Change = std::pair<uint64_t, StringId>;

  // By process and thread, in order of time.
  std::map<std::pair<uint32_t, uint32_t>, std::vector<Change>> changes_;
  mutable trace::Join<Call> calls_;
};

}  // namespace gputap::formats
