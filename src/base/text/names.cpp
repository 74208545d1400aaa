#include "base/text/names.h"

// libiberty would otherwise declare basename itself, in conflict with glibc.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <utf8/unchecked.h>

#include <algorithm>
#include <cctype>
#include <stdexcept>

namespace gputap {
namespace {

// The demangler takes stack in proportion to its input, and a short name can expand exponentially.
constexpr size_t kMaxMangledBytes = 16384;
constexpr size_t kMaxDemangledBytes = size_t{1} << 20;
constexpr std::string_view kEllipsis = "...";

std::string without(std::string_view text, std::string_view part) {
  std::string result;
  for (size_t at = 0; at <= text.size();) {
    const size_t found = std::min(text.find(part, at), text.size());
    result.append(text, at, found - at);
    at = found + part.size();
  }
  return result;
}

std::string without_parameters(std::string name) {
  int depth = 0;
  for (size_t at = name.size(); name.ends_with(')') && at-- > 1;) {
    depth += name[at] == ')' ? 1 : name[at] == '(' ? -1 : 0;
    if (depth == 0) return name.erase(at);
  }
  return name;
}

std::string without_namespaces(std::string_view name) {
  const auto is_in_word = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  std::string result;
  for (size_t at = 0; at < name.size(); ++at) {
    if (name.substr(at).starts_with("::") && !result.empty() &&
        is_in_word(static_cast<unsigned char>(result.back()))) {
      while (!result.empty() && is_in_word(static_cast<unsigned char>(result.back()))) result.pop_back();
      ++at;
    } else {
      result += name[at];
    }
  }
  return result;
}

// Replaces whatever is nested in more than `levels` brackets.
std::string nested_at_most(std::string_view name, int levels) {
  std::string result;
  int depth = 0;
  for (const char letter : name) {
    if (letter == '>' || letter == ')' || letter == '}') --depth;
    if (depth <= levels) result += letter;
    const bool opens = letter == '<' || letter == '(' || letter == '{';
    if (opens && depth++ == levels) result += "..";
  }
  return result;
}

}  // namespace

std::string demangle(std::string_view name) {
  std::string mangled(name);
  if (!name.starts_with("_Z") || name.size() > kMaxMangledBytes) return mangled;
  const auto append = [](const char* part, size_t size, void* out) {
    auto& text = *static_cast<std::string*>(out);
    // This entry point holds no heap memory, so unwinding through it leaks nothing.
    if (text.append(part, size).size() > kMaxDemangledBytes) throw std::length_error("name");
  };
  std::string text;
  try {
    // The C++ runtime's own __cxa_demangle refuses names over 1,024 bytes, which CUTLASS kernels have.
    if (cplus_demangle_v3_callback(mangled.c_str(), DMGL_PARAMS | DMGL_NO_RECURSE_LIMIT, append, &text) != 0)
      return text;
  } catch (const std::length_error&) {
    return mangled;
  }
  return mangled;
}

std::string valid_text(std::string_view bytes) {
  std::string marked(bytes);
  std::replace(marked.begin(), marked.end(), '\0', '\xff');
  std::string text;
  utf8::unchecked::replace_invalid(marked.begin(), marked.end(), std::back_inserter(text));
  return text;
}

std::string truncate(std::string_view text, size_t width) {
  if (text.size() <= width) return std::string(text);
  size_t kept = width - std::min(width, kEllipsis.size());
  while (kept > 0 && (static_cast<unsigned char>(text[kept]) & 0xc0) == 0x80) --kept;
  return std::string(text.substr(0, kept)).append(kEllipsis.substr(0, width));
}

std::string base_name(std::string_view name) {
  const std::string plain =
      without(nested_at_most(without_parameters(without(name, "(anonymous namespace)::")), 0), "<..>");
  return plain.substr(plain.find_last_of(": ") + 1);
}

std::string without_return_type(std::string_view name) {
  return without(name.substr(name.starts_with("void ") ? 5 : 0), "(anonymous namespace)::");
}

std::string bare_name(std::string_view name) {
  return without_namespaces(without_parameters(without_return_type(name)));
}

std::string shorten(std::string_view name, size_t width) {
  if (name.size() <= width) return std::string(name);
  std::string text = without_return_type(name);
  if (text.size() > width) text = without_parameters(text);
  if (text.size() > width) text = without_namespaces(text);
  // The outermost arguments stay to the last. They are what tells PyTorch's elementwise kernels apart.
  for (int levels = 4; levels >= 1 && text.size() > width; --levels) text = nested_at_most(text, levels);
  return truncate(text, width);
}

}  // namespace gputap
