#include "counters/catalogue.h"

#include <algorithm>
#include <filesystem>
#include <numeric>
#include <utility>

#include "base/system.h"
#include "base/words.h"
#include "counters/built_in.h"
#include "counters/metrics_file.h"
#include "counters/nvidia_metrics.h"
#include "counters/rocm_search.h"
#include "counters/text_file.h"

namespace gputap::counters {
namespace {

// PAPI insists on a file, and points ROCP_METRICS at this one. It must not hide ROCm's.
bool is_copy_of_built_in(const std::filesystem::path& path) {
  const std::string own = built_in_metrics_file();
  std::error_code ignored;
  return std::filesystem::file_size(path, ignored) == own.size() && read_text_file(path) == own;
}

// The newest tool's file comes first.
std::string installed_metrics_file() {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (const std::string_view file = environment_value("ROCP_METRICS");
      !file.empty() && !is_copy_of_built_in(file))
    return std::string(file);
  // A file for rocprofv2, and a folder for rocprofv3.
  if (const fs::path path = environment_value("ROCPROFILER_METRICS_PATH"); !path.empty()) {
    if (!fs::is_directory(path, ignored)) return path;
    const bool is_older =
        !fs::exists(path / "config.yaml", ignored) && fs::exists(path / "counter_defs.yaml", ignored);
    return path / (is_older ? "counter_defs.yaml" : "config.yaml");
  }
  for (const fs::path& rocm : rocm_folders()) {
    for (const char* place : {"share/rocprofiler-sdk/config.yaml", "share/rocprofiler-sdk/counter_defs.yaml",
                              "libexec/rocprofiler/counters/derived_counters.xml",
                              "lib/rocprofiler/metrics.xml", "rocprofiler/lib/metrics.xml"}) {
      if (fs::exists(rocm / place, ignored) && !is_copy_of_built_in(rocm / place)) return rocm / place;
    }
  }
  return {};
}

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t at = 0; at < b.size(); ++at) {
      const size_t replaced = diagonal + (letter == b[at] ? 0 : 1);
      diagonal = std::exchange(row[at + 1], std::min({replaced, row[at] + 1, row[at + 1] + 1}));
    }
  }
  return row.back();
}

std::string nearest(std::string_view name, const std::vector<std::string>& names) {
  constexpr size_t kShown = 3;
  constexpr size_t kMaxCompared = 200;
  const std::string wanted = lower_case(name.substr(0, kMaxCompared));
  std::vector<std::pair<size_t, std::string_view>> ranked;
  for (const std::string& each : names) {
    const std::string other = lower_case(std::string_view(each).substr(0, kMaxCompared));
    const size_t distance = edit_distance(wanted, other);
    if (distance <= 1 + wanted.size() / 3 || contains(other, wanted)) ranked.emplace_back(distance, each);
  }
  std::sort(ranked.begin(), ranked.end());
  std::string list;
  for (size_t at = 0; at < std::min(kShown, ranked.size()); ++at)
    list.append(at != 0 ? ", " : "").append(ranked[at].second);
  return list;
}

}  // namespace

Catalogue::Catalogue(std::string architecture, const Sources& sources)
    : architecture_(std::move(architecture)),
      definitions_(built_in_definitions(architecture_, sources.is_for_sampling)) {
  if (is_nvidia(architecture_)) {
    nvidia_ = std::make_shared<NvidiaMetrics>(sources.cupti, architecture_, sources.is_for_sampling);
  } else if (const std::string installed = installed_metrics_file(); !installed.empty()) {
    has_vendors_definitions_ = read_metrics_file(installed, architecture_, definitions_) != 0;
  } else {
    has_vendors_definitions_ = !sources.files.empty();
  }
  for (const std::string& file : sources.files) read_metrics_file(file, architecture_, definitions_);
  index();
}

Catalogue::Catalogue(std::string architecture, Definitions definitions)
    : architecture_(std::move(architecture)), definitions_(std::move(definitions)) {
  index();
}

void Catalogue::index() {
  for (const auto& [name, definition] : definitions_) {
    if (const auto [entry, is_new] = by_lower_case_.try_emplace(lower_case(name), name); !is_new)
      entry->second.clear();
  }
}

std::optional<Definition> Catalogue::find(std::string_view name) const {
  if (const auto exact = definitions_.find(name); exact != definitions_.end()) return exact->second;
  if (const auto alike = by_lower_case_.find(lower_case(name));
      alike != by_lower_case_.end() && !alike->second.empty())
    return definitions_.at(alike->second);
  if (nvidia_ != nullptr) return nvidia_->find(lower_case(name));
  // rocprof's BLOCK:EVENT.
  const size_t colon = name.find(':');
  const auto event = colon != std::string_view::npos && colon != 0
                         ? whole_number<uint32_t>(name.substr(colon + 1))
                         : std::nullopt;
  if (!event) return {};
  return Definition{.name = std::string(name), .block = std::string(name.substr(0, colon)), .event = *event};
}

std::string Catalogue::advice_on(std::string_view name) const {
  std::vector<std::string> names =
      nvidia_ != nullptr ? nvidia_->names_like(lower_case(name)) : std::vector<std::string>();
  for (const auto& [known, definition] : definitions_) names.push_back(known);
  for (const Preset& preset : presets()) names.emplace_back(preset.name);
  const std::string list = nearest(name, names);
  return (list.empty() ? "" : "; the nearest: " + list) +
         (has_vendors_definitions_
              ? ""
              : "; only gputap's own few are known, so set ROCM_PATH or give -m FILE for the rest");
}

}  // namespace gputap::counters
