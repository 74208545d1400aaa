#include "import/impossible_times.h"

#include <fmt/core.h>

#include <array>
#include <vector>

#include "base/system.h"
#include "base/text/counts.h"
#include "import/overtaken_work.h"
#include "store/block_reader.h"

namespace gputap::formats {
namespace {

constexpr uint64_t kMinuteNs = 60 * kSecond;
constexpr uint64_t kHourNs = 60 * kMinuteNs;
constexpr uint64_t kDayNs = 24 * kHourNs;

// Events that reach far beyond all the others.
class StrayEvents {
 public:
  // A range or a Python call can span a program's life, whatever else is recorded of it.
  enum class Kind : uint8_t { kDeviceWork, kHostWork, kScope };

  struct Event {
    uint64_t begin = 0;
    uint64_t end = 0;
    Kind kind{};
  };

  explicit StrayEvents(uint64_t zero_ns) : zero_ns_(zero_ns) {}

  void add(const Event& event) {
    if (event.begin == 0) return;
    if (event.begin <= zero_ns_ || is_long(event)) doubted_.push_back(event);
    if (event.begin <= zero_ns_) return;
    const store::TimeSpan span{event.begin, event.end};
    all_.widen(span);
    // A kernel that truly runs for days has a call that waits for it, or other events near its ends.
    witnesses_[is_device(event) ? 0 : 1].widen(span);
    if (!is_long(event)) witnesses_[is_device(event) ? 1 : 0].widen(span);
  }

  void report(const auto& condemn) const {
    for (const Event& event : doubted_) {
      const store::TimeSpan others = witnesses_[is_device(event) ? 1 : 0];
      const uint64_t half = (event.end - event.begin) / 2;
      if (event.begin <= zero_ns_ && all_.begin != 0) {
        const uint64_t least_lead = is_device(event) && event.end > all_.begin ? kMinuteNs : kHourNs;
        if (all_.begin - zero_ns_ >= least_lead)
          condemn(event.begin, event.end, "starts at time 0, long before all else");
      }
      if (is_long(event) && others.begin != 0 &&
          (event.end > others.end + half || event.begin + half < others.begin)) {
        condemn(
            event.begin, event.end,
            fmt::format("lasts {}, far beyond all else", counted((event.end - event.begin) / kDayNs, "day")));
      }
    }
  }

 private:
  static bool is_device(const Event& event) { return event.kind == Kind::kDeviceWork; }
  static bool is_long(const Event& event) {
    return event.end - event.begin >= (event.kind == Kind::kScope ? 365 * kDayNs : kDayNs);
  }

  uint64_t zero_ns_;
  std::vector<Event> doubted_;
  store::TimeSpan all_;
  // For the host's long events, and for the device's.
  std::array<store::TimeSpan, 2> witnesses_;
};

template <class Record>
concept Doubted =
    TypeList<Dispatch, Copy, Fill, Barrier, Call, Operator, Allocation, Range, PythonCall>::kContains<Record>;

}  // namespace

ImpossibleTimes find_impossible_times(store::TraceFile& trace, uint64_t offset_ns) {
  ImpossibleTimes found;
  const auto condemn = [&](uint64_t begin, uint64_t end, std::string_view why) {
    found.try_emplace({static_cast<int64_t>(begin - offset_ns), static_cast<int64_t>(end - offset_ns)}, why);
  };

  store::TimeSpan whole;
  for (const store::Block& block : trace.blocks()) whole.widen({block.header.begin_ns, block.header.end_ns});
  if (whole.end - whole.begin >= (offset_ns != 0 ? kMinuteNs : kDayNs)) {
    StrayEvents strays(offset_ns);
    store::BlockReader().read_all(
        trace, store::BlockKind::kEvents, [&]<Doubted Record>(const Record& record) {
          using enum StrayEvents::Kind;
          const auto kind = DeviceWork<Record>                               ? kDeviceWork
                            : TypeList<Range, PythonCall>::kContains<Record> ? kScope
                                                                             : kHostWork;
          strays.add(
              {begin_of(record), end_of(record) != UINT64_MAX ? end_of(record) : begin_of(record), kind});
        });
    strays.report(condemn);
  }

  for (const OvertakenWork& work : find_overtaken_work(trace)) {
    condemn(work.begin, work.end,
            fmt::format("lasts {:.3f} s, in which its queue runs {} from start to end",
                        static_cast<double>(work.end - work.begin) / kSecond, counted(work.by, "other")));
  }
  return found;
}

}  // namespace gputap::formats
