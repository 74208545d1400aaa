// The report in 4 KB, for a reader that pays for each word. Scripts rely on its keys: add to them, never
// rename or remove one.

#include <fmt/core.h>

#include <array>

#include "base/text/counts.h"
#include "base/text/names.h"
#include "base/text/output/quantities.h"
#include "base/text/output/terminal.h"
#include "base/text/output/text_table.h"
#include "report/json_values.h"
#include "report/report.h"

namespace gputap::report {
namespace {

constexpr size_t kBriefBytes = 4000;

// How much it says of each thing.
struct BriefRoom {
  size_t findings = 0;
  size_t details = 0;
  size_t rows = 0;
  size_t sentence_bytes = 0;
};

// The first that fits is taken. The last fits even where every byte must be escaped.
constexpr std::array<BriefRoom, 7> kBriefRooms{{{5, 3, 5, 600},
                                                {4, 2, 3, 500},
                                                {3, 1, 3, 400},
                                                {2, 1, 2, 400},
                                                {1, 1, 1, 300},
                                                {1, 0, 1, 100},
                                                {1, 0, 0, 20}}};

class Brief {
 public:
  Brief(const Json& report, const BriefRoom& room) : report_(report), room_(room) {}

  Json json() const {
    Json brief{{"complete", report_["complete"]}, {"opening", sentences(report_["opening"], 2)}};
    if (report_.contains("light")) brief["light"] = sentences(report_["light"], 2);
    brief["problems"] = sentences(report_["problems"], std::min<size_t>(room_.rows, 2));
    brief["lost_events"] = report_["lost_events"];
    brief["gpu"] = report_["gpu"];
    const Json& steps = report_["steps"];
    brief["steps"] = steps.is_null() ? steps : pick(steps, {"count", "mean_ns", "evidence"});
    brief["findings_of"] = report_["findings_of"];
    brief["findings"] = first(report_["findings"], room_.findings, [&](const Json& each) {
      Json finding = pick(each, {"kind", "title", "remedy", "evidence", "gain_ns", "gain_low_ns",
                                 "gain_high_ns", "file", "line", "rank"});
      finding["details"] = sentences(each["details"], room_.details);
      return finding;
    });
    brief["further_findings"] = report_["findings"].size() - brief["findings"].size();
    brief["kernels"] = first(report_["kernels"], room_.rows, [&](const Json& each) {
      Json kernel = pick(each, {"name", "count", "total_ns"});
      kernel["name"] = shorten(printable(each["name"].get<std::string>()), kSentenceNameWidth);
      return kernel;
    });
    brief["lines"] = first(report_["lines"], std::min<size_t>(room_.rows, 3), [&](const Json& each) {
      return pick(each, {"file", "line", "gpu_ns", "idle_ns"});
    });
    if (const Json& replay = report_["replay"]; replay.contains("predicted_ns"))
      brief["replay"] = pick(replay, {"replayed_ns", "predicted_ns"});
    brief["next"] = next_commands();
    return brief;
  }

 private:
  static Json first(const Json& list, size_t count, const auto& convert) {
    Json kept = Json::array();
    for (size_t at = 0; at < std::min(count, list.size()); ++at) kept.push_back(convert(list[at]));
    return kept;
  }

  Json fitted(const Json& value) const {
    return value.is_string() ? Json(truncate(printable(value.get<std::string>()), room_.sentence_bytes))
                             : value;
  }

  Json sentences(const Json& list, size_t count) const {
    return first(list, count, [&](const Json& each) { return fitted(each); });
  }

  Json pick(const Json& object, std::initializer_list<const char*> keys) const {
    Json picked = Json::object();
    for (const char* key : keys) picked[key] = fitted(object.value(key, Json()));
    return picked;
  }

  // They hold none of the trace's text, so that a program's names cannot become commands.
  Json next_commands() const {
    const auto has = [&](const char* key) { return report_.contains(key) && !report_[key].empty(); };
    const char* by = has("operators") ? "operator, shapes" : has("lines") ? "file, line" : "name";
    Json commands{
        fmt::format("gputap query 'select {0}, count(*), sum(duration_ns) ns from kernels group by {0} "
                    "order by ns desc limit 10' TRACE",
                    by)};
    if (has("replay")) commands.push_back("gputap report --brief --what-if 'kernel:PATTERN=0.5' TRACE");
    commands.push_back("gputap diff TRACE TRACE_AFTER_A_CHANGE");
    commands.push_back("gputap report TRACE");
    return commands;
  }

  const Json& report_;
  BriefRoom room_;
};

std::string brief_time(const Json& ns) { return duration_text(ns.get<uint64_t>()); }

std::string brief_place(const Json& site) {
  if (site["file"].is_null()) return "no known line";
  return site["file"].get<std::string>() + (site["line"].is_null() ? "" : ":" + site["line"].dump());
}

std::string brief_finding(const Json& finding, size_t number, const char* of) {
  std::string text = fmt::format("{}. [{}, {}] {}\n", number, finding["kind"].get<std::string>(),
                                 finding["evidence"].get<std::string>(), finding["title"].get<std::string>());
  for (const Json& detail : finding["details"]) text += "   " + detail.get<std::string>() + "\n";
  if (!finding["file"].is_null()) text += "   At: " + brief_place(finding) + "\n";
  text += "   Remedy: " + finding["remedy"].get<std::string>() + "\n";
  if (finding["gain_ns"].is_null()) return text;
  return text + fmt::format("   Predicted gain: {} {} ({} to {})\n", brief_time(finding["gain_ns"]), of,
                            brief_time(finding["gain_low_ns"]), brief_time(finding["gain_high_ns"]));
}

std::string brief_head(const Json& brief) {
  std::string text;
  for (const Json& sentence : brief["opening"]) text += sentence.get<std::string>() + "\n";
  for (const Json& sentence : brief.value("light", Json::array()))
    text += "Light: " + sentence.get<std::string>() + "\n";
  if (brief["complete"] == false)
    text += fmt::format("The trace is incomplete, with {} lost.\n", counted(brief["lost_events"], "event"));
  for (const Json& problem : brief["problems"]) text += "Incomplete: " + problem.get<std::string>() + "\n";
  text += fmt::format("The GPU is busy for {} of {}.", brief_time(brief["gpu"]["busy_ns"]),
                      brief_time(brief["gpu"]["span_ns"]));
  if (const Json& steps = brief["steps"]; !steps.is_null() && !steps["mean_ns"].is_null()) {
    text += fmt::format(" {} ({}), of which a steady one takes {}.", counted(steps["count"], "step"),
                        steps["evidence"].get<std::string>(), brief_time(steps["mean_ns"]));
  }
  if (brief.contains("replay")) {
    text += fmt::format("\nWith the change: {} in place of {}.", brief_time(brief["replay"]["predicted_ns"]),
                        brief_time(brief["replay"]["replayed_ns"]));
  }
  return text + "\n";
}

std::string brief_text(const Json& brief) {
  std::string text = brief_head(brief) + (brief["findings"].empty() ? "\nNo finding.\n" : "\nFindings\n");
  size_t number = 0;
  for (const Json& finding : brief["findings"])
    text += brief_finding(finding, ++number, brief["findings_of"] == "steps" ? "a step" : "in all");
  if (brief["further_findings"] != 0) text += fmt::format("And {} more.\n", brief["further_findings"].dump());
  if (!brief["kernels"].empty()) text += "\nLargest kernels\n";
  for (const Json& kernel : brief["kernels"]) {
    text += fmt::format("{} in {}: {}\n", brief_time(kernel["total_ns"]), kernel["count"].dump(),
                        kernel["name"].get<std::string>());
  }
  if (!brief["lines"].empty()) text += "\nLines by GPU time\n";
  for (const Json& line : brief["lines"])
    text += fmt::format("{}, and {} idle: {}\n", brief_time(line["gpu_ns"]), brief_time(line["idle_ns"]),
                        brief_place(line));
  text += "\nTo ask next\n";
  for (const Json& command : brief["next"]) text += command.get<std::string>() + "\n";
  return text;
}

}  // namespace

std::string report_brief(const analysis::Summary& summary, bool is_json) {
  const Json report = summary_json(summary);
  std::string text;
  for (const BriefRoom& room : kBriefRooms) {
    const Json brief = Brief(report, room).json();
    text = is_json ? dump(brief, -1) : brief_text(brief);
    if (text.size() <= kBriefBytes) break;
  }
  return text;
}

}  // namespace gputap::report
