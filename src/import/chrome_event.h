// The fields of one event in Chrome's trace format.
#pragma once

#include <bitset>
#include <string>
#include <string_view>

#include "import/json_reader.h"
#include "import/json_text.h"
#include "import/numbers.h"
#include "schema/field.h"

namespace gputap::formats {

// Absent unless it is a number that is not negative.
inline Maybe64 json_count(const JsonValue& value) {
  const bool is_count = !value.text.empty() && value.text[0] >= '0' && value.text[0] <= '9';
  return is_count ? Maybe64(parse_whole(value.text)) : Maybe64();
}

inline Maybe32 json_count32(const JsonValue& value) {
  const Maybe64 count = json_count(value);
  return count && *count < UINT32_MAX ? Maybe32(static_cast<uint32_t>(*count)) : Maybe32();
}

// Its loops are flattened so that keys are compared in line, however large the unit that includes it.
class ChromeEvent {
 public:
  [[gnu::flatten]] explicit ChromeEvent(const JsonValue& event) {
    event.for_each_member([&](std::string_view key, const JsonValue& value) {
      if (key == "ph")
        phase = value.text;
      else if (key == "cat")
        category = value.text;
      else if (key == "name")
        name = value.text;
      else if (key == "pid")
        pid_ = value.text;
      else if (key == "tid")
        tid_ = value.text;
      else if (key == "ts")
        begin = value.text;
      else if (key == "dur")
        duration = value.text;
      else if (key == "args")
        arguments_ = &value;
    });
  }

  uint32_t pid() const { return last_number(pid_); }
  uint32_t tid() const { return last_number(tid_); }

  const JsonValue& arguments() const { return *arguments_; }

  // Gives an argument, and keeps it out of the rest.
  [[gnu::flatten]] const JsonValue& take(std::string_view key) {
    const JsonValue* found = &kNone;
    size_t index = 0;
    arguments_->for_each_member([&](std::string_view candidate, const JsonValue& value) {
      if (candidate == key && index < taken_.size()) {
        taken_.set(index);
        found = &value;
      }
      ++index;
    });
    return *found;
  }

  // The arguments that were not taken, as a JSON object, or empty. It leaves out Kineto's own serial numbers,
  // and what an export works out again.
  [[gnu::flatten]] void rest(std::string& json) const {
    json.clear();
    size_t index = 0;
    arguments_->for_each_member([&](std::string_view key, const JsonValue& value) {
      const bool is_taken = index < taken_.size() && taken_[index];
      ++index;
      if (is_taken || key == "Ev Idx" || key == "External id" || key == "Record function id" ||
          key == "gputap")
        return;
      append_json_string(json += json.empty() ? '{' : ',', key);
      value.append_to(json += ':');
    });
    if (!json.empty()) json += '}';
  }

  std::string_view phase;
  std::string_view category;
  std::string_view name;
  // In microseconds.
  std::string_view begin;
  std::string_view duration;

 private:
  static constexpr JsonValue kNone{};

  // Before PyTorch 1.13 a thread could be "stream 7". Those of newer releases can be negative, or very large.
  static uint32_t last_number(std::string_view text) {
    if (text.ends_with(".0")) text.remove_suffix(2);
    size_t first = text.size();
    while (first > 0 && text[first - 1] >= '0' && text[first - 1] <= '9') --first;
    uint32_t number = 0;
    for (const char digit : text.substr(first)) number = number * 10 + static_cast<uint32_t>(digit - '0');
    return number;
  }

  std::string_view pid_;
  std::string_view tid_;
  const JsonValue* arguments_ = &kNone;
  std::bitset<256> taken_;
};

}  // namespace gputap::formats
