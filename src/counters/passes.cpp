#include "counters/passes.h"

#include <algorithm>
#include <set>

#include "base/words.h"

namespace gputap::counters {
namespace {

class Packer {
 public:
  Packer(std::span<const HardwareCounter> counters, const std::set<uint32_t>& wanted) : counters_(counters) {
    std::set<uint32_t> single = wanted;
    std::map<std::string_view, size_t> needed;
    for (const uint32_t counter : wanted) {
      if (const auto level = counters[counter].follows) {
        single.erase(*level);
        ++needed[block_of(counter)];
      }
    }
    for (const uint32_t counter : single) ++needed[block_of(counter)];
    size_t passes = 1;
    for (const auto& [block, count] : needed)
      passes = std::max(passes, (count - 1) / registers_in(block) + 1);
    passes_.counters.resize(passes);
    used_.resize(passes);
    // Pairs go first. Every block has an even number of registers, so they leave none unusable.
    for (const uint32_t counter : wanted) {
      if (const auto level = counters[counter].follows) put({*level, counter});
    }
  }

  void add(std::vector<uint32_t> metric) {
    size_t preferred = 0;
    std::erase_if(metric, [&](uint32_t counter) {
      const auto placed = passes_.pass_of.find(counter);
      if (placed != passes_.pass_of.end()) preferred = placed->second;
      return placed != passes_.pass_of.end();
    });
    if (put(metric, preferred)) return;
    for (const uint32_t counter : metric) put({counter}, preferred);
  }

  Passes take() { return std::move(passes_); }

 private:
  using Use = std::map<std::string_view, size_t>;

  std::string_view block_of(uint32_t counter) const { return counters_[counter].definition.block; }

  // All into one pass, or none.
  bool put(const std::vector<uint32_t>& group, size_t preferred = 0) {
    for (size_t turn = 0; turn < used_.size(); ++turn) {
      const size_t pass = (preferred + turn) % used_.size();
      Use use = used_[pass];
      if (!std::all_of(group.begin(), group.end(), [&](uint32_t counter) {
            return ++use[block_of(counter)] <= registers_in(block_of(counter));
          }))
        continue;
      used_[pass] = std::move(use);
      for (const uint32_t counter : group) {
        passes_.counters[pass].push_back(counter);
        passes_.pass_of.try_emplace(counter, pass);
      }
      return true;
    }
    return false;
  }

  std::span<const HardwareCounter> counters_;
  Passes passes_;
  std::vector<Use> used_;
};

}  // namespace

size_t registers_in(std::string_view block) {
  if (block.empty()) return SIZE_MAX;
  if (block == "SQ") return 8;
  if (block == "SPI") return 6;
  const std::vector<std::string_view> with_four =
      split("TCC TCP TCA GDS SX GRBMSE GL1A GL1C GL2A GL2C ATC RPB", " ");
  return std::count(with_four.begin(), with_four.end(), block) != 0 ? 4 : 2;
}

Passes pack_passes(std::span<const HardwareCounter> counters,
                   std::span<const std::vector<uint32_t>> metrics) {
  std::set<uint32_t> wanted;
  for (const std::vector<uint32_t>& metric : metrics) wanted.insert(metric.begin(), metric.end());
  if (wanted.size() > 4096) throw UsageError("the metrics need more than 4,096 hardware counters");
  Packer packer(counters, wanted);
  for (const std::vector<uint32_t>& metric : metrics) packer.add(metric);
  return packer.take();
}

}  // namespace gputap::counters
