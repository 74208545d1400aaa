#include "counters/choice.h"

#include <regex.h>

#include <algorithm>
#include <memory>

#include "base/text/demangle_safely.h"
#include "base/text/names.h"
#include "base/words.h"
#include "counters/ecmascript.h"
#include "counters/expression.h"

namespace gputap::counters {

Ranges parse_ranges(std::string_view text) {
  Ranges ranges;
  for (const std::string_view item : split(text, ",; ")) {
    const size_t dash = item.find('-');
    const auto first = whole_number<uint64_t>(item.substr(0, dash));
    const auto last = dash == std::string_view::npos ? first
                      : dash + 1 == item.size()      ? UINT64_MAX
                                                     : whole_number<uint64_t>(item.substr(dash + 1));
    if (!first || !last || *last < *first)
      throw UsageError("\"" + std::string(item) + "\" is not a number, or a range such as 3-8 or 3-");
    ranges.emplace_back(*first, *last);
  }
  return ranges;
}

std::string ranges_text(const Ranges& ranges) {
  std::string text;
  for (const auto& [first, last] : ranges) {
    text += (text.empty() ? "" : ",") + std::to_string(first);
    if (last != first) text += last == UINT64_MAX ? "-" : "-" + std::to_string(last);
  }
  return text;
}

bool holds(const Ranges& ranges, uint64_t number) {
  return ranges.empty() || std::any_of(ranges.begin(), ranges.end(), [&](const auto& range) {
           return number >= range.first && number <= range.second;
         });
}

Choice Choice::over(const Choice& other) const {
  const auto own_or = [](const auto& own, const auto& others) { return own.empty() ? others : own; };
  return {own_or(kernel, other.kernel),
          own_or(not_kernel, other.not_kernel),
          own_or(gpus, other.gpus),
          own_or(dispatches, other.dispatches),
          own_or(launches, other.launches),
          kernel.empty() ? other.kernel_in : kernel_in,
          not_kernel.empty() ? other.not_kernel_in : not_kernel_in};
}

std::string literal_pattern(std::string_view text) {
  std::string pattern;
  for (const char c : text) pattern.append(contains("\\^$.[|()*+?{", {&c, 1}) ? "\\" : "").push_back(c);
  return pattern;
}

Chooser::Regex Chooser::compile(const std::string& pattern, Searched searched, bool if_undecided) {
  constexpr size_t kMaxPatternBytes = 16384;
  if (pattern.empty()) return {};
  const std::string quoted = "\"" + pattern.substr(0, 100) + "\"";
  if (pattern.size() > kMaxPatternBytes || contains(pattern, "\n"))
    throw UsageError(quoted + " is not a regular expression of one line and at most 16 KiB");
  if (searched != Searched::kSymbolAndDemangled) {
    return [=, regex = EcmaScriptPattern(pattern)](const auto& symbol, const auto& demangled) {
      // rocprofv3 shows the symbol of a kernel's descriptor, and gputap that of the kernel.
      if (searched == Searched::kSymbol)
        return regex.is_found_in(symbol, if_undecided) || regex.is_found_in(symbol + ".kd");
      return regex.is_found_in(searched == Searched::kBaseName ? base_name(demangled) : demangled,
                               if_undecided);
    };
  }
  auto made = std::make_unique<regex_t>();
  if (regcomp(made.get(), pattern.c_str(), REG_EXTENDED | REG_NOSUB) != 0)
    throw UsageError(quoted + " is not a regular expression; put \\ before a bracket that is part of a name");
  const std::shared_ptr<regex_t> regex(made.release(), [](regex_t* compiled) {
    regfree(compiled);
    delete compiled;
  });
  return [regex](const auto& symbol, const auto& demangled) {
    return regexec(regex.get(), symbol.c_str(), 0, nullptr, 0) == 0 ||
           regexec(regex.get(), demangled.c_str(), 0, nullptr, 0) == 0;
  };
}

void check_patterns(const Choice& choice) { const Chooser compiled(choice); }

Chooser::Chooser(Choice choice)
    : choice_(std::move(choice)),
      kernel_(compile(choice_.kernel, choice_.kernel_in, true)),
      not_kernel_(compile(choice_.not_kernel, choice_.not_kernel_in, false)) {}

Chooser::Kernel& Chooser::kernel_named(std::string_view symbol) {
  auto known = kernels_.find(symbol);
  if (known == kernels_.end()) {
    known = kernels_.emplace(symbol, Kernel()).first;
    const std::string demangled = kernel_ != nullptr || not_kernel_ != nullptr ? demangle_safely(symbol) : "";
    const auto matches = [&](const Regex& regex) { return regex(known->first, demangled); };
    known->second.matches =
        (kernel_ == nullptr || matches(kernel_)) && (not_kernel_ == nullptr || !matches(not_kernel_));
  }
  return known->second;
}

bool Chooser::takes(std::string_view symbol, uint32_t gpu, uint64_t id) {
  if (!holds(choice_.gpus, gpu)) return false;
  Kernel& kernel = kernel_named(symbol);
  return kernel.matches && holds(choice_.launches, ++kernel.launches) && holds(choice_.dispatches, id);
}

}  // namespace gputap::counters
