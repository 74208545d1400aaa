// Which collectives of different ranks were one, and which sends and receives.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "model/activity.h"
#include "trace/spool.h"

namespace gputap::model {

struct CollectiveMember {
  uint32_t process = 0;
  trace::Interval time;
  // The part of that in which its device computed too, and the part before the last member had come.
  uint64_t hidden_ns = 0;
  uint64_t waited_ns = 0;
};

struct MatchedCollective {
  // The one that came last is first. There can be only one.
  std::span<const CollectiveMember> members;
  // Where ranks' windows of recording hold different collectives, one with their mean times stands for all.
  uint64_t count = 1;
  Evidence evidence{};
  // Absent where only a name tells that it communicates.
  std::optional<GroupId> group;
  // A send stands for its receive too.
  CollectiveKind kind{};
  Maybe64 bytes;
  // From when the last member had come. Absent where that is not the time that its bytes took: a member is
  // missing, or did not wait for the others, or the work of several kernels cannot be told apart.
  std::optional<uint64_t> transfer_ns;
  // Of its kernel's bytes in that direction, where a group shared the kernel. The times are the whole
  // kernel's.
  double share = 1;
  // Of its communicator, so its waiting shows only who started last.
  bool is_first = false;
};

class CollectiveLog {
 public:
  using Visit = std::function<void(const MatchedCollective&)>;

  explicit CollectiveLog(const Model& model)
      : model_(model), rows_(model.trace()), kinds_(model.trace()), space_{model.trace().budget_bytes()} {}

  // Each process's in order of time.
  void add(const Activity& communication, uint64_t hidden_ns = 0);
  void add(const Range& range);

  void match(const Visit& visit) const;

  struct Entry {
    trace::Interval time;
    uint64_t hidden_ns = 0;
    Maybe64 sequence;
    Maybe64 bytes;
    // Of a transfer whose ends are known.
    std::optional<trace::Channel> channel;
    float share = 1;
    CollectiveKind kind{};
    bool is_alone = true;
  };

  struct Member {
    uint32_t process = 0;
    trace::Spool<Entry> entries;
    // For each of its windows that has any.
    std::map<size_t, uint64_t> counts;
    uint64_t total_ns = 0;
    bool lacks_sequence = false;
  };

  // By their index in the communicator, or by process.
  using Members = std::map<uint32_t, Member>;

 private:
  void add(Members& members, uint32_t key, uint32_t process, const Entry& entry);
  // False where none names a communicator.
  bool add_recorded(const Activity& communication, uint64_t hidden_ns);

  const Model& model_;
  trace::KernelCollectives rows_;
  CollectiveKinds kinds_;
  trace::SpoolSpace space_;
  std::map<GroupId, Members> collectives_;
  std::map<GroupId, Members> transfers_;
  // By a kernel's or range's name.
  std::map<uint32_t, Members> by_name_;
};

}  // namespace gputap::model
