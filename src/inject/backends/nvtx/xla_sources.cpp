#include "inject/backends/nvtx/xla_sources.h"

#include <algorithm>
#include <map>
#include <string>

#include "base/words.h"
#include "schema/xla_titles.h"

namespace gputap::nvtx {
namespace {

using inject::FrameText;

// JAX keeps so many of the innermost, unless it is told otherwise.
constexpr size_t kFramesThatJaxKeeps = 10;

struct Location {
  FrameText frame;
  // The end of the operation's name, on the innermost frame.
  std::string_view name;
};

std::string unescaped(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const bool is_escape = text.starts_with("&lt;") || text.starts_with("&gt;");
    plain += !is_escape ? text[0] : text[1] == 'l' ? '<' : '>';
    text.remove_prefix(is_escape ? 4 : 1);
  }
  return plain;
}

// "FILE:LINE[:COLUMN][[FUNCTION]][ NAME]", where a file can have any of those characters.
Location location_in(std::string_view text) {
  for (size_t colon = 0; (colon = text.find(':', colon + 1)) != std::string_view::npos;) {
    const size_t end = std::min(text.find_first_not_of("0123456789:", colon), text.size());
    const std::string_view numbers = text.substr(colon + 1, end - colon - 1);
    const std::optional<uint32_t> line = whole_number<uint32_t>(numbers.substr(0, numbers.find(':')));
    std::string_view rest = text.substr(end);
    if (!line || !(rest.empty() || rest[0] == '[' || rest[0] == ' ')) continue;
    const size_t close = rest.starts_with('[') ? rest.find(']') : 0;
    if (close == std::string_view::npos) continue;
    const size_t bracket = close != 0 ? 1 : 0;
    return {{unescaped(text.substr(0, colon)), unescaped(rest.substr(bracket, close - bracket)), *line},
            trimmed(rest.substr(close + bracket))};
  }
  return {};
}

// A fusion takes the time of its product or its reduction.
int weight_of(std::string_view name) {
  name.remove_prefix(name.rfind('/') + 1);
  if (name.starts_with("dot_general") || name.starts_with("conv_general")) return 1 << 20;
  const bool is_heavy = name.starts_with("reduce") || name.starts_with("scatter") ||
                        name.starts_with("gather") || name.starts_with("sort") || name.starts_with("cum");
  return is_heavy ? 1 << 10 : 1;
}

bool is_same_line(const FrameText& a, const FrameText& b) { return *a.line == *b.line && a.file == b.file; }

// The stack of the heaviest operation on the line that has the most weight.
std::vector<Location> heaviest_stack(std::string_view tree) {
  const std::vector<std::string_view> lines = split(tree, "\n");
  const auto depth_of = [&](size_t at) { return at < lines.size() ? lines[at].find_first_not_of('-') : 0; };
  std::map<std::pair<std::string, uint32_t>, int64_t> weights;
  std::vector<Location> stack;
  std::vector<Location> heaviest;
  int64_t most = 0;
  for (size_t at = 0; at < lines.size(); ++at) {
    const size_t depth = depth_of(at);
    if (depth == 0 || depth > stack.size() + 1) return {};
    const Location location = location_in(lines[at].substr(depth + 1));
    if (!location.frame.line) return {};
    stack.resize(depth - 1);
    stack.push_back(location);
    if (depth_of(at + 1) > depth) continue;
    const int64_t weight = weights[{location.frame.file, *location.frame.line}] += weight_of(location.name);
    if (weight <= most) continue;
    most = weight;
    if (heaviest.empty() || !is_same_line(heaviest.back().frame, location.frame) ||
        weight_of(location.name) > weight_of(heaviest.back().name))
      heaviest = stack;
  }
  return heaviest;
}

// JAX 0.11 gives the frames around a loop or an inner jit again for each level.
void push_once(std::vector<FrameText>& stack, FrameText frame) {
  const auto is_same = [&](const FrameText& other) {
    return is_same_line(other, frame) && other.function == frame.function;
  };
  stack.erase(std::ranges::find_if(stack, is_same), stack.end());
  stack.push_back(std::move(frame));
}

// What is left of a function's name in a module's.
std::string letters_of(std::string_view function) {
  std::string letters(function.substr(function.rfind('.') + 1));
  std::erase_if(letters, [](char c) { return c == '_' || c == '<' || c == '>'; });
  return letters;
}

}  // namespace

std::vector<FrameText> frames_inside_jit(const XlaSources& sources, std::span<const FrameText> running) {
  const std::vector<Location> own = heaviest_stack(sources.own);
  if (own.empty()) return {};
  std::vector<FrameText> stack;
  for (const std::string_view line : split(sources.shared, "\n")) {
    push_once(stack, location_in(line).frame);
    if (!stack.back().line) return {};
  }
  for (const Location& location : own) push_once(stack, location.frame);

  const auto first_new = std::ranges::find_if_not(stack, [&](const FrameText& frame) {
    return std::ranges::any_of(running, [&](const FrameText& other) {
      return other.file == frame.file && (other.function == frame.function || is_same_line(other, frame));
    });
  });
  const std::string_view module = xla_field(sources.module_title, "hlo_module=");
  const std::string function = letters_of(module.substr(module.find('_') + 1));
  auto first = std::find_if(first_new, stack.end(),
                            [&](const FrameText& frame) { return letters_of(frame.function) == function; });
  // Else it is one of JAX's own functions, which another thread or another program compiled first.
  const bool is_of_this_call = first_new != stack.begin() || stack.size() >= kFramesThatJaxKeeps;
  if (first == stack.end() && is_of_this_call) first = first_new;
  if (first == stack.end()) return {};
  stack.erase(stack.begin(), first);
  stack.push_back({.function = xla_name(sources.module_title, sources.operation_title, own.back().name)});
  return stack;
}

}  // namespace gputap::nvtx
