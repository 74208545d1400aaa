#include "timeline/titles.h"

#include <fmt/core.h>

#include <array>

namespace gputap::timeline {
namespace {

// By TrackKind, in the order of a process, a device, a thread and a host. Curves have their own.
constexpr std::array<std::string_view, kTrackKinds.size()> kTitles{"Not recorded",
                                                                   "Faults",
                                                                   "Never finished",
                                                                   "Steps",
                                                                   "Phases",  //
                                                                   "Steps",
                                                                   "Phases",
                                                                   "Modules",
                                                                   "Operators",
                                                                   "",
                                                                   "Collectives",
                                                                   "Idle, 50 µs or more",
                                                                   "",
                                                                   "",  //
                                                                   "Ranges",
                                                                   "Ranges left open",
                                                                   "Your code",
                                                                   "All frames",
                                                                   "Modules",
                                                                   "Operators",
                                                                   "Calls",
                                                                   ""};

// What the application called it, after a colon.
std::string own_name(const trace::Trace& trace, uint32_t process, gputap::LabelKind kind, uint64_t object) {
  std::string name;
  for (const gputap::Label& label : trace.all<gputap::Label>()) {
    if (label.process == process && label.kind == kind && label.object == object)
      name = fmt::format(": {}", trace.string(label.name));
  }
  return name;
}

std::string owner_title(const trace::Trace& trace, const TrackKey& key) {
  if (key.is_of_thread())
    return fmt::format("Thread {}{}", key.owner,
                       own_name(trace, key.process, gputap::LabelKind::kThread, key.owner));
  if (key.kind == TrackKind::kTelemetry) {
    const auto gpu = static_cast<uint32_t>(key.owner);
    return gpu != 0 ? fmt::format("GPU {}", gpu - 1) : "Host";
  }
  if (!key.is_of_device()) return "";
  const Device device = trace.device(key.device());
  return fmt::format("{} {}{}{}", name_of(device.backend), device.index, device.name ? ": " : "",
                     trace.string(device.name));
}

std::string_view unit_of_counter(const trace::Trace& trace, StringId name) {
  const auto info = std::ranges::find(trace.all<CounterInfo>(), name, &CounterInfo::name);
  return info != trace.all<CounterInfo>().end() ? trace.string(info->unit) : "";
}

}  // namespace

LabelId add_title(IndexWriter& index, const TrackKey& key) {
  const trace::Trace& trace = index.trace();
  std::string title(kTitles[static_cast<size_t>(key.kind)]);
  std::string unit;
  const StringId name{static_cast<uint32_t>(key.part)};
  if (key.kind == TrackKind::kStream) {
    title = fmt::format("{} {}{}", std::get<1>(key.device()) == Backend::kCuda ? "Stream" : "Queue", key.part,
                        own_name(trace, key.process, gputap::LabelKind::kStream, key.part));
  } else if (key.kind == TrackKind::kMemory) {
    title = key.part == 0 ? "Tensors" : "Driver's memory";
    unit = "bytes";
  } else if (key.kind == TrackKind::kCounter) {
    title = trace.string(name);
    unit = unit_of_counter(trace, name);
  } else if (key.kind == TrackKind::kTelemetry) {
    title = trace.string(name);
    unit = fmt::format("{}{}", trace.string({static_cast<uint32_t>(key.part >> 33)}),
                       (key.part >> 32 & 1) != 0 ? "_per_second" : "");
  }
  return index.add({.name = title, .brief = owner_title(trace, key), .note = unit});
}

LabelId add_group_title(IndexWriter& index, const TrackKey& key) {
  const trace::Trace& trace = index.trace();
  if (key.kind == TrackKind::kTelemetry)
    return index.add({.name = "Telemetry", .note = trace.string({static_cast<uint32_t>(key.owner >> 32)})});
  return index.intern(intern_key(LabelKind::kText, key.process), [&] {
    const Process& process = trace.process(key.process);
    const std::string_view host = trace.string(process.host);
    return index.add(
        {.name =
             process.rank ? fmt::format("Rank {}", *process.rank) : fmt::format("Process {}", process.pid),
         .note = process.rank ? fmt::format("process {}{}{}", process.pid, host.empty() ? "" : " on ", host)
                              : std::string(host)});
  });
}

LabelId add_frame(IndexWriter& index, const model::Place& place, bool is_users, LabelId caller) {
  const std::string line = place.line ? fmt::format(":{}", *place.line) : "";
  const bool has_both = !place.file.empty() && !place.function.empty();
  return index.add({is_users ? LabelKind::kUserFrame : LabelKind::kLibraryFrame,
                    fmt::format("{}{}{}{}", place.file, line, has_both ? " in " : "", place.function),
                    fmt::format("{}{}{}{}", place.function, has_both ? "  " : "",
                                place.file.substr(place.file.rfind('/') + 1), line),
                    place.file, place.line, caller});
}

}  // namespace gputap::timeline
