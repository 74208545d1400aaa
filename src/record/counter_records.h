// Turns readings into the trace's counters. Where the command is run again for more passes, the trace is the
// first run's, and later runs only add values to its dispatches.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "counters/plans.h"
#include "record/dispatch_key.h"
#include "schema/wire.h"

namespace gputap::record {

class CounterRecords {
 public:
  CounterRecords(const counters::Plans& plans, Output& out) : plans_(plans), out_(out) {}

  void add(const Dispatch& dispatch, std::vector<counters::Reading> readings);
  void add(uint32_t process, const wire::SampleEnd& sample, std::span<const counters::Reading> readings);

  // A device can be described by another thread than its first dispatches, and be drained after them.
  void on_device();

  // Says where it launched other kernels than the first.
  void end_run();
  // Says which of the metrics that were to be sampled have no value.
  void end_sampling();
  // Whether another run could add anything.
  bool is_waiting() const { return !waiting_.empty(); }
  bool has_readings() const { return has_readings_; }

 private:
  struct Counted {
    Dispatch dispatch;
    Device agent;
    const counters::Plan* plan = nullptr;
    std::vector<counters::Reading> readings;
    // Among the counted dispatches of its process on its GPU.
    uint64_t turn = 0;
  };

  struct Alike {
    std::vector<Counted> dispatches;
    size_t seen_again = 0;
  };

  // Those that this run has made whole.
  void write(const Counted& counted);
  StringId announce(const counters::Metric& metric);

  const counters::Plans& plans_;
  Output& out_;
  size_t run_ = 0;
  bool has_readings_ = false;
  std::map<const counters::Metric*, StringId> names_;
  // Of the plans that gave a sample: whether each has had a value.
  std::map<std::string, bool> is_sampled_;
  std::map<DispatchKey, Alike> waiting_;
  // By process and GPU.
  std::map<std::pair<uint32_t, uint32_t>, uint64_t> turns_;
  // Of this run.
  std::vector<Counted> before_their_device_;
  DispatchKeys keys_;
  uint64_t surplus_ = 0;
  StringId first_surplus_;
};

}  // namespace gputap::record
