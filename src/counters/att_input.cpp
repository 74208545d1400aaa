#include "counters/att_input.h"

#include <array>

#include "base/words.h"
#include "counters/expression.h"
#include "counters/text_file.h"

namespace gputap::counters {
namespace {

constexpr std::array<std::pair<std::string_view, const char*>, 8> kAttFlags{{
    {"target_cu", "att-target-cu"},
    {"se_mask", "att-shader-engine-mask"},
    {"simd_select", "att-simd-select"},
    {"perfcounter", "att-perfcounters"},
    {"perfcounter_id", "att-perfcounters"},
    {"perfcounters_ctrl", "att-perfcounter-ctrl"},
    {"perfcounter_mask", "att-perfcounter-mask"},
    {"occupancy", "att-occupancy"},
}};

bool is_att_line(std::string_view line) {
  return contains(line, ":") && equal_but_for_case(trimmed(line.substr(0, line.find(':'))), "att");
}

uint64_t att_number(std::string_view text) {
  const std::string digits(trimmed(text));
  char* end = nullptr;
  const uint64_t number = std::strtoull(digits.c_str(), &end, lower_case(digits).starts_with("0x") ? 16 : 10);
  if (digits.empty() || *end != '\0' || number > UINT32_MAX)
    throw UsageError("\"" + digits.substr(0, 60) + "\" is not a number");
  return number;
}

void add_att_setting(const std::string& key, std::string_view value, InputFile& file) {
  Choice& choice = file.jobs[0].choice;
  const auto* flag = std::ranges::find(kAttFlags, key, [](const auto& each) { return each.first; });
  const size_t comma = value.find(',');
  if (flag != kAttFlags.end()) {
    file.thread_trace[flag->second].push_back(key == "perfcounter" ? std::string(value)
                                                                   : std::to_string(att_number(value)));
  } else if (key == "buffer_size") {
    file.thread_trace["att-buffer-size"] = {std::to_string(att_number(value)) + "M"};
  } else if (key == "kernel") {
    choice.kernel += (choice.kernel.empty() ? "" : "|") + literal_pattern(value);
  } else if (key == "dispatch" && comma != std::string_view::npos) {
    throw UsageError("a rank after DISPATCH is not supported; give each rank its own file");
  } else if (key == "dispatch" || key == "dispatch_range") {
    // They count from 0, and ids from 1. Without a comma, both are the whole value.
    choice.dispatches.emplace_back(att_number(value.substr(0, comma)) + 1,
                                   att_number(value.substr(comma + 1)) + 1);
    if (choice.dispatches.back().second < choice.dispatches.back().first)
      throw UsageError("the range ends before it begins");
  } else if (key != "isa_capture_mode" || att_number(value) == 0) {
    // Code objects are always kept.
    throw UsageError(key.starts_with("pmc")
                         ? "pmc: cannot stand in a file with att:"
                         : "\"" + key.substr(0, 60) +
                               "\" is not supported; expected TARGET_CU, SE_MASK, "
                               "SIMD_SELECT, BUFFER_SIZE, KERNEL, DISPATCH or PERFCOUNTER");
  }
}

}  // namespace

bool has_att_line(std::string_view text) {
  // A job in YAML can have `att: true`.
  return std::ranges::any_of(split(text, "\n"), [](std::string_view line) {
    return is_att_line(line) && (contains(line, "=") || trimmed(line).ends_with(':'));
  });
}

InputFile read_att_lines(const std::string& path, std::string_view text) {
  InputFile file{.jobs{{}}};
  for (size_t number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    line = line.substr(0, std::min(line.find("//"), line.find('#')));
    line = trimmed(is_att_line(line) ? line.substr(line.find(':') + 1) : line);
    const size_t equals = std::min(line.find('='), line.size());
    try {
      if (!line.empty())
        add_att_setting(lower_case(trimmed(line.substr(0, equals))),
                        trimmed(line.substr(std::min(equals + 1, line.size()))), file);
    } catch (const UsageError& refusal) {
      throw UsageError(file_and_line(path, number) + ": " + refusal.what());
    }
  }
  check_patterns(file.jobs[0].choice);
  // These are rocprofv2's defaults.
  file.thread_trace.insert(
      {{"thread-trace", {"waves"}}, {"att-shader-engine-mask", {"0x111111"}}, {"att-simd-select", {"0x3"}}});
  return file;
}

}  // namespace gputap::counters
