// Stands in for Compute Sanitizer's library. A launch of a patched module says "patched" and its kernel, and
// logs as the patches would: warp w runs on SM w / 2 from 100 w ns on, for 1,000 ns. Where barriers are
// patched, it waits at one for 300 ns.

#include <sanitizer_callbacks.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "schema/warp_log.h"
#include "stand_ins/cuda_hooks.h"

namespace {

namespace wire = gputap::wire;

constexpr uint64_t kFunctionPc = 0x7'0000'1000;

// Plain, so that ThreadSanitizer sees a patch that is made beside a launch.
Sanitizer_CallbackFunc subscriber = nullptr;
bool is_patched = false;
bool has_barriers = false;
wire::WarpLog* log_of_kernel = nullptr;

void run_patched(const stand_in::Work& work) {
  std::printf("patched %s\n", work.name);
  if (log_of_kernel == nullptr) return;
  auto* warps = reinterpret_cast<wire::LoggedWarp*>(log_of_kernel + 1);
  auto* steps = reinterpret_cast<wire::LoggedStep*>(warps + log_of_kernel->warps);
  for (uint64_t warp = 0; warp < std::min<uint64_t>(work.is_shaped ? 48 : 1, log_of_kernel->warps); ++warp) {
    const uint64_t begin = 5'000'000'000 + 100 * warp;
    warps[warp] = {begin, begin + 1000, static_cast<uint16_t>(warp / 2), static_cast<uint16_t>(warp % 2),
                   has_barriers ? 2U : 0U};
    if (!has_barriers) continue;
    wire::LoggedStep* own = steps + warp * log_of_kernel->steps_per_warp;
    own[0] = {begin + 100, static_cast<uint32_t>(kFunctionPc + 0x40), wire::WarpStep::kBarrier};
    own[1] = {begin + 400, own[0].pc, wire::WarpStep::kRelease};
  }
}

}  // namespace

SanitizerResult sanitizerSubscribe(Sanitizer_SubscriberHandle* /*handle*/, Sanitizer_CallbackFunc callback,
                                   void* /*user*/) {
  // libcupti has the hooks once it is loaded.
  if (stand_in::tool.callback != nullptr) return SANITIZER_ERROR_MAX_LIMIT_REACHED;
  subscriber = callback;
  stand_in::tool.callback = [](CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API) return;
    const auto& call = *static_cast<const CUpti_CallbackData*>(data);
    const Sanitizer_CallbackData same{static_cast<Sanitizer_ApiCallbackSite>(call.callbackSite),
                                      call.functionName, call.functionParams, call.functionReturnValue,
                                      "garbage"};
    subscriber(nullptr, SANITIZER_CB_DOMAIN_DRIVER_API, id, &same);
  };
  stand_in::tool.submit = [](const stand_in::Work& work) {
    if (work.name == nullptr) return;
    const Sanitizer_LaunchData launch{};
    if (work.graph_node == 0)
      subscriber(nullptr, SANITIZER_CB_DOMAIN_LAUNCH, SANITIZER_CBID_LAUNCH_BEGIN, &launch);
    if (is_patched) run_patched(work);
  };
  return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerEnableCallback(uint32_t /*enable*/, Sanitizer_SubscriberHandle /*handle*/,
                                        Sanitizer_CallbackDomain /*domain*/, Sanitizer_CallbackId /*id*/) {
  return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerEnableDomain(uint32_t /*enable*/, Sanitizer_SubscriberHandle /*handle*/,
                                      Sanitizer_CallbackDomain /*domain*/) {
  return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerAddPatchesFromFile(const char* path, CUcontext /*context*/) {
  return access(path, R_OK) == 0 ? SANITIZER_SUCCESS : SANITIZER_ERROR_INVALID_PARAMETER;
}

SanitizerResult sanitizerPatchInstructions(const Sanitizer_InstructionId instruction, CUmodule /*module*/,
                                           const char* /*patch*/) {
  has_barriers = has_barriers || instruction == SANITIZER_INSTRUCTION_BARRIER_RELEASE;
  return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerPatchModule(CUmodule /*module*/) {
  is_patched = true;
  return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerUnpatchModule(CUmodule /*module*/) {
  is_patched = false;
  log_of_kernel = nullptr;
  return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerSetCallbackData(CUfunction /*kernel*/, const void* data) {
  log_of_kernel = static_cast<wire::WarpLog*>(const_cast<void*>(data));
  return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerGetFunctionPcAndSize(CUmodule /*module*/, const char* /*name*/, uint64_t* pc,
                                              uint64_t* size) {
  *pc = kFunctionPc;
  *size = 0x100;
  return SANITIZER_SUCCESS;
}
