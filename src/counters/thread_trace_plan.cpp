#include "counters/thread_trace_plan.h"

#include "base/words.h"
#include "counters/expression.h"

namespace gputap::counters {
namespace {

constexpr uint64_t kUsualCounterPeriod = 8;

uint32_t sq_event(const Catalogue& catalogue, const std::string& given) {
  // rocprofv3 has a mask of SIMDs after a colon.
  const std::string name = given.substr(0, given.find(':'));
  if (const std::string mask = lower_case(given.substr(name.size()));
      !mask.empty() && mask != ":f" && mask != ":0xf")
    throw UsageError(given +
                     " is not supported: through the interface of aqlprofile that gputap uses, a counter has "
                     "all SIMDs; leave its mask out");
  if (const std::optional<uint32_t> event = whole_number<uint32_t>(name); event && *event < 512)
    return *event;
  const std::optional<Definition> definition = catalogue.find(name);
  if (!definition)
    throw UsageError(catalogue.architecture() + " has no counter " + name + catalogue.advice_on(name));
  if (definition->block != "SQ")
    throw UsageError(name + " is no hardware counter of the SQ block, which alone a thread trace can hold");
  return definition->event;
}

}  // namespace

void plan_thread_trace(Request& request, const std::set<std::string>& architectures,
                       std::span<const std::string> counters, const Sources& sources) {
  Inspecting& settings = request.inspecting;
  check(settings);
  if (counters.empty()) {
    if (settings.counter_period != 0)
      throw UsageError("the thread trace has a period for counters, and no counters");
    return;
  }
  if (counters.size() > Inspecting::kMaxCounters) throw UsageError("a thread trace holds at most 8 counters");
  if (settings.counter_period == 0) settings.counter_period = kUsualCounterPeriod;
  for (const std::string& architecture : architectures) {
    if (!architecture.starts_with("gfx9")) continue;
    const Catalogue catalogue(architecture, sources);
    std::vector<Wanted>& wanted = request.by_architecture[architecture];
    for (const std::string& name : counters)
      wanted.push_back({static_cast<uint32_t>(wanted.size()), "SQ", sq_event(catalogue, name)});
  }
  if (request.by_architecture.empty() && !architectures.empty())
    throw UsageError("only AMD's gfx9 has counters inside its thread trace");
}

}  // namespace gputap::counters
