#include "timeline/memory_tracks.h"

#include <algorithm>
#include <map>

#include "analysis/memory_ledger.h"

namespace gputap::timeline {
namespace {

constexpr size_t kChartColumns = 400;

class MemoryCurves {
 public:
  explicit MemoryCurves(IndexWriter& index) : trace_(index.trace()), tracks_(index) {}

  void add(const TrackKey& key, uint64_t time, uint64_t bytes) {
    Level& level = levels_.try_emplace(key, Level{time, bytes}).first->second;
    // Of several changes in one instant, the highest is drawn for a nanosecond.
    if (bytes == level.bytes || (time <= level.from && bytes > level.bytes)) {
      level.bytes = bytes;
      return;
    }
    time = std::max(time, level.from + 1);
    end_level(key, level, time);
    level = {time, bytes};
  }

  void finish() {
    for (const auto& [key, level] : levels_) {
      // A process can take seconds to exit, in which nothing is recorded.
      uint64_t end = level.from + 1;
      for (const trace::TableId table : {trace::kTableId<Call>, trace::kTableId<Dispatch>}) {
        const auto chunks = trace_.chunks(trace_.processes()[key.process].file, table);
        if (!chunks.empty()) end = std::max(end, chunks.back().time.end);
      }
      end_level(key, level, end);
    }
    tracks_.finish();
  }

 private:
  struct Level {
    uint64_t from = 0;
    uint64_t bytes = 0;
  };

  void end_level(const TrackKey& key, const Level& level, uint64_t time) {
    const trace::Windows& windows = trace_.processes()[key.process].windows;
    tracks_[key].add_to_row(0, {level.from, std::min(time, windows.end_of(windows.number_at(level.from)))},
                            label_of_value(static_cast<double>(level.bytes)));
  }

  const trace::Trace& trace_;
  TrackSet tracks_;
  std::map<TrackKey, Level> levels_;
};

// Calls `visit(chart, column)` for each chart that has that time.
void for_each_column(const std::vector<MemoryChart>& charts, uint64_t time, const auto& visit) {
  for (size_t chart = 0; chart < charts.size(); ++chart) {
    const trace::Interval& span = charts[chart].time;
    if (time >= span.begin && time <= span.end)
      visit(chart, (time - span.begin) / (span.ns() / kChartColumns + 1));
  }
}

}  // namespace

std::vector<MemoryChart> write_memory_tracks(const model::Model& model, const analysis::Summary& summary,
                                             IndexWriter& index) {
  if (summary.answers.memory.peaks.empty()) return {};
  const trace::Trace& trace = model.trace();
  const analysis::MemoryPeak& peak = summary.answers.memory.peaks[0];
  // Ranks in containers can have one pid, so the ledger that gets highest is the one.
  struct Followed {
    trace::Interval time = trace::kNoTime;
    uint64_t most_bytes = 0;
  };
  std::map<TrackKey, Followed> followed;
  const auto key_of_event = [](const Allocation& event, bool is_tensor) {
    return TrackKey::of({event.process, event.backend, event.agent.value_or(0)}, TrackKind::kMemory,
                        is_tensor ? 0 : 1);
  };
  MemoryCurves curves(index);
  analysis::follow_memory(model, {},
                          [&](const Allocation& event, const analysis::MemoryLedger& ledger, bool is_tensor) {
                            if (!event.time) return;
                            const TrackKey key = key_of_event(event, is_tensor);
                            curves.add(key, event.time.value, ledger.bytes());
                            if (is_tensor != peak.is_from_allocator) return;
                            Followed& own = followed[key];
                            own.time.widen({event.time.value, event.time.value});
                            own.most_bytes = std::max(own.most_bytes, ledger.bytes());
                          });
  curves.finish();
  if (followed.empty()) return {};

  const auto highest =
      std::ranges::max_element(followed, {}, [](const auto& each) { return each.second.most_bytes; });
  std::vector<MemoryChart> charts{{highest->second.time}};
  if (const auto& spans = model.steps(highest->first.process).spans; peak.step - 1 < spans.size())
    charts.push_back({spans[peak.step - 1], peak.step});
  for (MemoryChart& chart : charts) {
    chart.columns.resize(kChartColumns);
    chart.after.resize(kChartColumns);
  }
  // Listing the holders is slow, so one pass finds each column's highest point, and the next lists them
  // there.
  std::vector most_bytes(charts.size(), std::vector<uint64_t>(kChartColumns));
  for (const bool is_listing : {false, true}) {
    analysis::follow_memory(
        model, {}, [&](const Allocation& event, const analysis::MemoryLedger& ledger, bool is_tensor) {
          if (key_of_event(event, is_tensor) != highest->first) return;
          for_each_column(charts, event.time.value, [&](size_t chart, size_t column) {
            uint64_t& most = most_bytes[chart][column];
            most = std::max(most, ledger.bytes());
            charts[chart].after[column] = ledger.bytes();
            if (is_listing && most == ledger.bytes() && !charts[chart].columns[column])
              charts[chart].columns[column] = ledger.held_now();
          });
        });
  }
  for (MemoryChart& chart : charts)
    chart.time = since_start(
        trace, {chart.time.begin, chart.time.begin + (chart.time.ns() / kChartColumns + 1) * kChartColumns});
  return charts;
}

}  // namespace gputap::timeline
