// The events of a trace in order of time. This is what every export reads.
#pragma once

#include <functional>
#include <span>
#include <variant>
#include <vector>

#include "export/likeness.h"
#include "tables/flat_row.h"
#include "trace/scan.h"

namespace gputap::formats {

using tables::FlatRow;
using tables::Value;

using Event = Events::In<std::variant>;

// It points into `event`.
FlatRow flat_row(const Event& event);

class EventStream {
 public:
  explicit EventStream(const trace::Trace& trace, trace::Progress progress = {},
                       tables::KernelNames kernel_names = {})
      : texts_(trace, kernel_names), progress_(std::move(progress)) {}

  const trace::Trace& trace() const { return texts_.trace(); }
  // Whose files a trace without events gets. It may have no process at all.
  uint32_t first_process() const { return trace().processes().size() > 1 ? 1 : 0; }
  // They last while one event is visited.
  tables::Texts& texts() { return texts_; }

  // `play` then leaves out the events that it does not keep.
  void set_filter(std::function<bool(const Event&)> keeps) { keeps_ = std::move(keeps); }
  bool keeps(const auto& record) const { return !keeps_ || keeps_(record); }

  // `play` then gives kernels the name that this has for them, where it has one.
  void set_kernel_names(std::function<StringId(const Dispatch&)> name_of) { name_of_ = std::move(name_of); }

  // For a pass over the trace before `play`: it shows no progress, but lets a signal stop the export.
  void note_preparing() const {
    if (progress_) progress_(0);
  }

  // Gives each event once, in trace::Order. Unfinished launches come last, and no LaunchEnd at all.
  void play(const std::function<void(const Event&)>& visit);
  void play_records(const auto& visit) {
    play([&](const Event& event) { std::visit(visit, event); });
  }
  // Metadata, then events.
  void for_each_row(const tables::RowVisitor& visit);

  // That of the event that is being visited.
  Likeness likeness() {
    if (unhashed_row_ != nullptr) likeness_ = likenesses_.of(table_, std::exchange(unhashed_row_, nullptr));
    return likeness_;
  }
  // Those of the dispatch that is being visited.
  std::span<const Counter> counters() const { return counters_; }

 private:
  void gather_counters(const Event& event);

  tables::Texts texts_;
  trace::Progress progress_;
  std::function<bool(const Event&)> keeps_;
  std::function<StringId(const Dispatch&)> name_of_;
  std::vector<Counter> counters_;
  Likenesses likenesses_;
  trace::TableId table_ = 0;
  const std::byte* unhashed_row_ = nullptr;
  Likeness likeness_ = 0;
};

}  // namespace gputap::formats
