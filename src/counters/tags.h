// rocprof's "XML", which no XML parser reads: values need no quotes, "#" starts a comment or an include, and
// there are many roots.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace gputap::counters {

struct Tag {
  std::string attribute(const std::string& key) const {
    const auto found = attributes.find(key);
    return found != attributes.end() ? found->second : "";
  }

  // Names and keys are in lower case.
  std::string name;
  bool opens = false;
  bool closes = false;
  std::map<std::string, std::string> attributes;
  std::string origin;
};

// Whether the first thing after any comments is a tag or an include.
bool has_tags(std::string_view text);

// With those of each included file in its place, once. Throws UsageError.
std::vector<Tag> read_tags(const std::string& path, std::string_view text);

}  // namespace gputap::counters
