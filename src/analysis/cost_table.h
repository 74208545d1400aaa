// The devices' time, booked to its causes. Every answer about time is a sum over these rows.
#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <string_view>
#include <vector>

#include "model/contexts.h"
#include "model/evidence.h"
#include "trace/interval.h"

namespace gputap::analysis {

enum class TimeCategory : uint8_t {
  kCompute,
  kCommunication,
  kCopies,
  // The rest is idle time.
  kLateLaunch,
  kHostBusy,
  kSynchronization,
  kOtherRanks,
  kStreamWait,
  kAllocation,
  kCodeLoading,
  kCompilation,
  kRecording,
  kQueue,
  kUnknown,
};
inline constexpr size_t kTimeCategoryCount = 14;

inline bool is_idle(TimeCategory category) { return category > TimeCategory::kCopies; }

// As in JSON, and for people.
std::string_view key_of(TimeCategory category);
std::string_view title_of(TimeCategory category);

// What sets some time of a category apart, so that it has another remedy.
enum class Detail : uint8_t {
  kNone,
  kPageable,
  kMigration,
  // In the queue for longer than a start takes, as behind another process. Larger kernels would not help.
  kHeldUp,
  kSlowLaunch,
};

struct Cause {
  bool operator==(const Cause&) const = default;

  model::Context context;
  // Of the kernel or copy. For idle time, of the call that is to blame, or of the work that a stream waited
  // for.
  model::NameId name = 0;
  TimeCategory category{};
  Detail detail{};
  model::Evidence evidence{};
};

struct Amount {
  void add(const Amount& other, int64_t sign = 1) {
    count += sign * other.count;
    own_ns += sign * other.own_ns;
    exposed_ns += sign * other.exposed_ns;
    hideable_ns += sign * other.hideable_ns;
  }

  // What removing its cause would save.
  int64_t saving_ns() const { return exposed_ns + hideable_ns; }

  int64_t count = 0;
  // The sum of the durations of its work.
  int64_t own_ns = 0;
  // Its part of the devices' spans, in which overlapping work counts once.
  int64_t exposed_ns = 0;
  // Of a synchronisation: other rows' idle time, which queued work would have hidden without it.
  int64_t hideable_ns = 0;
};

inline uint64_t at_least_zero(int64_t ns) { return static_cast<uint64_t>(std::max<int64_t>(ns, 0)); }

struct CostRow {
  // A piece of work, with the gap before it where the row is of idle time.
  struct Occurrence {
    uint32_t process = 0;
    trace::Interval time;
  };

  Cause cause;
  Amount all;
  // In the steady steps.
  Amount steady;
  // The most that was exposed at a stretch.
  int64_t longest_ns = 0;
  Occurrence longest;
  // In a step, where it has one.
  Occurrence latest;
};

// Of some rows, the one that stands for all. Of equals it is the first in the table.
struct Costliest {
  void add(const CostRow& other, int64_t other_ns) {
    if (row == nullptr || other_ns > ns || (other_ns == ns && &other < row)) *this = {&other, other_ns};
  }

  const CostRow* row = nullptr;
  int64_t ns = 0;
};

using RowId = uint32_t;

// Each nanosecond of the devices' spans is in one category.
struct Breakdown {
  uint64_t operator[](TimeCategory category) const { return ns[static_cast<size_t>(category)]; }
  uint64_t total() const;
  uint64_t idle() const;
  // As it would be had nothing been recorded.
  Breakdown without_recording() const {
    Breakdown own = *this;
    own.ns[static_cast<size_t>(TimeCategory::kRecording)] = 0;
    return own;
  }

  std::array<uint64_t, kTimeCategoryCount> ns{};
};

class CostTable {
 public:
  RowId row_of(const Cause& cause) {
    const auto [entry, is_new] = ids_.try_emplace(cause, rows.size());
    if (is_new) rows.push_back({cause});
    return entry->second;
  }

  // Of CostRow::all or CostRow::steady.
  Breakdown breakdown(Amount CostRow::*amount) const;

  std::vector<CostRow> rows;

 private:
  struct Hash {
    size_t operator()(const Cause& cause) const {
      return hash_value(cause.context) +
             (uint64_t{cause.name} << 8 | static_cast<uint8_t>(cause.category)) * 0xd6e8feb86659fd93;
    }
  };

  boost::unordered_flat_map<Cause, RowId, Hash> ids_;
};

}  // namespace gputap::analysis
