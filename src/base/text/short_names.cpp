#include "base/text/short_names.h"

#include <algorithm>
#include <cctype>
#include <functional>
#include <numeric>
#include <set>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <utility>

namespace gputap {
namespace {

constexpr std::string_view kGap = "..";

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) == 0x80; }
bool is_of_word(char byte) {
  return std::isalnum(static_cast<unsigned char>(byte)) != 0 || (byte & 0x80) != 0;
}
bool is_of_identifier(char byte) { return is_of_word(byte) || byte == '_'; }

// Parts of a text, with a mark for each gap, that never grow past a width.
class Excerpt {
 public:
  Excerpt(std::string_view text, size_t width) : text_(text), width_(width) {}

  // Adds the whole characters from `begin` to `end`, if they fit. Gives the bytes that were too many.
  size_t excess_of_keeping(size_t begin, size_t end) {
    while (begin > 0 && begin < text_.size() && continues_character(text_[begin])) --begin;
    while (end < text_.size() && continues_character(text_[end])) ++end;
    const auto [part, is_new] = parts_.emplace(begin, std::min(end, text_.size()));
    if (!is_new) return 0;
    const size_t excess = std::max(text().size(), width_) - width_;
    if (excess != 0) parts_.erase(part);
    return excess;
  }

  bool keep(size_t begin, size_t end) { return excess_of_keeping(begin, end) == 0; }

  bool keep_around(size_t at, bool (*belongs)(char)) {
    size_t begin = at;
    size_t end = at + 1;
    while (begin > 0 && belongs(text_[begin - 1])) --begin;
    while (end < text_.size() && belongs(text_[at]) && belongs(text_[end])) ++end;
    return keep(begin, end);
  }

  // Up to `most` bytes of the beginning, or of the end.
  void keep_edge(size_t most, bool is_end) {
    for (size_t size = std::min(most, text_.size()), excess = 1; size != 0 && excess != 0;
         size -= std::min(size, excess)) {
      const size_t begin = is_end ? text_.size() - size : 0;
      excess = excess_of_keeping(begin, begin + size);
    }
  }

  std::string text() const {
    std::string result;
    size_t done = 0;
    const auto add = [&](size_t begin, size_t end) {
      if (begin > done + kGap.size()) {
        result += kGap;
        done = begin;
      }
      if (end > done) result += text_.substr(done, end - done);
      done = std::max(done, end);
    };
    for (const auto& [begin, end] : parts_) add(begin, end);
    add(text_.size(), text_.size());
    return result;
  }

 private:
  std::string_view text_;
  size_t width_;
  std::set<std::pair<size_t, size_t>> parts_;
};

// A place where a text parts from others.
struct Fork {
  size_t at;
  // Of the texts that were alike up to there, the share that still is.
  float share_left;
};
// For each text.
using Forks = std::vector<std::vector<Fork>>;

// Walks down the trie of the texts in `among`. Each gets no more forks than `most`.
void find_forks(std::span<const std::string> texts, std::span<size_t> among, size_t most, Forks& forks) {
  std::ranges::sort(among, {}, [&](size_t index) -> const std::string& { return texts[index]; });
  for (std::vector<std::span<size_t>> pending{among}; !pending.empty();) {
    const std::span<size_t> group = pending.back();
    pending.pop_back();
    if (group.size() < 2) continue;
    const std::string& first = texts[group.front()];
    const auto fork =
        static_cast<size_t>(std::ranges::mismatch(first, texts[group.back()]).in1 - first.begin());
    for (auto from = group.begin(); from != group.end();) {
      const auto to = std::find_if(from + 1, group.end(), [&](size_t index) {
        return texts[*from].size() == fork || texts[index][fork] != texts[*from][fork];
      });
      pending.emplace_back(from, to);
      const float share_left = static_cast<float>(to - from) / static_cast<float>(group.size());
      for (; from != to; ++from) {
        if (forks[*from].size() < most) forks[*from].push_back({fork, share_left});
      }
    }
  }
}

std::string excerpt_of(std::string_view text, std::span<const Fork> forks, size_t width, bool is_end_kept) {
  Excerpt excerpt(text, width);
  // From what is most needed to what is only pleasant.
  excerpt.keep_edge(width / 4, is_end_kept);
  for (const Fork& fork : forks) {
    if (!excerpt.keep_around(fork.at, is_of_word) && !excerpt.keep(fork.at, fork.at + 3))
      excerpt.keep(fork.at, fork.at + 1);
  }
  for (const Fork& fork : forks) excerpt.keep_around(fork.at, is_of_identifier);
  excerpt.keep_edge(width, is_end_kept);
  return excerpt.text();
}

// The places of the texts that occur more than once, by text.
std::vector<std::vector<size_t>> repeats(std::span<const std::string> texts) {
  std::unordered_map<std::string_view, std::vector<size_t>> places;
  for (size_t index = 0; index < texts.size(); ++index) places[texts[index]].push_back(index);
  std::vector<std::vector<size_t>> groups;
  for (auto& [text, group] : places) {
    if (group.size() > 1) groups.push_back(std::move(group));
  }
  return groups;
}

// Each name as `fit` gives it, or where that is another's too, its excerpt.
std::vector<std::string> telling_names(std::span<const std::string> names, size_t width,
                                       ShortNames::Fit fit) {
  std::vector<std::string> shorts;
  for (const std::string& name : names) shorts.push_back(fit(name, width));
  std::vector<std::vector<size_t>> groups = repeats(shorts);
  if (groups.empty()) return shorts;

  std::vector<std::string> texts;
  for (const std::string& name : names) texts.push_back(bare_name(name));
  // These differ only in their namespaces or parameters.
  for (const std::vector<size_t>& overloads : repeats(texts)) {
    for (const size_t index : overloads) texts[index] = without_return_type(names[index]);
  }
  std::vector<size_t> all(names.size());
  std::iota(all.begin(), all.end(), 0);
  Forks from_all(names.size());
  find_forks(texts, all, width, from_all);
  Forks from_group(names.size());
  for (std::vector<size_t>& group : groups) {
    find_forks(texts, group, width, from_group);
    for (const size_t index : group) {
      std::vector<Fork>& forks = from_group[index];
      std::ranges::stable_sort(forks, {}, &Fork::share_left);
      // What told it from the other groups comes second, from the nearest of them outwards.
      forks.insert(forks.end(), from_all[index].rbegin(), from_all[index].rend());
      if (names[index].size() > width)
        shorts[index] = excerpt_of(texts[index], forks, width, shorts[index].starts_with("..."));
    }
  }
  return shorts;
}

std::string with_hash(std::string_view text, std::string_view name, size_t digits, size_t width) {
  constexpr std::string_view kDigits = "0123456789abcdefghijklmnopqrstuvwxyz";
  std::string hash = "~";
  for (size_t bits = std::hash<std::string_view>()(name); hash.size() <= digits; bits /= kDigits.size())
    hash += kDigits[bits % kDigits.size()];
  size_t kept = std::min(text.size(), width - std::min(width, hash.size()));
  while (kept > 0 && ((kept < text.size() && continues_character(text[kept])) || text[kept - 1] == '.'))
    --kept;
  return std::string(text.substr(0, kept)) + hash;
}

std::vector<std::string> distinct_names(std::span<const std::string> names, size_t width,
                                        ShortNames::Fit fit) {
  constexpr size_t kLeastDigits = 3;
  std::vector<std::string> shorts = telling_names(names, width, fit);
  std::vector<size_t> alike;
  for (const std::vector<size_t>& group : repeats(shorts))
    alike.insert(alike.end(), group.begin(), group.end());
  std::erase_if(alike, [&](size_t index) { return names[index].size() <= width; });
  if (alike.empty()) return shorts;

  std::ranges::sort(alike);
  // The hash takes the place of an excerpt's last dots.
  const std::vector<std::string> stems =
      telling_names(names, width - std::min(width, kLeastDigits + 1 - kGap.size()), fit);
  std::unordered_set<std::string> taken(shorts.begin(), shorts.end());
  for (const size_t index : alike) {
    for (size_t digits = kLeastDigits; !taken.insert(shorts[index]).second; ++digits)
      shorts[index] = with_hash(stems[index], names[index], digits, width);
  }
  return shorts;
}

}  // namespace

ShortNames::ShortNames(std::vector<std::string> names, size_t width, Fit fit)
    : names_(std::move(names)), width_(width), fit_(fit) {
  std::ranges::sort(names_);
  names_.erase(std::unique(names_.begin(), names_.end()), names_.end());
}

std::string ShortNames::of(std::string_view name, size_t room) const {
  const size_t width = std::min(room, width_);
  const auto found = std::lower_bound(names_.begin(), names_.end(), name);
  if (name.size() <= width || found == names_.end() || *found != name) return fit_(name, width);
  std::vector<std::string>& shorts = by_width_[width];
  if (shorts.empty()) shorts = distinct_names(names_, width, fit_);
  return shorts[static_cast<size_t>(found - names_.begin())];
}

}  // namespace gputap
