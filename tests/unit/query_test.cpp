#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sqlite3.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "export/export.h"
#include "fuzz/scratch.h"
#include "query/session.h"
#include "store/trace_writer.h"
#include "unit/memory_file.h"

namespace gputap::query {
namespace {

using testing::ElementsAre;
using Answer = std::vector<std::string>;

// The rows of all the statements. `database` is a Database or a Session.
Answer ask(auto& database, std::string_view sql) {
  Answer rows;
  while (formats::Statement statement = database.prepare_next(sql)) {
    const size_t count = statement.column_names().size();
    while (statement.step()) {
      std::string& row = rows.emplace_back();
      for (size_t column = 0; column < count; ++column) {
        const tables::Value value = statement.value(column);
        if (column != 0) row += '|';
        if (value.type == GPUTAP_VALUE_SIGNED) row += std::to_string(value.as.signed_number);
        if (value.type == GPUTAP_VALUE_REAL) row += fmt::format("{:#}", value.as.real);
        if (value.type == GPUTAP_VALUE_TEXT) row += fmt::format("'{}'", value.as.text);
      }
    }
  }
  return rows;
}

class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}

  uint32_t below(size_t count) { return static_cast<uint32_t>(random_() % count); }
  template <class Item>
  Item among(const std::vector<Item>& items) {
    return items[below(items.size())];
  }

 private:
  std::mt19937 random_;
};

void tangle_times(Time& begin, Time& end, Dice& dice) {
  begin = {1000 + dice.below(300)};
  end = {begin.value + dice.below(dice.among<size_t>({1, 5, 90})) - dice.below(2)};
  if (dice.below(30) == 0) end = {};
  if (!end && dice.below(2) == 0) begin = {};
}

template <class Record>
Record tangled(Record record, const std::vector<StringId>& names, Dice& dice) {
  record.process = 1 + dice.below(2);
  if constexpr (requires { record.backend; })
    record.backend = dice.among<Backend>({Backend::kCuda, Backend::kHsa});
  if constexpr (requires { record.correlation; }) record.correlation = dice.below(40);
  if constexpr (requires { record.name; }) record.name = dice.among(names);
  if constexpr (requires { record.time; }) record.time = {1000 + dice.below(300)};
  if constexpr (HasDuration<Record>) tangle_times(record.begin, record.end, dice);
  return record;
}

// Ids repeat, times are equal or absent, rows are in no order, and some strings differ but read the same.
store::TraceFile tangled_trace(unsigned seed) {
  Dice dice(seed);
  const test::MemoryFile memory;
  store::TraceWriter trace(memory.open());
  std::vector<StringId> names{{}};
  for (const char* name :
       {"_ZN1AC1Ev", "_ZN1AC2Ev", "A::A()", "gemm", "GEMM", "5", "5.0", "", "\xff", "\xfe", "é"})
    names.push_back(trace.define(name));
  trace.add(Run{.begin{1000}});
  for (uint32_t process = 1; process <= 2; ++process) {
    trace.add(
        Process{.process = process, .pid = 40 + process, .rank = process == 1 ? Maybe32(seed) : Maybe32()});
    for (uint32_t id = 1; id <= 20; ++id)
      trace.add(
          Frame{.process = process, .id = id, .parent = id / 2, .file = dice.among(names), .line = id % 7});
  }
  for (uint64_t row = 0; row < 200; ++row) {
    const auto add = [&](const auto& record) { trace.add(tangled(record, names, dice)); };
    add(Dispatch{.id = row, .thread = dice.below(2), .queue = dice.below(3), .frame = dice.below(21)});
    add(Call{.thread = 2 + dice.below(2),
             .result = static_cast<int32_t>(dice.below(3)) - 1,
             .frame = dice.below(21)});
    add(Copy{.bytes = dice.among<Maybe64>({{}, 0, 5, uint64_t{1} << 63, UINT64_MAX - 1})});
    add(Counter{.dispatch = dice.below(200), .value = dice.among<double>({0, -0.0, 5, -1.5, 0.25, NAN})});
    add(Allocation{.address = dice.among<uint64_t>({0, 5, uint64_t{1} << 63, UINT64_MAX})});
    if (row % 4 == 0) add(Range{.thread = 2});
    if (row % 4 == 0) add(Launch{.dispatch = row});
    if (row % 30 == 0) trace.flush();
  }
  trace.finish({.end{2000}});
  return memory.open_trace();
}

class QueryMaker {
 public:
  explicit QueryMaker(unsigned seed) : dice_(seed) {}

  // Those on one table, whose rows have a known order.
  std::string ordered() {
    first_ = second_ = dice_.among(shapes_);
    const std::string from = fmt::format("from {} a where {}", first_.table, filter());
    const std::string x = column("a");
    const std::string y = column("a");
    const auto way = dice_.among<std::string>({"", " desc"});
    return dice_.among<std::string>({
        fmt::format("select * {}", from),
        fmt::format("select rowid, {} {} limit 20 offset 3", x, from),
        fmt::format("select distinct {}, {} {}", x, y, from),
        fmt::format("select {}, count(*), group_concat({}) {} group by 1", x, y, from),
        fmt::format("select {0}, {1}, count(*), min(rowid) {2} group by 1, 2, {0}", x, y, from),
        fmt::format("select {}, max({}) {} group by 1 order by 1{}", x, y, from, way),
        fmt::format("select lower({0}), count(*) {1} group by {0} collate nocase", x, from),
        fmt::format("select {}, {} {} order by {}{}", x, y, from, first_.columns[0], way),
        fmt::format("select {}, lag({}) over (order by {}) {}", x, y, first_.columns[0], from),
    });
  }

  std::string joined() {
    first_ = dice_.among(shapes_);
    second_ = dice_.among(shapes_);
    const std::string on = link() + (dice_.below(4) == 0 ? " or " : " and ") + link();
    const std::string x = column("a");
    const std::string y = column("b");
    const std::string from = fmt::format("from {} a {} {} b on {} where {} and a.rowid % 8 = 0", first_.table,
                                         dice_.among<std::string>({"join", "left join", "cross join"}),
                                         second_.table, on, filter());
    return dice_.among<std::string>({
        fmt::format("select count(*), sum(a.rowid * b.rowid), min({}), max({}) {}", x, y, from),
        fmt::format("select {}, count(*), max({}) {} group by 1", x, y, from),
        fmt::format("select {}, count(*), max({}) {} group by 1", y, x, from),
        fmt::format("select {}, (select count({}) from {} b where {}) from {} a where rowid % 8 = 0", x, y,
                    second_.table, on, first_.table),
    });
  }

 private:
  struct Shape {
    std::string table;
    // The first two are its times, where it has any.
    std::vector<std::string> columns;
  };

  const Shape& shape_of(std::string_view alias) const { return alias == "a" ? first_ : second_; }
  std::string column(std::string_view alias) {
    return fmt::format("{}.{}", alias, dice_.among(shape_of(alias).columns));
  }
  std::string time(std::string_view alias) {
    return fmt::format("{}.{}", alias, shape_of(alias).columns[dice_.below(2)]);
  }
  std::string comparison() { return dice_.among<std::string>({"=", "<", "<=", ">", ">="}); }

  std::string value() {
    return dice_.among<std::string>({"5", "'5'", "5.0", "0.25", "-1", "0", "null", "'gemm'", "'A::A()'", "''",
                                     "'cuda'", "x'35'", "1e30", "-9223372036854775808", "(select 5)",
                                     "(select 'gemm')"});
  }

  std::string instant() {
    return dice_.below(8) == 0
               ? value()
               : fmt::format(fmt::runtime(dice_.among<std::string>({"{}", "{}.5", "'{}'", "(select {})"})),
                             1000 + dice_.below(330));
  }

  std::string filter() {
    std::string all = "1";
    for (uint32_t left = dice_.below(3); left != 0; --left) {
      all += " and " +
             dice_.among<std::string>({
                 fmt::format("{} {} {}", time("a"), comparison(), instant()),
                 fmt::format("{} between {} and {}", time("a"), instant(), instant()),
                 fmt::format("{} {} {}", column("a"), dice_.among<std::string>({"=", "is", "!="}), value()),
                 fmt::format("{} in ({}, {}, 1)", column("a"), value(), value()),
                 fmt::format("({} = 5 or {} < 1100)", column("a"), time("a")),
             });
    }
    return all;
  }

  std::string link() {
    std::string shared = dice_.among(first_.columns);
    if (std::ranges::count(second_.columns, shared) == 0) shared = "process";
    return dice_.among<std::string>({
        fmt::format("a.{0} = b.{0}", shared),
        fmt::format("a.{0} is b.{0}", shared),
        fmt::format("a.{0} = b.{0} collate nocase", shared),
        fmt::format("{} = {}", column("a"), column("b")),
        fmt::format("{} = {}", column("b"), value()),
        fmt::format("{} {} {}", time("b"), comparison(), time("a")),
        fmt::format("{} between a.{} and a.{}", time("b"), first_.columns[0], first_.columns[1]),
        "b.rowid = a.rowid + 1",
    });
  }

  Dice dice_;
  std::vector<Shape> shapes_{
      {"kernels",
       {"begin_ns", "end_ns", "duration_ns", "id", "correlation", "process", "rank", "thread", "name",
        "symbol", "backend", "frame"}},
      {"calls",
       {"begin_ns", "end_ns", "correlation", "process", "thread", "name", "result", "backend", "frame"}},
      {"copies", {"begin_ns", "end_ns", "correlation", "bytes", "process", "name"}},
      {"counters", {"begin_ns", "end_ns", "dispatch", "value", "process", "name"}},
      {"ranges", {"begin_ns", "end_ns", "duration_ns", "process", "name"}},
      {"allocations", {"time_ns", "correlation", "address", "process"}},
      {"unfinished", {"time_ns", "dispatch", "process", "name"}},
      {"frames", {"id", "parent", "process", "file", "line"}},
  };
  Shape first_;
  Shape second_;
};

formats::Database exported(const trace::Trace& trace, const fuzz::Scratch& scratch) {
  formats::EventStream events(trace);
  formats::Staging staging({scratch.path / "out.db"}, false);
  formats::Export job{events, staging};
  formats::write_sqlite(job);
  staging.commit();
  return formats::Database::create(scratch.path / "out.db");
}

TEST(Query, AnswersAsTheExportedDatabaseDoesWhateverTheBudget) {
  std::vector<store::TraceFile> files;
  for (const unsigned seed : {1U, 2U}) files.push_back(tangled_trace(seed));
  const trace::Trace roomy(files);
  const trace::Trace cramped(files, {}, 0);
  const fuzz::Scratch scratch;
  const formats::Database stored = exported(roomy, scratch);
  std::array sessions{Session(roomy), Session(cramped)};
  QueryMaker maker(1);
  size_t answered = 0;
  constexpr size_t kQueries = 600;
  for (size_t count = 0; count < kQueries; ++count) {
    const std::string sql = count % 2 == 0 ? maker.ordered() : maker.joined();
    const Answer expected = ask(stored, sql);
    answered += expected.size() > 1 ? 1 : 0;
    for (Session& session : sessions) ASSERT_EQ(ask(session, sql), expected) << sql;
  }
  EXPECT_GT(answered, kQueries / 3);
}

TEST(Query, ATableCanBeChangedAndIndexed) {
  const store::TraceFile file = tangled_trace(1);
  const trace::Trace trace({&file, 1});
  const fuzz::Scratch scratch;
  const formats::Database stored = exported(trace, scratch);
  Session session(trace);
  for (const char* sql : {
           "create index by_id on Calls (correlation); select count(*) from calls where correlation = 3",
           "delete from \"copies\" where bytes in (select id from kernels); select * from copies",
           "update ranges set name = 'x' where rowid = 2; select rowid, name from ranges",
           "alter table frames add column depth; select * from frames",
           "insert into losses (count) values (3); select count from losses",
           "create table mine as select name from kernels; drop table counters; select * from mine",
       })
    EXPECT_EQ(ask(session, sql), ask(stored, sql)) << sql;
  EXPECT_THAT(ask(session, "create index by_call on kernels (call); select count(call) > 0 from kernels"),
              ElementsAre("1"));
  EXPECT_THROW(ask(session, "delete from sqlite_schema"), std::runtime_error);
}

constexpr uint32_t kLaunches = 1000;

store::TraceFile plain_trace() {
  const test::MemoryFile memory;
  store::TraceWriter trace(memory.open());
  for (uint32_t id = 1; id <= kLaunches; ++id) {
    const Time begin{uint64_t{100} * id};
    const Time end{begin.value + 10};
    trace.add(Frame{.process = 1, .id = id, .parent = id - 1});
    trace.add(Range{.begin = begin, .end = end, .process = 1});
    trace.add(Call{.begin = begin, .end = end, .correlation = id, .process = 1, .frame = id});
    trace.add(Dispatch{.begin = begin,
                       .end = end,
                       .id = id,
                       .correlation = id,
                       .process = 1,
                       .name = trace.intern(std::to_string(id))});
    trace.add(Copy{.begin = begin, .end = end, .correlation = id, .process = 1});
    trace.add(Counter{.begin = begin, .end = end, .dispatch = id, .process = 1});
    trace.add(EventRecord{.time = begin, .correlation = id, .process = 1});
    trace.add(StreamWait{.time = begin, .awaited = id, .process = 1});
  }
  trace.finish({});
  return memory.open_trace();
}

TEST(Query, JoinsTakeAFewOfSqlitesStepsForEachRow) {
  const store::TraceFile file = plain_trace();
  const trace::Trace trace({&file, 1});
  Session session(trace);
  size_t steps = 0;
  const auto count = [](void* counted) { return ++*static_cast<size_t*>(counted) == 0 ? 1 : 0; };
  sqlite3_progress_handler(session.database().handle(), 1, count, &steps);
  for (const std::string from : {
           "kernels join calls using (process, backend, correlation)",
           "calls left join kernels using (correlation)",
           "copies join calls using (process, correlation)",
           "counters c join kernels k on k.process = c.process and k.id = c.dispatch",
           "kernels k cross join counters c on k.id = c.dispatch",
           "stream_waits w join event_records e on e.process = w.process and e.correlation = w.awaited",
           "kernels join frames using (process) join calls using (correlation) where frames.id = calls.frame",
           "kernels a join kernels b using (name)",
           "kernels k join ranges r on k.begin_ns between r.begin_ns and r.end_ns",
           "kernels k left join ranges r on k.begin_ns between r.begin_ns and r.end_ns",
           "kernels k join ranges r on k.begin_ns >= r.begin_ns and k.end_ns <= r.end_ns",
           "kernels k where exists (select 1 from calls where correlation = k.correlation)",
           "(with u(id) as (select 999 union select parent from frames join u using (id)) select * from u)",
       }) {
    steps = 0;
    EXPECT_THAT(ask(session, "select count(*) from " + from), ElementsAre(std::to_string(kLaunches))) << from;
    EXPECT_LT(steps, 100 * kLaunches) << from;
  }
}

TEST(Query, GroupsComeSorted) {
  const store::TraceFile file = plain_trace();
  const trace::Trace trace({&file, 1});
  Session session(trace);
  const auto sorts = testing::Contains(testing::HasSubstr("TEMP B-TREE"));
  const auto plan_for = [&](const std::string& key) {
    return ask(session,
               "explain query plan select count(*) from kernels where duration_ns > 5 group by " + key);
  };
  EXPECT_THAT(plan_for("name"), testing::Not(sorts));
  EXPECT_THAT(plan_for("file, line, step"), testing::Not(sorts));
  EXPECT_THAT(plan_for("name order by name desc"), testing::Not(sorts));
  EXPECT_THAT(plan_for("lower(name)"), sorts);
}

}  // namespace
}  // namespace gputap::query
