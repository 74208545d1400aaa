// Pushes ranges as XLA does: a registered title, and a payload of registered strings.

#include <nvtx3/nvToolsExtPayload.h>

#include <array>
#include <cstdint>

namespace {

nvtxDomainHandle_t domain() {
  static nvtxDomainHandle_t handle = nvtxDomainCreateA("TSL");
  return handle;
}

using Strings = std::array<nvtxStringHandle_t, 2>;

uint64_t schema_with(const char* sources) {
  constexpr uint64_t kString = NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE;
  const std::array<nvtxPayloadSchemaEntry_t, 2> entries{{{0, kString, "HLO"}, {0, kString, sources}}};
  const nvtxPayloadSchemaAttr_t attributes{
      0x76,           "XlaInstruction", NVTX_PAYLOAD_SCHEMA_TYPE_STATIC, 0, entries.data(),
      entries.size(), sizeof(Strings)};
  return nvtxPayloadSchemaRegister(domain(), &attributes);
}

}  // namespace

// Without `sources` it has no payload.
extern "C" __attribute__((visibility("default"))) void xla_push(const char* title, const char* sources) {
  static const uint64_t of_module = schema_with("Common source locations");
  static const uint64_t of_operation = schema_with("Source locations");
  nvtxEventAttributes_t event{.version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  event.message.registered = nvtxDomainRegisterStringA(domain(), title);
  const Strings strings{nvtxDomainRegisterStringA(domain(), "%fusion = f32[8] fusion(%a)"),
                        nvtxDomainRegisterStringA(domain(), sources)};
  const nvtxPayloadData_t payload{title[0] == 'X' ? of_module : of_operation, sizeof strings, &strings};
  if (sources != nullptr) {
    event.payloadType = NVTX_PAYLOAD_TYPE_EXT;
    event.reserved0 = 1;
    event.payload.ullValue = reinterpret_cast<uintptr_t>(&payload);
  }
  nvtxDomainRangePushEx(domain(), &event);
}

extern "C" __attribute__((visibility("default"))) void xla_pop() { nvtxDomainRangePop(domain()); }
