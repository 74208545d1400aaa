// Where each function lies in the tables that a runtime gives its tools.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace gputap::hsa {

// The start of every table. `size` is in bytes.
struct TableHeader {
  uint32_t major;
  uint32_t size;
  uint64_t step;
};

struct RootTable {
  TableHeader header;
  TableHeader* core;
  TableHeader* amd;
};

// A function's number is its place in the core table, or after that in the AMD extension's, as in roctracer.
class Layout {
 public:
  // The newest that is known.
  Layout();
  // Throws, with the versions in the message, where the layout is unknown.
  explicit Layout(const RootTable& root);

  const char* name(uint32_t function) const { return function < names_.size() ? names_[function] : nullptr; }
  // Past the last where this runtime has no such function.
  uint32_t number(std::string_view name) const;
  // Null where it has none.
  void** slot(const RootTable& root, uint32_t function) const;
  // The runtime is newer than any that is known.
  bool has_unknown_functions() const { return has_unknown_functions_; }

 private:
  std::vector<const char*> names_;
  bool has_unknown_functions_ = false;
};

}  // namespace gputap::hsa
