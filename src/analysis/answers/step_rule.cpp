#include "analysis/answers/step_rule.h"

#include <algorithm>
#include <unordered_map>

#include "base/overloaded.h"

namespace gputap::analysis {
namespace {

constexpr uint64_t kSampledRows = uint64_t{1} << 18;
constexpr size_t kLeastPatternRepeats = 5;

std::vector<const store::Block*> needed_blocks(const store::TraceFile& file, const FileSlice& slice,
                                               uint64_t& rows) {
  std::vector<const store::Block*> blocks;
  for (const store::Block& block : file.blocks()) {
    if (!slice.needs(block.header)) continue;
    blocks.push_back(&block);
    rows += block.header.rows;
  }
  return blocks;
}

// The ranges of one name in one process.
struct Repeats {
  uint64_t count = 0;
  double covered_ns = 0;
  store::TimeSpan span;
};

double fitness(std::string_view name, const Repeats& repeats, std::span<const uint64_t> work_times) {
  const std::string lowered = lower_case(name);
  const bool is_named = contains(lowered, "step") || contains(lowered, "iter") || contains(lowered, "batch");
  const auto within = std::ranges::upper_bound(work_times, repeats.span.end) -
                      std::ranges::lower_bound(work_times, repeats.span.begin);
  const bool is_dense = 4 * repeats.covered_ns >= static_cast<double>(repeats.span.end - repeats.span.begin);
  if (repeats.count < (is_named ? 2 : 3) || within == 0) return 0;
  if (!is_named && (!is_dense || 3 * within < std::ssize(work_times))) return 0;
  return repeats.covered_ns * (contains(lowered, "epoch") ? 0.1 : is_named ? 4 : 1);
}

struct Kernel {
  uint64_t begin = 0;
  uint64_t correlation = 0;
  uint32_t name = 0;
};

// The distance that nearly all of them keep, or 0. The first few belong to the warm-up.
size_t regular_distance(std::span<const size_t> places) {
  if (places.size() < kLeastPatternRepeats) return 0;
  std::vector<size_t> distances;
  for (size_t at = 1 + places.size() / 5; at < places.size(); ++at)
    distances.push_back(places[at] - places[at - 1]);
  std::ranges::sort(distances);
  const size_t median = distances[distances.size() / 2];
  const auto near = std::ranges::count_if(
      distances, [&](size_t each) { return 10 * each >= 9 * median && 10 * each <= 11 * median; });
  return 5 * near >= 4 * std::ssize(distances) ? median : 0;
}

// Layers repeat inside a step, so the longest regular distance is the step's.
LaunchPattern pattern_of(std::vector<Kernel>& kernels) {
  std::ranges::stable_sort(kernels, {}, &Kernel::begin);
  LaunchPattern best;
  std::pair<size_t, size_t> best_rank;
  for (const size_t length : {size_t{1}, RecentKernels::kLongest}) {
    RecentKernels recent;
    std::vector<uint32_t> names;
    std::unordered_map<uint64_t, std::vector<size_t>> places;
    for (const Kernel& kernel : kernels) {
      if (!recent.add(kernel.name, kernel.correlation)) continue;
      places[recent.hash(length)].push_back(names.size());
      names.push_back(kernel.name);
    }
    const size_t to_beat = best_rank.first + best_rank.first / 4;
    for (const auto& [hash, each] : places) {
      const size_t distance = regular_distance(each);
      const std::pair rank(distance, SIZE_MAX - each[0]);
      if (distance <= to_beat || 2 * distance * each.size() < names.size() || rank <= best_rank) continue;
      best = {length, hash, names[each[0]]};
      best_rank = rank;
    }
  }
  return best;
}

}  // namespace

std::string find_step_range(store::TraceFile& file, const FileSlice& slice, store::BlockReader& reader) {
  uint64_t rows = 0;
  const std::vector<const store::Block*> blocks = needed_blocks(file, slice, rows);
  const size_t stride = rows / kSampledRows + 1;
  std::map<std::pair<uint32_t, uint32_t>, Repeats> by_text;
  std::vector<uint64_t> work_times;
  uint64_t spare_rows = kSampledRows;
  for (size_t index = 0; index < blocks.size(); ++index) {
    const store::BlockHeader& header = blocks[index]->header;
    // A range is written when it ends, so a long one makes its block begin before the one ahead of it.
    const bool has_long_range =
        index != 0 && header.begin_ns < blocks[index - 1]->header.begin_ns && spare_rows >= header.rows;
    const bool is_sampled = index % stride == 0;
    if (!is_sampled && !has_long_range) continue;
    if (!is_sampled) spare_rows -= header.rows;
    const auto add_range = [&](const Range& range) {
      const bool is_long = has_long_range && range.begin.value < blocks[index - 1]->header.begin_ns;
      if (!range.end || range.kind == RangeKind::kMark || !slice.keeps(range) || (!is_sampled && !is_long))
        return;
      Repeats& repeats = by_text[{range.process, range.name.id}];
      ++repeats.count;
      repeats.covered_ns +=
          static_cast<double>(duration_of(range)) * static_cast<double>(is_long ? 1 : stride);
      repeats.span.widen({range.begin.value, range.end.value});
    };
    const auto add_work = [&](const Dispatch& kernel) {
      if (is_sampled && kernel.begin && slice.keeps(kernel)) work_times.push_back(kernel.begin.value);
    };
    reader.read(file, *blocks[index], Overloaded{add_range, add_work});
  }
  std::ranges::sort(work_times);

  std::map<std::pair<uint32_t, std::string>, Repeats> by_name;
  for (const auto& [key, part] : by_text) {
    Repeats& whole = by_name[{key.first, without_numbers(file.text({key.second}))}];
    whole.count += part.count;
    whole.covered_ns += part.covered_ns;
    whole.span.widen(part.span);
  }
  std::pair<double, std::string> best;
  for (const auto& [key, repeats] : by_name) {
    if (const double value = fitness(key.second, repeats, work_times); value > best.first)
      best = {value, key.second};
  }
  return best.second;
}

std::map<uint32_t, LaunchPattern> find_launch_patterns(store::TraceFile& file, const FileSlice& slice,
                                                       store::BlockReader& reader, FileNames& names) {
  uint64_t rows = 0;
  std::vector<const store::Block*> blocks = needed_blocks(file, slice, rows);
  std::erase_if(blocks, [](const store::Block* block) { return block->header.device_begin_ns == 0; });
  std::map<uint32_t, std::vector<Kernel>> kernels;
  uint64_t count = 0;
  // Of a long run, a stretch from the middle.
  for (size_t index = rows > 4 * kSampledRows ? blocks.size() / 3 : 0;
       index < blocks.size() && count < kSampledRows; ++index) {
    reader.read(file, *blocks[index], [&](const Dispatch& kernel) {
      if (!kernel.begin || !slice.keeps(kernel)) return;
      kernels[kernel.process].push_back(
          {kernel.begin.value, kernel.correlation, names.plain(kernel.name).number});
      ++count;
    });
  }
  std::map<uint32_t, LaunchPattern> patterns;
  for (auto& [process, each] : kernels) patterns[process] = pattern_of(each);
  return patterns;
}

}  // namespace gputap::analysis
