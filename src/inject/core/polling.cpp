#include "inject/core/polling.h"

#include "inject/core/window.h"
#include "inject/stacks/stacks.h"

namespace gputap::inject {
namespace {

constexpr uint32_t kLeastPendingPolls = 2;

void write_loop(int32_t result) {
  const detail::PollLoop loop = std::exchange(detail::poll_loop, {.is_launching_thread = true});
  if (loop.pending_polls < kLeastPendingPolls) return;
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
}

}  // namespace

void note_query(const Query& query) noexcept {
  detail::PollLoop& loop = detail::poll_loop;
  if (!loop.is_launching_thread || !are_polls_wanted() || (loop.polls == 0 && !query.is_pending)) return;
  if (is_paused()) return write_loop(0);
  loop.end = now();
  if (loop.polls == 0) loop.begin = loop.end;
  loop.polls += loop.polls < UINT32_MAX - 1 ? 1 : 0;
  if (!query.is_pending) {
    // A loop over several events also asks of those that have ended.
    if (query.object == loop.latest_pending.object || query.result != 0) write_loop(query.result);
    return;
  }
  loop.latest_pending = query;
  if (loop.pending_polls < kLeastPendingPolls && ++loop.pending_polls == kLeastPendingPolls)
    loop.frame = current_stack();
}

void end_poll_loop() noexcept { write_loop(0); }

}  // namespace gputap::inject
