#include "import/json_reader.h"

#include <fmt/core.h>
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <array>
#include <optional>
#include <vector>

#include "import/input_file.h"
#include "import/json_mending.h"
#include "import/json_text.h"

namespace gputap::formats {
namespace {

using Kind = JsonValue::Kind;

constexpr size_t kMaxJsonValues = size_t{1} << 21;
constexpr JsonValue kNullValue;

struct BrokeOff {};

struct JsonError {
  std::string why;
  bool is_over_limit = false;
  bool is_at_end = false;
};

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
  // In a unit of this size the compiler would not inline the vector, which costs 4% of an import.
  [[gnu::flatten]] bool add(std::string_view text, Kind kind) {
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
class JsonTraceReader {
 public:
  JsonTraceReader(const std::string& path, const ChromeTraceVisitor& visitor, const Progress& progress)
      : path_(path), input_(path), visitor_(visitor), progress_(progress) {}

  void read() {
    if (peek() == '[') {
      read_events();
    } else {
      read_members();
    }
    expect_end();
  }

  void read(const JsonListVisitor& visitor) {
    walk("", visitor);
    expect_end();
  }

 private:
  void expect_end() {
    if (peek() != '\0') refuse("more follows the end of the trace; pass traces as separate files");
    if (input_.is_cut_short()) throw BrokeOff();
  }

  void walk(const std::string& place, const JsonListVisitor& visitor) {  // NOLINT(misc-no-recursion): bounded
    if (peek() == '{' && visitor.enters(place)) {
      for (expect('{'); !take('}'); take(',')) {
        if (const auto error = read_valid()) give_up(*error);
        const std::string inner = fmt::format("{}/{}", place, tape_.root().text);
        expect(':');
        walk(inner, visitor);
      }
    } else if (!place.ends_with('/') && take('[')) {
      for (const std::string inner = place + '/'; !take(']'); take(',')) walk(inner, visitor);
    } else {
      if (const auto error = read_valid()) give_up(*error);
      visitor.on_value(place, tape_.root());
    }
  }

  [[noreturn]] void refuse(std::string_view why) const {
    throw std::runtime_error(fmt::format("at byte {}: {}", input_.offset(), why));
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

  std::optional<JsonError> parse(rapidjson::InsituStringStream& stream) {
    constexpr unsigned kFlags = rapidjson::kParseInsituFlag | rapidjson::kParseStopWhenDoneFlag |
                                rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseNanAndInfFlag;
    tape_.clear();
    const rapidjson::ParseResult result = reader_.Parse<kFlags>(stream, tape_);
    if (stream.Tell() > kMaxJsonValueBytes)
      return JsonError{fmt::format("a value is longer than {} MiB", kMaxJsonValueBytes >> 20), true};
    if (!result.IsError()) [[likely]]
      return {};
    if (result.Code() == rapidjson::kParseErrorTermination)
      return JsonError{
          fmt::format("a value nests over {} deep, or has over {} parts", kMaxJsonDepth, kMaxJsonValues),
          true};
    return JsonError{fmt::format("it is not valid JSON: {}", rapidjson::GetParseError_En(result.Code())),
                     false, stream.Tell() >= input_.size()};
  }

  // Puts the next value on the tape, or leaves the input as it was.
  std::optional<JsonError> read_valid() {
    // Parsing in place cannot start again, so the longest value must be in the window beforehand.
    if (input_.size() <= kMaxJsonValueBytes && !input_.is_drained()) {
      input_.want(3 * kMaxJsonValueBytes);
      if (progress_) progress_(input_.share_read());
    }
    rapidjson::InsituStringStream stream(input_.data());
    std::optional<JsonError> error = parse(stream);
    error ? restore(std::min(stream.Tell(), input_.size())) : input_.skip(stream.Tell());
    return error;
  }

  [[noreturn]] void give_up(const JsonError& error) const {
    if (error.is_at_end) throw BrokeOff();
    refuse(error.why);
  }

  // Undoes what parsing in place did. Keeping a copy would slow every sound file down.
  void restore(size_t size) {
    InputFile& again = second_reading_ ? *second_reading_ : second_reading_.emplace(path_);
    do {
      again.skip(std::min(again.size(), input_.offset() - again.offset()));
      again.want(size + 1);
    } while (again.offset() < input_.offset() && again.size() != 0);
    again.window().copy(input_.data(), size);
  }

  bool read_mended(std::optional<MendedJson> mended) {
    if (!mended) return false;
    mended_ = std::move(mended->json);
    rapidjson::InsituStringStream stream(mended_.data());
    if (parse(stream)) return false;
    input_.skip(mended->size);
    return true;
  }

  void read_members() {
    bool has_events = false;
    for (expect('{'); !take('}'); take(',')) {
      if (const auto error = read_valid()) give_up(*error);
      const std::string key(tape_.root().text);
      expect(':');
      if (key == "traceEvents") {
        read_events();
        has_events = true;
      } else {
        read_member(key);
      }
    }
    if (!has_events) throw std::runtime_error("it is JSON, but no trace: it has no \"traceEvents\"");
  }

  void read_member(std::string_view key) {
    if (const auto error = read_valid(); error && !read_mended(mend_json(input_.window()))) give_up(*error);
    try {
      if (visitor_.on_member) visitor_.on_member(key, tape_.root());
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(fmt::format("before byte {}: {}", input_.offset(), error.what()));
    }
  }

  void read_events() {
    for (expect('['); !take(']'); take(',')) {
      const size_t offset = input_.offset();
      if (const auto error = read_valid(); error && !recover_event(*error)) continue;
      try {
        visitor_.on_event(tape_.root());
      } catch (const std::runtime_error& error) {
        lose(offset, error.what());
      }
    }
  }

  // Returns false where it has skipped the event instead.
  bool recover_event(const JsonError& error) {
    const size_t next = find_next_event(input_.window());
    if (read_mended(mend_event(input_.window().substr(0, next)))) return true;
    if (next == std::string_view::npos) {
      if (input_.is_drained() && !error.is_over_limit) throw BrokeOff();
      refuse(error.why);
    }
    lose(input_.offset(), error.why);
    input_.skip(next);
    return false;
  }

  void lose(size_t offset, std::string_view why) const {
    if (visitor_.on_unreadable) visitor_.on_unreadable(fmt::format("at byte {}: {}", offset, why));
  }

  std::string path_;
  InputFile input_;
  // It trails behind, from the first error on.
  std::optional<InputFile> second_reading_;
  std::string mended_;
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
    JsonTraceReader(path, visitor, progress).read();
    return true;
  } catch (const BrokeOff&) {
    return false;
  }
}

bool read_json_lists(const std::string& path, const JsonListVisitor& visitor, const Progress& progress) {
  try {
    JsonTraceReader(path, {}, progress).read(visitor);
    return true;
  } catch (const BrokeOff&) {
    return false;
  }
}

}  // namespace gputap::formats
