// The communicators of this process, and how far each has counted. Any thread.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "inject/frameworks/torch_groups.h"
#include "schema/collective_kinds.h"
#include "schema/field.h"

namespace gputap::nccl {

class Group {
 public:
  // `key` is what all members can work out alike, and no other communicator's members would.
  explicit Group(uint64_t key);

  uint32_t id() const { return id_; }
  Maybe32 size() const;

  // Each of these two writes the communicator's row, where it has learned something.
  void set_place(uint32_t size, uint32_t member);
  void take_name(const inject::torch::GroupNote& note);

  // From 1. Pauses count too, or ranks that pause apart would disagree.
  uint64_t next_sequence(CollectiveKind kind, Maybe32 peer);

  // For a communicator that is made from this one. All members split in the same order, each with its colour.
  uint64_t key_of_split(uint64_t color);
  // Only those who stay take part.
  uint64_t key_of_shrink(uint64_t excluded);

 private:
  // Needs `mutex_`.
  void describe();

  uint32_t id_;
  uint64_t key_;
  mutable std::mutex mutex_;
  Maybe32 size_;
  Maybe32 member_;
  std::string name_;
  std::string description_;
  bool is_described_ = false;
  uint64_t collectives_ = 0;
  // By whether they are sends, and by peer.
  std::map<std::pair<bool, uint32_t>, uint64_t> transfers_;
  uint64_t splits_ = 0;
  uint64_t shrinks_ = 0;
};

}  // namespace gputap::nccl
