#include "import/separate_runs.h"

#include <algorithm>
#include <map>

#include "base/system.h"

namespace gputap::formats {
namespace {

// Between the end of one rank and the start of another, where no launcher names their job.
constexpr uint64_t kLongestPause = kSecond * 60 * 15;

// Recordings that are known so far to be of one run.
class RunPart {
 public:
  RunPart(size_t place, const store::RunFacts& facts)
      : members_{place}, begin_(facts.begin_ns), end_(facts.end_ns), job_(facts.job), ranks_(facts.ranks) {
    if (ranks_[0].numbers == ranks_[1].numbers) ranks_[0].numbers.clear();
    if (!facts.path.empty()) commands_[facts.path] = facts.command;
  }

  uint64_t begin() const { return begin_; }
  std::vector<size_t>& members() { return members_; }

  void absorb(const RunPart& later) {
    members_.insert(members_.end(), later.members_.begin(), later.members_.end());
    end_ = std::max(end_, later.end_);
    commands_.insert(later.commands_.begin(), later.commands_.end());
    for (size_t level = 0; level < ranks_.size(); ++level) {
      ranks_[level].numbers.insert(later.ranks_[level].numbers.begin(), later.ranks_[level].numbers.end());
      if (!ranks_[level].size) ranks_[level].size = later.ranks_[level].size;
    }
  }

  // Each of these three says whether `later` joins this part, or nothing where an older part may be asked.

  std::optional<bool> runs_with(const RunPart& later) const {
    if (later.job_ != job_ || later.begin_ > end_) return std::nullopt;
    const std::optional<bool> fits = has_room_for(later);
    if (fits.value_or(false)) return true;
    // All that a batch script starts inherits its rank 0.
    const bool may_repeat_rank = !job_.empty() && !shares_path_with(later);
    if ((!fits || may_repeat_rank) && began_with(later)) return true;
    return std::nullopt;
  }

  std::optional<bool> is_continued_by(const RunPart& later) const {
    const std::optional<bool> fits = has_room_for(later);
    if (later.job_ != job_ || !fits) return std::nullopt;
    return *fits && (!job_.empty() || later.begin_ <= end_ + kLongestPause);
  }

  // A job whose hosts are launched one by one has another name on each.
  std::optional<bool> spans_launchers_with(const RunPart& later) const {
    if (later.job_ == job_ || later.begin_ > end_) return std::nullopt;
    return has_room_for(later).value_or(false) ? std::optional(true) : std::nullopt;
  }

 private:
  // Nothing where their ranks cannot be compared.
  std::optional<bool> has_room_for(const RunPart& other) const {
    std::optional<bool> fits;
    for (size_t level = 0; level < ranks_.size(); ++level) {
      const auto& [ours, size] = ranks_[level];
      const auto& [theirs, their_size] = other.ranks_[level];
      if (size && their_size && size != their_size) return false;
      if (ours.empty() || theirs.empty()) continue;
      const auto is_taken = [&taken = ours](uint32_t rank) { return taken.contains(rank); };
      fits = fits.value_or(false) || std::ranges::none_of(theirs, is_taken);
    }
    return fits;
  }

  bool shares_path_with(const RunPart& other) const {
    return std::ranges::any_of(other.commands_,
                               [&](const auto& each) { return commands_.contains(each.first); });
  }

  // Workers that a script starts have no rank. A rerun beside a hung run begins much later than that did, or
  // asks for the same file with another command.
  bool began_with(const RunPart& later) const {
    for (const auto& [path, command] : later.commands_) {
      if (const auto ours = commands_.find(path); ours != commands_.end() && ours->second != command)
        return false;
    }
    return later.begin_ - begin_ <= std::max(kSecond, (std::min(end_, later.end_) - later.begin_) / 4);
  }

  std::vector<size_t> members_;
  uint64_t begin_;
  uint64_t end_;
  std::string job_;
  std::array<store::RunFacts::Ranks, 2> ranks_;
  // By the path that each was to have.
  std::map<std::string, std::string> commands_;
};

std::vector<RunPart> joined(std::vector<RunPart> parts,
                            std::optional<bool> (RunPart::*takes)(const RunPart&) const) {
  std::vector<RunPart> result;
  for (RunPart& part : parts) {
    std::optional<bool> answer;
    size_t asked = result.size();
    while (asked != 0 && !answer) answer = (result[--asked].*takes)(part);
    if (answer.value_or(false)) {
      result[asked].absorb(part);
    } else {
      result.push_back(std::move(part));
    }
  }
  return result;
}

}  // namespace

std::vector<std::vector<size_t>> separate_runs(std::span<const store::RunFacts> traces) {
  std::vector<RunPart> parts;
  for (const store::RunFacts& facts : traces) parts.emplace_back(parts.size(), facts);
  std::ranges::stable_sort(parts, {}, &RunPart::begin);
  // The surest sign first, so that a rank of a rerun does not fill a gap in the run before.
  for (const auto rule : {&RunPart::runs_with, &RunPart::is_continued_by, &RunPart::spans_launchers_with})
    parts = joined(std::move(parts), rule);
  std::vector<std::vector<size_t>> runs;
  for (; !parts.empty(); parts.pop_back()) runs.push_back(std::move(parts.back().members()));
  return runs;
}

}  // namespace gputap::formats
