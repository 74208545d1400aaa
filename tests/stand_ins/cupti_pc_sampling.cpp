// CUPTI's PC sampling. Whatever ran, instruction i of the first 300 of the function `plain` has i + 1 samples
// on a long scoreboard and one that issued. STAND_IN_CUBIN names the real cubin that has that function, and
// STAND_IN_REAL_CUPTI the library that finds its lines, which needs no GPU.

#include <cupti_pcsampling.h>
#include <dlfcn.h>

#include <array>
#include <cstring>
#include <fstream>
#include <iterator>

#include "base/system.h"
#include "stand_ins/cuda_hooks.h"

namespace {

constexpr size_t kSampledInstructions = 300;
constexpr uint64_t kCubinCrc = 0xc0ffee;
constexpr std::array kStallNames{"smsp__pcsamp_sample_count",
                                 "smsp__pcsamp_warps_issue_stalled_long_scoreboard",
                                 "smsp__pcsamp_warps_issue_stalled_long_scoreboard_not_issued",
                                 "smsp__pcsamp_warps_issue_stalled_selected"};

size_t undelivered_instructions = 0;

}  // namespace

CUptiResult cuptiPCSamplingEnable(CUpti_PCSamplingEnableParams* /*parameters*/) {
  if (gputap::environment_value("STAND_IN_FAULT") == "denied") return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
  std::ifstream file{std::string(gputap::environment_value("STAND_IN_CUBIN"))};
  const std::string cubin(std::istreambuf_iterator<char>(file), {});
  CUpti_ModuleResourceData module{1, cubin.size(), cubin.data()};
  const CUpti_ResourceData resource{.resourceDescriptor = &module};
  stand_in::tool.callback.load()(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED, &resource);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingDisable(CUpti_PCSamplingDisableParams* /*parameters*/) { return CUPTI_SUCCESS; }
CUptiResult cuptiPCSamplingStart(CUpti_PCSamplingStartParams* /*parameters*/) { return CUPTI_SUCCESS; }
CUptiResult cuptiPCSamplingSetConfigurationAttribute(
    CUpti_PCSamplingConfigurationInfoParams* /*parameters*/) {
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingStop(CUpti_PCSamplingStopParams* /*parameters*/) {
  undelivered_instructions = kSampledInstructions;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingGetNumStallReasons(CUpti_PCSamplingGetNumStallReasonsParams* parameters) {
  *parameters->numStallReasons = kStallNames.size();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingGetStallReasons(CUpti_PCSamplingGetStallReasonsParams* parameters) {
  for (uint32_t at = 0; at < kStallNames.size(); ++at) {
    parameters->stallReasonIndex[at] = 10 + at;
    std::strncpy(parameters->stallReasons[at], kStallNames[at], CUPTI_STALL_REASON_STRING_SIZE - 1);
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingGetData(CUpti_PCSamplingGetDataParams* parameters) {
  auto& data = *static_cast<CUpti_PCSamplingData*>(parameters->pcSamplingData);
  for (data.totalNumPcs = 0; undelivered_instructions != 0 && data.totalNumPcs < data.collectNumPcs;
       ++data.totalNumPcs) {
    const auto index = static_cast<uint32_t>(--undelivered_instructions);
    CUpti_PCSamplingPCData& pc = data.pPcData[data.totalNumPcs];
    pc = {pc.size, kCubinCrc, uint64_t{16} * index, 0, 0, const_cast<char*>("plain"), 3, pc.stallReason};
    pc.stallReason[0] = {11, index + 1};
    pc.stallReason[1] = {12, index};
    pc.stallReason[2] = {13, 1};
  }
  data.remainingNumPcs = undelivered_instructions;
  data.droppedSamples = 7;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCubinCrc(CUpti_GetCubinCrcParams* parameters) {
  parameters->cubinCrc = kCubinCrc;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetSassToSourceCorrelation(CUpti_GetSassToSourceCorrelationParams* parameters) {
  const char* path = std::getenv("STAND_IN_REAL_CUPTI");
  void* real = path != nullptr ? dlopen(path, RTLD_LAZY) : nullptr;
  return real != nullptr
             ? reinterpret_cast<decltype(&cuptiGetSassToSourceCorrelation)>(dlsym(real, __func__))(parameters)
             : CUPTI_ERROR_UNKNOWN;
}
