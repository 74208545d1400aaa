#include "query/plan.h"

#include <sqlite3.h>

#include <algorithm>
#include <span>

namespace gputap::query {
namespace {

// All tables seem equally long, as to SQLite those without statistics do. A join then goes in the order of
// its FROM clause, unless another is far quicker.
constexpr double kRows = 1e6;
constexpr double kRowsOfAKey = 10;
constexpr double kRowsOfAWindow = 100;
constexpr double kSearchCost = 20;

size_t column_numbered(int number) { return number < 0 ? kRowid : static_cast<size_t>(number); }

// A join on these alone would pair nearly all rows.
bool has_few_values(const FlatTable& table, size_t column) {
  if (column >= table.columns.size()) return false;
  const Column& field = *table.columns[column].field;
  return field.type == ColumnType::kEnum || field.name == "process" || field.name == "pid" ||
         field.name == "rank" || field.name == "thread" || field.name == "agent" || field.name == "queue";
}

class Planner {
 public:
  Planner(const FlatTable& table, bool are_times_ordered, sqlite3_index_info& info)
      : table_(table), are_times_ordered_(are_times_ordered), info_(info), plan_{info.colUsed} {}

  Plan make() {
    for (int number = 0; number < info_.nConstraint; ++number) {
      // One search for each value of IN would change the order of the rows.
      if (info_.aConstraint[number].usable != 0 && sqlite3_vtab_in(&info_, number, -1) == 0) add(number);
    }
    const bool is_joined = plan_.is_lookup || !plan_.has_literal_bounds;
    if (!is_joined) take_order();
    int argument = 0;
    for (const std::vector<int>* numbers : {&of_keys_, &of_bounds_}) {
      for (const int number : *numbers) info_.aConstraintUsage[number].argvIndex = ++argument;
    }
    for (const size_t key : plan_.keys) plan_.used.set(key);
    if (!plan_.bounds.empty()) plan_.used.set(kBegin);
    const double rows = std::max(1.0, share_ * (is_window() ? std::min(rows_, kRowsOfAWindow) : rows_));
    info_.estimatedRows = static_cast<sqlite3_int64>(rows);
    info_.estimatedCost = is_joined ? kSearchCost + rows : kRows;
    return plan_;
  }

 private:
  bool is_ordered(size_t column) const { return are_times_ordered_ && is_time(table_, column); }

  void add(int number) {
    const size_t column = column_numbered(info_.aConstraint[number].iColumn);
    const int op = info_.aConstraint[number].op;
    const bool is_equal = op == SQLITE_INDEX_CONSTRAINT_EQ;
    const bool is_lower = op == SQLITE_INDEX_CONSTRAINT_GT || op == SQLITE_INDEX_CONSTRAINT_GE;
    const bool is_upper = op == SQLITE_INDEX_CONSTRAINT_LT || op == SQLITE_INDEX_CONSTRAINT_LE;
    if (op == SQLITE_INDEX_CONSTRAINT_LIMIT || op == SQLITE_INDEX_CONSTRAINT_OFFSET) return;
    sqlite3_value* value = nullptr;
    const bool is_literal = sqlite3_vtab_rhs_value(&info_, number, &value) == SQLITE_OK;
    if (is_ordered(column) && (is_lower || is_upper || (is_equal && column == kBegin))) {
      add_bound(number, {column, is_lower || is_equal, is_upper || is_equal}, is_literal);
    } else if (is_equal || op == SQLITE_INDEX_CONSTRAINT_IS) {
      add_key(number, column, is_literal);
    }
    if (is_literal) share_ *= is_equal ? 0.25 : 0.9;
  }

  void add_bound(int number, Plan::Bound bound, bool is_literal) {
    plan_.bounds.push_back(bound);
    of_bounds_.push_back(number);
    if (is_literal) return;
    plan_.has_literal_bounds = false;
    share_ /= 3;
    // A bound on the end is of little use to a search where one row is long.
    has_earliest_ = has_earliest_ || (bound.is_lower && bound.column == kBegin);
    has_latest_ = has_latest_ || bound.is_upper;
  }

  bool is_window() const { return has_earliest_ && has_latest_; }

  void add_key(int number, size_t column, bool is_literal) {
    if (sqlite3_stricmp(sqlite3_vtab_collation(&info_, number), "binary") != 0) return;
    if (std::ranges::count(plan_.keys, column) != 0) return;
    plan_.keys.push_back(column);
    of_keys_.push_back(number);
    if (is_literal) return;
    plan_.is_lookup = true;
    rows_ = has_few_values(table_, column) ? rows_ * 0.75 : std::min(rows_ * 0.75, kRowsOfAKey);
  }

  // DISTINCT is left to SQLite, which gives each row where it first comes.
  void take_order() {
    const std::span terms(info_.aOrderBy, static_cast<size_t>(info_.nOrderBy));
    if (terms.empty()) return;
    const bool is_by_time =
        terms.size() == 1 && terms[0].iColumn == kBegin && terms[0].desc == 0 && is_ordered(kBegin);
    if (!is_by_time && sqlite3_vtab_distinct(&info_) != 1) return;
    info_.orderByConsumed = 1;
    plan_.keys.clear();
    of_keys_.clear();
    plan_.is_grouped = !is_by_time;
    for (const auto& term : terms.first(is_by_time ? 0 : terms.size())) {
      const size_t column = column_numbered(term.iColumn);
      if (std::ranges::count(plan_.keys, column) != 0) continue;
      // SQLite copies the directions of ORDER BY to the terms of GROUP BY, even where they are of other
      // columns.
      plan_.descending |= (term.desc != 0 ? uint64_t{1} : 0) << plan_.keys.size();
      plan_.keys.push_back(column);
    }
  }

  const FlatTable& table_;
  bool are_times_ordered_;
  sqlite3_index_info& info_;
  Plan plan_;
  // The constraints' numbers.
  std::vector<int> of_keys_;
  std::vector<int> of_bounds_;
  // Of a search by the keys, and the share of those that the rest lets through.
  double rows_ = kRows;
  double share_ = 1;
  bool has_earliest_ = false;
  bool has_latest_ = false;
};

}  // namespace

Plan make_plan(const FlatTable& table, bool are_times_ordered, sqlite3_index_info& info) {
  return Planner(table, are_times_ordered, info).make();
}

}  // namespace gputap::query
