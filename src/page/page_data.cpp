#include "page/page_data.h"

#include <fmt/core.h>

#include <cmath>
#include <map>
#include <set>

#include "analysis/flame_graph.h"
#include "analysis/overview.h"
#include "base/text/short_names.h"
#include "report/report.h"
#include "report/wording.h"
#include "timeline/memory_tracks.h"
#include "timeline/model_tracks.h"

namespace gputap::page {
namespace {

using report::list_of;

constexpr size_t kMaxRows = 2048;
constexpr size_t kMaxFlameNodes = 8000;
constexpr size_t kMostHolders = 9;

void cut_row(std::string_view list, Json& row) {
  if (list == "lines" || list == "critical_path") row.erase("stack");
  if (list == "lines") {
    for (Json& line : row["library_lines"]) line.erase("stack");
  }
  if (row.contains("lines") && row["lines"].size() > 100)
    row["lines"].erase(row["lines"].begin() + 100, row["lines"].end());
}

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
      if (row.is_object()) cut_row(key, row);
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

// All at once, so that a kernel has one name in the tables, the timeline and the flame graph. Gives the whole
// names by the brief ones.
Json shorten_names(const analysis::Summary& summary, Json& data) {
  std::set<std::string> kernels;
  for (const analysis::Group& kernel : summary.kernels) kernels.insert(valid_text(kernel.name));
  const ShortNames names({kernels.begin(), kernels.end()}, timeline::kBriefWidth);
  std::vector<std::string*> places;
  find_names(data, false, places);
  std::map<std::string, std::string> whole_names;
  for (std::string* name : places) {
    const std::string whole = valid_text(*name);
    *name = kernels.contains(whole) ? names.of(whole) : truncate(whole, kMaxNameBytes);
    if (*name != whole) whole_names[*name] = truncate(whole, kMaxNameBytes);
  }
  return list_of(whole_names, [](const auto& each) { return Json::array({each.first, each.second}); });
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
          {"name", place.file.empty() ? place.function : report::place_text(place)},
          {"kind", node.is_work         ? "work"
                   : node.is_users      ? "user"
                   : place.file.empty() ? "marker"
                                        : "library"}};
}

Json grid_json(const trace::Trace& trace, const timeline::StepGrid& grid) {
  Json rows = Json::array();
  for (uint32_t process = 0; process < grid.cells.size(); ++process) {
    if (grid.cells[process].empty()) continue;
    std::vector<int64_t> cells;
    for (const timeline::StepCell& cell : grid.cells[process]) {
      cells.insert(cells.end(),
                   {static_cast<int64_t>(cell.time.begin), static_cast<int64_t>(cell.time.ns())});
      for (const double ns : {cell.duration_ns, cell.compute_ns, cell.communication_ns, cell.idle_ns})
        cells.push_back(std::llround(ns));
    }
    rows.push_back(report::who_json(analysis::ProcessRef::of(trace, process), {{"cells", cells}}));
  }
  return {{"steps_in_cell", grid.steps_in_cell}, {"rows", rows}};
}

// Of the holders that `list(held, add)` names, those that ever held most.
Json series_json(const timeline::MemoryChart& chart, const auto& list) {
  std::map<std::string, std::vector<uint64_t>> all;
  for (size_t column = 0; column < chart.columns.size(); ++column) {
    if (!chart.columns[column]) continue;
    list(*chart.columns[column], [&](const std::string& name, uint64_t bytes) {
      if (bytes != 0) all.try_emplace(name, chart.columns.size()).first->second[column] += bytes;
    });
  }
  std::vector<std::pair<std::string, std::vector<uint64_t>>> series(all.begin(), all.end());
  std::ranges::stable_sort(series, std::greater(),
                           [](const auto& each) { return std::ranges::max(each.second); });
  series.resize(std::min(series.size(), kMostHolders));
  return list_of(series, [](const auto& each) {
    return Json{{"holder", each.first}, {"bytes", each.second}};
  });
}

Json chart_json(const timeline::MemoryChart& chart) {
  using analysis::HeldMemory;
  const auto lines = [](const HeldMemory& held, const auto& add) {
    for (const auto& [site, bytes] : held.holders) {
      const std::string text = report::site_text(site);
      add(text.empty() ? "(no stack)" : text, bytes);
    }
    add(report::unseen_holder_text(held), held.held_before_bytes);
  };
  const auto modules = [](const HeldMemory& held, const auto& add) {
    for (const auto& [path, bytes] : held.modules) add(path, bytes);
  };
  const auto phases = [](const HeldMemory& held, const auto& add) {
    for (size_t phase = 1; phase < model::kPhaseCount; ++phase)
      add(std::string(key_of(static_cast<model::Phase>(phase))), held.phase_bytes[phase]);
  };
  return {
      {"begin_ns", chart.time.begin},
      {"end_ns", chart.time.end},
      {"step", chart.step},
      {"totals", list_of(chart.columns, [](const auto& held) { return held ? Json(held->bytes) : Json(); })},
      {"after", chart.after},
      {"lines", series_json(chart, lines)},
      {"modules", series_json(chart, modules)},
      {"phases", series_json(chart, phases)}};
}

// A job can have a million. Each of the durations that are left is the longest of some steps in a row.
void group_steps(Json& steps) {
  constexpr size_t kMostBars = 600;
  if (steps.is_null()) return;
  const auto all = steps["durations_ns"].get<std::vector<uint64_t>>();
  const size_t in_bar = all.size() / (kMostBars + 1) + 1;
  std::vector<uint64_t> bars((all.size() + in_bar - 1) / in_bar);
  for (size_t at = 0; at < all.size(); ++at) bars[at / in_bar] = std::max(bars[at / in_bar], all[at]);
  steps["warm_up_ns"] =
      list_of(std::span(all).first(std::min({steps["warm_up"].get<size_t>(), all.size(), kMostBars})),
              std::identity());
  steps["durations_ns"] = bars;
  steps["steps_in_bar"] = in_bar;
}

// A failure has no cost to show, but a moment: when it came, or for a hang when the work stuck.
Json moment_of_failure(const trace::Trace& trace, const analysis::Summary& summary,
                       const analysis::Finding& failure) {
  using Kind = analysis::Finding::Kind;
  const uint64_t margin = summary.answers.steps ? summary.answers.steps->main().median_ns + 1 : 5'000'000;
  const analysis::ProcessRef* who = report::culprit_of(failure, summary.answers);
  const uint64_t time = failure.kind == Kind::kOutOfMemory   ? summary.answers.memory.failures[0].time_ns
                        : !summary.unfinished.empty()        ? summary.unfinished[0].begin_ns
                        : failure.kind == Kind::kDeviceFault ? summary.answers.faults[0].time_ns
                                                             : trace.axis().end_ns;
  const uint64_t since = timeline::since_start(trace, time);
  const Json around{{"begin_ns", since - std::min(since, margin)}, {"end_ns", since + margin}};
  return who != nullptr ? report::who_json(*who, around) : around;
}

void complete_findings(const trace::Trace& trace, const analysis::Summary& summary, Json& findings) {
  const ShortNames names = report::kernel_names(summary, timeline::kBriefWidth);
  for (size_t at = 0; at < findings.size(); ++at) {
    const analysis::Finding& finding = summary.answers.findings[at];
    if (!finding.has_cost() && !finding.example)
      findings[at]["example"] = moment_of_failure(trace, summary, finding);
    findings[at]["gain_text"] = report::gain_text(finding, summary.answers);
    findings[at]["alternative_text"] = report::text_of(finding, summary.answers, names).alternative;
  }
}

// The page goes to people who did not see the command.
std::vector<std::string> coverage_sentences(const trace::Selection& part, const analysis::Summary& summary) {
  std::vector<std::string> sentences = report::part_sentences(summary);
  if (part.is_whole()) return sentences;
  std::string slice = "this is a slice of the trace";
  if (part.from_ns != 0) slice += fmt::format(", from {} s", static_cast<double>(part.from_ns) / 1e9);
  if (part.to_ns != UINT64_MAX) slice += fmt::format(", up to {} s", static_cast<double>(part.to_ns) / 1e9);
  if (part.range) slice += fmt::format(", with only what happens inside the range \"{}\"", *part.range);
  sentences.insert(sentences.begin(), std::move(slice));
  return sentences;
}

Json part_json(const trace::Trace& trace) {
  const trace::Selection& part = trace.selection();
  if (part.from_ns == 0 && part.to_ns == UINT64_MAX) return nullptr;
  return {{"begin_ns", part.from_ns}, {"end_ns", std::min(part.to_ns, timeline::kLatestTime)}};
}

// The steady step that is nearest to the median.
Json usual_step_json(const trace::Trace& trace, const analysis::Answers& answers) {
  if (!answers.steps || answers.steps->main().steady().empty()) return nullptr;
  const analysis::StepLog& log = answers.steps->main();
  const analysis::StepTime step = std::ranges::min(log.steady(), {}, [&](const analysis::StepTime& each) {
    return std::max(each.duration_ns, log.median_ns) - std::min(each.duration_ns, log.median_ns);
  });
  const trace::Interval time = timeline::since_start(trace, step.reach);
  return report::who_json(analysis::ProcessRef::of(trace, step.process),
                          {{"begin_ns", time.begin}, {"end_ns", time.end}});
}

}  // namespace

Json write_model_tracks(const model::Model& model, const analysis::Summary& summary,
                        timeline::IndexWriter& index, const trace::Progress& progress) {
  const trace::Trace& trace = model.trace();
  auto charts = std::async(trace.launch_policy(), [&] {
    timeline::write_host_tracks(model, index);
    return timeline::write_memory_tracks(model, summary, index);
  });
  const timeline::StepGrid grid = timeline::write_device_tracks(model, summary, index, progress);
  const analysis::Overview overview = analysis::survey(model, summary);

  Json report = report::summary_json(summary);
  report["modules"] = report::modules_json(folded(summary.answers.framework.modules));
  complete_findings(trace, summary, report["findings"]);
  group_steps(report["steps"]);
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
      {"coverage", coverage_sentences(trace.selection(), summary)},
      {"overhead", report::overhead_text(summary.answers)},
      {"no_finding", report::no_finding_text(summary.answers)},
      {"part", part_json(trace)},
      {"usual_step", usual_step_json(trace, summary.answers)},
      {"grid", grid_json(trace, grid)},
      {"memory_charts", list_of(charts.get(), chart_json)},
      {"curves_span_ns", overview.span_ns},
      {"curves", list_of(overview.curves, curve_json)},
      {"wave_maps", list_of(overview.wave_maps, wave_map_json)},
      {"flame", list_of(analysis::flame_graph(model, summary.answers.costs, kMaxFlameNodes), flame_json)}};
  Json whole_names = shorten_names(summary, data);
  data["whole_names"] = std::move(whole_names);
  return data;
}

}  // namespace gputap::page
