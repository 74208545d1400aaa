// The "args" of an event in Kineto's dialect.
#pragma once

#include <vector>

#include "export/layout.h"
#include "export/work_labels.h"
#include "tables/flat_row.h"

namespace gputap::formats {

// First come the keys that Kineto has, which tools read. What it has no key for follows under "gputap", by
// the names of the plain tables' columns, so that an import gets it back.
class ChromeArguments {
 public:
  explicit ChromeArguments(EventStream& events);

  void write(Sink& out, const Placed& placed);

 private:
  Sink& key(std::string_view name);
  void add(std::string_view name, auto number) { key(name) << number; }
  template <class T>
  void add(std::string_view name, Maybe<T> number) {
    if (number) key(name) << *number;
  }
  // Null where a damaged trace has something else there.
  const std::string* json_of(StringId text, char bracket);
  void add_details(StringId details);
  void add_collectives(const Placed& placed);
  void add_work(const auto& work, const Placed& placed);

  void add_shape(const Dispatch& kernel);
  // What `add_all` adds, which may read only steady columns.
  void add_phrase(Phrases& phrases, const auto& add_all);

  void add_standard(const Dispatch& kernel, const Placed& placed);
  void add_standard(const Call& call, const Placed& placed);
  void add_standard(const Operator& operation, const Placed& placed);
  void add_standard(const PythonCall& call, const Placed& placed);
  void add_standard(const Range& range, const Placed& placed);
  void add_standard(const Allocation& allocation, const Placed& placed);
  void add_standard(const auto& record, const Placed& placed);
  void add_own(const Placed& placed);
  void add_columns(const FlatRow& row, std::span<const FlatColumn* const> columns, bool has_shape);

  EventStream& events_;
  tables::Texts& texts_;
  WorkLabels labels_;
  // For each table, the columns that Kineto has no key for.
  struct OwnColumns {
    std::vector<const FlatColumn*> varying;
    std::vector<const FlatColumn*> steady;
  };
  std::vector<OwnColumns> own_columns_;
  Phrases shapes_;
  Phrases own_;
  // By a string's number: 0 not looked at yet, else its opening bracket, or '-' if it is not JSON.
  std::vector<char> brackets_;
  Sink* out_ = nullptr;
  char separator_ = '{';
};

}  // namespace gputap::formats
