// The strings of all files, with one id for equal ones.
#pragma once

#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "schema/field.h"
#include "store/trace_file.h"

namespace gputap::trace {

class Strings {
 public:
  explicit Strings(std::span<const store::TraceFile> files);

  // For one that no file has.
  StringId add(std::string text);

  // By the file's own ids. The last stands for any that it has lost.
  std::span<const StringId> of_file(size_t file) const { return ids_[file]; }

  std::string_view operator[](StringId id) const { return strings_[id.id]; }
  // Every id is below it.
  size_t size() const { return strings_.size(); }

 private:
  std::vector<std::string_view> strings_ = std::vector<std::string_view>(1);
  std::vector<std::vector<StringId>> ids_;
  std::deque<std::string> added_;
};

}  // namespace gputap::trace
