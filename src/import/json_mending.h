// Kineto and rocprof print their JSON, and so leave in it bare quotes, backslashes and line ends, words such
// as inf, and keys with no value. This makes valid JSON of one such value.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace gputap::formats {

struct MendedJson {
  std::string json;
  // Of the text that it stands for.
  size_t size = 0;
};

// Of the value with which `text` starts. Nothing where its brackets or keys are broken.
std::optional<MendedJson> mend_json(std::string_view text);
// The same for an event of a Chrome trace. `text` must end where the next event begins, if there is one.
std::optional<MendedJson> mend_event(std::string_view text);

// Where the next event after the start of `text` begins, or npos.
size_t find_next_event(std::string_view text);

}  // namespace gputap::formats
