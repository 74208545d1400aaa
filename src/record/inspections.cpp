#include "record/inspections.h"

#include <fmt/core.h>

#include "base/system.h"
#include "waves/thread_trace.h"
#include "waves/warp_log.h"

namespace gputap::record {

void Inspections::add(uint32_t process, const wire::Capture& capture, std::string_view bytes) {
  if (captures_.add(process, capture, bytes)) return;
  out_.add_always(Loss{{clock_ns()}, 0, LossCause::kWriteFailed, 1});
  notices_.insert("a thread trace found no room in the temporary folder; set TMPDIR to a larger one");
}

waves::Results Inspections::start(const Dispatch& dispatch, Method method) {
  return {trace_, Inspection{.begin = dispatch.begin,
                             .end = dispatch.end,
                             .dispatch = dispatch.id,
                             .launched_waves = waves_of(dispatch),
                             .process = dispatch.process,
                             .agent = dispatch.agent,
                             .kernel = dispatch.name,
                             .backend = dispatch.backend,
                             .method = method}};
}

void Inspections::finish(waves::Results& results) {
  results.finish();
  ++count_;
}

void Inspections::write_thread_trace(const Dispatch& dispatch) {
  waves::EngineTraces engines;
  std::vector<waves::AmdCode*> code;
  for (const Captures::Kept& kept : captures_.of_dispatch(dispatch)) {
    engines[kept.shader_engine] = captures_.read(kept);
    if (const Captures::Kept* object = captures_.code(dispatch.process, Backend::kHsa, kept.code)) {
      const auto read = [this, object] { return captures_.read(*object); };
      code = {&amd_code_.try_emplace({dispatch.process, kept.code}, kept.code, object->address, read)
                   .first->second};
    }
  }
  if (engines.empty()) return;
  waves::Results results = start(dispatch, Method::kHardware);
  results.inspection().clock_mhz =
      out_.device_of(dispatch.process, dispatch.backend, dispatch.agent).clock_mhz;
  if (!plan_.counters.empty()) results.inspection().counters = out_.intern(plan_.counters);
  waves::decode_thread_trace(engines, code, plan_.counters, results, notices_);
  finish(results);
}

void Inspections::describe_instructions(uint32_t process, waves::Results& results) {
  for (waves::InstructionTotals& instruction : results.instructions()) {
    const CodeKey key{process, instruction.record.code_object};
    const Captures::Kept* kept = captures_.code(process, Backend::kCuda, key.second);
    if (kept == nullptr) continue;
    if (!cubins_.contains(key)) cubins_.try_emplace(key, captures_.read(*kept), plan_.cupti);
    cubins_.at(key).describe(instruction);
    // CUPTI's numbers are hashes, and the Sanitizer's addresses.
    instruction.record.code_object = cubin_numbers_.try_emplace(key, cubin_numbers_.size() + 1).first->second;
  }
}

void Inspections::write_samples(const Dispatch& dispatch) {
  const auto found = samples_.find({dispatch.process, dispatch.id});
  if (found == samples_.end()) return;
  waves::Results results = start(dispatch, Method::kSampled);
  results.inspection().instructions = 0;
  for (const wire::PcSamples& samples : found->second) {
    if (!samples.reason) {
      results.inspection().incomplete += samples.count;
      continue;
    }
    waves::InstructionTotals& totals = results.instruction(samples.code, samples.symbol, samples.offset);
    totals.function = out_.text(samples.function);
    waves::add_to(totals.record.samples, samples.count);
    totals.stalls[std::string(out_.text(samples.reason))] += samples.count;
  }
  describe_instructions(dispatch.process, results);
  finish(results);
}

void Inspections::write_warps(const Dispatch& patched, const Dispatch& first) {
  for (const Captures::Kept& kept : captures_.of_dispatch(patched)) {
    waves::Results results = start(first, Method::kInstrumented);
    results.inspection().unpatched_ns = duration_of(first);
    results.inspection().compute_units = compute_units_[{first.process, first.agent}];
    if (const uint64_t lost = waves::decode_warp_log(captures_.read(kept), kept, first, results); lost != 0) {
      out_.add_always(Loss{{clock_ns()}, first.process, LossCause::kThreadTraceFull, lost});
      notices_.insert(
          "a thread trace filled its buffer, so it lacks its last warps or each warp's last events; raise "
          "--thread-trace-buffer");
    }
    for (waves::InstructionTotals& instruction : results.instructions())
      instruction.function = out_.text(first.name);
    describe_instructions(patched.process, results);
    finish(results);
  }
}

void Inspections::report_unpatched() {
  uint64_t missing = 0;
  StringId example;
  for (const auto& [key, dispatches] : std::exchange(unpatched_, {})) {
    missing += dispatches.size();
    if (!dispatches.empty()) example = dispatches[0].name;
  }
  if (missing != 0)
    notices_.insert(
        fmt::format("{} of the chosen kernels have no warps, such as {:.200}: run 2 did not launch or could "
                    "not patch them",
                    missing, out_.text(example)));
}

void Inspections::end_run() {
  captures_.write_attachments(SIZE_MAX);
  // So that a decoder that crashes costs nothing else.
  trace_.flush();
  DispatchKeys keys;
  for (const auto& [id, dispatch] : chosen_) {
    has_chosen_any_ = true;
    if (dispatch.backend == Backend::kHsa) {
      write_thread_trace(dispatch);
    } else if (!is_patching_run_) {
      write_samples(dispatch);
      if (plan_.request.inspecting.level == 0) continue;
      unpatched_[keys.of(dispatch, out_)].push_back(dispatch);
      compute_units_[{dispatch.process, dispatch.agent}] =
          out_.device_of(dispatch.process, dispatch.backend, dispatch.agent).compute_units;
    } else if (std::deque<Dispatch>& alike = unpatched_[keys.of(dispatch, out_)]; !alike.empty()) {
      write_warps(dispatch, alike.front());
      alike.pop_front();
    }
  }
  if (std::exchange(is_patching_run_, true)) report_unpatched();
  for (const std::string& notice : std::exchange(notices_, {})) out_.add_notice(0, notice);
  chosen_.clear();
  samples_.clear();
  amd_code_.clear();
  cubins_.clear();
  cubin_numbers_.clear();
  captures_.forget_run();
}

}  // namespace gputap::record
