#include "inject/frameworks/torch_ranges.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "inject/core/agent.h"
#include "inject/core/window.h"

namespace gputap::inject::torch {
namespace {

// Outermost first.
struct OpenRanges : std::vector<const Record*> {};

}  // namespace

void start_range(const Record* record, const char* name) {
  // torch.profiler's would pass for the steps of the whole run.
  if (this_thread() == 0 || are_markers_paused() || std::string_view(name).starts_with("ProfilerStep#"))
    return;
  auto* open = per_thread<OpenRanges>();
  if (open == nullptr) return count_dropped(1);
  const auto depth = static_cast<uint32_t>(open->size());
  open->push_back(record);
  if (Writer out; out)
    out.write(wire::RangePush{now(), out.text(name), out.literal("PyTorch"), wire::kFrameworkStack, depth});
}

// One that ends out of order, as in a generator, ends those inside it.
void end_range(const Record* record) {
  auto* open = per_thread<OpenRanges>();
  if (open == nullptr) return;
  for (const auto depth = std::ranges::find(*open, record) - open->begin(); std::ssize(*open) > depth;) {
    open->pop_back();
    if (Writer out; out)
      out.write_detail(wire::RangePop{now(), wire::kFrameworkStack, static_cast<uint32_t>(open->size())});
  }
}

}  // namespace gputap::inject::torch
