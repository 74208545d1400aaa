#include "inject/backends/common/polling.h"

#include "inject/core/window.h"
#include "inject/stacks/stacks.h"

namespace gputap::inject {
namespace {

constexpr uint32_t kLeastPendingPolls = 2;

std::optional<EndedCall> write_loop(int32_t result) {
  const detail::PollLoop loop = std::exchange(detail::poll_loop, {.is_launching_thread = true});
  if (loop.pending_polls < kLeastPendingPolls) return std::nullopt;
  if (Writer out; out) {
    out.write(Call{.begin = loop.begin,
                   .end = loop.end,
                   .correlation = loop.latest_pending.correlation,
                   .name = out.text(loop.latest_pending.name),
                   .result = result,
                   .backend = backend_of(loop.latest_pending.api),
                   .frame = loop.frame,
                   .polls = loop.polls});
  }
  return EndedCall{loop.end, loop.latest_pending.correlation, backend_of(loop.latest_pending.api)};
}

}  // namespace

std::optional<EndedCall> note_query(const Query& query) noexcept {
  detail::PollLoop& loop = detail::poll_loop;
  if (!loop.is_launching_thread || !are_polls_wanted() || (loop.polls == 0 && !query.is_pending))
    return std::nullopt;
  if (is_paused()) {
    write_loop(0);
    return std::nullopt;
  }
  loop.end = now();
  if (loop.polls == 0) loop.begin = loop.end;
  loop.polls += loop.polls < UINT32_MAX - 1 ? 1 : 0;
  if (!query.is_pending) {
    // A loop over several events also asks of those that have ended.
    if (query.result != 0) write_loop(query.result);
    return query.result == 0 && query.object == loop.latest_pending.object ? write_loop(0) : std::nullopt;
  }
  loop.latest_pending = query;
  if (loop.pending_polls < kLeastPendingPolls && ++loop.pending_polls == kLeastPendingPolls)
    loop.frame = current_stack();
  return std::nullopt;
}

void end_poll_loop() noexcept { write_loop(0); }

}  // namespace gputap::inject
