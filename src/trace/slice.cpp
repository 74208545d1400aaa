#include "trace/slice.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "trace/range_names.h"
#include "trace/row_finder.h"
#include "trace/scan.h"

namespace gputap::trace {
namespace {

uint64_t saturating_sum(uint64_t a, uint64_t b) { return a + std::min(b, UINT64_MAX - a); }

bool is_open_at(const std::vector<Interval>& spans, uint64_t time) {
  const auto after = std::ranges::upper_bound(spans, time, {}, &Interval::begin);
  return after != spans.begin() && (time < after[-1].end || time == after[-1].begin);
}

}  // namespace

// For one thread.
class Slice::Test {
 public:
  explicit Test(const Slice& slice)
      : slice_(slice), calls_(slice.trace_, kTableId<Call>), dispatches_(slice.trace_, kTableId<Dispatch>) {}

  template <class Record>
  bool keeps(const Record& record) {
    if constexpr (InspectionPart<Record>) {
      return slice_.inspections_.contains(inspection_key(record));
    } else {
      return std::is_same_v<Record, LaunchEnd> ||
             (slice_.is_in_window(record) && (slice_.ranges_.empty() || is_in_range(record)));
    }
  }

 private:
  // It is of no process, so any one's range keeps it.
  bool is_in_range(const Telemetry& sample) {
    return std::ranges::any_of(slice_.ranges_, [&](const auto& range) {
      return is_open_at(range.second, sample.begin.value + duration_of(sample) / 2);
    });
  }

  template <class Record>
  bool is_in_range(const Record& record) {
    const auto range = slice_.ranges_.find(record.process);
    return range != slice_.ranges_.end() && is_open_at(range->second, time_of_cause(record));
  }

  // Without a call to go by, its own time decides.
  template <class Record>
  uint64_t time_of_cause(const Record& record) {
    if constexpr (TypeList<Counter, CounterInstance, Inspection>::kContains<Record>) {
      if (const std::byte* dispatch = dispatches_.find(dispatch_key(record, record.dispatch)))
        return time_of_cause(row_as<Dispatch>(dispatch));
    } else if constexpr (DeviceWork<Record> || TypeList<Barrier, Collective>::kContains<Record>) {
      if (const std::byte* call = calls_.find(call_key(record))) return row_as<Call>(call).begin.value;
    }
    return begin_of(record);
  }

  const Slice& slice_;
  RowFinder calls_;
  RowFinder dispatches_;
};

Slice::Slice(const Trace& trace, const Selection& selection) : trace_(trace) {
  const TimeAxis& axis = trace.axis();
  if (selection.from_ns > axis.end_ns - axis.begin_ns) {
    throw std::runtime_error(fmt::format("--from is past the end of the trace, which lasts {:g} s",
                                         static_cast<double>(axis.end_ns - axis.begin_ns) / 1e9));
  }
  window_ = {selection.from_ns != 0 ? axis.begin_ns + selection.from_ns : 0,
             saturating_sum(axis.begin_ns, selection.to_ns)};
  for (const Inspection& each : trace.all<Inspection>()) {
    if (is_in_window(each)) inspected_.widen({begin_of(each), end_of(each)});
  }
}

void Slice::narrow_to_range(std::string_view name) {
  // As the report shows it, with or without its domain.
  const RangeNames names(trace_);
  const auto is_named = [&](const Range& range) {
    const std::string domain = range.domain ? fmt::format("{}: ", trace_.string(range.domain)) : "";
    return names.is_meant(range.name, name) || (range.domain && name.starts_with(domain) &&
                                                names.is_meant(range.name, name.substr(domain.size())));
  };
  scan<Range>(trace_, {}, [&](const Range& range) {
    if (!is_named(range)) return;
    std::vector<Interval>& spans = ranges_[range.process];
    if (spans.empty() || range.begin.value > spans.back().end) spans.push_back({range.begin.value, 0});
    spans.back().end = std::max(spans.back().end, end_of(range));
  });
  if (ranges_.empty())
    throw std::runtime_error(fmt::format("no range is named \"{}\"; `gputap report` lists them", name));
}

void Slice::cut(std::vector<Inspection>& inspections, std::vector<Attachment>& attachments) {
  Test test(*this);
  std::set<JoinKey> left_out;
  for (const Inspection& each : inspections) {
    if (test.keeps(each)) {
      inspections_.insert(inspection_key(each));
    } else {
      left_out.insert({each.process, each.backend, each.dispatch});
    }
  }
  std::erase_if(inspections,
                [&](const Inspection& each) { return !inspections_.contains(inspection_key(each)); });
  std::erase_if(attachments, [&](const Attachment& piece) {
    return piece.kind == AttachmentKind::kThreadTrace &&
           left_out.contains({piece.process, Backend::kHsa, piece.owner});
  });
}

bool Slice::needs(const store::BlockHeader& header, uint64_t shift_ns) const {
  const Interval time{header.begin_ns + shift_ns, header.end_ns + shift_ns};
  return header.begin_ns == 0 || time.touches(window_) || (inspected_ != kNoTime && time.touches(inspected_));
}

bool Slice::keeps(const Allocation& allocation) const { return Test(*this).keeps(allocation); }

void Slice::filter(TableId table, std::vector<Rows::Entry>& rows) const {
  Test test(*this);
  Events::any([&]<class Record>(std::type_identity<Record> /*type*/) {
    if (table != kTableId<Record>) return false;
    std::erase_if(rows, [&](const Rows::Entry& entry) { return !test.keeps(row_as<Record>(entry.row)); });
    return true;
  });
}

}  // namespace gputap::trace
