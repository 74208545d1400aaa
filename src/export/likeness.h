// Events repeat, apart from their times and ids. An export words the rest once, and then copies those words.
#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "export/sink.h"
#include "schema/flat_tables.h"
#include "trace/event_tables.h"

namespace gputap::formats {

// Events that have the same one differ only in their varying columns. 0 is like no other.
using Likeness = uint64_t;

// A table begins with its varying columns: the times and the ids that count up. The steady ones follow.
std::span<const FlatColumn> varying_columns(const FlatTable& table);
std::span<const FlatColumn> steady_columns(const FlatTable& table);

struct QuickHash {
  using is_transparent = void;
  using is_avalanching = void;
  size_t operator()(std::string_view bytes) const;
};

class Likenesses {
 public:
  // It forgets them all after that many. No number is given twice.
  static constexpr size_t kKept = size_t{1} << 15;

  Likenesses();
  Likeness of(trace::TableId table, const std::byte* row);

 private:
  struct OfTable {
    size_t steady_from = 0;
    size_t row_size = 0;
    boost::unordered_flat_map<std::string, Likeness, QuickHash, std::equal_to<>> known;
  };

  std::array<OfTable, Events::kSize> tables_;
  Likeness last_ = 0;
};

// One stretch of an export's text, for each likeness.
class Phrases {
 public:
  // `word(sink)` may read only the event's steady columns. The result lasts until the next call.
  std::string_view of(Likeness likeness, const auto& word) {
    const Phrase& known = phrases_[likeness % phrases_.size()];
    if (known.likeness == likeness && likeness != 0) [[likely]] {
      return known.text;
    }
    draft_.clear();
    word(draft_);
    return keep_draft(likeness);
  }

 private:
  struct Phrase {
    Likeness likeness = 0;
    std::string text;
  };

  std::string_view keep_draft(Likeness likeness);

  std::vector<Phrase> phrases_ = std::vector<Phrase>(Likenesses::kKept);
  size_t bytes_ = 0;
  Sink draft_;
};

}  // namespace gputap::formats
