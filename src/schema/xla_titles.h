// The titles of XLA's ranges, as "Thunk:#name=jit(step)/jvp()/dot_general,hlo_op=fusion.3#".
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

namespace gputap {

inline bool is_xla_module(std::string_view title) { return title.starts_with("XlaModule:#"); }
inline bool is_xla_operation(std::string_view title) { return title.starts_with("Thunk:#"); }
inline bool is_xla_compilation(std::string_view title) { return title.starts_with("XlaCompile:#"); }

// `key` ends in "=". Empty where the title lacks it. A name can have commas, so only a known key ends one.
inline std::string_view xla_field(std::string_view title, std::string_view key) {
  const size_t at = std::min(title.find("#" + std::string(key)), title.rfind("," + std::string(key)));
  if (at == std::string_view::npos) return {};
  title.remove_prefix(at + 1 + key.size());
  const bool is_name = key == "name=" || key == "prefix=";
  return title.substr(0, is_name ? title.rfind(",hlo_") : title.find_first_of(",#"));
}

// An operation's whole name, of which XLA gives each part once: the module what all its operations share, a
// fusion what all that it fuses share, and each of those the `rest`.
inline std::string xla_name(std::string_view module, std::string_view operation, std::string_view rest = {}) {
  std::string name;
  for (const std::string_view part :
       std::array{xla_field(module, "prefix="), xla_field(operation, "name="), rest}) {
    if (!part.empty()) name.append(name.empty() ? "" : "/") += part;
  }
  return name;
}

}  // namespace gputap
