// The values of a rocprof's flags.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "base/words.h"
#include "counters/expression.h"
#include "counters/input_file.h"

namespace gputap::cli {

inline std::string dashed(const std::string& name) { return (name.size() == 1 ? "-" : "--") + name; }

class Given {
 public:
  explicit Given(const counters::Settings& settings) : settings_(settings) {}

  bool has(const std::string& name) const { return settings_.contains(name); }
  std::vector<std::string> list(const std::string& name) const {
    return has(name) ? settings_.at(name) : std::vector<std::string>();
  }
  std::string text(const std::string& name) const { return list(name).empty() ? "" : list(name).back(); }

  // The first of `allowed` is the default.
  std::string one_of(const std::string& name, std::string_view allowed) const {
    const std::vector<std::string_view> values = split(allowed, ", ");
    std::string value = text(name).empty() ? std::string(values[0]) : lower_case(text(name));
    if (std::ranges::count(values, value) == 0)
      throw counters::UsageError(
          fmt::format("{} {} is not supported; it takes {}", dashed(name), value, allowed));
    return value;
  }

  bool is_on(const std::string& name, bool by_default = false) const {
    if (text(name).empty()) return by_default;
    const std::string value = one_of(name, "on, off, yes, no, true, false, 1, 0, y, n, t, f");
    return value == "on" || contains("yt1", value.substr(0, 1));
  }

 private:
  const counters::Settings& settings_;
};

}  // namespace gputap::cli
