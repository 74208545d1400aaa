#include "model/step_jit.h"

#include <algorithm>

#include "base/overloaded.h"
#include "schema/xla_titles.h"

namespace gputap::model::step_rules {
namespace {

// A command buffer has several kernels.
constexpr uint64_t kLaunchesInGraph = 8;

struct JittedFunction {
  uint64_t runs = 0;
  uint64_t launches = 0;
  trace::Interval time = trace::kNoTime;
};

// Of one process.
class JittedRuns {
 public:
  // Null for what is no run of the program's, or lies within one, as on a second device.
  JittedFunction* enter(std::string_view title, const Range& range) {
    const bool is_run = is_xla_module(title);
    if ((!is_run && !is_xla_compilation(title)) || !range.end || begin_of(range) < busy_until_)
      return nullptr;
    busy_until_ = end_of(range);
    return running_ = is_run ? &functions_[xla_field(title, "hlo_module=")] : nullptr;
  }

  void count(std::string_view title, const Range& range) {
    JittedFunction* function = enter(title, range);
    if (function == nullptr) return;
    ++function->runs;
    function->time.widen({begin_of(range), end_of(range)});
  }

  void count(Names::Meaning call, uint64_t time) {
    const uint64_t weight = call.launches_graph ? kLaunchesInGraph : call.launches_kernel ? 1 : 0;
    if (weight == 0 || (time < busy_until_ && running_ == nullptr)) return;
    launches_ += weight;
    if (time < busy_until_) running_->launches += weight;
  }

  // False where the runs of the function that launches most may be the parts of a step.
  bool choose() {
    busy_until_ = 0;
    if (functions_.empty()) return false;
    const auto& [name, main] =
        *std::ranges::max_element(functions_, {}, [](const auto& each) { return each.second.launches; });
    uint64_t launches = 0;
    for (const auto& [other, its] : functions_) {
      if (its.runs < kLeastRepeats || !its.time.touches(main.time)) continue;
      if (!is_nearly_all(its.runs, main.runs)) return false;
      if (its.runs != main.runs) continue;
      launches += its.launches;
      if (first_ == nullptr || its.time.begin < first_->time.begin) first_ = &its;
    }
    steps = {StepSource::kLaunches, Evidence::kInferred, std::string(name)};
    runs_ = main.runs;
    // One kernel that repeats is no step.
    return launches > main.runs && 2 * launches >= launches_;
  }

  void cut(std::string_view title, const Range& range) {
    const JittedFunction* function = enter(title, range);
    if (function == nullptr || function->runs != runs_) return;
    if (function == first_) steps.spans.push_back({begin_of(range)});
    if (!steps.spans.empty()) steps.spans.back().end = end_of(range);
  }

  ProcessSteps steps;

 private:
  std::map<std::string_view, JittedFunction> functions_;
  JittedFunction* running_ = nullptr;
  uint64_t busy_until_ = 0;
  uint64_t launches_ = 0;
  // Of the functions that run once in each step.
  const JittedFunction* first_ = nullptr;
  uint64_t runs_ = 0;
};

}  // namespace

Found steps_by_jitted_functions(const Search& search, const trace::RangeNames& names) {
  bool has_xla = false;
  for (trace::RangeNameId name = 0; name < names.size() && !has_xla; ++name)
    has_xla = is_xla_module(names[name]);
  if (!has_xla) return {};
  ByProcess<JittedRuns> states = state_for_each<JittedRuns>(search);
  const auto count_range = [&](const Range& range) {
    if (JittedRuns* runs = states.of(range)) runs->count(names[names.of(range.name)], range);
  };
  const auto count_call = [&](const Call& call) {
    if (JittedRuns* runs = states.of(call)) runs->count(search.names.meaning(call.name), begin_of(call));
  };
  trace::scan<Range, Call>(search.trace, search.extent(), Overloaded{count_range, count_call});
  erase_if(states, [](auto& each) { return !each.second.choose(); });
  if (states.empty()) return {};
  trace::scan<Range>(search.trace, search.extent(), [&](const Range& range) {
    if (JittedRuns* runs = states.of(range)) runs->cut(names[names.of(range.name)], range);
  });
  Found found;
  for (auto& [process, runs] : states) found[process] = std::move(runs.steps);
  return found;
}

}  // namespace gputap::model::step_rules
