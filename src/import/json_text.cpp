#include "import/json_text.h"

#include <rapidjson/reader.h>
#include <rapidjson/writer.h>

#include <algorithm>

namespace gputap::formats {
namespace {

// NOLINTBEGIN(readability-identifier-naming): RapidJSON names these
struct AppendingStream {
  using Ch = char;

  void Put(char letter) const { text += letter; }
  void Flush() {}

  std::string& text;
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

void append_json_string(std::string& json, std::string_view text) {
  const auto needs_escape = [](unsigned char letter) {
    return letter < ' ' || letter == '"' || letter == '\\';
  };
  if (std::none_of(text.begin(), text.end(), needs_escape)) [[likely]] {
    json.append(1, '"').append(text) += '"';
  } else {
    AppendingStream stream{json};
    rapidjson::Writer<AppendingStream>(stream).String(text.data(), static_cast<unsigned>(text.size()));
  }
}

bool is_json(std::string_view text) {
  rapidjson::MemoryStream stream(text.data(), text.size());
  rapidjson::BaseReaderHandler<> ignoring;
  return !rapidjson::Reader().Parse<rapidjson::kParseIterativeFlag>(stream, ignoring).IsError();
}

}  // namespace gputap::formats
