#include "page/packed_timeline.h"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <bit>
#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <map>
#include <new>
#include <numeric>
#include <set>

namespace gputap::page {
namespace {

using timeline::kLatestTime;
using timeline::RowReader;
using timeline::Run;
using trace::Interval;

constexpr size_t kMostPackedBytes = 7'000'000;
constexpr uint64_t kMostSlices = 1'200'000;
// Of those that no summary shows, and that a search should find all the same.
constexpr size_t kMostRareLabels = 4000;

std::string deflated_base64(const std::string& text) {
  uLongf size = compressBound(text.size());
  std::string bytes(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(bytes.data()), &size, reinterpret_cast<const Bytef*>(text.data()),
                text.size(), 5) != Z_OK)
    throw std::bad_alloc();
  namespace iterators = boost::archive::iterators;
  using Base64 = iterators::base64_from_binary<iterators::transform_width<const char*, 6, 8>>;
  return {Base64(bytes.data()), Base64(bytes.data() + size)};
}

class Packer {
 public:
  Packer(const model::Model& model, const Indexes& indexes) : model_(model), indexes_(indexes) {
    for (const timeline::Index* index : indexes) time_.widen(index->time());
    time_.end += 1;
  }

  uint64_t count_in(Interval time) const {
    uint64_t count = 0;
    for_each_row([&](size_t at, const timeline::format::Row& row) {
      std::vector<Run> runs;
      RowReader(*indexes_[at], row).draw(time, 2 * kLatestTime, runs);
      for (const Run& run : runs) count += run.count;
    });
    return count;
  }

  std::string pack(const std::vector<Interval>& favoured, uint64_t most) {
    const bool is_whole = count_in(time_) <= most;
    const std::vector<Interval> exact = is_whole ? std::vector{time_} : fitted(favoured, most / 3);
    const uint64_t most_in_row = is_whole ? UINT64_MAX : share_of_a_row(most / 3);
    const uint64_t column_ns = std::bit_ceil(time_.ns() / most_in_row + 1);
    std::string rows = "{";
    labels_.clear();
    for_each_row([&](size_t at, const timeline::format::Row& row) {
      const timeline::Index& index = *indexes_[at];
      const std::vector<Run> runs =
          draw(RowReader(index, row), exact, index.slice_count(row) <= most_in_row ? 1 : column_ns);
      rows += fmt::format("\"{}\":", shared_id(static_cast<uint64_t>(&row - index.rows().data()), at));
      append_runs(rows, runs, at, is_curve(row.kind));
      rows += ',';
      if (is_curve(row.kind)) return;
      for (const Run& run : runs) labels_.insert(shared_id(run.label, at));
    });
    rows += "\"\":[]}";
    Json rest{{"layout", layout_json(indexes_)}, {"is_whole", is_whole}};
    rest["exact"] = report::list_of(exact, [](Interval each) { return Json::array({each.begin, each.end}); });
    rest["rare"] = rare_json();
    rest["labels"] = labels_json();
    rest["excerpts"] = report::list_of(exact, [&](Interval each) { return described(each); });
    return deflated_base64(
        fmt::format("{{\"rows\":{},{}", rows, std::string_view(report::dump(rest, -1)).substr(1)));
  }

 private:
  void for_each_row(const auto& visit) const {
    for (size_t at = 0; at < indexes_.size(); ++at) {
      for (const timeline::format::Row& row : indexes_[at]->rows()) visit(at, row);
    }
  }

  // In order, and apart.
  std::vector<Interval> fitted(std::vector<Interval> wanted, uint64_t most) const {
    if (wanted.empty()) wanted = {{time_.begin + time_.ns() / 2, time_.end}};
    for (size_t at = 0; at < wanted.size(); ++at) {
      Interval& each = wanted[at];
      const uint64_t share = at == 0 && wanted.size() > 1 ? most / 2 : most / (wanted.size() - at);
      while (each.ns() > 1 && count_in(each) > share) each.end -= (each.ns() + 3) / 4;
      most -= std::min(most, count_in(each));
    }
    std::ranges::sort(wanted, {}, &Interval::begin);
    std::vector<Interval> merged;
    for (const Interval& each : wanted) {
      !merged.empty() && merged.back().touches(each) ? merged.back().widen(each) : merged.push_back(each);
    }
    return merged;
  }

  // What rows that need less leave over goes to the others.
  uint64_t share_of_a_row(uint64_t most) const {
    std::vector<uint64_t> counts;
    for_each_row([&](size_t at, const timeline::format::Row& row) {
      counts.push_back(indexes_[at]->slice_count(row));
    });
    std::ranges::sort(counts);
    size_t at = 0;
    for (; at + 1 < counts.size() && counts[at] <= most / (counts.size() - at); ++at) most -= counts[at];
    return std::max<uint64_t>(most / (counts.size() - at), 1);
  }

  static std::vector<Run> draw(RowReader reader, const std::vector<Interval>& exact, uint64_t column_ns) {
    std::vector<Run> runs;
    uint64_t time = 0;
    for (const Interval& each : exact) {
      reader.draw({time, each.begin}, column_ns, runs);
      reader.draw(each, 1, runs);
      time = each.end;
    }
    reader.draw({time, UINT64_MAX}, column_ns, runs);
    return runs;
  }

  // The row, begin, duration and label of the first of each.
  Json rare_json() {
    std::vector<uint64_t> slices;
    for_each_row([&](size_t at, const timeline::format::Row& row) {
      const timeline::Index& index = *indexes_[at];
      RowReader reader(index, row);
      for (const timeline::format::Use& use : index.uses(row)) {
        if (slices.size() >= 4 * kMostRareLabels || !labels_.insert(shared_id(use.label, at)).second)
          continue;
        const Interval time{static_cast<uint64_t>(std::countr_zero(use.parts)) * index.part_ns(), UINT64_MAX};
        if (const auto first =
                reader.find(time, false, [&](timeline::LabelId label) { return label == use.label; }))
          slices.insert(slices.end(), {shared_id(static_cast<uint64_t>(&row - index.rows().data()), at),
                                       first->begin, first->ns(), shared_id(use.label, at)});
      }
    });
    return slices;
  }

  // Each with how many slices have it. A parent's id is the lower.
  Json labels_json() {
    std::map<uint64_t, uint64_t> counts;
    for_each_row([&](size_t at, const timeline::format::Row& row) {
      for (const timeline::format::Use& use : indexes_[at]->uses(row)) {
        if (row.kind != timeline::TrackKind::kCollectives && labels_.contains(shared_id(use.label, at)))
          counts[shared_id(use.label, at)] += use.count;
      }
    });
    Json list = Json::array();
    while (!labels_.empty()) {
      const uint64_t id = labels_.extract(std::prev(labels_.end())).value();
      Json label = label_json(indexes_, id, kMaxNameBytes);
      if (const auto parent = label.back().get<uint64_t>(); parent != 0) labels_.insert(parent);
      label.push_back(counts[id]);
      list.push_back(std::move(label));
    }
    return list;
  }

  Json described(Interval time) const {
    const timeline::Excerpt excerpt =
        timeline::read_excerpt(model_, arithmetic_, {timeline::on_axis(model_.trace(), time)}, unfinished_);
    std::vector<uint32_t> all(excerpt.events.size());
    std::iota(all.begin(), all.end(), 0);
    std::ranges::stable_sort(all, {}, [&](uint32_t at) { return excerpt.events[at].time.begin; });
    return excerpt_json(model_, arithmetic_, *indexes_[0], excerpt, all, false);
  }

  const model::Model& model_;
  model::Arithmetic arithmetic_{model_};
  std::vector<Launch> unfinished_ = model_.trace().unfinished();
  Indexes indexes_;
  Interval time_ = trace::kNoTime;
  std::set<uint64_t> labels_;
};

}  // namespace

std::string pack_timeline(const model::Model& model, const Indexes& indexes,
                          const std::vector<Interval>& favoured) {
  Packer packer(model, indexes);
  for (uint64_t most = kMostSlices;; most /= 2) {
    std::string packed = packer.pack(favoured, most);
    if (packed.size() <= kMostPackedBytes || most < kMostSlices / 16) return packed;
  }
}

}  // namespace gputap::page
