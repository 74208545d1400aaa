#pragma once

#include <string_view>

namespace gputap {

// Modules and back ends spell a GPU's identity a little differently.
inline bool is_same_gpu(std::string_view identity, std::string_view other) {
  const auto bare = [](std::string_view text) {
    return text.substr(0, text.find('/')).substr(text.starts_with("GPU-") ? 4 : 0);
  };
  return !bare(identity).empty() && bare(identity) == bare(other);
}

}  // namespace gputap
