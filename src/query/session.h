// SQLite's SQL on a trace. The plain tables are virtual, and what a user makes is in a temporary database.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "base/sqlite/sqlite.h"
#include "query/source.h"
#include "query/virtual_table.h"

namespace gputap::query {

// For one thread.
class Session {
 public:
  // The trace must outlive it. `step_range` is as for the Model. `progress` follows each pass that must end
  // before a row can be given, up to 1.
  explicit Session(const trace::Trace& trace, std::string step_range = {}, trace::Progress progress = {});
  // The model must outlive it.
  Session(const model::Model& model, trace::Progress progress);

  // As Database::prepare_next. The statement before must be gone.
  formats::Statement prepare_next(std::string_view& sql);
  const formats::Database& database() const { return database_; }

 private:
  void create_tables();
  bool copy_first_table_in(std::string_view sql);

  Source source_;
  std::deque<VirtualTable> tables_;
  // Those that have not been replaced by a copy.
  std::vector<const VirtualTable*> still_virtual_;
  formats::Database database_ = formats::Database::create("");
};

}  // namespace gputap::query
