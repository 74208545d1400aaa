#include "record/placeholders.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <stdexcept>

#include "base/system.h"
#include "base/words.h"
#include "record/proc.h"
#include "record/run_identity.h"
#include "schema/job.h"
#include "store/secrets.h"

namespace gputap::record {
namespace {

// An argument never adds a folder to the path, or hides the file.
std::string as_file_name(std::string text) {
  std::replace(text.begin(), text.end(), '/', '_');
  return text.erase(0, text.find_first_not_of("._ "));
}

std::string join_from(const std::vector<std::string>& command, size_t first) {
  std::string text;
  for (size_t index = first; index < command.size(); ++index)
    text += (index > first ? "_" : "") + as_file_name(command[index]);
  return text;
}

std::string local_time(const char* variable, const char* usual_format) {
  const std::string chosen(environment_value(variable));
  const time_t now = time(nullptr);
  tm fields{};
  std::array<char, 256> text{};
  const size_t size = strftime(text.data(), text.size(), chosen.empty() ? usual_format : chosen.c_str(),
                               localtime_r(&now, &fields));
  return {text.data(), size};
}

std::string number_or(Maybe32 number, int otherwise) {
  return number ? std::to_string(*number) : std::to_string(otherwise);
}

class Values {
 public:
  Values(const std::vector<std::string>& command, pid_t pid, Wildcards wildcards)
      : command_(store::masked_arguments(command)), pid_(pid), wildcards_(wildcards) {}

  std::optional<std::string> find(std::string_view name) const {
    constexpr std::array<std::string_view, 8> kNumbers{"pid",   "ppid", "pgid", "psid",
                                                       "psize", "rank", "nid",  "size"};
    if (!wildcards_.number.empty() && std::ranges::count(kNumbers, name) != 0)
      return std::string(wildcards_.number);
    if (!wildcards_.host.empty() && name == "hostname") return std::string(wildcards_.host);
    if (auto value = of_process(name)) return value;
    if (auto value = of_job(name)) return value;
    return of_command(name);
  }

 private:
  // The command stands in the recorder's place: it is the recorder's parent that launched the job.
  std::optional<std::string> of_process(std::string_view name) const {
    if (name == "hostname") return host_name();
    if (name == "pid") return std::to_string(pid_);
    if (name == "ppid") return std::to_string(getppid());
    if (name == "pgid") return std::to_string(getpgrp());
    if (name == "psid") return std::to_string(getsid(0));
    if (name == "psize") return std::to_string(live_children_of(getppid()).size());
    if (name == "cwd") return std::filesystem::current_path().string();
    if (name == "launch_date") return local_time("ROCPROF_DATE_FORMAT", "%F");
    if (name == "launch_time") return local_time("ROCPROF_TIME_FORMAT", "%F_%H.%M");
    return std::nullopt;
  }

  std::optional<std::string> of_job(std::string_view name) const {
    if (name == "rank") return number_or(process_rank(), 0);
    if (name == "nid") return number_or(process_rank(), pid_);
    if (name == "job") return number_or(first_number_in_environment({"SLURM_JOB_ID"}), 0);
    if (name != "size") return std::nullopt;
    return number_or(job_size(), 1);
  }

  std::optional<std::string> of_command(std::string_view name) const {
    std::string tag = as_file_name(std::filesystem::path(command_.at(0)).filename());
    if (name == "tag") return tag;
    if (name == "argv") return join_from(command_, 0);
    if (name == "args") return join_from(command_, 1);
    if (name == "argt") return tag + join_from(command_, 1);
    if (!name.starts_with("arg")) return std::nullopt;
    const std::optional<size_t> index = whole_number<size_t>(name.substr(3));
    if (!index) return std::nullopt;
    return *index < command_.size() ? as_file_name(command_[*index]) : "";
  }

  std::vector<std::string> command_;
  pid_t pid_;
  Wildcards wildcards_;
};

struct Match {
  size_t size = 0;
  std::string value;
};

std::optional<Match> match_variable(std::string_view text) {
  for (const std::string_view opening : {"%env{", "%ENV{", "$env{", "$ENV{", "%q{"}) {
    const size_t closing = text.find('}');
    if (!text.starts_with(opening) || closing == std::string_view::npos) continue;
    const std::string variable(text.substr(opening.size(), closing - opening.size()));
    const bool has_percent =
        opening.size() == 5 && opening[0] == '%' && text.substr(closing + 1).starts_with('%');
    return Match{closing + (has_percent ? 2 : 1), std::string(environment_value(variable.c_str()))};
  }
  return std::nullopt;
}

std::optional<Match> match(std::string_view text, const Values& values) {
  if (auto variable = match_variable(text)) return variable;
  if (text[0] != '%' && text[0] != '{') return std::nullopt;
  const size_t closing = text.find(text[0] == '%' ? '%' : '}', 1);
  const std::string_view name = closing != std::string_view::npos ? text.substr(1, closing - 1) : "";
  if (auto value = values.find(name)) return Match{closing + 1, *value};
  if (text[0] == '{') return std::nullopt;
  if (text.starts_with("%%")) return Match{2, "%"};

  // A misspelt name must not pass for a short form, or every rank would get the same file.
  const bool is_word = name.size() > 1 &&
                       std::all_of(name.begin(), name.end(), [](unsigned char c) { return std::isalpha(c); });
  if (is_word) {
    throw std::invalid_argument(
        fmt::format("%{}% is not a placeholder; `gputap record --help` lists them", name));
  }
  // rocprofv2 has %rank without the closing sign.
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kShortForms{
      {{"%rank", "rank"}, {"%h", "hostname"}, {"%p", "pid"}, {"%j", "job"}, {"%r", "rank"}, {"%s", "size"}}};
  for (const auto& [form, full_name] : kShortForms) {
    if (text.starts_with(form)) return Match{form.size(), values.find(full_name).value_or("")};
  }
  return std::nullopt;
}

}  // namespace

std::string expand_placeholders(std::string_view pattern, const std::vector<std::string>& command, pid_t pid,
                                Wildcards wildcards) {
  const Values values(command, pid, wildcards);
  std::string path;
  // One pass, so that a value which looks like a placeholder stays as it is.
  while (!pattern.empty()) {
    const Match next = match(pattern, values).value_or(Match{1, std::string(1, pattern[0])});
    path += next.value;
    pattern.remove_prefix(next.size);
  }
  return path;
}

}  // namespace gputap::record
