// A table whose cells are text, whether it comes from CSV or from SQL.
#pragma once

#include <cctype>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "import/trace_builder.h"
#include "import/unreadable.h"

namespace gputap::formats {

class Rows {
 public:
  Rows() = default;
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;
  virtual ~Rows() = default;

  const std::vector<std::string>& header() const { return header_; }
  // They last until `next`, and need not be as many as the header's.
  std::span<const std::string_view> cells() const { return cells_; }

  // Where it throws Unreadable, it has passed that row.
  virtual bool next() = 0;
  // Such as "line 12".
  virtual std::string place() const = 0;
  virtual bool has_decimal_comma() const { return false; }
  // After the last row.
  virtual bool is_cut_short() const { return false; }

 protected:
  std::vector<std::string> header_;
  std::vector<std::string_view> cells_;
};

// Only its letters and digits, in lower case, so that "queue-id" is "Queue_ID".
inline std::string column_key(std::string_view name) {
  std::string key;
  for (const char letter : name) {
    const auto byte = static_cast<unsigned char>(letter);
    if (std::isalnum(byte) != 0) key += static_cast<char>(std::tolower(byte));
  }
  return key;
}

// Calls `visit()` for each row. One that is unreadable counts as lost, and other errors name their row.
template <class Visitor>
void for_each_of(Rows& rows, TraceBuilder& trace, Visitor&& visit) {
  while (true) {
    try {
      while (rows.next()) visit();
      return;
    } catch (const Unreadable& error) {
      trace.lose_unreadable(rows.place() + ": " + error.what());
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(rows.place() + ": " + error.what());
    }
  }
}

}  // namespace gputap::formats
