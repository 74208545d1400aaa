// An event's category, colour and payloads, as the JSON object that a range keeps.
#pragma once

#include <span>
#include <string>

#include "inject/backends/nvtx/handles.h"
#include "inject/backends/nvtx/payload_abi.h"

namespace gputap::nvtx {

struct Details {
  // Each is null where there is none.
  const char* name() const { return message.empty() ? nullptr : message.c_str(); }
  const char* json() const { return object.empty() ? nullptr : object.c_str(); }

  // The payloads' own message, or else the name of their schema.
  std::string message;
  std::string object;
};

inline bool has_details(nvtxDomainHandle_t domain, const nvtxEventAttributes_t& event) {
  return event.category != 0 || event.colorType != NVTX_COLOR_UNKNOWN ||
         (event.payloadType != NVTX_PAYLOAD_UNKNOWN && !is_of_xla(domain));
}

Details details_of(nvtxDomainHandle_t domain, const nvtxEventAttributes_t& event) noexcept;
Details details_of(nvtxDomainHandle_t domain, std::span<const Payload> payloads) noexcept;

}  // namespace gputap::nvtx
