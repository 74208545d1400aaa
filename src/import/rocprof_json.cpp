#include "import/rocprof_json.h"

#include <algorithm>

#include "base/words.h"
#include "import/chrome_event.h"
#include "import/chrome_import.h"
#include "import/rocprof_names.h"

namespace gputap::formats {
namespace {

// Calls carry no correlation id. Flows from a moment in the call to the start of its work are the only link,
// and they come last in the file, so a first pass gathers them. A call's id is then its place among the
// calls.
class Flows {
 public:
  void add(ChromeEvent& event) {
    if (event.phase != "X" && event.category != "DataFlow") return;
    // Counted first, as the second pass does, since a damaged event throws.
    const bool is_call = event.phase == "X" && is_rocprof_api_lane(event.pid());
    call_count_ += is_call ? 1 : 0;
    const Moment moment = moment_of(event);
    if (event.phase == "s") start_ = moment;
    if (event.phase == "t" || event.phase == "f") flows_.emplace_back(start_, moment);
    if (event.phase != "X") return;
    if (is_call) calls_.emplace_back(moment, call_count_);
    has_operations_ = has_operations_ || (event.pid() >= kRocprofFirstGpuLane && !event.take("KernelName"));
  }

  void resolve() {
    std::sort(calls_.begin(), calls_.end());
    for (const auto& [start, end] : flows_) {
      const auto after = std::upper_bound(calls_.begin(), calls_.end(), std::pair(start, UINT64_MAX));
      if (after != calls_.begin() && after[-1].first.lane == start.lane &&
          after[-1].first.thread == start.thread)
        launches_.emplace(end, after[-1].second);
    }
    calls_ = {};
    flows_ = {};
  }

  // 0 where there is none. Each is given once, since work can begin in the same microsecond.
  uint64_t take_launch_of(const ChromeEvent& event) {
    const Moment moment = moment_of(event);
    const auto found = launches_.lower_bound(moment);
    return found != launches_.end() && found->first == moment ? launches_.extract(found).mapped() : 0;
  }

  // From the tracer. Then the profiler's kernels, if there are any, repeat them.
  bool has_operations() const { return has_operations_; }

 private:
  struct Moment {
    auto operator<=>(const Moment&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm

    uint32_t lane = 0;
    uint32_t thread = 0;
    int64_t us = 0;
  };

  static Moment moment_of(const ChromeEvent& event) {
    return {event.pid(), event.tid(), parse_microseconds(event.begin) / 1000};
  }

  Moment start_;
  uint64_t call_count_ = 0;
  std::vector<std::pair<Moment, uint64_t>> calls_;
  std::vector<std::pair<Moment, Moment>> flows_;
  std::multimap<Moment, uint64_t> launches_;
  bool has_operations_ = false;
};

// "otherData" holds rocminfo's output, under keys such as "Agent5.MarketingName" and without its blanks.
void add_agents(const JsonValue& facts, RocprofRun& run) {
  static const std::map<std::string_view, Field> fields{{"Name", Field::kName},
                                                        {"MarketingName", Field::kProduct},
                                                        {"VendorName", Field::kVendor},
                                                        {"Node", Field::kNode},
                                                        {"DeviceType", Field::kAgentType},
                                                        {"ComputeUnit", Field::kComputeUnits},
                                                        {"WavefrontSize", Field::kWaveSize},
                                                        {"WorkgroupMaxSize", Field::kMaxWorkgroup}};
  RocprofRow row;
  std::string_view agent;
  const auto flush = [&] {
    if (!row[Field::kNode].empty()) run.add(Content::kAgents, row);
    row.clear();
  };
  facts.for_each_member([&](std::string_view key, const JsonValue& value) {
    const size_t dot = key.find('.');
    if (!key.starts_with("Agent") || dot == std::string_view::npos) return;
    if (std::exchange(agent, key.substr(0, dot)) != key.substr(0, dot)) flush();
    if (const auto field = fields.find(key.substr(dot + 1)); field != fields.end())
      row[field->second] = value.text.substr(0, value.text.find("(0x"));
  });
  flush();
}

class EventImporter {
 public:
  EventImporter(RocprofRun& run, Flows& flows) : run_(run), flows_(flows) {}

  void add(const JsonValue& json) {
    const ChromeEvent event(json);
    if (event.phase != "X") return;
    const uint32_t lane = event.pid();
    calls_ += is_rocprof_api_lane(lane) ? 1 : 0;
    const bool is_profiled = bool(json["args"]["KernelName"]);
    if (is_profiled && flows_.has_operations()) return;
    row_.clear();
    json["args"].for_each_member([&](std::string_view key, const JsonValue& value) {
      if (const Field field = field_named(key); field != Field::kUnknown) row_[field] = value.text;
    });
    // Until March 2021 the lane stood for the process here too.
    if (whole_number<uint32_t>(row_[Field::kPid]) == lane) row_[Field::kPid] = {};
    if (row_[Field::kName].empty()) row_[Field::kName] = event.name;
    if (row_[Field::kBegin].empty()) {
      const int64_t begin = parse_microseconds(event.begin);
      row_[Field::kBegin] = begin_ = std::to_string(begin);
      row_[Field::kEnd] = end_ = std::to_string(end_after(begin, parse_microseconds(event.duration)));
    }
    if (row_[Field::kCorrelation].empty()) {
      correlation_ = std::to_string(is_rocprof_api_lane(lane) ? calls_ : flows_.take_launch_of(event));
      row_[Field::kCorrelation] = correlation_;
    }
    run_.add(lane == kRocprofMarkerLane  ? Content::kRanges
             : lane == kRocprofCopyLane  ? Content::kCopies
             : is_rocprof_api_lane(lane) ? Content::kCalls
             : is_profiled               ? Content::kKernels
                                         : Content::kOperations,
             row_);
  }

 private:
  RocprofRun& run_;
  Flows& flows_;
  RocprofRow row_;
  std::string begin_;
  std::string end_;
  std::string correlation_;
  uint64_t calls_ = 0;
};

}  // namespace

void import_rocprof_json(const std::string& path, RocprofRun& run, const Progress& progress) {
  Flows flows;
  const auto gather = [&](const JsonValue& json) {
    ChromeEvent event(json);
    flows.add(event);
  };
  const auto describe = [&](std::string_view key, const JsonValue& value) {
    if (key == "otherData") add_agents(value, run);
  };
  read_chrome_trace(path, {describe, gather}, progress);
  flows.resolve();
  EventImporter events(run, flows);
  import_chrome_events(path, run.trace(), progress, [&](const JsonValue& json) { events.add(json); });
}

}  // namespace gputap::formats
