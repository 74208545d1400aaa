// The command lines of rocprof, rocprofv2 and rocprofv3, and what they come to.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/commands.h"
#include "counters/input_file.h"
#include "export/rocprof_v3_options.h"
#include "tables/texts.h"

namespace gputap::cli {

struct RocprofFlag {
  enum class Takes : uint8_t { kNothing, kValue, kList, kTruthOrNothing };

  // The last, without its dashes, is its name in the settings.
  std::string_view names;
  Takes takes{};
  std::string_view help;
};

// 1, 2 or 3, or 0 for any other name.
int rocprof_generation(std::string_view program);
std::vector<RocprofFlag> rocprof_flags(int generation);

// In `rocprofv2 --plugin att auto --mode csv APP`, the plugin's own words stand before the program.
void take_att_plugin_words(counters::Settings& settings, std::vector<std::string>& command);

// One recording, and the files to make of it.
struct RocprofJob {
  bool records_anything() const {
    return !counters.names.empty() || !counters.inspection.empty() || has_kernels || has_copies ||
           has_hip_calls || has_hsa_calls || has_markers || has_allocations;
  }

  record::CounterArguments counters;
  // Where `counters` has its contents instead.
  std::string input_file;
  std::string folder;
  // Such as pmc_1.
  std::string pass;
  std::string name;
  // Where the trace itself is kept, or waits meanwhile.
  std::string trace_folder;
  std::string temporary_folder;
  // Of gputap's exports.
  std::vector<std::string> formats;
  bool prints_rows = false;
  // The file of one that was built for rocprofv2. It takes the place of the formats.
  std::string plugin;
  record::WindowPlan windows;

  bool has_kernels = false;
  bool has_copies = false;
  bool has_hip_calls = false;
  bool has_hsa_calls = false;
  bool has_markers = false;
  bool has_allocations = false;
  bool has_thread_trace = false;
  bool has_statistics = false;
  // rocprof's time columns, and rocprofv2's files of HIP's and HSA's work.
  bool has_times = false;
  bool has_hip_work = false;
  bool has_hsa_work = false;
  tables::KernelNames kernel_names{};

  // The rest is rocprofv3's.
  formats::V3Options v3;
  // Such as HSA_AMD_EXT_API.
  std::vector<std::string_view> left_out_calls;
  bool renames_kernels = false;
  bool writes_config = false;
  // A process with less gets no files.
  uint64_t least_output_bytes = 0;
  // As in LD_PRELOAD.
  std::string preload;
  // What is said and done before the command runs.
  std::vector<std::string> remarks;
  bool lists_counters = false;
  bool only_echoes = false;
};

// These two throw counters::UsageError.
std::optional<CountersArguments> rocprof_listing(const counters::Settings& settings);
std::vector<RocprofJob> rocprof_jobs(int generation, const counters::Settings& settings);

int run_rocprof(int generation, const counters::Settings& settings, const std::vector<std::string>& command);

}  // namespace gputap::cli
