#include "cli/diff_runs.h"

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <utility>

#include "cli/traces.h"
#include "import/separate_runs.h"
#include "report/text.h"
#include "store/run_facts.h"

namespace gputap::cli {
namespace {

std::vector<store::RunFacts> facts_of_all(std::vector<store::TraceFile>& files) {
  return {files.begin(), files.end()};
}

bool has_ranks(const store::RunFacts& facts) {
  return !facts.ranks[0].numbers.empty() || !facts.ranks[1].numbers.empty();
}

// The oldest first, each under the name of its first file.
std::vector<NamedRun> split_into_runs(std::vector<store::TraceFile>& files) {
  std::vector<NamedRun> runs;
  for (const std::vector<size_t>& members : formats::separate_runs(facts_of_all(files))) {
    NamedRun& run = runs.emplace_back(NamedRun{files[members[0]].name()});
    if (members.size() > 1) run.name += " with " + counted(members.size() - 1, "more trace");
    for (const size_t member : members) run.files.push_back(std::move(files[member]));
  }
  std::ranges::reverse(runs);
  return runs;
}

}  // namespace

std::vector<NamedRun> open_runs(const std::vector<std::string>& operands, formats::RunChoice choice,
                                std::vector<std::string>& warnings) {
  std::vector<NamedRun> runs;
  std::vector<store::TraceFile> ranks;
  for (const std::string& operand : operands) {
    Traces traces = open_traces({operand}, choice);
    const std::vector<store::RunFacts> facts = facts_of_all(traces.files);
    if (traces.folders.empty() && std::ranges::all_of(facts, has_ranks)) {
      std::ranges::move(traces.files, std::back_inserter(ranks));
    } else if (std::ranges::all_of(facts, &store::RunFacts::is_recording) &&
               formats::separate_runs(facts).size() > 1) {
      std::ranges::move(split_into_runs(traces.files), std::back_inserter(runs));
    } else {
      if (!traces.mixture.empty()) warnings.push_back("in " + operand + ", " + traces.mixture);
      runs.push_back({operand, std::move(traces.files)});
    }
  }
  std::ranges::move(split_into_runs(ranks), std::back_inserter(runs));
  return runs;
}

}  // namespace gputap::cli
