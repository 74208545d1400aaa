// What is worked out for traces that do not record it. schema/ has the tables of calls and of collectives.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "model/place.h"
#include "schema/call_roles.h"
#include "trace/interval.h"

namespace gputap::model {

// By the name that CUPTI's tools give a copy, such as "Memcpy HtoD (Pageable -> Device)".
bool is_pageable_copy(std::string_view name);

// Whether a call waited for a device. A copy's name does not tell: one of pageable memory blocks under any.
bool has_waited(CallRole role, uint64_t duration_ns);

// The call in which PyTorch's backward() waits for its engine, as Kineto names it.
bool awaits_backward(std::string_view python_call);

// From Kineto's "train.py(12): main", or from "nn.Module: Linear_0", which has no file.
Place place_of_python_call(std::string_view name);

// The later, the likelier that the user can act on a line of it.
enum class Owner : uint8_t { kNobody, kFramework, kLibrary, kUser };
Owner owner_of(const Place& place);

// The later, the more a line says of what the user's line above it spends its time on. Of a framework only
// the layers do.
enum class Telling : uint8_t { kNothing, kLayer, kLibrary };
Telling telling_of(const Place& place);

// One thread's queries in a row. Other profilers record each, with no result.
class PollingLoop {
 public:
  bool is_open() const { return queries_ != 0; }
  bool goes_on_at(uint64_t time) const;
  void add(trace::Interval query);
  // Ends it. Absent where they were a few queries among other work, and no loop.
  std::optional<trace::Interval> close();

 private:
  trace::Interval time_;
  uint64_t queries_ = 0;
  uint64_t longest_gap_ns_ = 0;
};

}  // namespace gputap::model
