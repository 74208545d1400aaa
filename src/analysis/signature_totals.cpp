#include "analysis/signature_totals.h"

#include <algorithm>

namespace gputap::analysis {

bool runs_model(model::Phase phase) {
  return phase != model::Phase::kBackward && phase != model::Phase::kOptimizer &&
         phase != model::Phase::kData && phase != model::Phase::kSetup;
}

SignatureTotals::SignatureTotals(const model::Model& model)
    : arithmetic(model),
      chains(model.signatures().size()),
      module_flops(model.modules().size()),
      processes(model.trace().processes().size()),
      model_(model) {}

void SignatureTotals::add(const model::Activity& activity) {
  if (activity.signature == 0) return;
  const uint64_t ns = activity.time.end - activity.own_begin;
  add_time(activity.signature, activity.context, ns);
  if (activity.signature_evidence == model::Evidence::kInferred) chains[activity.signature].learned_ns += ns;
  const model::SignatureId link = arithmetic.counted(activity.signature);
  if (link == 0) return;
  const CallsKey key{model_.signatures().shaped_of(link), peaks_for(activity.device)};
  if (model_.signatures().is_first(link))
    add_call(key, activity.process(), activity.context.module, activity.step);
  const auto [kernel, is_new] = tf32_kernels_.try_emplace(activity.name);
  if (is_new) kernel->second = model::is_tf32_kernel(model_.names()[activity.name]);
  Calls& own = calls[key];
  own.ns += ns;
  own.has_tf32_kernel = own.has_tf32_kernel || kernel->second;
}

void SignatureTotals::add(const model::OperatorCall& call) {
  add_time(call.signature, call.context, call.self_ns);
  if (call.signature == 0 || arithmetic.candidate(call.signature) != call.signature) return;
  // Calls come as they end, so one that began later lay inside it, and was handed its work.
  uint64_t& latest = latest_begins_[{call.process, call.thread}];
  if (latest >= call.time.begin) return;
  latest = call.time.begin;
  const CallsKey key{model_.signatures().shaped_of(call.signature), 0};
  add_call(key, call.process, call.context.module, call.step);
  calls[key].ns += call.time.ns();
}

void SignatureTotals::add_time(model::SignatureId chain, const model::Context& context, uint64_t ns) {
  ++chains[chain].count;
  chains[chain].ns += ns;
  if (runs_model(context.phase)) chains[chain].forward_ns += ns;
}

void SignatureTotals::add_call(const CallsKey& key, uint32_t process, model::ModuleId module,
                               model::StepId step) {
  const double flops = arithmetic.cost(key.first).flops;
  ++calls[key].count;
  module_flops[module] += flops;
  if (step == 0) return;
  ++calls[key].in_steps;
  processes[process].steps.resize(model_.steps(process).spans.size());
  processes[process].steps[step - 1] += flops;
}

uint32_t SignatureTotals::peaks_for(const trace::DeviceKey& device) {
  const auto [entry, is_new] = processes[std::get<0>(device)].devices.try_emplace(device);
  if (!is_new) return entry->second;
  const model::Peaks own = model::peaks_of(model_.trace(), device);
  entry->second = static_cast<uint32_t>(std::ranges::find(peaks, own) - peaks.begin());
  if (entry->second == peaks.size()) peaks.push_back(own);
  return entry->second;
}

model::Precision SignatureTotals::precision_of(const CallsKey& key) const {
  using enum model::Precision;
  const model::CallCost& cost = arithmetic.cost(key.first);
  const model::Precision precision = model::precision_of(cost.dtype);
  const model::Peaks& most = peaks[key.second];
  const Calls& own = calls.at(key);
  const bool is_too_fast = most[kTf32] > 0 && 1e9 * cost.flops * static_cast<double>(own.count) >
                                                  most[kFloat32] * static_cast<double>(own.ns);
  const bool lacks_tf32 = most[kFloat32] > 0 && most[kTf32] == 0;
  return precision == kFloat32 && !lacks_tf32 && (own.has_tf32_kernel || is_too_fast) ? kTf32 : precision;
}

}  // namespace gputap::analysis
