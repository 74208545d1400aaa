#include "model/range_names.h"

#include "trace/scan.h"

namespace gputap::model {

std::string without_ids(std::string_view name) {
  std::string plain;
  for (const char letter : name) {
    const bool is_digit = letter >= '0' && letter <= '9';
    if (!is_digit || !plain.ends_with('#')) plain += is_digit ? '#' : letter;
  }
  return plain;
}

RangeNames::RangeNames(const trace::Trace& trace) : ids_(trace.string_count()) {
  const auto note = [&](StringId name) {
    if (!name || ids_[name.id] != 0) return;
    ids_[name.id] = static_cast<RangeNameId>(names_.size());
    names_.push_back(trace.string(name));
  };
  trace::for_each_row<Range>(trace, [&](const Range& range) { note(range.name); });
  for (const Frame& frame : trace.all<Frame>()) {
    if (frame.kind == FrameKind::kRange) note(frame.function);
  }
}

RangeNameId RangeNames::add(std::string name) {
  names_.emplace_back(added_.emplace_back(std::move(name)));
  return static_cast<RangeNameId>(names_.size() - 1);
}

}  // namespace gputap::model
