// The schema's records as the C API shows them. The caller fills in the header.
#pragma once

#include "gputap/gputap.h"
#include "inject/core/metadata.h"
#include "inject/core/record_sink.h"
#include "inject/core/thread_strings.h"
#include "schema/records.h"

namespace gputap::api {

constexpr uint32_t public_backend(Backend backend) {
  return backend == Backend::kNone ? 0 : 1U << (static_cast<unsigned>(backend) - 1);
}

// A copy that stays for the life of the process.
const char* lasting_text(const std::string& text);
// Demangled.
const char* lasting_kernel_name(const char* symbol);

gputap_agent_t to_public(const inject::KnownDevice& known);
gputap_call_t to_public(const inject::ApiCall& call);

gputap_dispatch_t to_public(const Dispatch& dispatch, const inject::ThreadStrings& texts);
gputap_transfer_t to_public(const Copy& copy, const inject::ThreadStrings& texts);
gputap_transfer_t to_public(const Fill& fill, const inject::ThreadStrings& texts);
gputap_barrier_t to_public(const Barrier& barrier, const inject::ThreadStrings& texts);
gputap_allocation_t to_public(const Allocation& allocation, const inject::ThreadStrings& texts);
gputap_code_object_t to_public(const CodeObject& code, const inject::ThreadStrings& texts);

}  // namespace gputap::api
