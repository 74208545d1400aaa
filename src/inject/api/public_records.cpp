#include "inject/api/public_records.h"

#include <mutex>
#include <string>

#include "base/text/demangle_safely.h"
#include "base/text_hash.h"
#include "inject/core/host.h"

namespace gputap::api {
namespace {

// Maybe stores its value plus one, so an absent one reads as all ones.
static_assert(GPUTAP_ABSENT32 + 1U == 0 && GPUTAP_ABSENT64 + 1U == 0);
static_assert(public_backend(Backend::kHsa) == GPUTAP_BACKEND_HSA &&
              inject::bit_of(inject::Api::kHsa) == GPUTAP_API_HSA);
static_assert(static_cast<int>(Direction::kMigrate) == GPUTAP_DIRECTION_MIGRATE &&
              static_cast<int>(MemoryKind::kManaged) == GPUTAP_MEMORY_MANAGED &&
              static_cast<int>(DeviceKind::kCpu) == GPUTAP_AGENT_CPU);

// Each kernel's symbol and demangled name, kept for good.
class KernelNames {
 public:
  std::pair<const char*, const char*> find(const char* symbol) {
    if (symbol == nullptr) return {};
    const std::lock_guard lock(mutex_);
    auto found = names_.find(std::string_view(symbol));
    if (found == names_.end()) found = names_.emplace(symbol, demangle_safely(symbol)).first;
    return {found->first.c_str(), found->second.c_str()};
  }

 private:
  std::mutex mutex_;
  TextMap<std::string> names_;
};

template <class Public, class Record>
gputap_record_t header_of(uint32_t kind, const Record& record) {
  return {.size = sizeof(Public),
          .kind = kind,
          .backend = public_backend(record.backend),
          .agent = *Maybe32(record.agent),
          .correlation = record.correlation};
}

const char* or_null(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

}  // namespace

const char* lasting_kernel_name(const char* symbol) {
  return inject::per_process<KernelNames>().find(symbol).second;
}

const char* lasting_text(const std::string& text) {
  return inject::per_process<KernelNames>().find(text.c_str()).first;
}

gputap_agent_t to_public(const inject::KnownDevice& known) {
  const Device& agent = known.record;
  return {.size = sizeof(gputap_agent_t),
          .backend = public_backend(agent.backend),
          .id = agent.agent,
          .device = agent.index,
          .node = *agent.node,
          .type = static_cast<uint32_t>(agent.kind),
          .name = or_null(known.name),
          .vendor = or_null(known.vendor),
          .architecture = or_null(known.architecture),
          .driver = or_null(known.driver),
          .identity = or_null(known.identity),
          .compute_units = *agent.compute_units,
          .clock_mhz = *agent.clock_mhz,
          .wave_size = *agent.wave_size,
          .max_workgroup_size = *agent.max_workgroup_size,
          .lds_bytes = *agent.lds_bytes,
          .cache_bytes = *agent.cache_bytes,
          .memory_bytes = *agent.memory_bytes};
}

gputap_call_t to_public(const inject::ApiCall& call) {
  return {.header{.size = sizeof(gputap_call_t),
                  .kind = GPUTAP_KIND_CALL,
                  .backend = public_backend(inject::backend_of(call.api)),
                  .agent = GPUTAP_ABSENT32,
                  .device = GPUTAP_ABSENT32,
                  .correlation = call.correlation},
          .name = call.name,
          .arguments = call.arguments,
          .api = inject::bit_of(call.api),
          .function = call.function};
}

gputap_dispatch_t to_public(const Dispatch& dispatch, const inject::ThreadStrings& texts) {
  const auto [symbol, name] = inject::per_process<KernelNames>().find(texts.text(dispatch.name));
  return {.header = header_of<gputap_dispatch_t>(GPUTAP_KIND_DISPATCH, dispatch),
          .name = name,
          .symbol = symbol,
          .id = dispatch.id,
          .graph_node = dispatch.graph_node,
          .grid{dispatch.grid_x, dispatch.grid_y, dispatch.grid_z},
          .workgroup{*dispatch.workgroup_x, *dispatch.workgroup_y, *dispatch.workgroup_z},
          .queue = dispatch.queue,
          .lds_bytes = *dispatch.lds_bytes,
          .scratch_bytes = *dispatch.scratch_bytes,
          .vector_registers = *dispatch.vector_registers,
          .accumulation_registers = *dispatch.accumulation_registers,
          .scalar_registers = *dispatch.scalar_registers,
          .wave_size = *dispatch.wave_size};
}

gputap_transfer_t to_public(const Copy& copy, const inject::ThreadStrings& /*texts*/) {
  return {.header = header_of<gputap_transfer_t>(GPUTAP_KIND_COPY, copy),
          .bytes = *copy.bytes,
          .graph_node = copy.graph_node,
          .queue = copy.queue,
          .direction = static_cast<uint32_t>(copy.direction),
          .source_agent = *copy.source_agent,
          .destination_agent = *copy.destination_agent};
}

gputap_transfer_t to_public(const Fill& fill, const inject::ThreadStrings& /*texts*/) {
  return {.header = header_of<gputap_transfer_t>(GPUTAP_KIND_FILL, fill),
          .bytes = *fill.bytes,
          .graph_node = fill.graph_node,
          .queue = fill.queue,
          .source_agent = GPUTAP_ABSENT32,
          .destination_agent = GPUTAP_ABSENT32};
}

gputap_barrier_t to_public(const Barrier& barrier, const inject::ThreadStrings& /*texts*/) {
  return {.header = header_of<gputap_barrier_t>(GPUTAP_KIND_BARRIER, barrier), .queue = barrier.queue};
}

gputap_allocation_t to_public(const Allocation& allocation, const inject::ThreadStrings& /*texts*/) {
  return {.header = header_of<gputap_allocation_t>(GPUTAP_KIND_ALLOCATION, allocation),
          .address = allocation.address,
          .bytes = *allocation.bytes,
          .memory = static_cast<uint32_t>(allocation.kind),
          .is_free = allocation.action == MemoryAction::kFree ? 1U : 0U};
}

gputap_code_object_t to_public(const CodeObject& code, const inject::ThreadStrings& texts) {
  return {.header = header_of<gputap_code_object_t>(GPUTAP_KIND_CODE_OBJECT, code),
          .uri = texts.text(code.uri),
          .address = code.address,
          .bytes = code.bytes,
          .is_unload = code.action == CodeAction::kUnload ? 1U : 0U};
}

}  // namespace gputap::api
