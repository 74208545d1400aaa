// A report as text and as JSON.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "analysis/summary.h"
#include "base/text/short_names.h"
#include "counters/built_in.h"

namespace gputap::report {

// `top` limits the rows of each table. 0 shows all.
std::string report_page(const analysis::Summary& summary, size_t width, size_t top);
// Its parts on what to fix, on where the time goes, on the insides of dispatches, and on energy.
std::string findings_sections(const analysis::Summary& summary, const ShortNames& names, size_t width,
                              size_t top);
std::string causes_sections(const analysis::Summary& summary, const ShortNames& names, size_t width,
                            size_t top);
std::string memory_sections(const analysis::MemoryAnswers& memory, size_t width, size_t top);
std::string inspection_sections(const analysis::Summary& summary, const ShortNames& names, size_t width,
                                size_t top);
// The critical path with the error of an unchanged replay, and what --what-if predicts.
std::string replay_section(const analysis::Summary& summary, const ShortNames& names, size_t width);
std::string what_if_section(const analysis::Summary& summary, size_t width);
std::string telemetry_section(const analysis::Summary& summary, size_t width, size_t top);

// At most 4 KB.
std::string report_brief(const analysis::Summary& summary, bool is_json);
std::string report_json(const analysis::Summary& summary);
std::string agents_json(const std::vector<analysis::DeviceDescription>& agents);

// Of the printable names of all its kernels, shown or not.
ShortNames kernel_names(const analysis::Summary& summary, size_t width);

// Such as "cuda 0: NVIDIA H200".
std::string device_title(const analysis::DeviceDescription& agent);

struct CounterList {
  std::string architecture;
  std::vector<counters::Preset> presets;
  // Each with why it cannot be collected, where that is so.
  std::vector<std::pair<counters::Definition, std::string>> counters;
};
std::string counters_json(const std::vector<CounterList>& lists);

}  // namespace gputap::report
