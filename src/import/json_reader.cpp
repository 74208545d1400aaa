#include "import/json_reader.h"

#include <fmt/core.h>
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <array>
#include <vector>

#include "import/input_file.h"
#include "import/json_text.h"

namespace gputap::formats {
namespace {

using Kind = JsonValue::Kind;

constexpr size_t kMaxJsonValues = size_t{1} << 21;
constexpr JsonValue kNullValue;

struct BrokeOff {};

// Collects what RapidJSON finds. Texts point into the input, which it has unescaped in place.
// NOLINTBEGIN(readability-identifier-naming): RapidJSON names these
class Tape : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Tape> {
 public:
  const JsonValue& root() const { return values_[0]; }
  void clear() {
    values_.clear();
    depth_ = 0;
  }

  bool Null() { return add({}, Kind::kNull); }
  bool Bool(bool value) { return add(value ? "true" : "false", Kind::kBoolean); }
  bool RawNumber(const char* text, unsigned size, bool /*copy*/) { return add({text, size}, Kind::kNumber); }
  bool String(const char* text, unsigned size, bool /*copy*/) { return add({text, size}, Kind::kString); }
  bool StartObject() { return open(Kind::kObject); }
  bool StartArray() { return open(Kind::kArray); }
  bool EndObject(unsigned /*members*/) { return close(); }
  bool EndArray(unsigned /*items*/) { return close(); }
  // NOLINTEND(readability-identifier-naming)

 private:
  bool add(std::string_view text, Kind kind) {
    JsonValue& value = values_.emplace_back();
    value.text = text;
    value.kind = kind;
    return values_.size() <= kMaxJsonValues;
  }
  bool open(Kind kind) {
    if (depth_ == open_.size()) return false;
    open_[depth_++] = values_.size();
    return add({}, kind);
  }
  bool close() {
    const size_t start = open_[--depth_];
    values_[start].span = static_cast<uint32_t>(values_.size() - start);
    return true;
  }

  std::vector<JsonValue> values_;
  std::array<size_t, kMaxJsonDepth> open_{};
  size_t depth_ = 0;
};

// RapidJSON parses each event, and each value beside them. Only the brackets around those are taken here.
class ChromeTraceReader {
 public:
  ChromeTraceReader(const std::string& path, const ChromeTraceVisitor& visitor, const Progress& progress)
      : input_(path), visitor_(visitor), progress_(progress) {}

  void read() {
    if (peek() == '[') {
      read_events();
    } else {
      read_members();
    }
    if (peek() != '\0') refuse("more follows the end of the trace; pass traces as separate files");
    if (input_.is_cut_short()) throw BrokeOff();
  }

 private:
  [[noreturn]] void refuse(std::string_view why, size_t ahead = 0) const {
    throw std::runtime_error(fmt::format("at byte {}: {}", input_.offset() + ahead, why));
  }

  // The next letter that is not blank, or NUL at the end.
  char peek() {
    while (true) {
      input_.want(1);
      const char letter = *input_.data();
      if (letter != ' ' && letter != '\n' && letter != '\r' && letter != '\t') return letter;
      input_.skip(1);
    }
  }

  bool take(char letter) {
    if (peek() != letter) return false;
    input_.skip(1);
    return true;
  }

  void expect(char letter) {
    if (take(letter)) return;
    if (input_.size() == 0) throw BrokeOff();
    refuse(fmt::format("it is not valid JSON: '{}' is missing", letter));
  }

  const JsonValue& read_value() {
    // Parsing in place cannot start again, so the longest value must be in the window beforehand.
    if (input_.size() <= kMaxJsonValueBytes && !input_.is_drained()) {
      input_.want(3 * kMaxJsonValueBytes);
      if (progress_) progress_(input_.share_read());
    }
    constexpr unsigned kFlags = rapidjson::kParseInsituFlag | rapidjson::kParseStopWhenDoneFlag |
                                rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseNanAndInfFlag;
    rapidjson::InsituStringStream stream(input_.data());
    tape_.clear();
    const rapidjson::ParseResult result = reader_.Parse<kFlags>(stream, tape_);
    const size_t size = stream.Tell();
    if (size > kMaxJsonValueBytes)
      refuse(fmt::format("a value is longer than {} MiB", kMaxJsonValueBytes >> 20));
    if (result.Code() == rapidjson::kParseErrorTermination)
      refuse(fmt::format("a value nests over {} deep, or has over {} parts", kMaxJsonDepth, kMaxJsonValues));
    if (result.IsError()) {
      if (size >= input_.size()) throw BrokeOff();
      refuse(fmt::format("it is not valid JSON: {}", rapidjson::GetParseError_En(result.Code())),
             result.Offset());
    }
    input_.skip(size);
    return tape_.root();
  }

  void read_members() {
    bool has_events = false;
    for (expect('{'); !take('}'); take(',')) {
      const std::string key(read_value().text);
      expect(':');
      if (key == "traceEvents") {
        read_events();
        has_events = true;
      } else {
        visit(visitor_.on_member, key, read_value());
      }
    }
    if (!has_events) throw std::runtime_error("it is JSON, but no trace: it has no \"traceEvents\"");
  }

  void read_events() {
    for (expect('['); !take(']'); take(',')) visit(visitor_.on_event, read_value());
  }

  template <class Function, class... Arguments>
  void visit(const Function& function, const Arguments&... arguments) {
    try {
      if (function) function(arguments...);
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(fmt::format("before byte {}: {}", input_.offset(), error.what()));
    }
  }

  InputFile input_;
  const ChromeTraceVisitor& visitor_;
  const Progress& progress_;
  rapidjson::Reader reader_;
  Tape tape_;
};

}  // namespace

const JsonValue& JsonValue::operator[](std::string_view key) const {
  const JsonValue* found = &kNullValue;
  for_each_member(
      [&](std::string_view name, const JsonValue& value) { found = name == key ? &value : found; });
  return *found;
}

void JsonValue::append_to(std::string& json) const {
  if (kind == Kind::kString) return append_json_string(json, text);
  if (kind < Kind::kString) {
    // Python writes NaN and Infinity, which JSON does not have.
    json += text.empty() || text.find_first_of("NI") != std::string_view::npos ? "null" : text;
    return;
  }
  json += kind == Kind::kArray ? '[' : '{';
  for_each_item([&](const JsonValue& item) {
    item.append_to(json);
    json += ',';
  });
  for_each_member([&](std::string_view key, const JsonValue& value) {
    append_json_string(json, key);
    value.append_to(json += ':');
    json += ',';
  });
  if (span > 1) json.pop_back();
  json += kind == Kind::kArray ? ']' : '}';
}

bool read_chrome_trace(const std::string& path, const ChromeTraceVisitor& visitor, const Progress& progress) {
  try {
    ChromeTraceReader(path, visitor, progress).read();
    return true;
  } catch (const BrokeOff&) {
    return false;
  }
}

}  // namespace gputap::formats
