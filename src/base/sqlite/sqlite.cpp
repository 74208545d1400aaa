#include "base/sqlite/sqlite.h"

#include <sqlite3.h>

#include <filesystem>
#include <stdexcept>

namespace gputap::formats {
namespace {

// Reading a real database takes about three steps for each of its bytes.
constexpr int kStepsPerByte = 50;
constexpr int kStepsPerCheck = 1000;
constexpr int kMaxValueBytes = 8 << 20;

[[noreturn]] void throw_error_of(sqlite3* database) {
  if (sqlite3_errcode(database) == SQLITE_INTERRUPT)
    throw std::runtime_error("its views take far more work than its size explains");
  throw std::runtime_error(sqlite3_errmsg(database));
}

// SQLite takes some names for URIs or for ":memory:", but none that starts with a slash.
std::string plain_path(const std::string& path) {
  return path.empty() ? path : std::filesystem::absolute(path).string();
}

}  // namespace

Statement::Statement(sqlite3_stmt* statement) : statement_(statement, sqlite3_finalize) {}

void Statement::bind(size_t parameter, const gputap_value_t& value) {
  sqlite3_stmt* statement = statement_.get();
  const int at = static_cast<int>(parameter) + 1;
  switch (value.type) {
    case GPUTAP_VALUE_ABSENT:
      sqlite3_bind_null(statement, at);
      break;
    case GPUTAP_VALUE_UNSIGNED:
      sqlite3_bind_int64(statement, at, static_cast<int64_t>(value.as.unsigned_number));
      break;
    case GPUTAP_VALUE_SIGNED:
      sqlite3_bind_int64(statement, at, value.as.signed_number);
      break;
    case GPUTAP_VALUE_REAL:
      sqlite3_bind_double(statement, at, value.as.real);
      break;
    case GPUTAP_VALUE_TEXT:
      sqlite3_bind_text(statement, at, value.as.text, -1, SQLITE_STATIC);
      break;
  }
}

void Statement::run() {
  step();
  sqlite3_reset(statement_.get());
}

bool Statement::step() {
  const int status = sqlite3_step(statement_.get());
  if (status != SQLITE_ROW && status != SQLITE_DONE) throw_error_of(sqlite3_db_handle(statement_.get()));
  return status == SQLITE_ROW;
}

std::vector<std::string> Statement::column_names() const {
  std::vector<std::string> names(static_cast<size_t>(sqlite3_column_count(statement_.get())));
  for (int column = 0; std::string & name : names) name = sqlite3_column_name(statement_.get(), column++);
  return names;
}

std::string Statement::declared_type(size_t column) const {
  const char* type = sqlite3_column_decltype(statement_.get(), static_cast<int>(column));
  return type != nullptr ? type : "";
}

gputap_value_t Statement::value(size_t column) const {
  // Half as dear as asking the statement twice, and safe since a connection has one thread.
  sqlite3_value* cell = sqlite3_column_value(statement_.get(), static_cast<int>(column));
  switch (sqlite3_value_type(cell)) {
    case SQLITE_NULL:
      return {};
    case SQLITE_INTEGER:
      return {GPUTAP_VALUE_SIGNED, {.signed_number = sqlite3_value_int64(cell)}};
    case SQLITE_FLOAT:
      return {GPUTAP_VALUE_REAL, {.real = sqlite3_value_double(cell)}};
    default: {
      const auto* text = reinterpret_cast<const char*>(sqlite3_value_text(cell));
      return text != nullptr ? gputap_value_t{GPUTAP_VALUE_TEXT, {.text = text}} : gputap_value_t{};
    }
  }
}

Database::Database(const std::string& path, int flags) : database_(nullptr, sqlite3_close) {
  // Counting its memory costs a lock for each allocation. The call is refused, harmlessly, once SQLite runs.
  sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  sqlite3* database = nullptr;
  const int status =
      sqlite3_open_v2(plain_path(path).c_str(), &database, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  database_.reset(database);
  if (status != SQLITE_OK) throw_error_of(database);
}

Database Database::create(const std::string& path) {
  Database database(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
  database.execute("pragma journal_mode = off; pragma synchronous = off");
  return database;
}

Database Database::inspect(const std::string& path) {
  Database result(path, SQLITE_OPEN_READONLY);
  sqlite3* database = result.database_.get();
  sqlite3_db_config(database, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
  sqlite3_db_config(database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
  sqlite3_limit(database, SQLITE_LIMIT_LENGTH, kMaxValueBytes);
  const auto authorize = [](void*, int action, const char*, const char*, const char*, const char*) {
    return action == SQLITE_RECURSIVE ? SQLITE_DENY : SQLITE_OK;
  };
  sqlite3_set_authorizer(database, authorize, nullptr);
  // Rows of a running or killed writer lie in its log.
  std::error_code no_log;
  const uintmax_t log_bytes = std::filesystem::file_size(path + "-wal", no_log);
  result.steps_left_ = std::make_unique<int64_t>(
      kStepsPerByte * (std::filesystem::file_size(path) + (no_log ? 0 : log_bytes)));
  const auto count = [](void* left) { return (*static_cast<int64_t*>(left) -= kStepsPerCheck) < 0 ? 1 : 0; };
  sqlite3_progress_handler(database, kStepsPerCheck, count, result.steps_left_.get());
  return result;
}

Statement Database::inserter(std::string_view table, size_t columns, size_t rows) const {
  std::string marks = "?";
  for (size_t column = 1; column < columns; ++column) marks += ", ?";
  std::string sql = "insert into " + std::string(table) + " values (" + marks + ")";
  for (size_t row = 1; row < rows; ++row) sql += ", (" + marks + ")";
  return prepare(sql);
}

Statement Database::prepare_next(std::string_view& sql) const {
  sqlite3_stmt* statement = nullptr;
  const char* rest = nullptr;
  if (sqlite3_prepare_v2(database_.get(), sql.data(), static_cast<int>(sql.size()), &statement, &rest) !=
      SQLITE_OK)
    throw_error_of(database_.get());
  sql.remove_prefix(static_cast<size_t>(rest - sql.data()));
  return Statement(statement);
}

void Database::execute(std::string_view sql) const {
  while (Statement statement = prepare_next(sql)) statement.run();
}

bool Database::has_table(const std::string& name) const {
  Statement query = prepare("select 1 from sqlite_master where name = ? collate nocase");
  query.bind(0, {GPUTAP_VALUE_TEXT, {.text = name.c_str()}});
  return query.step();
}

}  // namespace gputap::formats
