// XLA's events in Chrome's format, where a plane is a process and a line a thread.

#include "base/words.h"
#include "import/chrome_event.h"
#include "import/chrome_import.h"
#include "import/input_file.h"
#include "import/xla.h"
#include "import/xla_events.h"

namespace gputap::formats {
namespace {

// XLA writes no more than this, and drops the rest.
constexpr uint64_t kMostXlaEvents = 1'000'000;

class XlaJsonReader {
 public:
  explicit XlaJsonReader(TraceBuilder& trace) : events(trace) {}

  void add(const JsonValue& json) {
    ChromeEvent event(json);
    const uint64_t line = json_count(json["tid"]).value_or(0);
    if (event.phase == "M" && event.name == "process_name") planes_[event.pid()] = event.take("name").text;
    if (event.phase == "M" && event.name == "thread_name")
      lines_[{event.pid(), line}] = event.take("name").text;
    if (event.phase != "X") return;
    ++count;
    const std::string& plane = planes_[event.pid()];
    if (!XlaEvents::has_events(plane)) return;
    stats_.all.clear();
    event.arguments().for_each_member(
        [&](std::string_view name, const JsonValue& value) { stats_.all.emplace_back(name, value.text); });
    const int64_t begin_ns = parse_microseconds(event.begin);
    const int64_t duration_ns = event.duration.empty() ? 0 : parse_microseconds(event.duration);
    // Where the viewer shows a shorter name, the whole one is among the arguments.
    const std::string_view name = stats_["long_name"].empty() ? event.name : stats_["long_name"];
    events.add({plane, line, lines_[{event.pid(), line}]}, name, begin_ns, end_after(begin_ns, duration_ns),
               stats_);
  }

  XlaEvents events;
  uint64_t count = 0;

 private:
  std::map<uint32_t, std::string> planes_;
  std::map<std::pair<uint32_t, uint64_t>, std::string> lines_;
  XlaStats stats_;
};

// Only a kernel's details tell, and the devices' events come first.
bool is_of_rocm(const std::string& path) {
  InputFile input(path);
  input.want(size_t{1} << 20);
  return contains(input.window(), "group_mem:");
}

}  // namespace

Backend import_xla_json(const std::string& path, TraceBuilder& trace, const Progress& progress) {
  XlaJsonReader reader(trace);
  if (is_of_rocm(path)) reader.events.use_backend(Backend::kHsa);
  import_chrome_events(path, trace, progress, [&](const JsonValue& event) { reader.add(event); });
  if (reader.count == kMostXlaEvents)
    trace.add(Notice{
        .text = trace.intern("XLA keeps only a million events in its JSON; the .xplane.pb beside it has all"),
        .kind = NoticeKind::kGap});
  return reader.events.finish();
}

}  // namespace gputap::formats
