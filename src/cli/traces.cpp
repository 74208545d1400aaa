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
#include "export/earlier_files.h"
#include "import/import.h"
#include "report/text.h"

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

std::vector<formats::Source> sources_in(const std::string& folder, RunChoice run) {
  std::vector<fs::path> recorded;
  std::vector<formats::Source> foreign;
  std::vector<formats::Source> unusable;
  for (fs::recursive_directory_iterator next(folder, fs::directory_options::skip_permission_denied);
       next != fs::recursive_directory_iterator(); ++next) {
    const fs::directory_entry& entry = *next;
    if (entry.path().filename() == formats::kEarlierFolder) next.disable_recursion_pending();
    if (is_trace(entry)) recorded.push_back(entry.path());
    if (!may_be_foreign_trace(entry)) continue;
    formats::Source source = formats::identify(entry.path());
    if (source.is_trace() || source.format == formats::Source::Format::kUnusable)
      (source.is_trace() ? foreign : unusable).push_back(std::move(source));
  }
  std::ranges::sort(recorded);
  std::vector<formats::Source> own;
  for (const fs::path& path : traces_to_read(folder, recorded, run))
    own.push_back({path, formats::Source::Format::kGputap});
  for (auto* sources : {&foreign, &unusable}) std::ranges::sort(*sources, {}, &formats::Source::path);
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

std::vector<store::TraceFile> import_all(std::span<const formats::Source> sources) {
  ProgressLine progress("importing");
  return formats::open_sources(sources, [&](double done) { progress.update(done); });
}

// A large job has more ranks than the usual soft limit of 1,024.
void allow_many_open_files() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

Traces open_traces(const std::vector<std::string>& operands, RunChoice run) {
  allow_many_open_files();
  Traces traces;
  std::vector<formats::Source> sources;
  if (operands.empty()) sources.push_back({newest_trace(), formats::Source::Format::kGputap});
  std::set<std::pair<dev_t, ino_t>> seen;
  for (const std::string& operand : operands) {
    std::error_code ignored;
    const bool is_folder = fs::is_directory(operand, ignored);
    if (is_folder) traces.folders.emplace_back(operand);
    for (formats::Source& source :
         is_folder ? sources_in(operand, run) : std::vector{formats::identify(operand)}) {
      struct stat status {};
      if (stat(source.path.c_str(), &status) != 0 || seen.emplace(status.st_dev, status.st_ino).second)
        sources.push_back(std::move(source));
    }
  }
  if (run.value_or(kAllRuns) != kAllRuns && traces.folders.empty())
    throw std::runtime_error("--run chooses among the runs in a folder, and none is named");
  // A pattern such as results.* takes in the statistics as well, which say nothing that the events do not.
  if (std::ranges::any_of(sources, &formats::Source::is_trace))
    std::erase_if(sources, [](const formats::Source& source) {
      return source.content == formats::Content::kStatistics;
    });

  std::set<std::string> native;
  for (const formats::Source& source : sources) {
    traces.paths.push_back(source.path);
    if (source.format == formats::Source::Format::kGputap) native.insert(source.path);
  }
  traces.files = import_all(sources);
  traces.mixture = mixture_of(traces.files, native);
  if (!traces.mixture.empty()) tell(traces.mixture);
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
