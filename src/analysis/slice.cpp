#include "analysis/slice.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/overloaded.h"
#include "store/block_reader.h"

namespace gputap::analysis {
namespace {

uint64_t saturating_sum(uint64_t a, uint64_t b) { return a + std::min(b, UINT64_MAX - a); }

// As the report shows it, with or without its domain.
bool is_named(const Range& range, std::string_view wanted, const store::TraceFile& file) {
  const std::string_view name = file.text(range.name);
  return wanted == name || (range.domain && wanted.ends_with(name) &&
                            wanted == fmt::format("{}: {}", file.text(range.domain), name));
}

}  // namespace

FileSlice::FileSlice(store::TraceFile& file, const Selection& selection, uint64_t origin_ns,
                     uint64_t shift_ns)
    : is_whole_(selection.is_whole()), has_range_(selection.range) {
  const auto on_own_clock = [&](uint64_t ns) {
    return std::max(saturating_sum(origin_ns, ns), shift_ns) - shift_ns;
  };
  if (selection.from_ns != 0) from_ = on_own_clock(selection.from_ns);
  to_ = on_own_clock(selection.to_ns);
  if (selection.range) find_ranges(file, *selection.range);
  if (has_found_range()) find_their_work(file);
  if (!is_whole_) find_inspections(file);
}

void FileSlice::find_inspections(store::TraceFile& file) {
  store::BlockReader().read_all(file, store::BlockKind::kMetadata, [&](const Inspection& inspection) {
    if (!keeps(inspection)) return;
    inspections_.insert(inspection_key(inspection));
    inspected_.widen({inspection.begin.value, inspection.end.value});
  });
}

bool FileSlice::needs(const store::BlockHeader& header) const {
  if (header.kind != store::BlockKind::kEvents) return false;
  return is_whole_ || header.begin_ns == 0 ||
         (header.begin_ns < to_ && header.end_ns >= std::max(from_, first_range_)) ||
         (header.begin_ns <= inspected_.end && header.end_ns >= inspected_.begin);
}

bool FileSlice::InRange::is_open_at(uint64_t time) const {
  const auto after = std::upper_bound(spans.begin(), spans.end(), std::pair(time, UINT64_MAX));
  return after != spans.begin() && (time < after[-1].second || time == after[-1].first);
}

bool FileSlice::is_in_range(const Telemetry& sample) const {
  return std::ranges::any_of(ranges_, [&](const auto& range) {
    return range.second.is_open_at(sample.begin.value + duration_of(sample) / 2);
  });
}

void FileSlice::find_ranges(store::TraceFile& file, std::string_view name) {
  first_range_ = UINT64_MAX;
  store::BlockReader().read_all(file, store::BlockKind::kEvents, [&](const Range& range) {
    if (!is_named(range, name, file)) return;
    ranges_[range.process].spans.emplace_back(range.begin.value, end_of(range));
    first_range_ = std::min(first_range_, range.begin.value);
  });
  for (auto& [process, range] : ranges_) {
    std::sort(range.spans.begin(), range.spans.end());
    auto last = range.spans.begin();
    for (const auto& span : range.spans) {
      if (span.first > last->second) *++last = span;
      last->second = std::max(last->second, span.second);
    }
    range.spans.erase(last + 1, range.spans.end());
  }
}

void FileSlice::find_their_work(store::TraceFile& file) {
  store::BlockReader reader;
  reader.read_all(file, store::BlockKind::kEvents, [&](const Call& call) {
    const auto range = ranges_.find(call.process);
    if (range != ranges_.end() && range->second.is_open_at(call.begin.value))
      range->second.calls.add(call.backend, call.correlation);
  });
  bool needs_ids = false;
  reader.read_all(file, store::BlockKind::kMetadata,
                  Overloaded{[&](const CounterInfo&) { needs_ids = true; },
                             [&](const Inspection&) { needs_ids = true; }});
  if (!needs_ids) return;
  reader.read_all(file, store::BlockKind::kEvents, [&](const Dispatch& dispatch) {
    if (keeps(dispatch)) ranges_[dispatch.process].dispatches.add(dispatch.backend, dispatch.id);
  });
}

std::vector<FileSlice> cut_slices(std::span<store::TraceFile> files, const TimeAxis& axis,
                                  const Selection& selection) {
  if (selection.from_ns > axis.end_ns - axis.begin_ns) {
    throw std::runtime_error(fmt::format("--from is past the end of the trace, which lasts {:g} s",
                                         static_cast<double>(axis.end_ns - axis.begin_ns) / 1e9));
  }
  std::vector<FileSlice> slices;
  for (size_t index = 0; index < files.size(); ++index)
    slices.emplace_back(files[index], selection, axis.begin_ns, axis.shifts[index]);
  if (selection.range && std::ranges::none_of(slices, &FileSlice::has_found_range)) {
    throw std::runtime_error(
        fmt::format("no range is named \"{}\"; `gputap report` lists them", *selection.range));
  }
  return slices;
}

}  // namespace gputap::analysis
