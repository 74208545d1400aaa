#include "model/names.h"

#include <boost/unordered/unordered_flat_map.hpp>

#include "base/text/names.h"
#include "model/inference.h"
#include "schema/collectives.h"

namespace gputap::model {

Names::Names(const trace::Trace& trace)
    : trace_(trace),
      first_own_(static_cast<NameId>(trace.string_count())),
      direction_count_(static_cast<NameId>(names_of(Direction()).size())),
      ids_(trace.string_count(), first_own_ + kUnnamed),
      meanings_(trace.string_count()) {
  for (size_t compiler = 0; compiler < kCompilerCount; ++compiler)
    own_.emplace_back(title_of(static_cast<Compiler>(compiler)));
  for (NameId direction = 0; direction <= direction_count_; ++direction)
    own_.emplace_back(name_of(static_cast<Direction>(direction)));
  // One file may have a kernel's symbol, and another its name.
  boost::unordered_flat_map<std::string_view, NameId, std::hash<std::string_view>> demangled;
  for (NameId id = 1; id < first_own_; ++id) {
    if (!trace.string({id}).starts_with("_Z")) continue;
    const auto added = static_cast<NameId>(first_own_ + own_.size());
    ids_[id] = demangled.try_emplace(own_.emplace_back(demangle(trace.string({id}))), added).first->second;
  }
  for (NameId id = 1; id < first_own_; ++id) {
    if (trace.string({id}).starts_with("_Z")) continue;
    const auto same = demangled.empty() ? demangled.end() : demangled.find(trace.string({id}));
    ids_[id] = same != demangled.end() ? same->second : id;
  }
}

Names::Meaning Names::learn(StringId name) const {
  const std::string_view text = (*this)[of(name)];
  const Meaning meaning{role_of_call(text),
                        true,
                        is_communication_kernel(text),
                        is_point_to_point_kernel(text),
                        is_pageable_copy(text),
                        awaits_backward(text),
                        launches_graph(text),
                        launches_kernel(text)};
  meanings_[name.id].store(meaning, std::memory_order_relaxed);
  return meaning;
}

}  // namespace gputap::model
