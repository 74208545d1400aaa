#include "import/inputs.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/words.h"
#include "import/import.h"
#include "import/profiling_cycles.h"
#include "import/repeated_traces.h"
#include "store/secrets.h"

namespace gputap::formats {
namespace {

namespace fs = std::filesystem;

// A recorder that was killed at once can leave an empty file, which must not hide its neighbours.
bool is_trace(const fs::directory_entry& entry, const Tell& tell) {
  if (!equal_but_for_case(entry.path().extension().native(), store::kExtension) || !entry.is_regular_file())
    return false;
  // macOS leaves these beside the files that it copies.
  if (entry.path().filename().string().starts_with("._")) return false;
  if (entry.file_size() == 0) tell("skipping " + entry.path().string() + ", which is empty");
  return entry.file_size() != 0;
}

fs::path newest_trace(const Tell& tell) {
  fs::directory_entry newest;
  for (const fs::directory_entry& entry : fs::directory_iterator(".")) {
    if (is_trace(entry, tell) &&
        (newest.path().empty() || entry.last_write_time() > newest.last_write_time()))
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
      (equal_but_for_case(path.extension().native(), ".gz") ? path.stem() : path).extension();
  const auto is = [&](const char* known) { return equal_but_for_case(ending, known); };
  return (is(".json") || is(".csv") || is(".tsv") || is(".txt") || is(".db") || is(".sqlite") ||
          is(".rocpd") || is(".att") || is(".rpd") || is(".pb") || is(".hatchet") || is(".nsys-rep") ||
          is(".qdrep")) &&
         !path.filename().string().starts_with('.') && entry.is_regular_file();
}

std::vector<Source> sources_in(const std::string& folder, RunChoice run, const Tell& tell) {
  std::vector<fs::path> recorded;
  std::vector<Source> foreign;
  std::vector<Source> unusable;
  for (fs::recursive_directory_iterator next(folder, fs::directory_options::skip_permission_denied);
       next != fs::recursive_directory_iterator(); ++next) {
    const fs::directory_entry& entry = *next;
    if (entry.path().filename() == kEarlierFolder) next.disable_recursion_pending();
    if (is_trace(entry, tell)) recorded.push_back(entry.path());
    if (!may_be_foreign_trace(entry)) continue;
    Source source = identify(entry.path());
    if (source.is_trace() || source.format == Source::Format::kUnusable)
      (source.is_trace() ? foreign : unusable).push_back(std::move(source));
  }
  std::ranges::sort(recorded);
  std::vector<Source> own;
  for (const fs::path& path : traces_to_read(folder, recorded, run, tell))
    own.push_back({path, Source::Format::kGputap});
  for (auto* sources : {&foreign, &unusable}) std::ranges::sort(*sources, {}, &Source::path);
  // Beside recordings, the others are likely to be their exports or their originals, and would count twice.
  if (!own.empty() && !foreign.empty()) {
    tell(fmt::format("taking only the .gputap files in {}; name the others, such as {}, to add them", folder,
                     foreign[0].path.string()));
  }
  if (!own.empty()) return own;
  if (foreign.empty() && unusable.empty())
    throw std::runtime_error("the folder " + folder + " holds no trace");
  if (foreign.empty()) return {unusable[0]};
  for (const Source& source : unusable) {
    if (!source.is_companion)
      tell(fmt::format("skipping {}, which {}", source.path.string(), source.why_not));
  }
  return foreign;
}

// What a file was opened as, and the folder in which it was found, if any.
struct FoundFile {
  Source source;
  std::string folder;
};

// By the name that it opens under, in which credentials are masked.
using FoundFiles = std::map<std::string, FoundFile>;

// Other profilers' files say little of their run, so this goes by the events that they turned out to hold.
std::vector<store::TraceFile> without_repeats(std::vector<store::TraceFile> files, const FoundFiles& found,
                                              RunChoice run, const Tell& tell) {
  std::vector<store::TraceFile*> kept;
  std::vector<store::TraceFile*> imports;
  for (store::TraceFile& file : files)
    (found.at(file.name()).source.format == Source::Format::kGputap ? kept : imports).push_back(&file);
  drop_repeated_traces(imports, tell);

  std::map<std::string, std::vector<store::TraceFile*>> kineto_by_folder;
  for (store::TraceFile* file : imports) {
    const auto& [source, folder] = found.at(file->name());
    std::vector<store::TraceFile*>& kineto = kineto_by_folder[folder];
    (source.format == Source::Format::kKineto && !source.is_export ? kineto : kept).push_back(file);
  }
  for (auto& [folder, kineto] : kineto_by_folder) {
    join_profiling_cycles(kineto);
    if (!folder.empty()) keep_one_run(folder, kineto, run, tell);
    kept.insert(kept.end(), kineto.begin(), kineto.end());
  }

  std::ranges::sort(kept);
  std::vector<store::TraceFile> result;
  result.reserve(kept.size());
  for (store::TraceFile* file : kept) result.push_back(std::move(*file));
  return result;
}

// A large job has more ranks than the usual soft limit of 1,024.
void allow_many_open_files() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

Inputs open_inputs(std::span<const std::string> operands, RunChoice run, const Tell& tell,
                   const Progress& progress) {
  allow_many_open_files();
  Inputs inputs;
  std::vector<Source> sources;
  FoundFiles found;
  const auto add = [&](const Source& source, const std::string& folder) {
    sources.push_back(source);
    found[store::masked_text(source.path.string()).value_or(source.path)] = {source, folder};
  };
  if (operands.empty()) add({newest_trace(tell), Source::Format::kGputap}, "");
  std::set<std::pair<dev_t, ino_t>> seen;
  for (const std::string& operand : operands) {
    std::error_code ignored;
    const bool is_folder = fs::is_directory(operand, ignored);
    if (is_folder) inputs.folders.emplace_back(operand);
    for (const Source& source : is_folder ? sources_in(operand, run, tell) : std::vector{identify(operand)}) {
      struct stat status {};
      if (stat(source.path.c_str(), &status) != 0 || seen.emplace(status.st_dev, status.st_ino).second)
        add(source, is_folder ? operand : "");
    }
  }
  if (run.value_or(kAllRuns) != kAllRuns && inputs.folders.empty())
    throw std::runtime_error("--run chooses among the runs in a folder, and none is named");
  // A pattern such as results.* takes in the statistics as well, which say nothing that the events do not.
  if (std::ranges::any_of(sources, &Source::is_trace))
    std::erase_if(sources, [](const Source& source) { return source.is_companion; });

  for (const Source& source : sources) inputs.paths.push_back(source.path);
  drop_lesser_forms(sources);

  std::set<std::string> native;
  for (const Source& source : sources) {
    if (source.format == Source::Format::kGputap) native.insert(source.path);
  }
  inputs.files = without_repeats(open_sources(sources, progress), found, run, tell);
  inputs.mixture = mixture_of(inputs.files, native);
  return inputs;
}

}  // namespace gputap::formats
