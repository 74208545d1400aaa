#include "record/setup/inspection_setup.h"

#include <fmt/core.h>

#include <array>

#include "base/words.h"
#include "counters/cupti_search.h"
#include "counters/thread_trace_plan.h"
#include "waves/amd_decoder.h"

namespace gputap::record {
namespace {

using counters::Inspecting;
using counters::UsageError;

constexpr auto kThreadTraceFlags = std::to_array<ThreadTraceFlag>({
    {"--att-buffer-size", "The buffer, such as 64M (default: 256M)"},
    {"--att-target-cu", "The compute unit whose instructions are traced (default: 1)"},
    {"--att-shader-engine-mask", "The shader engines that are traced (default: 0x1)"},
    {"--att-simd-select", "A mask of SIMDs on gfx9, and later an index (default: 0xf)"},
    {"--att-perfcounters", "On gfx9, up to 8 SQ counters inside the trace"},
    {"--att-perfcounter-ctrl", "Their period, from 1 to 31 (default: 8)"},
    {"--att-activity", "Counters of how busy each kind of unit is, with this period"},
    {"--att-library-path", "The folder of AMD's rocprof-trace-decoder"},
});

constexpr std::string_view kActivityCounters =
    "SQ_BUSY_CU_CYCLES SQ_VALU_MFMA_BUSY_CYCLES SQ_ACTIVE_INST_VALU SQ_ACTIVE_INST_LDS SQ_ACTIVE_INST_VMEM "
    "SQ_ACTIVE_INST_FLAT SQ_ACTIVE_INST_SCA SQ_ACTIVE_INST_MISC";
constexpr uint64_t kUsualPcPeriod = 1024;

// Decimal or 0x, and for a size with K, M or G after it.
void take_number(const counters::Settings& settings, const std::string& name, uint64_t& value) {
  const auto given = settings.find(name);
  if (given == settings.end()) return;
  const std::string text = lower_case(trimmed(given->second.back()));
  const bool is_hex = text.starts_with("0x");
  const char* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data() + (is_hex ? 2 : 0), end, value, is_hex ? 16 : 10);
  const std::string_view unit = trimmed({rest, end});
  const bool is_size = name.ends_with("size");
  const size_t power = is_size && !unit.empty() ? std::string_view("kmg").find(unit[0]) + 1 : 0;
  const std::string_view after = unit.substr(power != 0 ? 1 : 0);
  if (error != std::errc{} || value > UINT32_MAX ||
      !(after.empty() || (is_size && (after == "b" || after == "ib"))))
    throw UsageError(fmt::format("--{}: \"{:.60}\" is not {}", name, given->second.back(),
                                 is_size ? "a size such as 64M" : "a number such as 3 or 0xf"));
  value <<= 10 * power;
}

uint64_t level_in(const counters::Settings& settings) {
  const auto given = settings.find("thread-trace");
  if (given == settings.end()) return Inspecting::kNoThreadTrace;
  constexpr std::array<std::string_view, 3> kLevels{"waves", "barriers", "memory"};
  const auto* level = std::ranges::find(kLevels, lower_case(given->second.back()));
  if (level == kLevels.end()) throw UsageError("the level of --thread-trace is waves, barriers or memory");
  return Inspecting::kWaves + static_cast<uint64_t>(level - kLevels.begin());
}

Inspecting inspecting_of(const counters::Settings& settings) {
  Inspecting inspecting{.level = level_in(settings),
                        .pc_period = settings.contains("pc-sampling") ? kUsualPcPeriod : 0};
  for (const auto& [name, values] : settings) {
    if (name.starts_with("att-") && inspecting.level == 0)
      throw UsageError((name == "att-buffer-size" ? "a buffer's size" : "--" + name) +
                       " needs a thread trace");
  }
  take_number(settings, "pc-sampling-period", inspecting.pc_period);
  if (settings.contains("pc-sampling-period") &&
      (!settings.contains("pc-sampling") || inspecting.pc_period == 0))
    throw UsageError("--pc-sampling-period needs --pc-sampling, and at least 32 cycles");
  take_number(settings, "att-buffer-size", inspecting.buffer_bytes);
  take_number(settings, "att-target-cu", inspecting.target_unit);
  take_number(settings, "att-shader-engine-mask", inspecting.engine_mask);
  take_number(settings, "att-simd-select", inspecting.simd_mask);
  take_number(settings, "att-perfcounter-ctrl", inspecting.counter_period);
  take_number(settings, "att-activity", inspecting.counter_period);
  take_number(settings, "att-perfcounter-mask", inspecting.counter_mask);
  take_number(settings, "att-occupancy", inspecting.only_occupancy);
  return inspecting;
}

std::vector<std::string> counters_in(const counters::Settings& settings) {
  const auto lists = settings.find("att-perfcounters");
  if (settings.contains("att-activity")) {
    if (lists != settings.end() || settings.contains("att-perfcounter-ctrl"))
      throw UsageError("--att-activity chooses the counters and their period itself");
    return counters::split_names(kActivityCounters);
  }
  std::vector<std::string> names;
  for (const std::string& list : lists != settings.end() ? lists->second : std::vector<std::string>())
    std::ranges::move(counters::split_names(list), std::back_inserter(names));
  return names;
}

void choose_decoder(const counters::Settings& settings) {
  const auto folders = settings.find("att-library-path");
  if (folders == settings.end()) return;
  const auto found = std::ranges::find_if(folders->second, [](const std::string& folder) {
    return access((folder + "/librocprof-trace-decoder.so").c_str(), R_OK) == 0;
  });
  if (found == folders->second.end())
    throw UsageError("--att-library-path has no librocprof-trace-decoder.so");
  setenv(waves::kDecoderVariable, found->c_str(), 1);
}

void refuse_amds_settings(const counters::Settings& settings) {
  for (const auto& [name, values] : settings) {
    if (name.starts_with("att-") && name != "att-buffer-size")
      throw UsageError(
          "--att and its settings need an AMD GPU; on NVIDIA, use `gputap record --thread-trace` without "
          "them");
  }
}

void check_nvidia(const Inspecting& inspecting, bool has_nvidia) {
  if (inspecting.pc_period != 0 && !has_nvidia)
    throw UsageError(
        "--pc-sampling needs an NVIDIA GPU; on AMD, --thread-trace gives each instruction's stalls");
  if (inspecting.level != 0 && has_nvidia) check_warp_patching();
}

}  // namespace

void check_warp_patching() {
  if (!has_warp_patches())
    throw UsageError(
        "this gputap was built without the patches that trace NVIDIA's warps; run ./dev cuda-tools, then "
        "./dev build");
  counters::open_sanitizer();
}

std::span<const ThreadTraceFlag> thread_trace_flags() { return kThreadTraceFlags; }

void plan_inspection(const CounterArguments& arguments, CountingGpus& gpus, RecordOptions& options) {
  const counters::Settings& settings = arguments.inspection;
  InspectionPlan plan{{.choice = arguments.choice, .inspecting = inspecting_of(settings)}};
  const Inspecting& inspecting = plan.request.inspecting;
  counters::check(inspecting);
  if (!arguments.names.empty())
    throw UsageError(
        "counters cannot be collected together with a thread trace or PC samples; record each on its own");
  if (plan.request.choice.dispatches.empty() && plan.request.choice.launches.empty())
    plan.request.choice.launches = {{1, 1}};
  choose_decoder(settings);
  const std::vector<std::string> names = counters_in(settings);
  const std::set<std::string> architectures = gpus.architectures(arguments.choice.gpus);
  if (architectures.empty()) {
    options.notices.emplace_back(
        "nothing is inspected: there is no CUDA or HSA device here; `gputap doctor` says why");
    return;
  }
  const bool has_nvidia = std::ranges::any_of(architectures, counters::is_nvidia);
  if (std::ranges::all_of(architectures, counters::is_nvidia)) refuse_amds_settings(settings);
  check_nvidia(inspecting, has_nvidia);
  counters::plan_thread_trace(plan.request, architectures, names, {arguments.metrics_files});
  for (const std::string& name : names) plan.counters += (plan.counters.empty() ? "" : " ") + name;
  plan.cupti = gpus.cupti(architectures);
  plan.needs_second_run = has_nvidia && inspecting.level != 0;
  options.inspection = std::move(plan);
  options.claimed_nodes = gpus.amd_nodes(arguments.choice.gpus);
}

}  // namespace gputap::record
