// The schema's records as the C API shows them. The caller fills in the header.
#pragma once

#include "agent/descriptions.h"
#include "agent/listener.h"
#include "agent/thread_texts.h"
#include "gputap/gputap.h"
#include "schema/records.h"

namespace gputap::api {

constexpr uint32_t public_backend(Backend backend) {
  return backend == Backend::kNone ? 0 : 1U << (static_cast<unsigned>(backend) - 1);
}

// A copy that stays for the life of the process.
const char* lasting_text(const std::string& text);
// Demangled.
const char* lasting_kernel_name(const char* symbol);

gputap_agent_t to_public(const agent::KnownAgent& known);
gputap_call_t to_public(const agent::ApiCall& call);

gputap_dispatch_t to_public(const Dispatch& dispatch, const agent::ThreadTexts& texts);
gputap_transfer_t to_public(const Copy& copy, const agent::ThreadTexts& texts);
gputap_transfer_t to_public(const Fill& fill, const agent::ThreadTexts& texts);
gputap_barrier_t to_public(const Barrier& barrier, const agent::ThreadTexts& texts);
gputap_allocation_t to_public(const Allocation& allocation, const agent::ThreadTexts& texts);
gputap_code_object_t to_public(const CodeObject& code, const agent::ThreadTexts& texts);

}  // namespace gputap::api
