#include "import/repeated_traces.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <functional>
#include <set>
#include <unordered_set>

#include "base/text/counts.h"
#include "import/import_facts.h"
#include "store/block_reader.h"

namespace gputap::formats {
namespace {

constexpr size_t kSampledKernels = 64;

// Tools that merge traces renumber processes, and some move each file's times.
struct KernelHashes {
  size_t anywhere = 0;
  size_t in_place = 0;
};

void for_each_kernel(store::TraceFile& trace,
                     const std::function<void(const Dispatch&, KernelHashes)>& visit) {
  std::vector<size_t> names(trace.text_count() + 1);
  store::BlockReader().read_all(trace, store::BlockKind::kEvents, [&](const Dispatch& kernel) {
    if (!kernel.begin) return;
    size_t& name = names.at(kernel.name.id);
    if (name == 0) name = std::hash<std::string_view>()(trace.text(kernel.name));
    KernelHashes hashes{name};
    boost::hash_combine(hashes.anywhere, duration_of(kernel));
    boost::hash_combine(hashes.in_place = hashes.anywhere, kernel.begin.value);
    visit(kernel, hashes);
  });
}

// The least hashes, so that the order of the events does not matter.
void sample(std::set<size_t>& least, size_t hash) {
  if (least.size() == kSampledKernels && hash > *least.rbegin()) return;
  least.insert(hash);
  if (least.size() > kSampledKernels) least.erase(std::prev(least.end()));
}

struct SampledTrace {
  explicit SampledTrace(store::TraceFile& trace) : file(&trace), facts(trace) {
    for_each_kernel(trace, [&](const Dispatch& kernel, KernelHashes hashes) {
      ++kernels;
      devices.insert(kernel.agent);
      sample(anywhere, hashes.anywhere);
      sample(in_place, hashes.in_place);
    });
  }

  bool spans_more_than(const SampledTrace& part) const {
    return kernels > part.kernels &&
           (facts.processes.size() > part.facts.processes.size() || devices.size() > part.devices.size());
  }

  // Ranks that run in step are no copies of one another.
  bool may_hold(const SampledTrace& part) const {
    const auto who = [](const Process& process) { return std::pair(process.pid, process.rank); };
    const bool has_rank = !facts.processes.empty() && facts.processes[0].rank;
    return spans_more_than(part) || (kernels > part.kernels && !has_rank) ||
           (devices == part.devices &&
            std::ranges::equal(facts.processes, part.facts.processes, {}, who, who));
  }

  store::TraceFile* file;
  ImportFacts facts;
  uint64_t kernels = 0;
  std::set<uint32_t> devices;
  std::set<size_t> anywhere;
  std::set<size_t> in_place;
};

struct Parts {
  void add(const SampledTrace* part) {
    traces.push_back(part);
    kernels += part->kernels;
    lost += part->facts.lost_events;
  }

  std::vector<const SampledTrace*> traces;
  uint64_t kernels = 0;
  uint64_t lost = 0;
};

// `samples` has those of all the traces.
Parts parts_of(const SampledTrace& whole, std::span<const SampledTrace* const> others,
               const std::unordered_set<size_t>& samples) {
  std::unordered_set<size_t> found;
  for_each_kernel(*whole.file, [&](const Dispatch& /*kernel*/, KernelHashes hashes) {
    for (const size_t hash : {hashes.anywhere, hashes.in_place}) {
      if (samples.contains(hash)) found.insert(hash);
    }
  });
  const auto is_found = [&](size_t hash) { return found.contains(hash); };
  Parts moved;
  Parts in_place;
  for (const SampledTrace* part : others) {
    if (whole.spans_more_than(*part) && std::ranges::all_of(part->anywhere, is_found)) moved.add(part);
    if (whole.may_hold(*part) && std::ranges::all_of(part->in_place, is_found)) in_place.add(part);
  }
  // Another run of a program can have the same durations, so without times the numbers must agree as well.
  return moved.kernels <= whole.kernels && whole.kernels <= moved.kernels + moved.lost ? moved : in_place;
}

}  // namespace

void drop_repeated_traces(std::vector<store::TraceFile*>& imports, const Tell& tell) {
  if (imports.size() < 2) return;
  std::vector<SampledTrace> traces;
  std::unordered_set<size_t> samples;
  for (store::TraceFile* file : imports) {
    const SampledTrace& trace = traces.emplace_back(*file);
    samples.insert(trace.anywhere.begin(), trace.anywhere.end());
    samples.insert(trace.in_place.begin(), trace.in_place.end());
  }
  std::erase_if(traces, [](const SampledTrace& trace) { return trace.kernels == 0; });
  // Of two with the same kernels, the one that holds more besides is kept.
  std::ranges::stable_sort(
      traces, {}, [](const SampledTrace& trace) { return std::pair(trace.kernels, ~trace.file->size()); });

  std::vector<const SampledTrace*> kept;
  for (const SampledTrace& trace : traces) {
    const auto [parts, kernels, lost] = parts_of(trace, kept, samples);
    // The parts know their ranks, so they are the better, unless some are missing.
    if (kernels + lost >= trace.kernels) {
      tell(fmt::format("skipping {}, which repeats {}{}; name it alone to see it", trace.file->name(),
                       parts[0]->file->name(),
                       parts.size() > 1 ? " and " + counted(parts.size() - 1, "more trace") : ""));
      std::erase(imports, trace.file);
      continue;
    }
    for (const SampledTrace* part : parts) {
      tell(fmt::format("skipping {}, which is a part of {}; name it alone to see it", part->file->name(),
                       trace.file->name()));
      std::erase(imports, part->file);
      std::erase(kept, part);
    }
    kept.push_back(&trace);
  }
}

}  // namespace gputap::formats
