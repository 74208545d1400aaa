// Time and FLOPs by the operators' inputs, which the cost table does not tell apart.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <utility>
#include <vector>

#include "model/activity.h"
#include "model/arithmetic.h"
#include "model/operator_calls.h"
#include "model/peaks.h"

namespace gputap::analysis {

// Whether work of that phase is the model's own, going forward.
bool runs_model(model::Phase phase);

// It is given either the devices' work, or the operators of a run that had none.
class SignatureTotals {
 public:
  struct Chain {
    uint64_t count = 0;
    uint64_t ns = 0;
    uint64_t forward_ns = 0;
    uint64_t learned_ns = 0;
  };

  // Of one operator and its inputs, on one kind of device.
  struct Calls {
    uint64_t count = 0;
    uint64_t in_steps = 0;
    uint64_t ns = 0;
    bool has_tf32_kernel = false;
  };
  // The second is a place in `peaks`.
  using CallsKey = std::pair<model::ShapedId, uint32_t>;

  struct ProcessFlops {
    // By StepId less 1.
    std::vector<double> steps;
    // Those that did any, each with its place in `peaks`.
    std::map<trace::DeviceKey, uint32_t> devices;
  };

  explicit SignatureTotals(const model::Model& model);

  void add(const model::Activity& activity);
  void add(const model::OperatorCall& call);

  // Float32 inputs are TF32 where a kernel's name says so, or where nothing else is that fast.
  model::Precision precision_of(const CallsKey& key) const;

  const model::Arithmetic arithmetic;
  // By SignatureId.
  std::vector<Chain> chains;
  std::map<CallsKey, Calls> calls;
  // The first is of the host, and has none.
  std::vector<model::Peaks> peaks = std::vector<model::Peaks>(1);
  // By ModuleId, each without those inside it.
  std::vector<double> module_flops;
  std::vector<ProcessFlops> processes;

 private:
  void add_time(model::SignatureId chain, const model::Context& context, uint64_t ns);
  void add_call(const CallsKey& key, uint32_t process, model::ModuleId module, model::StepId step);
  uint32_t peaks_for(const trace::DeviceKey& device);

  const model::Model& model_;
  boost::unordered_flat_map<model::NameId, bool> tf32_kernels_;
  // Of the calls that were counted, by process and thread.
  std::map<std::pair<uint32_t, uint32_t>, uint64_t> latest_begins_;
};

}  // namespace gputap::analysis
