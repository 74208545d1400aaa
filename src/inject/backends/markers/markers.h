// Ranges and marks, whichever library they came through.
#pragma once

#include <array>
#include <cstdint>

#include "inject/core/agent.h"
#include "inject/core/window.h"

namespace gputap::markers {

// Each has its own stack of pushed ranges on every thread.
struct Domain {
  const char* name = nullptr;
  uint32_t stack = 0;
};

inline constexpr Domain kNvtxDomain{.stack = 0};
inline constexpr Domain kRoctxDomain{.stack = 1};
inline constexpr uint32_t kFirstNamedStack = 2;
inline constexpr uint32_t kStackCount = wire::kFrameworkStack;

struct Depth {
  uint32_t open = 0;
  // Those that are deeper were pushed in a pause. A range that began in a window gets its end.
  uint32_t recorded = 0;
};
inline GPUTAP_THREAD_LOCAL std::array<Depth, kStackCount> depths{};

// A process's first marker links it to the recorder, which may want it paused.
inline bool is_wanted() { return inject::this_thread() != 0 && !inject::are_markers_paused(); }

// Returns the new range's level, from 0.
inline int push(const Domain& domain, const char* name) {
  const uint32_t depth = depths[domain.stack].open++;
  if (!is_wanted()) return static_cast<int>(depth);
  depths[domain.stack].recorded = depth + 1;
  if (inject::Writer out; out) {
    const StringId name_text = out.text(name);
    const StringId domain_text = out.text(domain.name);
    out.write(wire::RangePush{inject::now(), name_text, domain_text, domain.stack, depth});
  }
  return static_cast<int>(depth);
}

// Returns the level that it closed, or -1 where none was open.
inline int pop(const Domain& domain) {
  if (depths[domain.stack].open == 0) return -1;
  const uint32_t depth = --depths[domain.stack].open;
  if (depth >= depths[domain.stack].recorded) return static_cast<int>(depth);
  depths[domain.stack].recorded = depth;
  // A range whose end is lost stays in the trace as an open one.
  if (inject::Writer out; out) out.write_detail(wire::RangePop{inject::now(), domain.stack, depth});
  return static_cast<int>(depth);
}

// Gives a JSON object to the innermost range that is open, in place of any that it had.
void describe(const Domain& domain, const char* details);

// `id` is unique in the process. Any thread may stop the range.
void start(const Domain& domain, uint64_t id, const char* name, const char* details = nullptr);
void stop(uint64_t id, const char* details = nullptr);
void mark(const Domain& domain, const char* name, const char* details = nullptr);
void label(LabelKind kind, uint64_t object, const char* name);

}  // namespace gputap::markers
