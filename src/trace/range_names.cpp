#include "trace/range_names.h"

#include <algorithm>
#include <array>
#include <bit>
#include <boost/unordered/unordered_flat_set.hpp>
#include <span>

#include "trace/name_ids.h"
#include "trace/scan.h"

namespace gputap::trace {
namespace {

// So many numbers in one place are running ones, if each is used about once.
constexpr size_t kManyNumbers = 1000;
// No network has so many layers.
constexpr size_t kCountlessNumbers = 10'000;
constexpr size_t kManyShortHexIds = 64;
// Names that people make up do not end in so many ways at one length. Hexadecimal ids cannot.
constexpr int kManyLastCharacters = 20;
constexpr uint64_t kFewUses = 4;

// A name that is being read from left to right.
struct PartlyRead {
  StringId name;
  // By one process, since every rank has its own `iteration 7`.
  uint32_t uses = 0;
  uint32_t process = UINT32_MAX;
  uint32_t offset = 0;
  // Of the piece that was read last.
  uint32_t piece_length = 0;
  bool had_id = false;
};

std::vector<PartlyRead> used_names(const Trace& trace) {
  std::vector<PartlyRead> all(trace.string_count());
  const auto note = [&](StringId name, uint32_t process) {
    PartlyRead& each = all[name.id];
    if (process < each.process) each = {.name = name, .process = process};
    each.uses += process == each.process && each.uses != UINT32_MAX ? 1 : 0;
  };
  for_each_row<Range>(trace, [&](const Range& range) { note(range.name, range.process); });
  for (const Frame& frame : trace.all<Frame>()) {
    if (frame.kind == FrameKind::kRange) note(frame.function, frame.process);
  }
  std::erase_if(all, [](const PartlyRead& each) { return !each.name; });
  return all;
}

// The tokens that follow one beginning, and which of them are ids.
class NextTokens {
 public:
  // PyTorch's emit_nvtx numbers every operator.
  explicit NextTokens(std::string_view beginning)
      : is_counter_(beginning.ends_with(" op_id = ") || beginning.ends_with(" seq = ")) {}

  void add(const Token& token, uint32_t uses) {
    if (token.is_decimal) decimal_.add(token, uses);
    if (token.is_hex && !token.is_decimal) lettered_.add(token, uses);
    if (token.is_hex && (token.is_jumbled || token.looks_like_hex_id())) {
      shortest_hex_ = std::min(shortest_hex_, token.text.size());
      ++(token.looks_like_hex_id() ? hex_ids_ : short_hex_ids_);
    } else if (token.is_jumbled && token.text.size() < by_length_.size()) {
      Jumbled& jumbled = by_length_[token.text.size()];
      jumbled.last_characters |= uint64_t{1} << (token.text.back() % 64);
      ++jumbled.names;
      jumbled.uses += uses;
    }
  }

  bool is_id(const Token& token, uint32_t uses) const {
    return token.is_uuid_or_address || (token.is_decimal && (is_counter_ || has_running_numbers())) ||
           (token.is_hex && has_hex_ids() && (token.is_decimal || has_length_of_hex_id(token))) ||
           is_like_jumbled_ids(token, uses);
  }

 private:
  struct Values {
    void add(const Token& token, uint32_t name_uses) {
      ++names;
      uses += name_uses;
      if (distinct.size() < kCountlessNumbers) distinct.insert(token.text);
    }

    uint64_t names = 0;
    uint64_t uses = 0;
    boost::unordered_flat_set<std::string_view, std::hash<std::string_view>> distinct;
  };

  struct Jumbled {
    // A bit for each, which digits share with some letters.
    uint64_t last_characters = 0;
    uint64_t names = 0;
    uint64_t uses = 0;
  };

  bool has_running_numbers() const {
    return decimal_.distinct.size() >=
           (decimal_.uses < kFewUses * decimal_.names ? kManyNumbers : kCountlessNumbers);
  }

  bool has_hex_ids() const {
    const uint64_t ids = hex_ids_ + (lettered_.distinct.size() >= kManyShortHexIds ? short_hex_ids_ : 0);
    return ids != 0 && 6 * ids >= decimal_.names + lettered_.names;
  }

  // `fc1` is none of the ids around it, unless they count up from 0.
  bool has_length_of_hex_id(const Token& token) const {
    return shortest_hex_ == 2 || token.text.size() >= std::min<size_t>(shortest_hex_, 6);
  }

  // In base 62, `prefetch` could be one, but it would not be used so much more than the others.
  bool is_like_jumbled_ids(const Token& token, uint32_t uses) const {
    if (token.text.size() >= by_length_.size()) return false;
    const Jumbled& jumbled = by_length_[token.text.size()];
    return std::popcount(jumbled.last_characters) >= kManyLastCharacters &&
           uses <= kFewUses * (jumbled.uses / jumbled.names);
  }

  bool is_counter_;
  Values decimal_;
  // Hexadecimal, and not decimal.
  Values lettered_;
  uint64_t hex_ids_ = 0;
  uint64_t short_hex_ids_ = 0;
  size_t shortest_hex_ = SIZE_MAX;
  std::array<Jumbled, 65> by_length_{};
};

// The length of a word that has a number or an id glued to it, as `layer12` and `req9f3a` have. Else 0.
size_t stem_length(const Token& token) {
  const std::string_view text = token.text;
  const size_t stem = text.find_last_not_of(token.is_hex ? "0123456789" : "0123456789abcdef") + 1;
  return stem != text.size() && (token.has_digit || text.size() - stem >= 4) ? stem : 0;
}

// Parts the names piece by piece, until each part is one name, or several that differ only in their ids.
class NameGrouper {
 public:
  explicit NameGrouper(const Trace& trace) : trace_(trace), names_(used_names(trace)) {}

  // Calls `take(names, shared_name)` for each part.
  void for_each_group(const auto& take) {
    branches_.push_back({names_});
    while (!branches_.empty()) {
      const Branch branch = branches_.back();
      branches_.pop_back();
      beginning_.resize(branch.shared_length);
      if (branch.piece.is_id) append_id_sign(beginning_);
      beginning_ += branch.piece.text;
      const auto unread = std::partition(branch.names.begin(), branch.names.end(),
                                         [&](const PartlyRead& each) { return rest_of(each).empty(); });
      if (unread != branch.names.begin()) take(std::span(branch.names.begin(), unread), beginning_);
      part({unread, branch.names.end()}, take);
    }
  }

 private:
  // A token and the punctuation behind it.
  struct Piece {
    bool operator==(const Piece&) const = default;

    bool is_id = false;
    // Without the id.
    std::string_view text;
  };

  // Names that are equal so far.
  struct Branch {
    std::span<PartlyRead> names;
    // Of the beginning that it shares with its siblings.
    size_t shared_length = 0;
    Piece piece;
  };

  std::string_view rest_of(const PartlyRead& name) const {
    return trace_.string(name.name).substr(name.offset);
  }

  Piece piece_of(const PartlyRead& name) const {
    return {name.had_id, trace_.string(name.name).substr(name.offset - name.piece_length, name.piece_length)};
  }

  void read_piece(PartlyRead& name, const NextTokens& tokens) const {
    const std::string_view rest = rest_of(name);
    const Token token(rest);
    name.had_id = tokens.is_id(token, name.uses);
    const size_t stem = name.had_id ? 0 : stem_length(token);
    size_t length = stem != 0 ? stem : token.text.size();
    while (length < rest.size() && !is_digit(rest[length]) && !is_letter(rest[length])) ++length;
    name.offset += static_cast<uint32_t>(length);
    name.piece_length = static_cast<uint32_t>(length - (name.had_id ? token.text.size() : 0));
  }

  void part(std::span<PartlyRead> names, const auto& take) {
    NextTokens tokens(beginning_);
    for (const PartlyRead& each : names) tokens.add(Token(rest_of(each)), each.uses);
    for (PartlyRead& each : names) read_piece(each, tokens);
    // Millions mostly share one piece, and need no sorting.
    const Piece likeliest = names.empty() ? Piece() : piece_of(names[names.size() / 2]);
    const auto others = std::partition(names.begin(), names.end(),
                                       [&](const PartlyRead& each) { return piece_of(each) == likeliest; });
    std::ranges::sort(others, names.end(), {},
                      [&](const PartlyRead& each) { return std::pair(each.had_id, piece_of(each).text); });
    while (!names.empty()) {
      const Piece piece = piece_of(names[0]);
      const std::span<PartlyRead> equal(names.begin(), std::ranges::find_if(names, [&](const auto& each) {
                                          return piece_of(each) != piece;
                                        }));
      if (equal.size() == 1) {
        take(equal, "");
      } else {
        branches_.push_back({equal, beginning_.size(), piece});
      }
      names = names.subspan(equal.size());
    }
  }

  const Trace& trace_;
  std::vector<PartlyRead> names_;
  std::vector<Branch> branches_;
  std::string beginning_;
};

}  // namespace

RangeNames::RangeNames(const Trace& trace) : trace_(&trace), ids_(trace.string_count()) {
  NameGrouper(trace).for_each_group([&](std::span<const PartlyRead> group, std::string_view shared_name) {
    for (const PartlyRead& each : group) ids_[each.name.id] = static_cast<RangeNameId>(names_.size());
    if (group.size() == 1) {
      names_.push_back(trace.string(group[0].name));
    } else {
      add(std::string(shared_name));
    }
  });
}

bool RangeNames::is_meant(StringId name, std::string_view wanted) const {
  return fits_pattern(names_[of(name)], wanted) || fits_pattern(trace_->string(name), wanted);
}

RangeNameId RangeNames::add(std::string name) {
  names_.emplace_back(added_.emplace_back(std::move(name)));
  return static_cast<RangeNameId>(names_.size() - 1);
}

}  // namespace gputap::trace
