#include "record/flight_handover.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/overloaded.h"
#include "base/system.h"
#include "store/block_reader.h"

namespace gputap::record {
namespace {

using store::BlockKind;

// Begins each notice that is written anew for every file.
constexpr std::string_view kForgot = "the flight recorder forgot ";
// Of each kind.
constexpr size_t kMaxNotices = 128;
// Threads that come and go can leave labels without end.
constexpr size_t kMaxLabels = 4096;
// Of a process that has ended.
constexpr size_t kMaxOpenRanges = 1024;
constexpr size_t kMaxRememberedLabels = 16;
// More than a row takes in the file.
constexpr uint64_t kRowBytes = 32;

// So that the blocks with anything after it take at most `bytes`, and at most half of the file.
Time choose_cut(const store::TraceFile& trace, uint64_t bytes) {
  std::vector<std::pair<uint64_t, uint64_t>> ends_and_sizes;
  uint64_t size = 0;
  for (const store::Block& block : trace.blocks()) {
    // Strings count to the next block of events.
    const uint64_t own = sizeof block.header + block.header.stored_size;
    if (block.header.kind == BlockKind::kStrings) {
      size += own;
    } else {
      ends_and_sizes.emplace_back(
          block.header.end_ns, own + (block.header.kind == BlockKind::kEvents ? std::exchange(size, 0) : 0));
    }
  }
  std::ranges::sort(ends_and_sizes, std::greater());
  const uint64_t now = clock_ns();
  size = 0;
  for (const auto& [end, own] : ends_and_sizes) {
    if ((size += own) > std::min(bytes, trace.size() / 2)) return {std::min(end + 1, now)};
  }
  return {now};
}

class Copier {
 public:
  Copier(store::TraceFile& trace, store::TraceWriter& successor, Handover& handover)
      : trace_(trace), successor_(successor), handover_(handover), cut_(handover.cut.time.value) {}

  void copy_all() {
    survey();
    copy_metadata();
    find_open_ranges();
    remember_the_troubled();
    copy_what_is_open();
    copy_open_collectives();
    copy_latest_events();
    say_what_is_forgotten();
  }

 private:
  // A process, or as process 0 the run.
  struct Life {
    Process process;
    ProcessEnd end;
    CoverageChange at_cut;
    size_t labels = 0;
    std::vector<Launch> open_launches;
    std::vector<Range> open_ranges;
    uint64_t further_open_ranges = 0;
    // Of one that may be remembered.
    std::vector<Device> agents;
    std::vector<Property> properties;
    std::vector<Communicator> communicators;
    std::vector<Label> kept_labels;
    std::unordered_map<uint32_t, Frame> frames;
  };

  bool is_past(const Life& life) const { return life.end.end && life.end.end.value < cut_; }
  static bool is_troubled(const Life& life) {
    return life.end.fate == ExitKind::kKilled || !life.open_launches.empty();
  }

  template <class Record>
  void copy(Record record) {
    for_each_field(record, [&]<class Field>(Field& field) {
      if constexpr (std::is_same_v<Field, StringId>) field = renumbered(field);
    });
    spent_bytes_ += kRowBytes;
    successor_.add(record);
  }

  StringId renumbered(StringId text) {
    if (!text || text.id > trace_.text_count()) return {};
    if (!numbers_[text.id]) {
      numbers_[text.id] = successor_.define(trace_.text(text));
      spent_bytes_ += trace_.text(text).size();
    }
    return numbers_[text.id];
  }

  void survey() {
    reader_.read_all(trace_, BlockKind::kMetadata,
                     Overloaded{[&](const Run& run) { lives_[0].process.begin = run.begin; },
                                [&](const Process& process) { lives_[process.process].process = process; },
                                [&](const ProcessEnd& end) { lives_[end.process].end = end; },
                                [&](const Communicator& /*group*/) { has_communicators_ = true; },
                                [&](const Label& label) { ++lives_[label.process].labels; },
                                [&](const ClockAnchor& anchor) {
                                  if (anchor.time.value < cut_) anchor_ = anchor;
                                },
                                [&](const CoverageChange& change) {
                                  CoverageChange& at_cut = lives_[change.process].at_cut;
                                  if (change.time.value <= cut_ && change.time.value >= at_cut.time.value)
                                    at_cut = change;
                                }});
    for (const Launch& launch : std::exchange(handover_.open_launches, {}))
      lives_[launch.process].open_launches.push_back(launch);
  }

  void copy_notice(Notice notice) {
    const std::string_view text = trace_.text(notice.text);
    std::set<std::string_view>& told = notices_[notice.kind];
    if (text.starts_with(kForgot) || told.size() == kMaxNotices || !told.insert(text).second) return;
    if (is_past(lives_[notice.process])) notice.process = 0;
    copy(notice);
  }

  template <class Record>
  void copy_of_process(const Record& record) {
    Life& life = lives_[record.process];
    if constexpr (std::is_same_v<Record, Label>) {
      if (life.labels-- > (is_past(life) ? kMaxRememberedLabels : kMaxLabels)) return;
    }
    if (!is_past(life)) return copy(record);
    if (!is_troubled(life)) return;
    if constexpr (std::is_same_v<Record, Device>) life.agents.push_back(record);
    if constexpr (std::is_same_v<Record, Property>) life.properties.push_back(record);
    if constexpr (std::is_same_v<Record, Communicator>) life.communicators.push_back(record);
    if constexpr (std::is_same_v<Record, Label>) life.kept_labels.push_back(record);
    if constexpr (std::is_same_v<Record, Frame>) {
      if (!life.open_launches.empty()) life.frames[record.id] = record;
    }
  }

  void copy_metadata() {
    for (const auto& [number, life] : lives_) {
      if (is_past(life) || life.process.begin.value >= cut_) continue;
      copy(CoverageChange{life.process.begin, number, Coverage::kForgotten});
      copy(CoverageChange{{cut_}, number, life.at_cut.coverage});
    }
    if (anchor_.time) copy(anchor_);
    // They are never forgotten, so that the file agrees with what the run says at its end.
    std::map<LossCause, Loss> losses;
    reader_.read_all(
        trace_, BlockKind::kMetadata,
        Overloaded{[&](const Notice& notice) { copy_notice(notice); },
                   [&](const Loss& loss) {
                     if (loss.time.value >= cut_) return copy(loss);
                     losses[loss.cause] = {loss.time, 0, loss.cause, losses[loss.cause].count + loss.count};
                   },
                   [&](const ClockAnchor& anchor) {
                     if (anchor.time.value >= cut_) copy(anchor);
                   },
                   [&](const CoverageChange& change) {
                     if (change.time.value > cut_) copy(change);
                   },
                   [&](const auto& record) {
                     if constexpr (requires { record.process; }) {
                       copy_of_process(record);
                     } else {
                       copy(record);
                     }
                   }});
    for (const auto& [cause, loss] : losses) copy(loss);
  }

  // Those of a live process are not written until it ends. A block that has one has no earliest time.
  void find_open_ranges() {
    const auto needs_them = [&](const Life& life) {
      return life.end.end && (!is_past(life) || is_troubled(life));
    };
    if (std::ranges::none_of(lives_, [&](const auto& each) { return needs_them(each.second); })) return;
    for (const store::Block& block : trace_.blocks()) {
      if (block.header.kind != BlockKind::kEvents || block.header.begin_ns != 0) continue;
      reader_.read(trace_, block, [&](const Range& range) {
        Life& life = lives_[range.process];
        if (range.end || !needs_them(life) || (!is_past(life) && block.header.end_ns >= cut_)) return;
        if (life.open_ranges.size() < kMaxOpenRanges) return life.open_ranges.push_back(range);
        ++life.further_open_ranges;
      });
    }
  }

  void remember(Life& life) {
    // A deep queue behind a stuck kernel must leave room for other processes.
    const uint64_t limit = spent_bytes_ + handover_.remembered_bytes / 4;
    copy(life.process);
    copy(life.end);
    copy(CoverageChange{life.process.begin, life.end.process, Coverage::kForgotten});
    for (const Device& agent : life.agents) copy(agent);
    for (const Property& property : life.properties) copy(property);
    for (const Communicator& group : life.communicators) copy(group);
    for (const Label& label : life.kept_labels) copy(label);
    std::ranges::stable_sort(life.open_launches, {}, begin_of<Launch>);
    std::ranges::stable_sort(life.open_ranges, {}, begin_of<Range>);
    size_t kept = 0;
    for (; kept < std::max(life.open_launches.size(), life.open_ranges.size()) &&
           (kept == 0 || spent_bytes_ < limit);
         ++kept) {
      if (kept < life.open_ranges.size()) copy(life.open_ranges[kept]);
      if (kept >= life.open_launches.size()) continue;
      uint32_t id = life.open_launches[kept].frame;
      while (const auto frame = life.frames.extract(id)) {
        copy(frame.mapped());
        id = frame.mapped().parent;
      }
      copy_launch(life.open_launches[kept]);
    }
    for (const size_t count : {life.open_launches.size(), life.open_ranges.size()})
      handover_.forgotten.unfinished_items += count - std::min(count, kept);
    handover_.forgotten.unfinished_items += life.further_open_ranges;
  }

  // Those with stuck work first. Then the earliest, which show how the trouble began, and the latest in turn.
  void remember_the_troubled() {
    std::array<std::vector<Life*>, 2> by_urgency;
    for (auto& [number, life] : lives_) {
      if (!is_past(life)) continue;
      handover_.ended_processes.push_back(number);
      if (is_troubled(life)) {
        by_urgency[life.open_launches.empty() ? 1 : 0].push_back(&life);
      } else {
        ++handover_.forgotten.ordinary_processes;
      }
    }
    spent_bytes_ = 0;
    for (std::vector<Life*>& lives : by_urgency) {
      std::ranges::stable_sort(lives, {}, [](const Life* life) { return life->end.end.value; });
      for (size_t turn = 0; turn < lives.size(); ++turn) {
        if (spent_bytes_ < handover_.remembered_bytes) {
          remember(*lives[turn % 2 == 0 ? turn / 2 : lives.size() - 1 - turn / 2]);
        } else {
          ++handover_.forgotten.troubled_processes;
        }
      }
    }
  }

  void copy_launch(const Launch& launch) {
    copy(launch);
    handover_.open_launches.push_back(launch);
  }

  void copy_what_is_open() {
    for (const auto& [number, life] : lives_) {
      if (is_past(life)) continue;
      for (const Launch& launch : life.open_launches) copy_launch(launch);
      for (const Range& range : life.open_ranges) copy(range);
      if (life.end.fate == ExitKind::kKilled)
        handover_.forgotten.unfinished_items += life.further_open_ranges;
    }
  }

  // Those of a hang, which may have begun long ago.
  void copy_open_collectives() {
    std::set<std::tuple<uint32_t, Backend, uint64_t>> calls;
    for (const Launch& launch : handover_.open_launches)
      calls.emplace(launch.process, launch.backend, launch.correlation);
    if (calls.empty() || !has_communicators_) return;
    reader_.read_all(trace_, BlockKind::kEvents, [&](const Collective& each) {
      if (each.time.value < cut_ && calls.contains({each.process, each.backend, each.correlation}))
        copy(each);
    });
  }

  void copy_latest_events() {
    const auto read_latest = [&](auto&& visit) {
      for (const store::Block& block : trace_.blocks()) {
        if (block.header.kind == BlockKind::kEvents && block.header.end_ns >= cut_)
          reader_.read(trace_, block, visit);
      }
    };
    // The calls first, because their work can stand before them.
    read_latest([&](const Call& call) { handover_.cut.keeps(call); });
    read_latest([&]<class Event>(const Event& event) {
      if constexpr (Events::kContains<Event> && !TypeList<Launch, LaunchEnd>::kContains<Event>) {
        if constexpr (std::is_same_v<Event, Range>) {
          if (is_past(lives_[event.process])) return;
        }
        if (handover_.cut.keeps(event)) copy(event);
      }
    });
  }

  void say_what_is_forgotten() {
    const Forgotten& forgotten = handover_.forgotten;
    if (forgotten.is_gap())
      successor_.add(Notice{{cut_}, 0, successor_.define(gap_text(forgotten)), NoticeKind::kGap});
    if (forgotten.ordinary_processes == 0) return;
    successor_.add(
        Notice{{cut_},
               0,
               successor_.define(fmt::format("{}{} of the processes that had ended, with their events",
                                             kForgot, forgotten.ordinary_processes))});
  }

  store::TraceFile& trace_;
  store::TraceWriter& successor_;
  Handover& handover_;
  uint64_t cut_;
  store::BlockReader reader_;
  std::vector<StringId> numbers_{trace_.text_count() + 1};
  uint64_t spent_bytes_ = 0;
  std::map<uint32_t, Life> lives_;
  ClockAnchor anchor_;
  bool has_communicators_ = false;
  std::map<NoticeKind, std::set<std::string_view>> notices_;
};

}  // namespace

void hand_over(store::TraceFile& trace, store::TraceWriter& successor, Handover& handover) {
  handover.cut.time.value = std::max(handover.cut.time.value, choose_cut(trace, handover.event_bytes).value);
  Copier(trace, successor, handover).copy_all();
}

std::string gap_text(const Forgotten& forgotten) {
  const std::string processes = fmt::format("{} of the processes that were killed or left work unfinished",
                                            forgotten.troubled_processes);
  const std::string items =
      fmt::format("{} of the launches and ranges that ended processes left open", forgotten.unfinished_items);
  return fmt::format("{}{}; a larger size keeps more", kForgot,
                     forgotten.unfinished_items == 0     ? processes
                     : forgotten.troubled_processes == 0 ? items
                                                         : processes + ", and " + items);
}

}  // namespace gputap::record
