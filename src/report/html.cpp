// One file with the page's code and its data. web/data.ts declares that data.

#include <fmt/core.h>

#include "analysis/flame_graph.h"
#include "analysis/overview.h"
#include "base/text/short_names.h"
#include "report/json_values.h"
#include "report/report.h"
#include "report/wording.h"

// NOLINTBEGIN(modernize-avoid-c-arrays): web/embedded.c defines them
extern "C" const char gputap_report_script[];
extern "C" const char gputap_report_style[];
// NOLINTEND(modernize-avoid-c-arrays)

namespace gputap::report {
namespace {

constexpr size_t kMaxRows = 1000;
constexpr size_t kMaxFlameNodes = 8000;
constexpr size_t kMaxShownNameBytes = 240;

// Nothing can be fetched, whatever a name holds.
constexpr std::string_view kPage = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<title>gputap report</title>
<link rel="icon" href="data:,">
<style>{}</style>
<body>
<noscript>This report needs JavaScript. `gputap report` prints the same as text.</noscript>
<script type="application/json" id="data">{}</script>
<script>{}</script>
</body>
</html>
)";

// Cuts each list, and gives the rows that each lost.
Json cut_lists(Json& report) {
  Json omitted = Json::object();
  for (const auto& [key, list] : report.items()) {
    if (!list.is_array()) continue;
    const size_t most = key == "inspections" ? 20 : kMaxRows;
    if (list.size() > most) {
      omitted[key] = list.size() - most;
      list.erase(list.begin() + static_cast<ptrdiff_t>(most), list.end());
    }
    for (Json& row : list) {
      if (!row.is_object()) continue;
      if (key == "lines") {
        row.erase("stack");
        for (Json& line : row["library_lines"]) line.erase("stack");
      }
      if (row.contains("lines") && row["lines"].size() > 100)
        row["lines"].erase(row["lines"].begin() + 100, row["lines"].end());
    }
  }
  return omitted;
}

// Shapes that vary would fill the page. Each operator keeps its costliest.
size_t cut_shapes(Json& operators) {
  constexpr size_t kMaxShapes = 40;
  size_t omitted = 0;
  for (Json& each : operators) {
    Json& shapes = each["shapes"];
    if (shapes.size() <= kMaxShapes) continue;
    omitted += shapes.size() - kMaxShapes;
    shapes.erase(shapes.begin() + kMaxShapes, shapes.end());
  }
  return omitted;
}

void find_names(Json& json, bool is_name, std::vector<std::string*>& names) {
  if (is_name && json.is_string()) names.push_back(json.get_ptr<std::string*>());
  if (!json.is_structured()) return;
  for (auto each = json.begin(); each != json.end(); ++each)
    find_names(*each, json.is_array() ? is_name : each.key() == "name" || each.key() == "names", names);
}

// All at once, so that a kernel has one name in the tables, the timeline and the flame graph.
void shorten_names(Json& data) {
  std::vector<std::string*> places;
  find_names(data, false, places);
  std::vector<std::string> whole;
  whole.reserve(places.size());
  for (const std::string* name : places) whole.push_back(*name);
  const ShortNames names(std::move(whole), kMaxShownNameBytes);
  for (std::string* name : places) *name = names.of(*name);
}

Json lane_json(const analysis::Lane& lane, uint64_t bin_ns) {
  std::vector<uint64_t> events;
  uint64_t previous = 0;
  for (const analysis::Lane::Event& event : lane.events)
    events.insert(events.end(),
                  {event.begin - std::exchange(previous, event.begin), event.duration, event.name});
  std::vector<uint64_t> bins;
  previous = 0;
  for (uint64_t index = 0; index < lane.bins.size(); ++index) {
    const analysis::Lane::Bin& bin = lane.bins[index];
    const auto percent =
        static_cast<uint64_t>(std::ceil(std::min(100 * bin.busy_ns / static_cast<float>(bin_ns), 100.0F)));
    if (percent != 0 || bin.count != 0)
      bins.insert(bins.end(), {index - std::exchange(previous, index), percent, bin.name, bin.count});
  }
  return {{"group", lane.group},
          {"title", lane.title},
          {"is_queue", lane.is_queue},
          {"events", events},
          {"bins", bins}};
}

Json curve_json(const analysis::Curve& curve) {
  const auto value = [](const analysis::Curve::Point& point) {
    return point.weight > 0 ? Json(point.sum / point.weight) : Json();
  };
  return {{"device", curve.device},
          {"name", curve.name},
          {"unit", curve.unit},
          {"values", list_of(curve.points, value)}};
}

Json wave_map_json(const analysis::WaveMap& map) {
  const auto unit = [](const auto& each) {
    const auto& [name, waves] = each.second;
    return Json{{"name", name},
                {"tenths", list_of(waves, [](float count) { return std::lround(10 * count); })}};
  };
  return {{"inspection", map.inspection}, {"units", list_of(map.units, unit)}};
}

Json flame_json(const analysis::FlameNode& node) {
  const model::Place& place = node.place;
  return {{"id", node.id},
          {"parent", node.parent},
          {"ns", node.ns},
          {"name", place.file.empty() ? place.function : place_text(place)},
          {"kind", node.is_work         ? "work"
                   : node.is_users      ? "user"
                   : place.file.empty() ? "marker"
                                        : "library"}};
}

}  // namespace

std::string report_html(const model::Model& model, const analysis::Summary& summary,
                        const analysis::Overview& overview) {
  Json report = summary_json(summary);
  report["modules"] = modules_json(folded(summary.answers.framework.modules));
  Json omitted = cut_lists(report);
  if (const size_t shapes = cut_shapes(report["operators"])) omitted["shapes"] = shapes;
  Json parts = Json::object();
  for (size_t part = 0; part < analysis::kTimeCategoryCount; ++part)
    parts[std::string(key_of(static_cast<analysis::TimeCategory>(part)))] =
        title_of(static_cast<analysis::TimeCategory>(part));
  Json data{
      {"report", std::move(report)},
      {"omitted", omitted},
      {"parts", parts},
      {"coverage", part_sentences(summary)},
      {"overhead", overhead_text(summary.answers)},
      {"no_finding", no_finding_text(summary.answers)},
      {"timeline",
       {{"origin_ns", overview.origin_ns},
        {"span_ns", overview.span_ns},
        {"bin_ns", overview.bin_ns},
        {"omitted_events", overview.omitted_events},
        {"names", overview.names},
        {"lanes",
         list_of(overview.lanes, [&](const auto& lane) { return lane_json(lane, overview.bin_ns); })}}},
      {"curves", list_of(overview.curves, curve_json)},
      {"wave_maps", list_of(overview.wave_maps, wave_map_json)},
      {"flame", list_of(analysis::flame_graph(model, summary.answers.costs, kMaxFlameNodes), flame_json)}};
  shorten_names(data);
  // Without a `<`, no name can end the element or begin a comment.
  std::string escaped;
  for (const char letter : dump(data, -1)) letter == '<' ? escaped += "\\u003c" : escaped += letter;
  return fmt::format(kPage, gputap_report_style, escaped, gputap_report_script);
}

}  // namespace gputap::report
