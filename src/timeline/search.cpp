#include "timeline/search.h"

#include <algorithm>
#include <string>

#include "base/words.h"

namespace gputap::timeline {
namespace {

bool has_in_order(std::string_view name, const std::vector<std::string_view>& fragments) {
  const std::string text = lower_case(name);
  size_t at = 0;
  for (const std::string_view fragment : fragments) {
    at = text.find(fragment, at);
    if (at == std::string::npos) return false;
    at += fragment.size();
  }
  return true;
}

}  // namespace

Search::Search(const Index& index, std::string_view words)
    : index_(index), counts_(index.label_count()), parts_(index.rows().size()) {
  const std::string lowered = lower_case(words);
  const std::vector<std::string_view> fragments = split(lowered, "*#");
  std::vector<bool> matches(counts_.size());
  for (LabelId id = 1; id < matches.size(); ++id) {
    const Label label = index.label(id);
    matches[id] = has_in_order(label.name, fragments) || has_in_order(label.brief, fragments);
  }
  for (size_t row = 0; row < parts_.size(); ++row) {
    // Their kernels are on the streams too.
    if (index.rows()[row].kind == TrackKind::kCollectives) continue;
    for (const format::Use& use : index.uses(index.rows()[row])) {
      if (use.label >= matches.size() || !matches[use.label]) continue;
      counts_[use.label] += use.count;
      parts_[row] |= use.parts;
    }
  }
}

std::optional<Hit> Search::next(uint64_t time, uint32_t row, bool is_backward) const {
  const auto is_wanted = [&](LabelId label) { return label < counts_.size() && counts_[label] != 0; };
  constexpr uint64_t kLast = format::kParts - 1;
  std::optional<Hit> best;
  for (uint64_t part = std::min(time / index_.part_ns(), kLast); part <= kLast && !best;
       part = is_backward ? part - 1 : part + 1) {
    trace::Interval within{part * index_.part_ns(),
                           part == kLast ? UINT64_MAX : (part + 1) * index_.part_ns()};
    for (uint32_t each = 0; each < parts_.size(); ++each) {
      if ((parts_[each] >> part & 1) == 0) continue;
      const uint64_t edge = time + (each < row ? 1 : 0);
      const trace::Interval own = is_backward ? trace::Interval{within.begin, std::min(within.end, edge)}
                                              : trace::Interval{std::max(within.begin, edge), within.end};
      const std::optional<Slice> found =
          RowReader(index_, index_.rows()[each]).find(own, is_backward, is_wanted);
      if (!found) continue;
      best = {each, *found};
      (is_backward ? within.begin : within.end) = found->begin;
    }
  }
  return best;
}

}  // namespace gputap::timeline
