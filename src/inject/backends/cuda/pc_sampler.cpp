#include "inject/backends/cuda/pc_sampler.h"

#include <array>
#include <bit>
#include <span>

#include "counters/cupti_calls.h"
#include "inject/backends/cuda/cupti_library.h"
#include "inject/core/libraries.h"

namespace gputap::cuda {
namespace {

constexpr size_t kBatchInstructions = 256;
constexpr std::string_view kReasonPrefix = "smsp__pcsamp_warps_issue_stalled_";

}  // namespace

void PcSampler::Batch::make_room(size_t reasons) {
  stalls.resize(kBatchInstructions * reasons);
  for (size_t at = 0; at < kBatchInstructions; ++at)
    instructions.push_back({.size = sizeof(CUpti_PCSamplingPCData), .stallReason = &stalls[at * reasons]});
  data = {.size = sizeof data, .collectNumPcs = kBatchInstructions, .pPcData = instructions.data()};
}

PcSampler::PcSampler(CUcontext context, uint64_t period_cycles) : context_(context) {
  GPUTAP_CUPTI(cupti.library, cuptiPCSamplingEnable, context_).checked();
  try {
    configure(period_cycles);
  } catch (...) {
    disable();
    throw;
  }
}

PcSampler::~PcSampler() { disable(); }

void PcSampler::disable() { GPUTAP_CUPTI(cupti.library, cuptiPCSamplingDisable, context_); }

void PcSampler::configure(uint64_t period_cycles) {
  size_t count = 0;
  GPUTAP_CUPTI(cupti.library, cuptiPCSamplingGetNumStallReasons, context_, &count).checked();
  std::vector<uint32_t> indices(count);
  std::vector<std::array<char, CUPTI_STALL_REASON_STRING_SIZE>> names(count);
  std::vector<char*> places;
  places.reserve(count);
  for (auto& name : names) places.push_back(name.data());
  GPUTAP_CUPTI(cupti.library, cuptiPCSamplingGetStallReasons, context_, count, indices.data(), places.data())
      .checked();
  for (size_t at = 0; at < count; ++at) {
    const std::string_view name = places[at];
    // Each reason has a twin that counts a part of the same samples.
    if (name.starts_with(kReasonPrefix) && !name.ends_with("_not_issued"))
      reasons_[indices[at]] = name.substr(kReasonPrefix.size());
  }
  configured_.make_room(count);
  fetched_.make_room(count);

  std::array<CUpti_PCSamplingConfigurationInfo, 4> settings{
      {{CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER},
       {CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_STALL_REASON},
       {CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD},
       {CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_ENABLE_START_STOP_CONTROL}}};
  settings[0].attributeData.samplingDataBufferData = {&configured_.data};
  // It works only with every reason listed.
  settings[1].attributeData.stallReasonData = {count, indices.data()};
  settings[2].attributeData.samplingPeriodData = {static_cast<uint32_t>(std::countr_zero(period_cycles))};
  settings[3].attributeData.enableStartStopControlData = {1};
  GPUTAP_CUPTI(cupti.library, cuptiPCSamplingSetConfigurationAttribute, context_, settings.size(),
               settings.data())
      .checked();
}

void PcSampler::start() { GPUTAP_CUPTI(cupti.library, cuptiPCSamplingStart, context_).checked(); }

uint64_t PcSampler::stop(const Visitor& visit) {
  GPUTAP_CUPTI(cupti.library, cuptiPCSamplingStop, context_).checked();
  CUpti_PCSamplingData& data = fetched_.data;
  uint64_t dropped = 0;
  do {
    data.totalNumPcs = data.remainingNumPcs = 0;
    GPUTAP_CUPTI(cupti.library, cuptiPCSamplingGetData, context_, &data).checked();
    dropped = std::max(dropped, data.droppedSamples);
    for (const CUpti_PCSamplingPCData& instruction : std::span(data.pPcData, data.totalNumPcs)) {
      for (const auto& stall : std::span(instruction.stallReason, instruction.stallReasonCount)) {
        if (const auto reason = reasons_.find(stall.pcSamplingStallReasonIndex); reason != reasons_.end())
          visit(instruction, reason->second, stall.samples);
      }
    }
  } while (data.totalNumPcs != 0 && (data.remainingNumPcs != 0 || configured_.data.totalNumPcs != 0));
  return dropped;
}

uint64_t cubin_number(std::string_view cubin) {
  CUpti_GetCubinCrcParams parameters{sizeof parameters, cubin.size(), cubin.data()};
  if (decltype(&cuptiGetCubinCrc) get = nullptr;
      inject::find_function(cupti.library, "cuptiGetCubinCrc", get))
    get(&parameters);
  return parameters.cubinCrc;
}

}  // namespace gputap::cuda
