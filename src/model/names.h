// The names of kernels, calls, operators and copies, demangled, and what each says. Any thread may ask.
#pragma once

#include <atomic>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "model/compilers.h"
#include "schema/call_roles.h"
#include "trace/trace.h"

namespace gputap::model {

// Equal for names that read the same. 0 is none.
using NameId = uint32_t;

class Names {
 public:
  // From exact names, for traces that do not record these.
  struct alignas(2) Meaning {
    CallRole role{};
    bool is_known : 1 = false;
    bool communicates : 1 = false;
    bool is_point_to_point : 1 = false;
    bool is_pageable_copy : 1 = false;
    bool awaits_backward : 1 = false;
    bool launches_graph : 1 = false;
    bool launches_kernel : 1 = false;
  };

  explicit Names(const trace::Trace& trace);

  // An absent one reads "(unnamed)".
  NameId of(StringId name) const { return ids_[name.id]; }
  NameId of(Direction direction) const {
    return first_own_ + kFirstDirection + std::min(static_cast<NameId>(direction), direction_count_);
  }
  NameId of_fill() const { return first_own_ + kFill; }
  NameId of(Compiler compiler) const { return first_own_ + kFirstCompiler + static_cast<NameId>(compiler); }
  // Only while no other thread asks. It is equal to no earlier one.
  NameId add(std::string_view name) {
    own_.emplace_back(name);
    return first_own_ + static_cast<NameId>(own_.size()) - 1;
  }

  std::string_view operator[](NameId id) const {
    return id < first_own_ ? trace_.string({id}) : own_[id - first_own_];
  }

  Meaning meaning(StringId name) const {
    const Meaning known = meanings_[name.id].load(std::memory_order_relaxed);
    return known.is_known ? known : learn(name);
  }

  // A recorded loop of queries is a wait.
  CallRole role_of(const Call& call) const { return call.polls ? CallRole::kWaits : meaning(call.name).role; }

 private:
  static constexpr NameId kUnnamed = 0;
  static constexpr NameId kFill = 1;
  static constexpr NameId kFirstCompiler = 2;
  static constexpr NameId kFirstDirection = kFirstCompiler + kCompilerCount;

  Meaning learn(StringId name) const;

  const trace::Trace& trace_;
  // Those below are the trace's own strings.
  NameId first_own_;
  NameId direction_count_;
  std::deque<std::string> own_{"(unnamed)", "fill"};
  std::vector<NameId> ids_;
  mutable std::vector<std::atomic<Meaning>> meanings_;
};

}  // namespace gputap::model
