#include "import/named_runs.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/text/counts.h"
#include "import/separate_runs.h"
#include "store/run_facts.h"

namespace gputap::formats {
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
  for (const std::vector<size_t>& members : separate_runs(facts_of_all(files))) {
    NamedRun& run = runs.emplace_back(NamedRun{files[members[0]].name()});
    if (members.size() > 1) run.name += " with " + counted(members.size() - 1, "more trace");
    for (const size_t member : members) run.files.push_back(std::move(files[member]));
  }
  std::ranges::reverse(runs);
  return runs;
}

}  // namespace

std::vector<NamedRun> named_runs(std::vector<Inputs> operands) {
  std::vector<NamedRun> runs;
  std::vector<store::TraceFile> ranks;
  for (Inputs& inputs : operands) {
    const std::vector<store::RunFacts> facts = facts_of_all(inputs.files);
    if (inputs.folders.empty() && std::ranges::all_of(facts, has_ranks)) {
      std::ranges::move(inputs.files, std::back_inserter(ranks));
    } else if (!inputs.mixture.empty() && separate_runs(facts).size() > 1) {
      std::ranges::move(split_into_runs(inputs.files), std::back_inserter(runs));
    } else {
      runs.push_back({(inputs.folders.empty() ? inputs.paths : inputs.folders)[0], std::move(inputs.files),
                      inputs.mixture});
    }
  }
  std::ranges::move(split_into_runs(ranks), std::back_inserter(runs));
  return runs;
}

}  // namespace gputap::formats
