#include "import/folder_runs.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "base/system.h"
#include "base/text/counts.h"
#include "import/separate_runs.h"

namespace gputap::formats {
namespace {

using store::RunFacts;

bool holds_any(const std::set<std::string>& known, const std::set<std::string>& others) {
  return std::ranges::any_of(others, [&](const std::string& each) { return known.contains(each); });
}

bool repeats_a_rank(std::span<const RunFacts> traces) {
  std::set<uint32_t> seen;
  return std::ranges::any_of(traces, [&](const RunFacts& facts) {
    const std::set<uint32_t>& ranks = facts.ranks[0].numbers;
    return !ranks.empty() && !seen.insert(*ranks.begin()).second;
  });
}

class FolderRuns {
 public:
  FolderRuns(std::string folder, std::span<const std::filesystem::path> traces, const Tell& tell)
      : folder_(std::move(folder)), tell_(tell) {
    std::vector<Candidate> candidates;
    for (const std::filesystem::path& path : traces) {
      store::TraceFile file(path);
      RunFacts facts(file);
      if (facts.is_recording) {
        candidates.push_back({path, std::move(facts), file.size()});
      } else {
        chosen_.push_back(path);
      }
    }
    keep_originals(std::move(candidates));
    runs_ = separate_runs(facts_);
  }

  FolderRuns(std::string folder, std::span<store::TraceFile* const> imports, const Tell& tell)
      : folder_(std::move(folder)), tell_(tell) {
    for (store::TraceFile* file : imports) {
      RunFacts facts(*file);
      if (facts.ranks[0].numbers.empty()) {
        chosen_.emplace_back(file->name());
      } else {
        paths_.emplace_back(file->name());
        facts_.push_back(std::move(facts));
      }
    }
    runs_ = separate_runs(facts_);
    // Without that sign, the hosts' clocks may just differ.
    if (!repeats_a_rank(facts_)) {
      runs_.assign(1, std::vector<size_t>(facts_.size()));
      std::iota(runs_[0].begin(), runs_[0].end(), 0);
    }
  }

  std::vector<std::filesystem::path> choose(RunChoice choice) {
    if (choice.value_or(0) > std::max<size_t>(runs_.size(), 1))
      throw std::runtime_error(fmt::format("{} holds only {}", folder_, counted(runs_.size(), "run")));
    std::set<std::string> taken_places;
    std::vector<size_t> left_out;
    for (size_t run = 0; run < runs_.size(); ++run) {
      const std::set<std::string> places = places_of(runs_[run]);
      const bool is_followed = holds_any(taken_places, places) || (run != 0 && places.empty());
      taken_places.insert(places.begin(), places.end());
      if (choice ? *choice != kAllRuns && *choice != run + 1 : is_followed) {
        left_out.push_back(run);
      } else {
        for (const size_t trace : runs_[run]) chosen_.push_back(paths_[trace]);
      }
    }
    if (!choice && !left_out.empty()) tell_of(left_out);
    std::ranges::sort(chosen_);
    return chosen_;
  }

 private:
  struct Candidate {
    std::filesystem::path path;
    RunFacts facts;
    uint64_t bytes = 0;
  };

  // Beside its trace, a snapshot, slice or merge would count the same events again.
  void keep_originals(std::vector<Candidate> candidates) {
    std::ranges::stable_sort(candidates, {}, [](const Candidate& each) {
      return std::tuple(each.facts.is_snapshot, each.facts.recordings.size(), ~each.facts.end_ns,
                        ~each.bytes);
    });
    std::set<std::string> seen;
    for (auto& [path, facts, bytes] : candidates) {
      if (holds_any(seen, facts.recordings)) {
        tell_(fmt::format(facts.is_snapshot
                              ? fmt::runtime("skipping the snapshot {}; name it to see it")
                              : fmt::runtime("skipping {}, whose recording is there twice; name "
                                             "it to see it"),
                          path.string()));
        continue;
      }
      seen.insert(facts.recordings.begin(), facts.recordings.end());
      paths_.push_back(path);
      facts_.push_back(std::move(facts));
    }
  }

  // What -o said, and the folder where a trace still lies in the one that it was recorded into. So traces
  // that somebody gathered share none. The first release stored neither.
  std::set<std::string> places_of(const std::vector<size_t>& run) const {
    std::set<std::string> places;
    for (const size_t trace : run) {
      const RunFacts& facts = facts_[trace];
      const auto folder =
          std::filesystem::weakly_canonical(std::filesystem::absolute(paths_[trace]).parent_path());
      if (!facts.place.empty()) places.insert(facts.place);
      if (facts.folder == store::digest_of(folder.filename().string())) places.insert(folder);
    }
    return places;
  }

  std::string describe(size_t run) const {
    const std::vector<size_t>& traces = runs_[run];
    const auto began = static_cast<time_t>(facts_[traces[0]].begin_ns / kSecond);
    tm fields{};
    std::array<char, 64> time{};
    (void)strftime(time.data(), time.size(), "%F %T", localtime_r(&began, &fields));
    return fmt::format("{}{}, begun {}", paths_[traces[0]].string(),
                       traces.size() > 1 ? " and " + counted(traces.size() - 1, "more trace") : "",
                       time.data());
  }

  void tell_of(const std::vector<size_t>& left_out) const {
    constexpr size_t kMaxListed = 3;
    tell_(fmt::format("{} holds {}, and the latest is read: {}", folder_, counted(runs_.size(), "run"),
                      describe(0)));
    for (const size_t run : std::span(left_out).first(std::min(left_out.size(), kMaxListed)))
      tell_(fmt::format("left out {}; --run {} reads it", describe(run), run + 1));
    tell_(left_out.size() > kMaxListed ? fmt::format("left out {} too; --run all takes every run",
                                                     counted(left_out.size() - kMaxListed, "earlier run"))
                                       : "--run all takes every run");
  }

  std::string folder_;
  const Tell& tell_;
  std::vector<std::filesystem::path> chosen_;
  // Of the recordings.
  std::vector<std::filesystem::path> paths_;
  std::vector<RunFacts> facts_;
  std::vector<std::vector<size_t>> runs_;
};

// Other profilers' files say nothing of their run, so only their times can hint at it.
bool has_pause_between(std::vector<RunFacts>& imports) {
  std::ranges::sort(imports, {}, &RunFacts::begin_ns);
  uint64_t end_ns = 0;
  for (const RunFacts& facts : imports) {
    if (end_ns != 0 && facts.begin_ns > end_ns) return true;
    end_ns = std::max(end_ns, facts.end_ns);
  }
  return false;
}

}  // namespace

std::vector<std::filesystem::path> traces_to_read(const std::string& folder,
                                                  std::span<const std::filesystem::path> traces,
                                                  RunChoice choice, const Tell& tell) {
  if (traces.empty()) return {};
  if (traces.size() == 1 && !choice) return {traces[0]};
  return FolderRuns(folder, traces, tell).choose(choice);
}

void keep_one_run(const std::string& folder, std::vector<store::TraceFile*>& imports, RunChoice choice,
                  const Tell& tell) {
  const std::vector<std::filesystem::path> chosen = FolderRuns(folder, imports, tell).choose(choice);
  std::erase_if(imports, [&](const store::TraceFile* file) {
    return !std::ranges::binary_search(chosen, std::filesystem::path(file->name()));
  });
}

std::string mixture_of(std::span<store::TraceFile> files, const std::set<std::string>& native) {
  if (files.size() < 2) return {};
  std::vector<RunFacts> recordings;
  std::vector<RunFacts> imports;
  std::vector<RunFacts> foreign;
  std::set<std::string> seen;
  for (store::TraceFile& file : files) {
    RunFacts facts(file);
    // An export can spread one recording over several files.
    if (!facts.is_recording || !native.contains(file.name())) {
      if (!facts.is_recording) foreign.push_back(facts);
      imports.push_back(std::move(facts));
      continue;
    }
    if (holds_any(seen, facts.recordings))
      return file.name() + " is from the same recording as another trace, so what both hold counts twice";
    seen.insert(facts.recordings.begin(), facts.recordings.end());
    recordings.push_back(std::move(facts));
  }
  const size_t runs =
      std::max(separate_runs(recordings).size(), repeats_a_rank(foreign) ? separate_runs(foreign).size() : 0);
  if (runs > 1)
    return fmt::format("these traces are of {} separate runs, which are added up as if they were one", runs);
  if (!has_pause_between(imports)) return {};
  return "these traces are added up, though they did not all run at the same time; if they are of separate "
         "runs, name the files of one";
}

}  // namespace gputap::formats
