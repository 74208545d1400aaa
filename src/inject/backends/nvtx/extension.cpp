// NVTX's payload extension. Its ranges share their stacks with the plain ones: NCCL opens one with a plain
// push and closes it with a payload.

#include <array>

#include "inject/backends/nvtx/details.h"
#include "inject/backends/nvtx/nccl_ranges.h"
#include "inject/backends/nvtx/schemas.h"

namespace gputap::nvtx {
namespace {

Details wanted_details(nvtxDomainHandle_t domain, const Payload* payloads, size_t count) {
  return markers::is_wanted() ? details_of(domain, {payloads, count}) : Details();
}

void mark_with(nvtxDomainHandle_t domain, const Payload* payloads, size_t count) {
  const Details details = wanted_details(domain, payloads, count);
  markers::mark(domain_of(domain), details.name(), details.json());
}

int push_with(nvtxDomainHandle_t domain, const Payload* payloads, size_t count) {
  const Details details = wanted_details(domain, payloads, count);
  const int level = markers::push(domain_of(domain), details.name());
  if (details.json() != nullptr) markers::describe(domain_of(domain), details.json());
  return level;
}

int pop_with(nvtxDomainHandle_t domain, const Payload* payloads, size_t count) {
  const Details details = wanted_details(domain, payloads, count);
  if (details.json() != nullptr) markers::describe(domain_of(domain), details.json());
  const int level = markers::pop(domain_of(domain));
  if (is_of_nccl(domain) && payloads != nullptr) end_nccl_range(level, {payloads, count});
  return level;
}

nvtxRangeId_t start_with(nvtxDomainHandle_t domain, const Payload* payloads, size_t count) {
  const nvtxRangeId_t id = next_range_id();
  const Details details = wanted_details(domain, payloads, count);
  markers::start(domain_of(domain), id, details.name(), details.json());
  return id;
}

void stop_with(nvtxDomainHandle_t domain, nvtxRangeId_t id, const Payload* payloads, size_t count) {
  markers::stop(id, wanted_details(domain, payloads, count).json());
}

uint8_t is_enabled(nvtxDomainHandle_t /*domain*/) { return 1; }

void fill_slots(const ExtensionSegment& segment) {
  const auto slot = [](auto* function) { return reinterpret_cast<intptr_t>(function); };
  const std::array functions{slot(register_schema), slot(register_enum), slot(mark_with), slot(push_with),
                             slot(pop_with),        slot(start_with),    slot(stop_with), slot(is_enabled)};
  std::copy_n(functions.begin(), std::min(functions.size(), segment.slot_count), segment.slots);
}

}  // namespace
}  // namespace gputap::nvtx

// Once for each extension in each library that embeds NVTX. Slots that are left alone become no-ops, and a
// failure would have the library unload the agent.
GPUTAP_EXPORT int InitializeInjectionNvtxExtension(const gputap::nvtx::Extension* extension) {
  using namespace gputap;
  if (extension->module != nvtx::Extension::kPayloads || extension->segment_count == 0) return 1;
  if (extension->version >= 0x0103 && extension->version < 0x0200) {
    nvtx::fill_slots(extension->segments[0]);
  } else if (extension->version >= 0x0200) {
    inject::guarded([] {
      inject::report_gap("NVTX's payload extension is newer than gputap knows, so its ranges are missing");
    });
  }
  return 1;
}
