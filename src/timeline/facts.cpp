#include "timeline/facts.h"

#include <fmt/core.h>

#include "base/text/output/quantities.h"
#include "timeline/model_labels.h"

namespace gputap::timeline {
namespace {

// Those without a value are left out.
Facts known(Facts facts) {
  std::erase_if(facts, [](const auto& fact) { return fact.second.empty(); });
  return facts;
}

std::string number_text(Maybe32 number) { return number ? std::to_string(*number) : ""; }
std::string size_text(auto bytes) { return bytes.value_or(0) != 0 ? bytes_text(*bytes) : ""; }
std::string text_if(bool is_so, std::string_view text) { return std::string(is_so ? text : ""); }

std::string timing_text(Timing timing) {
  if (timing == Timing::kSerialized) return "serialised, with the GPU to itself";
  if (timing == Timing::kSampled) return "by events around it";
  return timing == Timing::kEstimated ? "estimated from its like, since it was not timed" : "";
}

}  // namespace

Facts facts_of(const trace::Trace& /*trace*/, const Dispatch& kernel) {
  return known(
      {{"Grid", text_if(kernel.grid_x != 0,
                        fmt::format("{} × {} × {} threads", kernel.grid_x, kernel.grid_y, kernel.grid_z))},
       {"Workgroup", text_if(bool(kernel.workgroup_x),
                             fmt::format("{} × {} × {}", *kernel.workgroup_x, kernel.workgroup_y.value_or(1),
                                         kernel.workgroup_z.value_or(1)))},
       {"Registers", number_text(kernel.vector_registers)},
       {"Shared", size_text(kernel.lds_bytes)},
       {"Scratch", size_text(kernel.scratch_bytes)},
       {"Graph", text_if(kernel.graph_node != 0, "it is a graph's node")},
       {"Timing", timing_text(kernel.timing)}});
}

Facts facts_of(const trace::Trace& trace, const Copy& copy) {
  return known({{"Size", size_text(copy.bytes)},
                {"Timing", timing_text(copy.timing)},
                {"Kind", std::string(trace.string(copy.name))},
                {"Host memory", text_if(copy.host_memory != HostMemory::kUnknown, name_of(copy.host_memory))},
                {"Migration", text_if(copy.migration != Migration::kNone, name_of(copy.migration))}});
}

Facts facts_of(const trace::Trace& /*trace*/, const Fill& fill) {
  return known({{"Size", size_text(fill.bytes)}});
}

Facts facts_of(const trace::Trace& /*trace*/, const Call& call) {
  return known({{"Result", text_if(call.result != 0, std::to_string(call.result))},
                {"Queries", number_text(call.polls)}});
}

Facts facts_of(const trace::Trace& trace, const Range& range) {
  return known({{"Domain", std::string(trace.string(range.domain))},
                {"Details", std::string(trace.string(range.details))}});
}

Facts facts_of(const trace::Trace& trace, const Operator& operation) {
  return known({{"Inputs", inputs_text({0, std::string(trace.string(operation.shapes)),
                                        std::string(trace.string(operation.types))})}});
}

CollectiveFacts::CollectiveFacts(const trace::Trace& trace) : trace_(trace), rows_(trace) {
  for (const Communicator& each : trace.all<Communicator>()) communicators_[{each.process, each.id}] = &each;
}

const Communicator* CollectiveFacts::communicator_of(const model::Activity& activity) const {
  const auto found = communicators_.find({activity.process(), activity.collective.communicator});
  return found != communicators_.end() ? found->second : nullptr;
}

std::string CollectiveFacts::title_of(const model::Activity& activity) {
  const model::CollectiveRef& own = activity.collective;
  const auto rows =
      rows_.of({activity.process(), std::get<1>(activity.device), own.correlation}, own.graph_node);
  if (rows.empty()) return "";
  uint64_t bytes = 0;
  for (const Collective* row : rows) bytes += row->bytes.value_or(0);
  return fmt::format("{}{}{}", trace_.string(rows[0]->name),
                     rows.size() > 1 ? fmt::format(" and {} more", rows.size() - 1) : "",
                     bytes != 0 ? ", " + bytes_text(bytes) : "");
}

Facts CollectiveFacts::of(const model::Activity& activity) {
  if (activity.kind != model::ActivityKind::kCommunication) return {};
  const Communicator* communicator = communicator_of(activity);
  return known(
      {{"Collective", title_of(activity)},
       {"Communicator", communicator != nullptr ? std::string(trace_.string(communicator->name)) : ""},
       {"Its ranks", communicator != nullptr ? std::string(trace_.string(communicator->ranks)) : ""}});
}

}  // namespace gputap::timeline
