// gputap's records in roctracer's terms.
#pragma once

#include "gputap/compat/roctracer/roctracer.h"
#include "gputap/gputap.h"

namespace gputap::roctracer {

// A dispatch, copy, fill or barrier, in the HIP_OPS domain.
activity_record_t work_record(const gputap_record_t& work);
activity_record_t call_record(const gputap_call_t& call, uint32_t pid);
activity_record_t external_id_record(const gputap_call_t& call);

inline activity_domain_t domain_of(const gputap_call_t& call) {
  return call.api == GPUTAP_API_HIP ? ACTIVITY_DOMAIN_HIP_API : ACTIVITY_DOMAIN_HSA_API;
}

}  // namespace gputap::roctracer
