#include "counters/input_file.h"

#include <algorithm>

#include "base/words.h"
#include "counters/att_input.h"
#include "counters/plan.h"
#include "counters/tags.h"
#include "counters/text_file.h"
#include "counters/yaml_document.h"

namespace gputap::counters {
namespace {

// rocprof's "3:9" stops before 9. "3:" has no end, and "3" is that one alone.
std::pair<uint64_t, uint64_t> half_open(std::string_view text, uint64_t shift) {
  const size_t colon = text.find(':');
  const std::string_view after = colon != std::string_view::npos ? trimmed(text.substr(colon + 1)) : "";
  const auto first = whole_number<uint32_t>(trimmed(text.substr(0, colon)));
  const auto end = whole_number<uint32_t>(after);
  if (!first || (!after.empty() && (!end || *end <= *first)))
    throw UsageError("\"" + std::string(text.substr(0, 60)) + "\" is not a range such as 3:9, 3: or 3");
  return {*first + shift, end                               ? *end - 1 + shift
                          : colon != std::string_view::npos ? UINT64_MAX
                                                            : *first + shift};
}

// A filter covers every pass wherever it stands, and the last of its kind wins.
class Lines {
 public:
  void add(const std::string& key, std::string_view value, const std::string& origin) {
    try {
      add(key, trimmed(value));
    } catch (const UsageError& refusal) {
      throw UsageError(origin + ": " + refusal.what());
    }
  }

  InputFile finish() {
    if (file_.jobs.empty()) file_.jobs.emplace_back();
    if (file_.jobs.size() > kMaxMetrics) throw UsageError("there are more than 4,096 pmc lines");
    check_patterns(choice_);
    for (InputJob& job : file_.jobs) job.choice = choice_;
    return std::move(file_);
  }

 private:
  void add(const std::string& key, std::string_view value) {
    if (key == "pmc") {
      if (!split_names(value).empty()) file_.jobs.push_back({split_names(value)});
    } else if (key == "range") {
      // It counts from 0, and ids from 1.
      choice_.dispatches = value.empty() ? Ranges() : Ranges{half_open(value, 1)};
    } else if (key == "gpu" || key == "gpu_index") {
      choice_.gpus.clear();
      for (const std::string& each : split_names(value)) choice_.gpus.push_back(half_open(each, 0));
      if (choice_.gpus.size() > 1024) throw UsageError("more than 1,024 GPUs are named");
    } else if (key == "kernel") {
      choice_.kernel.clear();
      for (const std::string& part : split_names(value))
        choice_.kernel += (choice_.kernel.empty() ? "" : "|") + literal_pattern(part);
    } else if (key == "hip" || key == "hsa") {
      throw UsageError(key + ": is not supported");
    } else {
      throw UsageError("expected pmc:, range:, gpu: or kernel:; a comment begins with #");
    }
  }

  InputFile file_;
  Choice choice_;
};

InputFile read_lines(const std::string& path, std::string_view text) {
  Lines lines;
  for (size_t number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    line = trimmed(line.substr(0, line.find('#')));
    const size_t colon = std::min(line.find(':'), line.size());
    if (!line.empty())
      lines.add(colon < line.size() ? lower_case(trimmed(line.substr(0, colon))) : "",
                line.substr(std::min(colon + 1, line.size())), file_and_line(path, number));
  }
  return lines.finish();
}

InputFile read_tagged(const std::string& path, std::string_view text) {
  Lines lines;
  for (const Tag& tag : read_tags(path, text)) {
    if (tag.name != "metric") throw UsageError(tag.origin + ": <" + tag.name + "> is not supported");
    for (const auto& [key, value] : tag.attributes) lines.add(key == "name" ? "pmc" : key, value, tag.origin);
  }
  return lines.finish();
}

std::vector<std::string> texts_in(const YamlNode& node,
                                  size_t depth = 0) {  // NOLINT(misc-no-recursion): bounded
  if (node.is_text()) return {std::string(node.text())};
  if (depth == 2 || !node.entries().empty())
    throw UsageError(node.origin() + ": expected a value, or a list of them");
  std::vector<std::string> texts;
  for (const YamlNode& item : node.items()) {
    for (std::string& text : texts_in(item, depth + 1)) texts.push_back(std::move(text));
  }
  return texts;
}

void take_key(InputJob& job, const std::string& key, const YamlNode& value) {
  const std::vector<std::string> texts = value.is_null() ? std::vector<std::string>() : texts_in(value);
  if (key == "pmc") {
    job.counters.clear();
    for (const std::string& list : texts)
      std::ranges::move(split_names(list), std::back_inserter(job.counters));
  } else if (key == "kernel-iteration-range") {
    job.choice.launches = parse_launches(texts);
  } else if (const bool includes = key == "kernel-include-regex"; includes || key == "kernel-exclude-regex") {
    if (!value.is_text()) throw UsageError(value.origin() + ": " + key + " takes one pattern");
    std::string& pattern = includes ? job.choice.kernel : job.choice.not_kernel;
    pattern = texts.empty() ? "" : texts[0];
    (includes ? job.choice.kernel_in : job.choice.not_kernel_in) =
        pattern.empty() ? Searched() : Searched::kDemangled;
  } else if (key == "pmc-groups" && !texts.empty()) {
    std::vector<std::string>& groups = job.settings[key] = {};
    for (const YamlNode& group : value.items()) {
      groups.emplace_back();
      for (const std::string& name : texts_in(group)) groups.back() += name + " ";
    }
  } else {
    job.settings[key] = texts;
  }
}

// NOLINTNEXTLINE(misc-no-recursion): bounded
void take_keys(InputJob& job, const YamlNode& entry, size_t depth = 0) {
  if (entry.entries().empty() || depth > kMaxNesting)
    throw UsageError(entry.origin() + ": a job needs keys, such as pmc");
  // YAML's way to take in the keys of other jobs. The job's own win, and then those of the first.
  const YamlNode shared = entry["<<"];
  std::vector<YamlNode> bases = shared.entries().empty() ? shared.items() : std::vector{shared};
  for (; !bases.empty(); bases.pop_back()) take_keys(job, bases.back(), depth + 1);
  for (const auto& [given, value] : entry.entries()) {
    std::string key = lower_case(trimmed(given));
    std::replace(key.begin(), key.end(), '_', '-');
    if (key != "<<") take_key(job, key, value);
  }
}

InputFile read_jobs(const std::string& path, std::string_view text) {
  const YamlDocument document(path, text);
  InputFile file{.has_job_list = true};
  for (const auto& [key, value] : document.root().entries()) {
    if (equal_but_for_case(key, "jobs")) {
      if (!file.jobs.empty()) throw UsageError(value.origin() + ": this is a second list of jobs");
      for (const YamlNode& entry : value.items()) take_keys(file.jobs.emplace_back(), entry);
    } else if (value.entries().empty() && key != "$schema") {
      // A mapping may be there for jobs to take in.
      file.warnings.push_back(value.origin() + ": " + std::string(key.substr(0, 60)) +
                              " is in no job, and does nothing");
    }
  }
  if (file.jobs.empty()) throw UsageError(path + " has no list of jobs");
  return file;
}

bool has_jobs(std::string_view text) {
  return trimmed(text).starts_with('{') || std::ranges::any_of(split(text, "\n"), [](std::string_view line) {
           const std::vector<std::string_view> words = split(line.substr(0, line.find(':')), " \t{\"'");
           return words.size() == 1 && equal_but_for_case(words[0], "jobs");
         });
}

}  // namespace

Ranges parse_launches(const std::vector<std::string>& parts) {
  std::string text;
  for (const std::string& part : parts) text += part + ",";
  std::erase_if(text, [](char c) { return c == '[' || c == ']'; });
  for (size_t at = 0; (at = std::min(text.find(" -"), text.find("- "))) != std::string::npos;)
    text.erase(text[at] == ' ' ? at : at + 1, 1);
  return parse_ranges(text);
}

InputFile read_input_file(const std::string& path) {
  const std::string text = read_text_file(path);
  return has_att_line(text) ? read_att_lines(path, text)
         : has_tags(text)   ? read_tagged(path, text)
         : has_jobs(text)   ? read_jobs(path, text)
                            : read_lines(path, text);
}

}  // namespace gputap::counters
