#include "page/html.h"

#include <fmt/core.h>

#include "base/whole_file.h"
#include "page/packed_timeline.h"
#include "timeline/event_tracks.h"

// NOLINTBEGIN(modernize-avoid-c-arrays): web/embedded.c defines them
extern "C" const char gputap_report_script[];
extern "C" const char gputap_viewer_script[];
extern "C" const char gputap_page_style[];
// NOLINTEND(modernize-avoid-c-arrays)

namespace gputap::page {
namespace {

constexpr size_t kMostFavoured = 6;

// Nothing else can be fetched, whatever a name holds. By its title, a later report knows that it may replace
// it.
constexpr std::string_view kPage = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:{}">
<title>gputap report</title>
<link rel="icon" href="data:,">
<style>{}</style>
<body>
<noscript>This page needs JavaScript. `gputap report` prints its findings as text.</noscript>
{}<script>{}</script>
</body>
</html>
)";

// Those that the page leads to.
std::vector<trace::Interval> favoured_stretches(const Json& data) {
  std::vector<trace::Interval> stretches;
  const auto add = [&](const Json& at) {
    if (!at.is_object() || stretches.size() == kMostFavoured) return;
    const trace::Interval time{at["begin_ns"].get<uint64_t>(), at["end_ns"].get<uint64_t>()};
    stretches.push_back({time.begin - std::min(time.begin, time.ns() / 8), time.end + time.ns() / 8 + 1});
  };
  add(data["usual_step"]);
  for (const Json& finding : data["report"]["findings"]) add(finding.value("example", Json()));
  return stretches;
}

}  // namespace

std::string report_html(const model::Model& model, const analysis::Summary& summary,
                        const trace::Progress& progress) {
  UniqueFd events_file = temporary_file();
  timeline::IndexWriter events_writer(model.trace(), events_file.get());
  timeline::write_event_tracks(events_writer, trace::part_of(progress, 0, 2));
  events_writer.finish();
  UniqueFd model_file = temporary_file();
  timeline::IndexWriter model_writer(model.trace(), model_file.get());
  Json data = write_model_tracks(model, summary, model_writer, trace::part_of(progress, 1, 2));
  model_writer.finish();
  const timeline::Index events(std::move(events_file));
  const timeline::Index meaning(std::move(model_file));
  std::string packed = pack_timeline(model, {&events, &meaning}, favoured_stretches(data));
  data["timeline"] = std::move(packed);

  // Without a `<`, no name can end the element or begin a comment.
  std::string element = R"(<script type="application/json" id="data">)";
  for (const char letter : report::dump(data, -1)) letter == '<' ? element += "\\u003c" : element += letter;
  return fmt::format(kPage, "", gputap_page_style, element + "</script>\n", gputap_report_script);
}

std::string viewer_html() {
  return fmt::format(kPage, "; connect-src 'self'", gputap_page_style, "", gputap_viewer_script);
}

}  // namespace gputap::page
