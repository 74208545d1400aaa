// What `gputap rocprofv2` tells librocprofiler64.so.2 in each process, which runs the plugin.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/words.h"

namespace gputap {

inline constexpr const char* kPluginJobVariable = "GPUTAP_PLUGIN_JOB";

struct PluginJob {
  // All are numbers of one size, for the sake of to_text.
  struct Numbers {
    uint64_t has_kernels = 0;
    uint64_t has_hip_calls = 0;
    uint64_t has_hip_work = 0;
    uint64_t has_hsa_calls = 0;
    uint64_t has_hsa_work = 0;
    uint64_t has_markers = 0;
    // 0 without a thread trace.
    uint64_t att_header = 0;
    // Windows, from the process's start. A length of 0 is all the time, and an interval of 0 one window.
    uint64_t delay_ns = 0;
    uint64_t length_ns = 0;
    uint64_t every_ns = 0;
  };

  std::string to_text() const {
    std::string text;
    for (const uint64_t number : std::bit_cast<Words>(numbers)) text += std::to_string(number) + kSeparator;
    for (const auto member : texts()) text += this->*member + kSeparator;
    return text;
  }

  static PluginJob from_text(std::string_view text) {
    const auto next = [&] {
      const std::string_view field = text.substr(0, text.find(kSeparator));
      text.remove_prefix(std::min(text.size(), field.size() + 1));
      return field;
    };
    Words words{};
    for (uint64_t& word : words) word = whole_number<uint64_t>(next()).value_or(0);
    PluginJob job{std::bit_cast<Numbers>(words)};
    for (const auto member : texts()) job.*member = next();
    return job;
  }

  Numbers numbers;
  std::string plugin;
  // A process whose plugin fails writes the reason here.
  std::string failure_file;
  // With blanks between them.
  std::string counters;
  std::string metrics_file;
  // A counters::Request as text, which chooses the dispatches.
  std::string request;

 private:
  using Words = std::array<uint64_t, sizeof(Numbers) / sizeof(uint64_t)>;
  static constexpr char kSeparator = '\x1f';

  static constexpr std::array<std::string PluginJob::*, 5> texts() {
    return {&PluginJob::plugin, &PluginJob::failure_file, &PluginJob::counters, &PluginJob::metrics_file,
            &PluginJob::request};
  }
};

}  // namespace gputap
