// Turns thread traces, warp logs and PC samples into records, after each run. The trace is the first run's. A
// second run, in which NVIDIA's kernels are patched, only adds their warps.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "counters/request.h"
#include "record/captures.h"
#include "record/dispatch_key.h"
#include "waves/cubin.h"

namespace gputap::record {

struct InspectionPlan {
  counters::Request request;
  // The names of those inside AMD's trace, with blanks between them.
  std::string counters;
  // The libcupti that finds source lines, or null.
  void* cupti = nullptr;
  bool needs_second_run = false;
};

class Inspections {
 public:
  Inspections(const InspectionPlan& plan, Output& out, store::TraceWriter& trace)
      : plan_(plan), out_(out), trace_(trace), captures_(trace) {}

  // A dispatch and its data come in any order.
  void add(const Dispatch& dispatch) {
    chosen_[{dispatch.process, dispatch.backend, dispatch.id}] = dispatch;
  }
  void add(uint32_t process, const wire::Capture& capture, std::string_view bytes);
  void add(uint32_t process, const wire::PcSamples& samples) {
    samples_[{process, samples.dispatch}].push_back(samples);
  }
  // Before each flush of the trace.
  void write_pending() { captures_.write_attachments(16); }

  void end_run();
  // Whether there are dispatches for the second run.
  bool is_waiting() const { return !unpatched_.empty(); }
  bool has_chosen_any() const { return has_chosen_any_; }
  uint64_t count() const { return count_; }

 private:
  using CodeKey = std::pair<uint32_t, uint64_t>;

  waves::Results start(const Dispatch& dispatch, Method method);
  void finish(waves::Results& results);
  void write_thread_trace(const Dispatch& dispatch);
  void write_samples(const Dispatch& dispatch);
  void write_warps(const Dispatch& patched, const Dispatch& first);
  void describe_instructions(uint32_t process, waves::Results& results);
  void report_unpatched();

  const InspectionPlan& plan_;
  Output& out_;
  store::TraceWriter& trace_;
  Captures captures_;
  bool is_patching_run_ = false;
  bool has_chosen_any_ = false;
  uint64_t count_ = 0;
  std::set<std::string> notices_;
  std::map<DispatchKey, std::deque<Dispatch>> unpatched_;
  // Of the first run's devices.
  std::map<std::pair<uint32_t, uint32_t>, Maybe32> compute_units_;

  // Of this run.
  std::map<std::tuple<uint32_t, Backend, uint64_t>, Dispatch> chosen_;
  std::map<std::pair<uint32_t, uint64_t>, std::vector<wire::PcSamples>> samples_;
  std::map<CodeKey, waves::AmdCode> amd_code_;
  std::map<CodeKey, waves::Cubin> cubins_;
  std::map<CodeKey, uint64_t> cubin_numbers_;
};

}  // namespace gputap::record
