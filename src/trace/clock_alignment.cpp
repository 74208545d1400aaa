#include "trace/clock_alignment.h"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "base/median.h"
#include "base/parallel.h"
#include "store/block_reader.h"
#include "trace/channels.h"

namespace gputap::trace {
namespace {

// For each member, of its collectives and of its transfers. All keep those with the least hashes, so they
// keep the same ones, wherever their traces begin.
constexpr size_t kSamples = 64;
// A collective's ends lie a few microseconds apart on one clock.
constexpr int64_t kLeastCorrectionNs = 20'000;

struct Member {
  Communicator record;
  uint64_t identity = 0;
};

// By process and id.
using Members = std::map<std::pair<uint32_t, uint32_t>, Member>;

struct Sighting {
  uint64_t collective = 0;
  uint32_t clock = 0;
  uint64_t end_ns = 0;
  CollectiveKind kind{};
};

class Sampler {
 public:
  Sampler(const store::TraceFile& file, const Members& members) : file_(file), members_(members) {}

  std::vector<Sighting> read(uint32_t clock, uint64_t shift) {
    store::BlockReader reader;
    for (const store::Block& block : file_.blocks()) {
      if (block.header.kind != store::BlockKind::kEvents) continue;
      reader.read(file_, block, [&](const Collective& row) { add(row); });
      if (!awaited_.empty()) reader.read(file_, block, [&](const Dispatch& kernel) { add(kernel); });
    }
    std::vector<Sighting> sightings;
    for (const auto& [owner, samples] : samples_) {
      for (const auto& [hash, each] : samples) {
        // Without numbers, only members that have equally many can be counted off.
        if (each.end_ns != 0)
          sightings.push_back(
              {mix(hash, each.count != nullptr ? *each.count : 0), clock, each.end_ns + shift, each.kind});
      }
    }
    return sightings;
  }

 private:
  using KernelKey = std::tuple<uint32_t, uint64_t, uint64_t>;

  struct Sample {
    KernelKey kernel;
    CollectiveKind kind{};
    const uint64_t* count = nullptr;
    uint64_t end_ns = 0;
  };

  void add(const Collective& row) {
    const auto member = members_.find({row.process, row.communicator});
    if (member == members_.end()) return;
    const auto [known, is_new] = kinds_.try_emplace(row.name.id);
    const CollectiveKind kind =
        is_new ? known->second = kind_of_collective(file_.text(row.name)) : known->second;
    const std::optional<Channel> channel = channel_of(member->second.record, kind, row.peer);
    if (!channel) return;
    const uint64_t* count = row.sequence ? nullptr : &++counts_[{&member->second, *channel}];
    if (row.correlation == 0 || (!needs_all_members(kind) && !is_point_to_point(kind))) return;
    const uint64_t hash = mix(member->second.identity, *channel, count != nullptr ? *count : *row.sequence);
    std::map<uint64_t, Sample>& samples = samples_[{&member->second, is_point_to_point(kind)}];
    if (samples.contains(hash) || (samples.size() == kSamples && hash > samples.rbegin()->first)) return;
    const KernelKey kernel{row.process, row.correlation, row.graph_node};
    awaited_[kernel] = &(samples[hash] = {kernel, kind, count});
    if (samples.size() > kSamples) awaited_.erase(samples.extract(std::prev(samples.end())).mapped().kernel);
  }

  void add(const Dispatch& kernel) {
    if (const auto sample = awaited_.extract({kernel.process, kernel.correlation, kernel.graph_node}))
      sample.mapped()->end_ns = kernel.end.value;
  }

  const store::TraceFile& file_;
  const Members& members_;
  std::map<uint32_t, CollectiveKind> kinds_;
  std::map<std::pair<const Member*, Channel>, uint64_t> counts_;
  std::map<std::pair<const Member*, bool>, std::map<uint64_t, Sample>> samples_;
  std::map<KernelKey, Sample*> awaited_;
};

// For each file, its members of the communicators that span several clocks.
std::vector<Members> members_across_clocks(std::span<const store::TraceFile> files,
                                           std::span<const uint32_t> clocks) {
  std::vector<Members> members(files.size());
  std::map<uint64_t, std::set<uint32_t>> clocks_of;
  store::BlockReader reader;
  for (size_t file = 0; file < files.size(); ++file) {
    reader.read_all(files[file], store::BlockKind::kMetadata, [&](const Communicator& group) {
      const uint64_t identity = identity_of(group, [&](StringId text) { return files[file].text(text); });
      members[file][{group.process, group.id}] = {group, identity};
      clocks_of[identity].insert(clocks[file]);
    });
  }
  for (Members& own : members)
    std::erase_if(own, [&](const auto& each) { return clocks_of[each.second.identity].size() < 2; });
  return members;
}

// By how much one clock's ends lie after another's.
struct Differences {
  // 0 where the clocks agree as well as it can be told.
  int64_t offset() {
    if (!together.empty()) {
      const int64_t median = upper_median(together);
      for (int64_t& each : together) each = std::abs(each - median);
      return std::abs(median) > std::max(3 * upper_median(together), kLeastCorrectionNs) ? median : 0;
    }
    // A receive ends no sooner than its send, which only bounds it.
    if (at_least > kLeastCorrectionNs || at_most < -kLeastCorrectionNs)
      return at_least == INT64_MIN  ? at_most
             : at_most == INT64_MAX ? at_least
                                    : std::midpoint(at_least, at_most);
    return 0;
  }

  std::vector<int64_t> together;
  int64_t at_least = INT64_MIN;
  int64_t at_most = INT64_MAX;
};

// By the two clocks, in both orders.
using Links = std::map<std::pair<uint32_t, uint32_t>, Differences>;

void link(Links& links, const Sighting& own, const Sighting& other) {
  Differences& differences = links[{own.clock, other.clock}];
  // A damaged file's times must not overflow what follows.
  const int64_t later_ns =
      std::clamp(static_cast<int64_t>(other.end_ns - own.end_ns), INT64_MIN >> 16, INT64_MAX >> 16);
  if (!is_point_to_point(other.kind)) {
    differences.together.push_back(later_ns);
  } else if (other.kind == CollectiveKind::kReceive) {
    differences.at_most = std::min(differences.at_most, later_ns);
  } else {
    differences.at_least = std::max(differences.at_least, later_ns);
  }
}

Links links_of(std::vector<Sighting> sightings) {
  std::ranges::sort(sightings, {}, [](const Sighting& each) {
    return std::tuple(each.collective, each.clock, each.end_ns);
  });
  Links links;
  const Sighting* first = nullptr;
  for (const Sighting& each : sightings) {
    if (first == nullptr || first->collective != each.collective) first = &each;
    if (each.clock == first->clock) continue;
    link(links, *first, each);
    link(links, each, *first);
  }
  return links;
}

// Spreads from `root`, by transfers only to where no collective leads.
void spread(uint32_t root, Links& links, std::map<uint32_t, Alignment>& aligned) {
  std::deque<std::pair<uint32_t, Alignment>> open{{root, {0, root}}};
  std::deque<std::pair<uint32_t, Alignment>> by_transfers;
  while (!open.empty() || !by_transfers.empty()) {
    auto& next = open.empty() ? by_transfers : open;
    const auto [clock, own] = next.front();
    next.pop_front();
    if (!aligned.try_emplace(clock, own).second) continue;
    for (auto each = links.lower_bound({clock, 0}); each != links.end() && each->first.first == clock;
         ++each) {
      if (aligned.contains(each->first.second)) continue;
      (each->second.together.empty() ? by_transfers : open)
          .emplace_back(each->first.second, Alignment{own.correction_ns - each->second.offset(), root});
    }
  }
}

}  // namespace

std::vector<Alignment> align_clocks(std::span<const store::TraceFile> files, std::span<const uint32_t> clocks,
                                    std::span<const uint64_t> shifts) {
  std::vector<Sighting> sightings;
  if (std::ranges::any_of(clocks, [](uint32_t clock) { return clock != 0; })) {
    const std::vector<Members> members = members_across_clocks(files, clocks);
    std::vector<std::vector<Sighting>> by_file(files.size());
    for_each_in_parallel(files.size(), [&](size_t file) {
      if (!members[file].empty())
        by_file[file] = Sampler(files[file], members[file]).read(clocks[file], shifts[file]);
    });
    for (const std::vector<Sighting>& own : by_file)
      sightings.insert(sightings.end(), own.begin(), own.end());
  }
  Links links = links_of(std::move(sightings));
  std::map<uint32_t, Alignment> aligned;
  std::vector<Alignment> alignments;
  for (const uint32_t clock : clocks) {
    spread(clock, links, aligned);
    alignments.push_back(aligned[clock]);
  }
  return alignments;
}

}  // namespace gputap::trace
