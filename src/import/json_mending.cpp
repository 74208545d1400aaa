#include "import/json_mending.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/words.h"
#include "import/json_reader.h"
#include "import/json_text.h"

namespace gputap::formats {
namespace {

constexpr std::string_view kBetweenValues = " \t\r\n,";

std::string_view after_any(std::string_view letters, std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(letters), text.size()));
}

// Where `text` starts with a key and its colon.
std::optional<std::string_view> leading_key(std::string_view text) {
  if (!text.starts_with('"')) return {};
  const size_t end = text.find_first_of("\"\n", 1);
  if (end == std::string_view::npos || text[end] != '"') return {};
  if (!after_any(kBlanks, text.substr(end + 1)).starts_with(':')) return {};
  return text.substr(1, end - 1);
}

bool starts_with_event_key(std::string_view text) {
  static constexpr std::array<std::string_view, 14> kKeys{
      "ph", "cat", "name", "pid", "tid", "ts", "dur", "args", "id", "s", "bp", "tts", "tdur", "cname"};
  return std::ranges::count(kKeys, leading_key(text).value_or("")) != 0;
}

bool may_follow_event(std::string_view text) {
  text = after_any(kBetweenValues, text);
  return text.empty() || text[0] == ']';
}

class Mender {
 public:
  enum class Holder : uint8_t { kArray, kObject, kEvent };

  explicit Mender(std::string_view text) : rest_(text), size_(text.size()) {}

  std::optional<MendedJson> mend(bool is_event) {
    if (!(is_event ? take_parts(Holder::kEvent, 0) : take_value(Holder::kObject, 0))) return {};
    return MendedJson{std::move(json_), size_ - rest_.size()};
  }

 private:
  bool take_value(Holder holder, size_t depth) {
    rest_ = after_any(kBlanks, rest_);
    if (rest_.starts_with('{')) return take_parts(Holder::kObject, depth);
    if (rest_.starts_with('[')) return take_parts(Holder::kArray, depth);
    if (rest_.starts_with('"')) return take_string(holder);
    const size_t end = rest_.find_first_of(",]}\"\n");
    if (end == std::string_view::npos) return false;
    const std::string_view word = trimmed(rest_.substr(0, end));
    append(word.empty() ? "null" : word, word);
    rest_.remove_prefix(end);
    return true;
  }

  bool take_parts(Holder holder, size_t depth) {
    const std::string_view brackets = holder == Holder::kArray ? "[]" : "{}";
    if (depth == kMaxJsonDepth || !rest_.starts_with(brackets[0])) return false;
    json_ += brackets[0];
    rest_.remove_prefix(1);
    for (bool is_first = true; !(rest_ = after_any(kBetweenValues, rest_)).starts_with(brackets[1]);) {
      if (!std::exchange(is_first, false)) json_ += ',';
      if (rest_.starts_with('}') || (holder != Holder::kArray && !take_key())) return false;
      if (!take_value(holder, depth + 1)) return false;
    }
    json_ += brackets[1];
    rest_.remove_prefix(1);
    return true;
  }

  bool take_key() {
    const std::optional<std::string_view> key = leading_key(rest_);
    if (!key) return false;
    append(rest_.substr(0, key->size() + 2), *key);
    json_ += ':';
    rest_.remove_prefix(rest_.find(':', key->size() + 2) + 1);
    return true;
  }

  // No escape can be trusted, so a string ends at the first quote after which its holder can go on.
  bool take_string(Holder holder) {
    for (size_t quote = 0; (quote = rest_.find('"', quote + 1)) != std::string_view::npos;) {
      if (!may_follow_string(rest_.substr(quote + 1), holder)) continue;
      append(rest_.substr(0, quote + 1), rest_.substr(1, quote - 1));
      rest_.remove_prefix(quote + 1);
      return true;
    }
    return false;
  }

  static bool may_follow_string(std::string_view text, Holder holder) {
    if (holder == Holder::kArray && after_any(kBlanks, text).starts_with(',')) return true;
    text = after_any(kBetweenValues, text);
    if (!text.starts_with(holder == Holder::kArray ? ']' : '}'))
      return holder == Holder::kEvent ? starts_with_event_key(text) : leading_key(text).has_value();
    text = after_any(kBlanks, text.substr(1));
    return holder == Holder::kEvent ? may_follow_event(text)
                                    : text.empty() || contains(",]}", text.substr(0, 1));
  }

  // What is no JSON is taken letter for letter.
  void append(std::string_view json, std::string_view otherwise) {
    if (is_json(json) && json.find('\0') == std::string_view::npos) {
      json_ += json;
    } else {
      append_json_string(json_, otherwise);
    }
  }

  std::string_view rest_;
  size_t size_;
  std::string json_;
};

}  // namespace

std::optional<MendedJson> mend_json(std::string_view text) { return Mender(text).mend(false); }

std::optional<MendedJson> mend_event(std::string_view text) {
  std::optional<MendedJson> mended = Mender(text).mend(true);
  return mended && may_follow_event(text.substr(mended->size)) ? mended : std::nullopt;
}

size_t find_next_event(std::string_view text) {
  for (size_t at = 0; (at = text.find('{', at + 1)) != std::string_view::npos;) {
    const size_t before = text.find_last_not_of(" \t", at - 1);
    const bool is_inside = before != std::string_view::npos && contains(":[\"", text.substr(before, 1));
    if (!is_inside && starts_with_event_key(after_any(kBlanks, text.substr(at + 1)))) return at;
  }
  return std::string_view::npos;
}

}  // namespace gputap::formats
