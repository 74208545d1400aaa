#include "analysis/memory_ledger.h"

#include <algorithm>

#include "analysis/modules.h"

namespace gputap::analysis {
namespace {

constexpr size_t kListedHolders = 10;
// In the first, an optimizer makes its state and libraries their workspaces. The second keeps the first's
// results.
constexpr uint64_t kSettlingSteps = 2;
constexpr uint64_t kLeastRises = 3;

template <class Key>
std::vector<std::pair<Key, uint64_t>> greatest_of(const std::map<Key, uint64_t>& sums) {
  std::vector<std::pair<Key, uint64_t>> greatest(sums.begin(), sums.end());
  std::ranges::stable_sort(greatest, std::greater(), &std::pair<Key, uint64_t>::second);
  greatest.resize(std::min(greatest.size(), kListedHolders));
  return greatest;
}

}  // namespace

MemoryLedger::MemoryLedger(const model::Model& model, uint32_t process, Maybe32 device, bool is_allocators)
    : model_(model),
      process_(process),
      device_(device),
      is_allocators_(is_allocators),
      lacks_small_tensors_(
          is_allocators && std::ranges::any_of(model.trace().all<Property>(), [&](const Property& each) {
            return each.process == process && model.trace().string(each.key) == kTensorsProperty;
          })) {}

void MemoryLedger::pass_steps(uint64_t time) {
  const std::vector<trace::Interval>& spans = model_.steps(process_).spans;
  for (; next_step_ < spans.size() && spans[next_step_].end <= time; ++next_step_) end_step();
}

void MemoryLedger::end_step() {
  const bool is_measured = ++followed_steps_ > kSettlingSteps;
  measured_steps_ += is_measured ? 1 : 0;
  for (auto& [key, line] : lines_) {
    const auto change = static_cast<int64_t>(line.bytes - std::exchange(line.bytes_at_step, line.bytes));
    if (!is_measured || change == 0) continue;
    line.growth += change;
    ++(change > 0 ? line.rises : line.falls);
    if (change < 0) continue;
    line.risen_bytes += static_cast<uint64_t>(change);
    line.last_rise = measured_steps_;
  }
}

MemoryLedger::Holding& MemoryLedger::holding_of(const model::Context& context) {
  const model::StackId site = model_.stacks().site_of(context.stack);
  // A layer's line makes tensors under many callers. A helper that calls the driver is told by its caller.
  const uint32_t place = is_allocators_ ? model_.stacks().line_of(context.stack) : site;
  const model::NameId operation = site == 0 ? context.operation : 0;
  Holding& holding = holdings_[{place, operation, context.module, context.phase}];
  if (holding.line == nullptr)
    holding.line =
        &lines_.try_emplace({place, operation}, Line{{.stack = site, .operation = operation}}).first->second;
  return holding;
}

void MemoryLedger::change(Holding& holding, uint64_t by) {
  holding = {holding.bytes + by, held_at_peak(holding), peak_number_, holding.line};
  if (holding.line != nullptr) holding.line->bytes += by;
  bytes_ += by;
}

void MemoryLedger::free_unseen(uint64_t bytes) {
  if (has_total_) return change(unknown_, 0 - std::min(bytes, unknown_.bytes));
  // It has been there all along, and so at the peak too.
  peak_bytes_ += bytes;
}

bool MemoryLedger::set_total(uint64_t bytes) {
  if (bytes < bytes_ - unknown_.bytes) return false;
  if (!std::exchange(has_total_, true) && has_peak()) peak_bytes_ += bytes - bytes_;
  change(unknown_, bytes - bytes_);
  return true;
}

void MemoryLedger::set_reserved(uint64_t bytes, bool counts_to_peak) {
  reserved_bytes_ = bytes;
  if (counts_to_peak) most_reserved_bytes_ = std::max(most_reserved_bytes_.value_or(0), bytes);
}

void MemoryLedger::forget_holders() {
  for (auto& [key, holding] : holdings_) {
    change(unknown_, holding.bytes);
    change(holding, 0 - holding.bytes);
  }
  has_total_ = true;
  followed_steps_ = 0;
}

void MemoryLedger::note_peak(uint64_t time, model::Phase phase, uint64_t more) {
  if (bytes_ + more <= peak_bytes_) return;
  peak_bytes_ = bytes_ + more;
  peak_time_ = time;
  peak_phase_ = phase;
  ++peak_number_;
}

HeldMemory MemoryLedger::held(bool is_at_peak) const {
  const model::Modules& modules = model_.modules();
  const uint64_t all = is_at_peak ? peak_bytes_ : bytes_;
  HeldMemory held{ProcessRef::of(model_.trace(), process_),
                  device_,
                  is_allocators_,
                  all,
                  all,
                  lacks_small_tensors_,
                  is_at_peak ? most_reserved_bytes_ : reserved_bytes_};
  std::map<std::pair<uint32_t, model::NameId>, uint64_t> by_line;
  std::map<std::string, uint64_t> by_path;
  for (const auto& [key, holding] : holdings_) {
    const auto& [place, operation, module, phase] = key;
    const uint64_t bytes = is_at_peak ? held_at_peak(holding) : holding.bytes;
    if (bytes == 0) continue;
    held.held_before_bytes -= bytes;
    by_line[{place, operation}] += bytes;
    held.phase_bytes[static_cast<size_t>(phase)] += bytes;
    if (module == 0) continue;
    by_path[folded_path(modules[module].path)] += bytes;
    held.module_bytes.resize(modules.size());
    for (model::ModuleId each = module; each != 0; each = modules[each].parent)
      held.module_bytes[each] += bytes;
  }
  for (const auto& [line, bytes] : greatest_of(by_line))
    held.holders.emplace_back(model_.site(lines_.at(line).context), bytes);
  held.modules = greatest_of(by_path);
  return held;
}

HeldMemory MemoryLedger::held_now() const { return held(false); }

std::vector<MemoryGrowth> MemoryLedger::growth() const {
  std::vector<MemoryGrowth> found;
  for (const auto& [key, line] : lines_) {
    // Not what follows the batch's size up and down, is let go now and then, or has levelled off.
    if (line.rises >= kLeastRises && 4 * line.falls <= line.rises &&
        line.growth > static_cast<int64_t>(line.risen_bytes / 2) && 3 * line.last_rise >= 2 * measured_steps_)
      found.push_back({model_.site(line.context), static_cast<uint64_t>(line.growth), measured_steps_});
  }
  std::ranges::stable_sort(found, std::greater(), &MemoryGrowth::bytes);
  return found;
}

MemoryPeak MemoryLedger::peak() const {
  return {held(true), model_.step_at(process_, peak_time_), peak_phase_, 0, growth()};
}

}  // namespace gputap::analysis
