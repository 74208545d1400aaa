// Which dispatches are wanted: --gpu, --kernel and --dispatch.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text_hash.h"

namespace gputap::counters {

// Both ends are included. No range at all holds everything.
using Ranges = std::vector<std::pair<uint64_t, uint64_t>>;

// Such as "1,4-6,9-". Throws UsageError.
Ranges parse_ranges(std::string_view text);
std::string ranges_text(const Ranges& ranges);
bool holds(const Ranges& ranges, uint64_t number);

// What a pattern is searched in. With the first it is a POSIX extended expression. The others are the names
// that rocprofv3 can print, and go with its patterns, which are ECMAScript's.
enum class Searched : uint8_t { kSymbolAndDemangled, kDemangled, kSymbol, kBaseName };

// A dispatch must meet every condition.
struct Choice {
  bool operator==(const Choice&) const = default;
  bool is_everything() const { return *this == Choice(); }
  // With the conditions of `other` where it has none of its own.
  Choice over(const Choice& other) const;

  // Regular expressions, for any part of a name.
  std::string kernel;
  std::string not_kernel;
  // The application's numbers.
  Ranges gpus;
  // By id, which counts from 1 in each process.
  Ranges dispatches;
  // Counts from 1 for each kernel.
  Ranges launches;
  Searched kernel_in{};
  Searched not_kernel_in{};
};

// Throws UsageError for a pattern that is none.
void check_patterns(const Choice& choice);

// A pattern that matches just this text.
std::string literal_pattern(std::string_view text);

// For one process, and one thread at a time.
class Chooser {
 public:
  // Throws UsageError for a pattern that is none.
  explicit Chooser(Choice choice);

  // Call it once for each dispatch.
  bool takes(std::string_view symbol, uint32_t gpu, uint64_t id);
  bool matches(std::string_view symbol) { return kernel_named(symbol).matches; }

 private:
  // Takes the symbol and the demangled name.
  using Regex = std::function<bool(const std::string&, const std::string&)>;

  struct Kernel {
    bool matches = false;
    uint64_t launches = 0;
  };

  static Regex compile(const std::string& pattern, Searched searched, bool if_undecided);
  Kernel& kernel_named(std::string_view symbol);

  Choice choice_;
  Regex kernel_;
  Regex not_kernel_;
  TextMap<Kernel> kernels_;
};

}  // namespace gputap::counters
