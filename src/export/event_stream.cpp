#include "export/event_stream.h"

#include <array>

namespace gputap::formats {
namespace {

template <class Record>
Event copy_of(const std::byte* row) {
  return trace::row_as<Record>(row);
}

template <class... Records>
Event event_from(TypeList<Records...> /*events*/, trace::TableId table, const std::byte* row) {
  static constexpr std::array kMakers{&copy_of<Records>...};
  return kMakers[table](row);
}

}  // namespace

FlatRow flat_row(const Event& event) {
  return std::visit(
      []<class Record>(const Record& record) {
        return FlatRow{flat_table_of<Record>(), reinterpret_cast<const std::byte*>(&record)};
      },
      event);
}

void EventStream::play(const std::function<void(const Event&)>& visit) {
  const auto give = [&](const Event& event) {
    gather_counters(event);
    if (keeps(event)) visit(event);
    if (std::holds_alternative<Dispatch>(event)) counters_.clear();
    texts_.trim();
  };
  std::vector<trace::TableId> played;
  for (trace::TableId table = 0; table < Events::kSize; ++table) {
    if (table != trace::kTableId<Launch> && table != trace::kTableId<LaunchEnd>) played.push_back(table);
  }
  trace::Join<Call> calls(trace());
  const auto complete = [&](std::byte* row) {
    Dispatch& kernel = *reinterpret_cast<Dispatch*>(row);
    tables::find_thread(kernel, calls);
    if (const StringId name = name_of_ ? name_of_(kernel) : StringId()) kernel.name = name;
  };
  const auto is_incomplete = [&](const std::byte* row) {
    return name_of_ || trace::row_as<Dispatch>(row).thread == 0;
  };
  trace::Cursor cursor(trace(), played, {}, progress_,
                       {trace::kTableId<Dispatch>, complete, 0, is_incomplete});
  cursor.read_ahead();
  while ((unhashed_row_ = cursor.next()) != nullptr) {
    table_ = cursor.table();
    give(event_from(Events(), table_, unhashed_row_));
  }
  likeness_ = 0;
  for (const Launch& launch : trace().unfinished()) give(launch);
}

void EventStream::for_each_row(const tables::RowVisitor& visit) {
  tables::for_each_description(trace(), visit);
  play([&](const Event& event) { visit(flat_row(event)); });
}

// A dispatch's counters come just before it.
void EventStream::gather_counters(const Event& event) {
  const auto keep_those_of = [&](uint32_t process, uint64_t dispatch) {
    if (!counters_.empty() && (counters_[0].process != process || counters_[0].dispatch != dispatch))
      counters_.clear();
  };
  if (const auto* counter = std::get_if<Counter>(&event)) {
    keep_those_of(counter->process, counter->dispatch);
    counters_.push_back(*counter);
  } else if (const auto* dispatch = std::get_if<Dispatch>(&event)) {
    keep_those_of(dispatch->process, dispatch->id);
  } else {
    counters_.clear();
  }
}

}  // namespace gputap::formats
