// A flight recorder's own numbers for strings, since each of its files numbers them anew.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "base/text_hash.h"
#include "schema/field.h"

namespace gputap::record {

using TextVisitor = std::function<void(StringId)>;
// Shows every string whose number is still held.
using TextHolder = std::function<void(const TextVisitor&)>;

class FlightTexts {
 public:
  // The trace's number, and its successor's. Absent until that file needs it.
  using Numbers = std::array<StringId, 2>;

  // About `spare_bytes` of strings that nobody holds may pile up.
  FlightTexts(size_t spare_bytes, TextHolder holder)
      : spare_bytes_(spare_bytes), holder_(std::move(holder)) {}

  StringId intern(std::string_view text);
  std::string_view text(StringId text) const;
  Numbers& numbers(StringId text) { return texts_[text.id].numbers; }
  void renumber(const std::function<Numbers(Numbers)>& change);

 private:
  struct Known {
    // Null while the number is free.
    const std::string* text = nullptr;
    Numbers numbers{};
    bool is_held = false;
  };

  void sweep();

  size_t spare_bytes_;
  TextHolder holder_;
  TextMap<StringId> by_text_;
  std::vector<Known> texts_{Known()};
  std::vector<StringId> free_;
  size_t fresh_bytes_ = 0;
  size_t last_sweep_steps_ = 0;
};

}  // namespace gputap::record
