// NVTX's payload extension, through NVIDIA's own header.

#include <nvtx3/nvToolsExtPayload.h>

#include <array>
#include <cstddef>
#include <limits>
#include <string>

#include "programs/script.h"

namespace gputap::test {
namespace {

nvtxDomainHandle_t domain() {
  static nvtxDomainHandle_t handle = nvtxDomainCreateA("library");
  return handle;
}

nvtxEventAttributes_t event_named(const char* name) {
  nvtxEventAttributes_t event{.version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  event.messageType = NVTX_MESSAGE_TYPE_ASCII;
  event.message.ascii = name;
  return event;
}

template <size_t kCount>
uint64_t schema(const char* name, const std::array<nvtxPayloadSchemaEntry_t, kCount>& entries, size_t size) {
  const nvtxPayloadSchemaAttr_t attributes{0x76,   name, NVTX_PAYLOAD_SCHEMA_TYPE_STATIC, 0, entries.data(),
                                           kCount, size};
  return nvtxPayloadSchemaRegister(domain(), &attributes);
}

struct Peer {
  int16_t rank;
  double share;
};

struct Transfer {
  const char* title;
  uint8_t mode;
  size_t bytes;
  int32_t operation;
  std::array<int32_t, 2> shape;
  std::array<char, 4> unit;
  nvtxStringHandle_t note;
  Peer peer;
  const float* on_device;
};

uint64_t transfer_schema() {
  const std::array<nvtxPayloadEnum_t, 2> operations{{{"sum", 0}, {"max", 2}}};
  const nvtxPayloadEnumAttr_t operation{0x1c, nullptr, operations.data(), operations.size(), sizeof(int32_t)};
  const uint64_t peer = schema<2>(
      "peer", {{{0, NVTX_PAYLOAD_ENTRY_TYPE_INT16, "rank"}, {0, NVTX_PAYLOAD_ENTRY_TYPE_DOUBLE, "share"}}},
      sizeof(Peer));
  return schema<9>(
      "transfer",
      {{{NVTX_PAYLOAD_ENTRY_FLAG_POINTER | NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE,
         NVTX_PAYLOAD_ENTRY_TYPE_CSTRING},
        {NVTX_PAYLOAD_ENTRY_FLAG_HIDE, NVTX_PAYLOAD_ENTRY_TYPE_UINT8, "mode"},
        {0, NVTX_PAYLOAD_ENTRY_TYPE_SIZE, "bytes"},
        {0, nvtxPayloadEnumRegister(domain(), &operation), "operation"},
        {NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_FIXED_SIZE, NVTX_PAYLOAD_ENTRY_TYPE_INT32, "shape", nullptr, 2},
        {0, NVTX_PAYLOAD_ENTRY_TYPE_CSTRING, "unit", nullptr, 4},
        {0, NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE, "note", nullptr, 0,
         offsetof(Transfer, note)},
        {0, peer, "peer"},
        {NVTX_PAYLOAD_ENTRY_FLAG_POINTER, NVTX_PAYLOAD_ENTRY_TYPE_FLOAT, "on_device"}}},
      sizeof(Transfer));
}

void mix_with_plain_ranges() {
  const int32_t rank = -3;
  const nvtxPayloadData_t number{NVTX_PAYLOAD_ENTRY_TYPE_INT32, sizeof rank, &rank};
  const nvtxEventAttributes_t outer = event_named("outer");
  const nvtxEventAttributes_t init = event_named("init");
  const nvtxEventAttributes_t last = event_named("last");
  expect(nvtxDomainIsEnabled(domain()) != 0, "the domain is enabled");
  nvtxDomainRangePushEx(domain(), &outer);
  nvtxDomainRangePushEx(domain(), &init);
  expect(nvtxRangePopPayload(domain(), &number, 1) == 1, "a payload's pop closes the plain push");

  const Transfer transfer{"send",
                          1,
                          4096,
                          2,
                          {3, -4},
                          {'G', 'i', 'B', 's'},
                          nvtxDomainRegisterStringA(domain(), "a \"note\""),
                          {7, 0.5},
                          reinterpret_cast<const float*>(8)};  // NOLINT(performance-no-int-to-ptr)
  const nvtxPayloadData_t whole{transfer_schema(), sizeof transfer, &transfer};
  expect(nvtxRangePushPayload(domain(), &whole, 1) == 1 && nvtxDomainRangePop(domain()) == 1,
         "a plain pop closes the payload's push");
  nvtxDomainMarkEx(domain(), &last);
  expect(nvtxDomainRangePop(domain()) == 0, "the outer range is still open");

  const nvtxPayloadData_t short_one{whole.schemaId, offsetof(Transfer, operation), &transfer};
  nvtxMarkPayload(domain(), &short_one, 1);
  nvtxRangeEndPayload(domain(), nvtxRangeStartPayload(domain(), &whole, 1), &number, 1);
}

void use_attributes() {
  nvtxEventAttributes_t event = event_named("coloured");
  event.category = 5;
  event.colorType = NVTX_COLOR_ARGB;
  event.color = 0xff00ab0c;
  event.payloadType = NVTX_PAYLOAD_TYPE_FLOAT;
  event.payload.fValue = 0.25;
  nvtxRangePushEx(&event);
  nvtxRangePushA("plain");
  nvtxRangePop();
  nvtxRangePop();
  event = event_named("no number");
  event.payloadType = NVTX_PAYLOAD_TYPE_DOUBLE;
  event.payload.dValue = std::numeric_limits<double>::quiet_NaN();
  nvtxRangeEnd(nvtxRangeStartEx(&event));
  const std::string text(100000, 'x');
  event = event_named("long");
  nvtxPayloadMark(nullptr, &event, NVTX_PAYLOAD_ENTRY_TYPE_CSTRING, text.c_str(), SIZE_MAX);
}

void compile_as_xla() {
  nvtxDomainHandle_t xla = nvtxDomainCreateA("TSL");
  for (const char* text : {"Thunk:#hlo_op=fusion.3#", "%fusion.3 = f32[8] fusion(%a)", "\nfused { }"}) {
    nvtxEventAttributes_t event = event_named(nullptr);
    event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    event.message.registered = nvtxDomainRegisterStringA(xla, text);
    expect(event.message.registered != nullptr, "each string gets a handle");
    nvtxPayloadMark(xla, &event, NVTX_PAYLOAD_ENTRY_TYPE_CSTRING, text, SIZE_MAX);
  }
}

// As a copy of NCCL that is linked statically makes a communicator of four, and calls its functions.
void communicate_as_nccl() {
  struct Fields {
    uint64_t hash = 0xabcdef123456;
    uint64_t bytes = 0;
    int32_t peer = 0;
  };
  nvtxDomainHandle_t nccl = nvtxDomainCreateA("NCCL");
  const auto payload_of = [&](uint64_t number, const Fields& fields) {
    const nvtxPayloadSchemaEntry_t entry{0, NVTX_PAYLOAD_ENTRY_TYPE_UINT64, "NCCL communicator ID"};
    const nvtxPayloadSchemaAttr_t schema{0x174,
                                         nullptr,
                                         NVTX_PAYLOAD_SCHEMA_TYPE_STATIC,
                                         0,
                                         &entry,
                                         1,
                                         sizeof fields,
                                         0,
                                         NVTX_PAYLOAD_SCHEMA_ID_STATIC_START + number};
    return nvtxPayloadData_t{nvtxPayloadSchemaRegister(nccl, &schema), sizeof fields, &fields};
  };
  const auto call = [&](const char* name, const nvtxPayloadData_t& payload) {
    nvtxEventAttributes_t event = event_named(name);
    if (payload.payload != nullptr) {
      event.payloadType = NVTX_PAYLOAD_TYPE_EXT;
      event.reserved0 = 1;
      event.payload.ullValue = reinterpret_cast<uintptr_t>(&payload);
    }
    nvtxDomainRangePushEx(nccl, &event);
    nvtxDomainRangePop(nccl);
  };
  const nvtxEventAttributes_t init = event_named("ncclCommInitRank");
  const Fields place{.bytes = uint64_t{2} << 32 | 4};
  const nvtxPayloadData_t made = payload_of(0, place);
  nvtxDomainRangePushEx(nccl, &init);
  nvtxRangePopPayload(nccl, &made, 1);
  call("ncclAllGather", payload_of(4, {.bytes = 100}));
  call("ncclGroupStart", {});
  call("ncclSend", payload_of(9, {.bytes = 200, .peer = 3}));
  call("ncclAllReduce", payload_of(5, {.bytes = 300}));
  call("ncclGroupEnd", {});
}

}  // namespace
}  // namespace gputap::test

int main(int argc, char** argv) {
  using namespace gputap::test;
  Verbs verbs;
  verbs["mixed"] = [](auto&) { mix_with_plain_ranges(); };
  verbs["attributes"] = [](auto&) { use_attributes(); };
  verbs["nccl"] = [](auto&) { communicate_as_nccl(); };
  verbs["xla"] = [](auto&) { compile_as_xla(); };
  return run_script(argc, argv, verbs);
}
