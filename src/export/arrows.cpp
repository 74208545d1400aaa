#include "export/arrows.h"

#include <algorithm>
#include <array>

namespace gputap::formats {
namespace {

constexpr size_t kKeyCells = 2;

std::pair<uint64_t, uint64_t> key_of(const trace::JoinKey& call) {
  return {uint64_t{call.process} << 8 | static_cast<uint8_t>(call.backend), call.id};
}

std::array<uint64_t, kKeyCells + 1> cells_of(const auto& record) {
  const auto [owner, correlation] = key_of(trace::call_key(record));
  return {owner, correlation, record.begin.value};
}

}  // namespace

Arrows::Arrows(const EventStream& events)
    : work_(kKeyCells + 1, std::vector<tables::SortedRows::Ranks>(kKeyCells), events.trace().budget_bytes()) {
  const trace::Trace& trace = events.trace();
  const auto add = [&](const auto& work) {
    if (work.correlation != 0 && work.begin && events.keeps(work)) work_.add(cells_of(work));
  };
  // A file at a time, since a call's work lies in its own.
  for (uint32_t file = 0; file < trace.files().size(); ++file) {
    if (trace.chunks(file, trace::kTableId<Call>).empty()) continue;
    trace::Cursor cursor(trace,
                         std::array{trace::kTableId<Dispatch>, trace::kTableId<Copy>, trace::kTableId<Fill>,
                                    trace::kTableId<Barrier>},
                         {.files = {file}}, [&](double /*done*/) { events.note_preparing(); });
    cursor.read_ahead();
    while (const std::byte* row = cursor.next())
      trace::visit_row<Dispatch, Copy, Fill, Barrier>(cursor.table(), row, add);
  }
  work_.finish();
}

void Arrows::start(const Call& call, Placed& placed) {
  // Of calls that share an id, the outermost is the program's own.
  if (call.correlation == 0 || pending_.contains(key_of(trace::call_key(call)))) return;
  const auto wanted = cells_of(call);
  const auto is_own = [&](const uint64_t* work) {
    return std::equal(work, work + kKeyCells, wanted.begin());
  };
  PendingCall pending{placed.begin, placed.operation, {arrow_count_ + 1}};
  reader_.seek(wanted);
  for (const uint64_t* work = reader_.next(); work != nullptr && is_own(work); work = reader_.next()) {
    ++pending.work_left;
    // Viewers take no arrow that does not go forwards.
    if (work[kKeyCells] > placed.begin) ++placed.flow.index;
  }
  if (pending.work_left == 0) return;
  placed.flow.first = pending.next.first;
  arrow_count_ += placed.flow.index;
  pending_.emplace(key_of(trace::call_key(call)), pending);
}

void Arrows::end(const trace::JoinKey& call, Placed& work) {
  const auto found = pending_.find(key_of(call));
  if (found == pending_.end()) return;
  PendingCall& pending = found->second;
  work.operation = pending.operation;
  work.launched = pending.begin;
  if (work.begin > pending.begin) work.flow = {pending.next.first, pending.next.index++};
  if (--pending.work_left == 0) pending_.erase(found);
}

}  // namespace gputap::formats
