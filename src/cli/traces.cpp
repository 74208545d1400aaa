#include "cli/traces.h"

#include <fmt/core.h>
#include <strings.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "analysis/run_description.h"
#include "cli/progress_line.h"
#include "cli/text.h"
#include "formats/in/import.h"
#include "recorder/snapshots.h"

namespace gputap::cli {
namespace {

namespace fs = std::filesystem;

// A recorder that was killed at once can leave an empty file, which must not hide its neighbours.
bool is_trace(const fs::directory_entry& entry) {
  if (strcasecmp(entry.path().extension().c_str(), store::kExtension.data()) != 0 || !entry.is_regular_file())
    return false;
  // macOS leaves these beside the files that it copies.
  if (entry.path().filename().string().starts_with("._")) return false;
  if (entry.file_size() == 0) tell("skipping " + entry.path().string() + ", which is empty");
  return entry.file_size() != 0;
}

fs::path newest_trace() {
  fs::directory_entry newest;
  for (const fs::directory_entry& entry : fs::directory_iterator(".")) {
    if (is_trace(entry) && (newest.path().empty() || entry.last_write_time() > newest.last_write_time()))
      newest = entry;
  }
  if (newest.path().empty()) {
    throw std::runtime_error(
        "there is no trace in this folder; name one, or make one with `gputap record -- COMMAND`");
  }
  return newest.path().filename();
}

bool may_be_foreign_trace(const fs::directory_entry& entry) {
  const fs::path& path = entry.path();
  const std::string ending =
      (strcasecmp(path.extension().c_str(), ".gz") == 0 ? path.stem() : path).extension();
  const auto is = [&](const char* known) { return strcasecmp(ending.c_str(), known) == 0; };
  return (is(".json") || is(".csv") || is(".tsv") || is(".txt") || is(".db") || is(".sqlite") ||
          is(".rocpd") || is(".att")) &&
         !path.filename().string().starts_with('.') && entry.is_regular_file();
}

// Beside its trace, a snapshot would count the same events again.
void leave_out_snapshots(std::vector<formats::Source>& sources) {
  std::erase_if(sources, [](const formats::Source& source) {
    const std::optional<fs::path> trace = recorder::trace_of_snapshot(source.path);
    if (!trace || !fs::exists(*trace)) return false;
    tell("skipping the snapshot " + source.path.string() + "; name it to see it");
    return true;
  });
}

std::vector<formats::Source> sources_in(const std::string& folder) {
  std::vector<formats::Source> own;
  std::vector<formats::Source> foreign;
  std::vector<formats::Source> unusable;
  for (const auto& entry :
       fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied)) {
    if (is_trace(entry)) own.push_back({entry.path(), formats::Source::Format::kGputap});
    if (!may_be_foreign_trace(entry)) continue;
    formats::Source source = formats::identify(entry.path());
    if (source.is_trace() || source.format == formats::Source::Format::kUnusable)
      (source.is_trace() ? foreign : unusable).push_back(std::move(source));
  }
  leave_out_snapshots(own);
  for (auto* sources : {&own, &foreign, &unusable}) std::ranges::sort(*sources, {}, &formats::Source::path);
  // Beside recordings, the others are likely to be their exports or their originals, and would count twice.
  if (!own.empty() && !foreign.empty()) {
    tell(fmt::format("taking only the .gputap files in {}; name the others, such as {}, to add them", folder,
                     foreign[0].path.string()));
  }
  if (!own.empty()) return own;
  if (foreign.empty() && unusable.empty())
    throw std::runtime_error("the folder " + folder + " holds no trace");
  if (foreign.empty()) return {unusable[0]};
  for (const formats::Source& source : unusable) {
    if (source.content != formats::Content::kStatistics)
      tell(fmt::format("skipping {}, which {}", source.path.string(), source.why_not));
  }
  return foreign;
}

// A large job has more ranks than the usual soft limit of 1,024.
void allow_many_open_files() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

Traces open_traces(const std::vector<std::string>& operands) {
  allow_many_open_files();
  std::vector<formats::Source> sources;
  if (operands.empty()) sources.push_back({newest_trace(), formats::Source::Format::kGputap});
  std::set<std::pair<dev_t, ino_t>> seen;
  for (const std::string& operand : operands) {
    std::error_code ignored;
    for (formats::Source& source :
         fs::is_directory(operand, ignored) ? sources_in(operand) : std::vector{formats::identify(operand)}) {
      struct stat status {};
      if (stat(source.path.c_str(), &status) != 0 || seen.emplace(status.st_dev, status.st_ino).second)
        sources.push_back(std::move(source));
    }
  }
  // A pattern such as results.* takes in the statistics as well, which say nothing that the events do not.
  if (std::ranges::any_of(sources, &formats::Source::is_trace))
    std::erase_if(sources, [](const formats::Source& source) {
      return source.content == formats::Content::kStatistics;
    });

  Traces traces;
  for (const formats::Source& source : sources) traces.paths.push_back(source.path);
  ProgressLine progress("importing");
  traces.files = formats::open_sources(sources, [&](double done) { progress.update(done); });
  return traces;
}

void warn_of_gaps(std::span<store::TraceFile> files) {
  analysis::Summary summary;
  store::BlockReader reader;
  for (store::TraceFile& file : files)
    analysis::RunDescription(file, reader, summary).conclude(file, summary);
  for (const std::string& problem : summary.problems) tell("incomplete: " + problem);
  if (summary.lost_events() != 0)
    tell(counted(summary.lost_events(), "event") + " lost; `gputap report` says why");
  const auto is_imported = [](const analysis::TraceSummary& trace) { return !trace.source.empty(); };
  if (std::ranges::none_of(summary.traces, is_imported)) return;
  for (const std::string& notice : summary.remarks()) tell(notice);
}

}  // namespace gputap::cli
