#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "import/json_reader.h"
#include "import/trace_builder.h"

namespace gputap::formats {

// Reads a file in Chrome's format, and tells `trace` of what is unreadable and where it breaks off.
inline void import_chrome_events(
    const std::string& path, TraceBuilder& trace, const Progress& progress,
    std::function<void(const JsonValue&)> on_event,
    std::function<void(std::string_view, const JsonValue&)> on_member = [](std::string_view /*key*/,
                                                                           const JsonValue& /*value*/) {}) {
  const ChromeTraceVisitor visitor{std::move(on_member), std::move(on_event),
                                   [&](std::string why) { trace.lose_unreadable(std::move(why)); }};
  if (!read_chrome_trace(path, visitor, progress)) trace.mark_cut_short();
}

}  // namespace gputap::formats
