#pragma once

#include <string>
#include <string_view>

namespace gputap::formats {

// With its quotes. Bytes from 0x80 on are copied as they are.
void append_json_string(std::string& json, std::string_view text);

bool is_json(std::string_view text);

}  // namespace gputap::formats
