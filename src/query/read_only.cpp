#include "query/read_only.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include "base/system.h"
#include "query/session.h"

namespace gputap::query {
namespace {

// One step of SQLite's cannot be interrupted, so no text may make one long.
constexpr int kMostTextBytes = 2 << 20;
constexpr int kMostPatternBytes = 1000;
constexpr int kStepsBetweenChecks = 200;

struct Watch {
  bool is_late() const { return clock_ns() > deadline_ns; }

  uint64_t deadline_ns = 0;
  bool was_refused = false;
};

int authorize_reading(void* watch, int action, const char* table, const char* /*column*/,
                      const char* /*database*/, const char* /*view*/) {
  // SQLite asks for this as it declares json_each, and lets no statement do it.
  const bool is_declaration = action == SQLITE_UPDATE && std::string_view(table) == "sqlite_master";
  if (action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_FUNCTION ||
      action == SQLITE_RECURSIVE || is_declaration)
    return SQLITE_OK;
  static_cast<Watch*>(watch)->was_refused = true;
  return SQLITE_DENY;
}

}  // namespace

void run_read_only(const model::Model& model, std::string_view sql, uint64_t limit_ns,
                   const std::function<void(formats::Statement&)>& read) {
  Watch watch{clock_ns() + limit_ns};
  // A table's own sort runs outside SQLite's steps.
  Session session(model, [&](double /*done*/) {
    if (watch.is_late()) throw std::runtime_error("interrupted");
  });
  sqlite3* database = session.database().handle();
  sqlite3_limit(database, SQLITE_LIMIT_ATTACHED, 0);
  sqlite3_limit(database, SQLITE_LIMIT_LENGTH, kMostTextBytes);
  sqlite3_limit(database, SQLITE_LIMIT_LIKE_PATTERN_LENGTH, kMostPatternBytes);
  sqlite3_set_authorizer(database, authorize_reading, &watch);
  sqlite3_progress_handler(
      database, kStepsBetweenChecks, [](void* own) { return static_cast<Watch*>(own)->is_late() ? 1 : 0; },
      &watch);
  try {
    // Each is judged before any runs.
    size_t count = 0;
    for (std::string_view rest = sql; const formats::Statement each = session.prepare_next(rest); ++count) {
      // VACUUM asks for no leave until it runs.
      if (each.column_names().empty()) throw NotReadOnly();
    }
    if (count != 1) throw std::runtime_error("it takes one statement");
    formats::Statement statement = session.prepare_next(sql);
    read(statement);
  } catch (const std::runtime_error&) {
    if (watch.was_refused) throw NotReadOnly();
    if (!watch.is_late()) throw;
    throw std::runtime_error(fmt::format(
        "it was stopped after {:g} s; --sql-limit gives it longer, and `gputap query` has no limit",
        static_cast<double>(limit_ns) / 1e9));
  }
}

}  // namespace gputap::query
