#include "analysis/memory_peaks.h"

#include <algorithm>
#include <map>

#include "analysis/memory_ledger.h"
#include "model/activity.h"
#include "trace/scan.h"

namespace gputap::analysis {
namespace {

using Outcome = OutOfMemory::Outcome;

// An error's handler may make a few tensors on its way out.
constexpr uint64_t kTensorsOfAGoingProgram = 16;

// The live blocks of one process: either its tensors, or the driver's.
class Blocks {
 public:
  void add(const Allocation& event, MemoryLedger& ledger, MemoryLedger::Holding& holding) {
    ledger.change(holding, *event.bytes);
    const Block block{&ledger, &holding, *event.bytes};
    event.address != 0 ? void(by_address_[event.address] = block)
                       : void(by_size_.emplace(size_key(event), block));
  }

  // Without an address, it is the latest block of that size.
  bool release(const Allocation& event) {
    const auto release_from = [](auto& blocks, auto block) {
      if (block == blocks.end()) return false;
      block->second.ledger->change(*block->second.holding, 0 - block->second.bytes);
      blocks.erase(block);
      return true;
    };
    if (event.address != 0) return release_from(by_address_, by_address_.find(event.address));
    const auto [first, last] = by_size_.equal_range(size_key(event));
    return is_on_device(event) && first != last && release_from(by_size_, std::prev(last));
  }

  void forget(MemoryLedger& ledger) {
    const auto is_its = [&](const auto& block) { return block.second.ledger == &ledger; };
    boost::unordered::erase_if(by_address_, is_its);
    std::erase_if(by_size_, is_its);
    ledger.forget_holders();
  }

  static bool is_on_device(const Allocation& event) {
    return event.kind == MemoryKind::kDevice || event.kind == MemoryKind::kTensor;
  }

 private:
  struct Block {
    MemoryLedger* ledger = nullptr;
    MemoryLedger::Holding* holding = nullptr;
    uint64_t bytes = 0;
  };

  static std::pair<uint32_t, uint64_t> size_key(const Allocation& event) {
    return {*event.agent, *event.bytes};
  }

  boost::unordered_flat_map<uint64_t, Block> by_address_;
  std::multimap<std::pair<uint32_t, uint64_t>, Block> by_size_;
};

class ProcessMemory {
 public:
  ProcessMemory(const model::Model& model, model::ActivityReader& reader, uint32_t process,
                const FailedCalls& failed)
      : model_(model),
        trace_(model.trace()),
        reader_(reader),
        process_(process),
        source_(trace_.string(trace_.file_of(process).run.source)) {
    if (const auto call = failed.last_out_of_memory.find(process); call != failed.last_out_of_memory.end())
      failed_call_ = call->second;
  }

  // An event outside the slice is followed, but makes no peak.
  void add(const Allocation& event, bool is_selected, const LedgerVisitor& visit) {
    pass_failed_call(event.time.value);
    // Kineto has only the allocator's.
    const bool is_tensor = event.kind == MemoryKind::kTensor || event.total_bytes || source_ == "kineto";
    Layer& layer = is_tensor ? tensors_ : driver_;
    const trace::Windows& windows = trace_.processes()[process_].windows;
    if (is_selected && event.action != MemoryAction::kFree && Blocks::is_on_device(event))
      note_progress(event, is_tensor);
    // After a pause, only an allocator's totals say what is held.
    if (!is_tensor && !windows.is_recorded(0, event.time.value))
      return note_failure(event, is_selected, layer);
    if (const size_t window = windows.number_at(event.time.value);
        std::exchange(layer.window, window) != window) {
      for (auto& [agent, ledger] : layer.ledgers) layer.blocks.forget(ledger);
    }
    for (auto& [agent, ledger] : layer.ledgers) ledger.pass_steps(event.time.value);
    book(event, is_selected, layer);
    if (visit && is_selected && layer.ledgers.contains(*event.agent))
      visit(event, layer.ledgers.at(*event.agent), is_tensor);
    note_failure(event, is_selected, layer);
  }

  void finish(MemoryAnswers& answers) {
    pass_failed_call(UINT64_MAX);
    for (Layer* layer : {&tensors_, &driver_}) {
      for (auto& [agent, ledger] : layer->ledgers) {
        if (!ledger.has_peak() || (layer == &driver_ && tensors_.peak_of(agent) != nullptr)) continue;
        ledger.pass_steps(UINT64_MAX);
        MemoryPeak& peak = answers.peaks.emplace_back(ledger.peak());
        if (const MemoryLedger* beneath = driver_.peak_of(agent); beneath != nullptr && peak.reserved_bytes)
          peak.outside_bytes = std::max(beneath->peak().bytes, *peak.reserved_bytes) - *peak.reserved_bytes;
      }
    }
    // Beneath an allocator that refuses, the driver has refused just before, and that is forgotten by now.
    Layer& last =
        driver_.failure && (!tensors_.failure || driver_.failure->time_ns > tensors_.failure->time_ns)
            ? driver_
            : tensors_;
    if (!last.failure) return;
    last.failure->outcome = last.later_allocations >= (&last == &tensors_ ? kTensorsOfAGoingProgram : 1)
                                ? Outcome::kSurvived
                                : ending();
    answers.failures.push_back(std::move(*last.failure));
  }

 private:
  struct Layer {
    const MemoryLedger* peak_of(uint32_t agent) const {
      const auto found = ledgers.find(agent);
      return found != ledgers.end() && found->second.has_peak() ? &found->second : nullptr;
    }

    // By agent.
    std::map<uint32_t, MemoryLedger> ledgers;
    Blocks blocks;
    size_t window = 0;
    std::optional<OutOfMemory> failure;
    uint64_t failed_correlation = 0;
    uint64_t later_allocations = 0;
  };

  Device device_of(const Allocation& event) const {
    return trace_.device({process_, event.backend, *event.agent});
  }

  MemoryLedger& ledger_of(const Allocation& event, Layer& layer) {
    if (const auto known = layer.ledgers.find(*event.agent); known != layer.ledgers.end())
      return known->second;
    const Maybe32 number = event.agent ? Maybe32(device_of(event).index) : Maybe32();
    MemoryLedger& ledger =
        layer.ledgers.try_emplace(*event.agent, model_, process_, number, &layer == &tensors_).first->second;
    ledger.pass_steps(event.time.value);
    return ledger;
  }

  void book(const Allocation& event, bool is_selected, Layer& layer) {
    const bool is_free = event.action == MemoryAction::kFree;
    const bool is_new = event.action == MemoryAction::kAllocate;
    const bool was_seen = (is_free || (is_new && event.address != 0)) && layer.blocks.release(event);
    if (!Blocks::is_on_device(event) || !event.bytes) return;
    MemoryLedger& ledger = ledger_of(event, layer);
    const model::Context context = is_new && is_selected ? reader_.context_of(event) : model::Context();
    if (is_new) layer.blocks.add(event, ledger, is_selected ? ledger.holding_of(context) : ledger.unknown());
    // A recording has all the driver's allocations, so there a stray free is of memory of another kind.
    if (is_free && !was_seen && (&layer == &tensors_ || !source_.empty())) ledger.free_unseen(*event.bytes);
    if (event.total_bytes && !ledger.set_total(*event.total_bytes)) {
      layer.blocks.forget(ledger);
      ledger.set_total(*event.total_bytes);
    }
    if (event.reserved_bytes) ledger.set_reserved(*event.reserved_bytes, is_selected);
    if (is_selected && (is_new || event.total_bytes))
      ledger.note_peak(event.time.value, context.phase, is_free ? *event.bytes : 0);
  }

  // An allocator that the driver refuses empties its cache and asks again, or in JAX asks for a tenth less.
  void note_progress(const Allocation& event, bool is_tensor) {
    const bool has_succeeded = event.action == MemoryAction::kAllocate;
    if (driver_.failure && driver_.later_allocations == 0 &&
        (is_tensor ||
         (has_succeeded && event.bytes.value_or(0) >= driver_.failure->request_bytes.value_or(0) / 8 * 7)))
      driver_.failure.reset();
    (is_tensor ? tensors_ : driver_).later_allocations += has_succeeded ? 1 : 0;
  }

  // The call stands in where no row has the size.
  void pass_failed_call(uint64_t time) {
    if (!failed_call_ || time <= failed_call_->end.value) return;
    const Call call = *std::exchange(failed_call_, std::nullopt);
    if (call.correlation == 0 || call.correlation != driver_.failed_correlation)
      note_failure({.time = call.end,
                    .correlation = call.correlation,
                    .process = process_,
                    .backend = call.backend,
                    .action = MemoryAction::kFail},
                   true, driver_);
    if (driver_.failure) driver_.failure->call = model_.names()[model_.names().of(call.name)];
  }

  // The tensors where there are any. Without a device, it is the fullest.
  std::pair<Maybe32, const MemoryLedger*> ledger_at_failure(Maybe32 agent) const {
    for (const Layer* layer : {&tensors_, &driver_}) {
      std::pair<Maybe32, const MemoryLedger*> fullest;
      for (const auto& [number, ledger] : layer->ledgers) {
        if ((!agent || *agent == number) &&
            (fullest.second == nullptr || ledger.bytes() > fullest.second->bytes()))
          fullest = {number, &ledger};
      }
      if (fullest.second != nullptr) return fullest;
    }
    return {agent, nullptr};
  }

  void note_failure(Allocation event, bool is_selected, Layer& layer) {
    if (event.action != MemoryAction::kFail || !is_selected || !Blocks::is_on_device(event)) return;
    const auto [agent, ledger] = ledger_at_failure(event.agent);
    event.agent = agent;
    OutOfMemory failure{ledger != nullptr ? ledger->held_now()
                                          : HeldMemory{ProcessRef::of(trace_, process_)}};
    failure.request_bytes = event.bytes;
    failure.site = model_.site(reader_.context_of(event));
    // A call and its rows are one request.
    const bool is_same =
        layer.failure && event.correlation != 0 && event.correlation == layer.failed_correlation;
    failure.count = (layer.failure ? layer.failure->count : 0) + (is_same ? 0 : 1);
    if (is_same) failure.call = layer.failure->call;
    failure.device_bytes = device_of(event).memory_bytes;
    failure.time_ns = event.time.value;
    layer.failure = std::move(failure);
    layer.failed_correlation = event.correlation;
    layer.later_allocations = 0;
  }

  // Only its parent learns a process's status, so the command's may have to do.
  Outcome ending() const {
    const std::optional<ProcessEnd>& own = trace_.processes()[process_].end;
    const std::optional<RunEnd>& run = trace_.file_of(process_).end;
    if (own && own->fate == ExitKind::kKilled) return Outcome::kFatal;
    const Maybe32 status = own && own->exit_code    ? own->exit_code
                           : run && source_.empty() ? run->exit_code
                                                    : Maybe32();
    return !status ? Outcome::kUnknown : *status != 0 ? Outcome::kFatal : Outcome::kSurvived;
  }

  const model::Model& model_;
  const trace::Trace& trace_;
  model::ActivityReader& reader_;
  uint32_t process_;
  std::string_view source_;
  Layer tensors_;
  Layer driver_;
  // Until its time has passed.
  std::optional<Call> failed_call_;
};

}  // namespace

MemoryAnswers follow_memory(const model::Model& model, const FailedCalls& failed,
                            const LedgerVisitor& visit) {
  const trace::Trace& trace = model.trace();
  if (trace.row_count(trace::kTableId<Allocation>) == 0 && failed.last_out_of_memory.empty()) return {};
  // A slice begins with what was allocated before it.
  std::optional<trace::Trace> from_start;
  if (trace.selection().from_ns != 0 || trace.selection().range)
    from_start.emplace(trace.stored_files(), trace::Selection{.to_ns = trace.selection().to_ns},
                       trace.budget_bytes());
  model::ActivityReader reader(model);
  std::map<uint32_t, ProcessMemory> processes;
  const auto memory_of = [&](uint32_t process) -> ProcessMemory& {
    return processes.try_emplace(process, model, reader, process, failed).first->second;
  };
  for (const auto& [process, call] : failed.last_out_of_memory) memory_of(process);
  const auto add = [&](const Allocation& event) {
    if (event.process < trace.processes().size())
      memory_of(event.process).add(event, !from_start || trace.slice()->keeps(event), visit);
  };
  for (uint32_t file = 0; file < trace.files().size(); ++file)
    trace::scan<Allocation>(from_start ? *from_start : trace, {.files = {file}}, add);

  MemoryAnswers answers;
  for (auto& [process, memory] : processes) memory.finish(answers);
  std::ranges::stable_sort(answers.peaks, std::greater(), &MemoryPeak::bytes);
  std::ranges::stable_sort(answers.failures, {},
                           [](const OutOfMemory& each) { return std::pair(each.outcome, each.time_ns); });
  return answers;
}

Finding finding_of(const OutOfMemory& failure) {
  const bool is_holders =
      !failure.holders.empty() && failure.holders[0].second > failure.request_bytes.value_or(0);
  return {.kind = Finding::Kind::kOutOfMemory,
          .name = failure.call,
          .sites = {{is_holders ? failure.holders[0].first : failure.site, 0}}};
}

}  // namespace gputap::analysis
