// Masks what looks like a credential. docs/recording.md has the rules. It takes linear time, keeps JSON
// valid, and allocates nothing for a text that has no hint of one.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gputap::store {

// It needs no quotes in a shell, a URL or a file's name.
inline constexpr std::string_view kMask = "REDACTED";

std::vector<std::string> masked_arguments(const std::vector<std::string>& arguments);

// These two give nothing where nothing is masked.

// A command line, however it was quoted or cut.
std::optional<std::string> masked_command(std::string_view command);
// Any other text, such as the name of a range. Names that differ must stay apart, so it takes more evidence.
std::optional<std::string> masked_text(std::string_view text);

}  // namespace gputap::store
