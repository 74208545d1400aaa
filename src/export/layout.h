// Places events for a timeline viewer. Viewers drop slices that overlap on one track without nesting, so
// those get lanes of their own.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "export/export.h"
#include "export/tracks.h"

namespace gputap::formats {

// An arrow from a call to one piece of its work.
struct Flow {
  uint64_t id() const { return first + index; }

  // The id of the call's first arrow, from 1.
  uint64_t first = 0;
  uint64_t index = 0;
};

// What a kernel communicates. One line of arrows joins the kernels of all its ranks.
struct PlacedCollective {
  const Collective* row = nullptr;
  std::string_view communicator;
  // From 1, or 0 where no other rank has a trace.
  uint64_t arrows = 0;
  bool is_first = false;
  bool is_last = false;
};

struct Placed {
  // Kernels are demangled, and copies named by their direction.
  std::string_view name(tables::Texts& texts) const;
  // As Kineto files it.
  std::string_view category() const;

  Event event;
  const Track* track = nullptr;
  uint64_t begin = 0;
  // A range that was never closed ends with the trace.
  uint64_t end = 0;
  bool is_instant = false;
  // Of the driver's allocation, in a trace that has tensors too.
  bool may_hold_tensors = false;
  // Of a call, `index` is how many leave it. Of work, the one that reaches it, or none where `first` is 0.
  Flow flow;
  // The innermost operator around a call, or around the call of some work. 0 for none.
  uint64_t operation = 0;
  // When the call of some work began.
  uint64_t launched = 0;
  // Of a wave.
  StringId kernel;
  std::span<const PlacedCollective> collectives;
};

class Viewer {
 public:
  Viewer() = default;
  Viewer(const Viewer&) = delete;
  Viewer& operator=(const Viewer&) = delete;
  virtual ~Viewer() = default;

  virtual void add_track(const Track& track) = 0;
  // Those of one track come in order. While a kernel is added, the stream has its counters.
  virtual void add(const Placed& placed) = 0;
  virtual bool has_samples() const { return true; }
  virtual bool has_waves() const { return false; }
  virtual void add_sample(const Track& /*counter*/, uint64_t /*time*/, double /*value*/) {}
  // A kernel that has no times.
  virtual void add_untimed(const Event& kernel, Export& job) { job.leave_out(kernel); }
};

void lay_out(Export& job, Viewer& viewer);

}  // namespace gputap::formats
