// Streams a file of JSON, one event at a time.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/progress.h"

namespace gputap::formats {

// A value, followed in memory by all that it holds. In an object, each member's key comes before it.
struct JsonValue {
  enum class Kind : uint8_t { kNull, kBoolean, kNumber, kString, kArray, kObject };

  explicit operator bool() const { return kind != Kind::kNull; }
  // Null where there is none.
  const JsonValue& operator[](std::string_view key) const;

  template <class Visitor>
  void for_each_member(Visitor&& visit) const {
    if (kind != Kind::kObject) return;
    for (const JsonValue* key = this + 1; key != this + span; key += 1 + key[1].span)
      visit(key->text, key[1]);
  }
  template <class Visitor>
  void for_each_item(Visitor&& visit) const {
    if (kind != Kind::kArray) return;
    for (const JsonValue* item = this + 1; item != this + span; item += item->span) visit(*item);
  }

  // As JSON again.
  void append_to(std::string& json) const;

  // Of a string, number or boolean. Numbers keep their digits.
  std::string_view text;
  // How many values it takes, with itself.
  uint32_t span = 1;
  Kind kind{};
};

inline constexpr size_t kMaxJsonValueBytes = size_t{8} << 20;
inline constexpr size_t kMaxJsonDepth = 64;

// Values last for the call.
struct ChromeTraceVisitor {
  // What stands beside "traceEvents".
  std::function<void(std::string_view key, const JsonValue&)> on_member;
  std::function<void(const JsonValue&)> on_event;
  // For an event that is no JSON even when mended, or that made `on_event` throw.
  std::function<void(std::string why)> on_unreadable;
};

// Returns false where the file breaks off, having visited all that was whole.
bool read_chrome_trace(const std::string& path, const ChromeTraceVisitor& visitor, const Progress& progress);

// A place is like a path, in which a list's items have no name: /a/b/ is each item of the list b in a.
struct JsonListVisitor {
  // Whether an object is given member by member. It must bound the depth.
  std::function<bool(std::string_view place)> enters;
  // For all else. A list that is a member is always given item by item.
  std::function<void(std::string_view place, const JsonValue&)> on_value;
};

// For a file of any other shape. It returns the same.
bool read_json_lists(const std::string& path, const JsonListVisitor& visitor, const Progress& progress);

}  // namespace gputap::formats
