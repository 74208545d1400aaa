#include "view/api.h"

#include <fmt/core.h>

#include <fstream>
#include <map>
#include <set>

#include "analysis/comparison/comparison.h"
#include "base/words.h"
#include "page/timeline_json.h"
#include "query/read_only.h"
#include "report/diff.h"
#include "timeline/search.h"
#include "timeline/stretch.h"

namespace gputap::view {
namespace {

using page::Json;
using report::dump;

constexpr uint64_t kTileColumns = 256;
constexpr size_t kMostTiles = 4096;
constexpr size_t kMostListedNames = 50;
constexpr size_t kMostLinks = 200;
constexpr size_t kMostSqlRows = 10'000;
constexpr size_t kMostSqlBytes = size_t{16} << 20;
constexpr uint64_t kSourceLinesAround = 40;
constexpr size_t kMostSourceLineBytes = 400;

// A part of the reading that the answer needs is not there yet, or the page has another reading.
struct NotNow : std::exception {};

struct Refused : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Asked {
 public:
  Asked(const Served& served, const Question& question) : served_(served), question_(question) {
    const uint64_t run = question.query.contains("run") ? number("run") : 0;
    if (run >= served.runs.size()) throw std::invalid_argument("there is no such run");
    reading_ = served.runs[run]->current();
    if (question.query.contains("reading") && number("reading") != reading_.number) throw NotNow();
  }

  std::string state() const {
    return dump(report::list_of(served_.runs,
                                [](const FollowedRun* run) {
                                  const auto [doing, done] = run->progress();
                                  const Reading reading = run->current();
                                  return Json{{"name", run->name()},
                                              {"reading", reading.number},
                                              {"has_events", bool(reading.events)},
                                              {"has_model", bool(reading.understood)},
                                              {"has_report", bool(reading.meaning)},
                                              {"doing", doing != nullptr ? Json(doing) : Json()},
                                              {"done", done},
                                              {"error", report::or_null(reading.error)}};
                                }),
                -1);
  }

  std::string layout() const { return dump(page::layout_json(indexes()), -1); }

  std::string report() const {
    if (!reading_.meaning) throw NotNow();
    return std::string(reading_.meaning->attachment());
  }

  // For each row, the runs of each tile. Each begins with the slice that reaches into it.
  std::string tiles() const {
    const uint64_t level = number("level");
    const std::vector<uint64_t> rows = numbers("rows");
    const std::vector<uint64_t> tiles = numbers("tiles");
    if (level > 53 || rows.size() * tiles.size() > kMostTiles)
      throw std::invalid_argument("that is too much to draw");
    const uint64_t tile_ns = kTileColumns << level;
    std::string json = "[";
    std::vector<timeline::Run> runs;
    for (const uint64_t id : rows) {
      const auto [index, row] = row_of(id);
      timeline::RowReader reader(*index, *row);
      for (const uint64_t tile : tiles) {
        const uint64_t begin = std::min(tile, timeline::kLatestTime / tile_ns + 1) * tile_ns;
        runs.clear();
        if (const auto earlier = reader.before(begin);
            earlier && earlier->end > begin && earlier->ns() >> level != 0)
          runs.push_back({earlier->begin, earlier->end, earlier->label, 1});
        reader.draw({begin, begin + tile_ns}, uint64_t{1} << level, runs);
        if (json.size() > 1) json += ',';
        page::append_runs(json, runs, id % 2, is_curve(row->kind));
      }
    }
    return json + ']';
  }

  // With their parents.
  std::string labels() const {
    Json list = Json::array();
    std::set<uint64_t> seen{0};
    for (uint64_t id : numbers("ids")) {
      while (seen.insert(id).second) {
        list.push_back(page::label_json(indexes(), id));
        id = list.back().back().get<uint64_t>();
      }
    }
    return dump(list, -1);
  }

  // The slice of a row that is the last to begin before a time, and the first that does not.
  std::string around() const {
    const auto [index, row] = row_of(number("row"));
    timeline::RowReader reader(*index, *row);
    return dump(Json::array({slice_json(number("row"), reader.before(number("time"))),
                             slice_json(number("row"), reader.from(number("time")))}),
                -1);
  }

  std::string search() const {
    const bool is_backward = question_.query.contains("backward");
    const uint64_t from = number("row");
    std::map<std::string_view, std::pair<uint64_t, uint64_t>> names;
    Json best;
    for (size_t at = 0; at < 2 && indexes()[at] != nullptr; ++at) {
      const timeline::Search search(*indexes()[at], text("words"));
      for (timeline::LabelId label = 0; label < search.counts().size(); ++label) {
        if (search.counts()[label] == 0) continue;
        auto& [count, id] = names[indexes()[at]->label(label).name];
        std::tie(count, id) = std::pair(count + search.counts()[label], page::shared_id(label, at));
      }
      const auto hit = search.next(number("time"), static_cast<uint32_t>((from + 1 - at) / 2), is_backward);
      if (!hit) continue;
      const Json found = slice_json(page::shared_id(hit->row, at), hit->slice);
      const auto place = [](const Json& slice) {
        return std::pair(slice["begin"].get<uint64_t>(), slice["row"].get<uint64_t>());
      };
      if (best.is_null() || (place(found) < place(best)) != is_backward) best = found;
    }
    std::vector<std::pair<uint64_t, uint64_t>> listed;
    uint64_t total = 0;
    for (const auto& [name, each] : names) total += listed.emplace_back(each).first;
    std::ranges::sort(listed, std::greater());
    listed.resize(std::min(listed.size(), kMostListedNames));
    return dump({{"count", total}, {"name_count", names.size()}, {"names", listed}, {"hit", best}}, -1);
  }

  // It comes first, and then those that it has links with.
  std::string event() const {
    const auto [index, row] = row_of(number("row"));
    const std::optional<timeline::Slice> slice = timeline::RowReader(*index, *row).from(number("begin"));
    if (!slice || slice->begin != number("begin")) throw std::invalid_argument("no slice begins there");
    timeline::TrackKey track = index->tracks()[row->track].key;
    const Understood& known = understood();
    const bool is_collective = track.kind == timeline::TrackKind::kCollectives;
    if (is_collective) track.kind = timeline::TrackKind::kStream;
    const timeline::Excerpt excerpt =
        timeline::read_around(known.model, known.arithmetic, track, {slice->begin, slice->end},
                              index->label(slice->label).kind == timeline::LabelKind::kCommunication);
    std::vector<uint32_t> chosen;
    for (uint32_t at = 0; at < excerpt.events.size(); ++at) {
      const timeline::Event& each = excerpt.events[at];
      if (is_collective) track.part = each.track.part;
      if (each.track != track || each.time != trace::Interval{slice->begin, slice->end}) continue;
      if (chosen.empty() || known.model.names()[each.name] == index->label(slice->label).name) chosen = {at};
    }
    if (!chosen.empty()) add_links(excerpt, chosen);
    return dump(page::excerpt_json(known.model, known.arithmetic, *reading_.events, excerpt, chosen, true),
                -1);
  }

  std::string stretch() const {
    const model::Model& model = understood().model;
    const trace::Interval time{number("from"), number("to")};
    if (time.begin > time.end || time.end > timeline::kLatestTime)
      throw std::invalid_argument("that is no stretch of time");
    const auto process = question_.query.contains("process")
                             ? std::optional(static_cast<uint32_t>(number("process")))
                             : std::nullopt;
    return dump(page::stretch_json(model, timeline::stretch_costs(model, *reading_.events, time, process)),
                -1);
  }

  std::string sources() const { return dump(served_.sources.names(understood().model), -1); }

  std::string source() const {
    const std::optional<std::filesystem::path> path = served_.sources.find(understood().model, text("file"));
    if (!path)
      throw Refused(
          "only source files that the trace names, under the current folder or --source, are shown");
    const uint64_t line = std::min<uint64_t>(number("line"), UINT32_MAX);
    const uint64_t first = std::max(line, kSourceLinesAround + 1) - kSourceLinesAround;
    std::vector<std::string> lines;
    std::ifstream file(*path);
    std::string each;
    for (uint64_t at = 1; at <= line + kSourceLinesAround && std::getline(file, each); ++at) {
      if (at >= first) lines.push_back(truncate(each, kMostSourceLineBytes));
    }
    return dump({{"path", path->lexically_proximate(std::filesystem::current_path()).string()},
                 {"first", first},
                 {"lines", lines}},
                -1);
  }

  std::string sql() const {
    Json json{{"columns", nullptr}, {"is_cut", false}, {"rows", Json::array()}};
    query::run_read_only(understood().model, question_.body, served_.sql_limit_ns,
                         [&](formats::Statement& statement) {
                           json["columns"] = statement.column_names();
                           for (size_t bytes = 0; statement.step();) {
                             json["is_cut"] = json["rows"].size() == kMostSqlRows || bytes > kMostSqlBytes;
                             if (json["is_cut"] == true) return;
                             Json& row = json["rows"].emplace_back(Json::array());
                             for (size_t column = 0; column < json["columns"].size(); ++column)
                               row.push_back(value_json(statement.value(column), bytes));
                           }
                         });
    return dump(json, -1);
  }

  // The run beside this one is the one before.
  std::string comparison() const {
    if (served_.runs.size() < 2) throw std::invalid_argument("there is one run; --beside gives another");
    std::array<std::vector<analysis::RunCosts>, 2> sides;
    for (size_t run = 0; run < sides.size(); ++run) {
      const std::shared_ptr<const Understood> known = served_.runs[run]->current().understood;
      if (!known) throw NotNow();
      analysis::RunCosts& costs = sides[run].emplace_back(analysis::read_costs(known->model, {}));
      costs.name = served_.runs[run]->name();
      if (costs.span_ns == 0) throw std::runtime_error(costs.name + " has no timed device work to compare");
    }
    const analysis::Comparison compared = analysis::compare(std::move(sides[1]), std::move(sides[0]));
    return report::diff_json(compared, report::diff_warnings(compared));
  }

 private:
  const std::string& text(std::string_view key) const {
    const auto found = question_.query.find(key);
    if (found == question_.query.end()) throw std::invalid_argument(fmt::format("{} is missing", key));
    return found->second;
  }

  std::vector<uint64_t> numbers(std::string_view key) const {
    std::vector<uint64_t> all;
    for (const std::string_view word : split(text(key), ",")) {
      const std::optional<uint64_t> value = whole_number<uint64_t>(word);
      if (!value || *value > 2 * timeline::kLatestTime)
        throw std::invalid_argument(fmt::format("{} takes whole numbers", key));
      all.push_back(*value);
    }
    return all;
  }

  uint64_t number(std::string_view key) const {
    const std::vector<uint64_t> all = numbers(key);
    if (all.size() != 1) throw std::invalid_argument(fmt::format("{} takes one number", key));
    return all[0];
  }

  page::Indexes indexes() const {
    if (!reading_.events) throw NotNow();
    return {reading_.events.get(), reading_.meaning.get()};
  }

  const Understood& understood() const {
    if (!reading_.understood) throw NotNow();
    return *reading_.understood;
  }

  std::pair<const timeline::Index*, const timeline::format::Row*> row_of(uint64_t id) const {
    const timeline::Index* index = indexes()[id % 2];
    if (index == nullptr || id / 2 >= index->rows().size())
      throw std::invalid_argument("there is no such row");
    return {index, &index->rows()[id / 2]};
  }

  static Json slice_json(uint64_t row, const std::optional<timeline::Slice>& slice) {
    if (!slice) return nullptr;
    return {{"row", row},
            {"begin", slice->begin},
            {"end", slice->end},
            {"label", page::shared_id(slice->label, row % 2)}};
  }

  static void add_links(const timeline::Excerpt& excerpt, std::vector<uint32_t>& chosen) {
    const uint32_t own = chosen[0];
    const timeline::Event& event = excerpt.events[own];
    for (const uint32_t other : {event.launch, event.awaited, event.ahead}) {
      if (other != timeline::Event::kNone) chosen.push_back(other);
    }
    for (uint32_t at = 0; at < excerpt.events.size() && chosen.size() < kMostLinks; ++at) {
      if (excerpt.events[at].launch == own || excerpt.events[at].awaited == own) chosen.push_back(at);
    }
  }

  // A page's numbers would round a time since 1970.
  static Json value_json(const gputap_value_t& value, size_t& bytes) {
    bytes += sizeof(Json);
    if (value.type == GPUTAP_VALUE_REAL) return value.as.real;
    if (value.type == GPUTAP_VALUE_ABSENT) return nullptr;
    if (value.type == GPUTAP_VALUE_TEXT) {
      bytes += std::string_view(value.as.text).size();
      return value.as.text;
    }
    const int64_t whole = value.as.signed_number;
    return whole >> 53 == 0 || whole >> 53 == -1 ? Json(whole) : Json(std::to_string(whole));
  }

  const Served& served_;
  const Question& question_;
  Reading reading_;
};

struct Route {
  std::string_view path;
  std::string (Asked::*answer)() const;
  bool is_slow = false;
};

constexpr std::array<Route, 13> kRoutes{{{"/api/state", &Asked::state},
                                         {"/api/layout", &Asked::layout},
                                         {"/api/report", &Asked::report},
                                         {"/api/tiles", &Asked::tiles},
                                         {"/api/labels", &Asked::labels},
                                         {"/api/around", &Asked::around},
                                         {"/api/search", &Asked::search, true},
                                         {"/api/event", &Asked::event, true},
                                         {"/api/stretch", &Asked::stretch, true},
                                         {"/api/sources", &Asked::sources, true},
                                         {"/api/source", &Asked::source, true},
                                         {"/api/sql", &Asked::sql, true},
                                         {"/api/comparison", &Asked::comparison, true}}};

Answer failure(int status, std::string_view message) { return {status, dump({{"error", message}}, -1)}; }

}  // namespace

bool is_slow(const Question& question) {
  const auto* route = std::ranges::find(kRoutes, question.path, &Route::path);
  return route != kRoutes.end() && route->is_slow;
}

// What a user can bring about on the page, such as a slip in SQL, is an answer like any other.
Answer answer(const Served& served, const Question& question) {
  const auto* route = std::ranges::find(kRoutes, question.path, &Route::path);
  if (route == kRoutes.end()) return failure(404, "there is no such page");
  try {
    return {200, (Asked(served, question).*route->answer)()};
  } catch (const NotNow&) {
    return {200, "null"};
  } catch (const Refused& error) {
    return failure(403, error.what());
  } catch (const query::NotReadOnly& error) {
    return failure(403, error.what());
  } catch (const std::invalid_argument& error) {
    return failure(400, error.what());
  } catch (const std::exception& error) {
    return failure(200, error.what());
  }
}

}  // namespace gputap::view
