#include "inject/backends/nccl/calls.h"

#include <algorithm>
#include <iterator>
#include <list>
#include <mutex>

#include "base/words.h"
#include "inject/core/agent.h"
#include "inject/core/window.h"
#include "inject/stacks/stacks.h"

namespace gputap::nccl {
namespace {

struct ThreadCalls;

// The requests of one communicator in one group. The library gives them one kernel, unless they are very
// many.
struct Batch {
  const Group* group() const { return requests[0].group.get(); }
  bool may_be_on(Stream stream) const {
    return !stream || !requests[0].stream || requests[0].stream == stream;
  }

  Requests requests;
  const ThreadCalls* owner = nullptr;
  Time submitted;
  Kernel kernel;
  uint32_t further_kernels = 0;
  bool has_returned = false;
};

using Batches = std::list<Batch>;

struct ThreadCalls {
  // Those of the open group.
  Requests requests;
  uint32_t group_depth = 0;
  CollectiveKind pytorchs_kind{};
  // Of the outermost call.
  bool has_added = false;
  bool has_submitted = false;
  bool is_recorded = false;
};

// Shared, because the library's own thread may launch them before their call has returned.
class Submitted {
 public:
  void add(Batches batches) {
    const std::lock_guard lock(mutex_);
    // The library takes no request while it has another of that communicator, so such a one had no kernel.
    for (const Batch& added : batches)
      batches_.remove_if(
          [&](const Batch& each) { return each.has_returned && each.group() == added.group(); });
    batches_.splice(batches_.end(), batches);
    detail::has_submitted = !batches_.empty();
  }

  // Calls `change` for each, and takes out those for which it gives true.
  Batches take(const auto& change) {
    const std::lock_guard lock(mutex_);
    Batches taken;
    for (auto next = batches_.begin(); next != batches_.end();) {
      const auto batch = next++;
      if (change(*batch)) taken.splice(taken.end(), batches_, batch);
    }
    detail::has_submitted = !batches_.empty();
    return taken;
  }

 private:
  std::mutex mutex_;
  Batches batches_;
};

Submitted& submitted() { return inject::per_process<Submitted>(); }

// PyTorch makes one of a send and a receive for each member.
void merge_all_to_all(Requests& requests) {
  if (!std::ranges::all_of(requests, is_point_to_point, &Request::kind)) return;
  uint64_t sent = 0;
  uint64_t received = 0;
  for (const Request& each : requests)
    (each.kind == CollectiveKind::kSend ? sent : received) += each.bytes.value_or(0);
  requests.resize(1);
  requests[0].kind = CollectiveKind::kAllToAll;
  requests[0].bytes = std::max(sent, received);
  requests[0].peer = {};
}

void submit(ThreadCalls& calls) {
  if (calls.requests.empty()) return;
  calls.has_submitted = true;
  calls.is_recorded = !inject::are_markers_paused();
  const Time time = inject::now();
  Batches batches;
  for (Request& request : calls.requests) {
    auto batch = std::ranges::find(batches, request.group.get(), &Batch::group);
    if (batch == batches.end()) batch = batches.insert(batch, {{}, &calls, time});
    batch->requests.push_back(std::move(request));
  }
  calls.requests.clear();
  for (Batch& batch : batches) {
    if (calls.pytorchs_kind == CollectiveKind::kAllToAll) merge_all_to_all(batch.requests);
    number(batch.requests);
    if (calls.is_recorded) write_as_blocked(batch.requests, time);
  }
  calls.pytorchs_kind = {};
  submitted().add(std::move(batches));
}

void finish(ThreadCalls& calls, Result result) {
  const bool has_failed = result != Result::kSuccess && result != Result::kInProgress;
  if (std::exchange(calls.has_added, false) && has_failed && !calls.requests.empty())
    calls.requests.pop_back();
  if (!std::exchange(calls.has_submitted, false)) return;
  const Batches own = submitted().take([&](Batch& batch) {
    if (batch.owner != &calls || std::exchange(batch.has_returned, true)) return false;
    return result != Result::kInProgress;
  });
  for (const Batch& batch : own) {
    if (batch.kernel.correlation != 0 || (calls.is_recorded && !has_failed))
      write(batch.requests, batch.kernel, batch.submitted, batch.further_kernels);
  }
  if (!calls.is_recorded) return;
  if (inject::Writer out; out) out.write_detail(wire::CollectivesLeft{inject::now()});
}

// Runs `work` on this thread's calls, unless the library has called itself.
void if_outermost(uint32_t depth, const auto& work) noexcept {
  if (depth != 0 || !inject::has_recorder()) return;
  inject::guarded([&] {
    if (auto* calls = inject::per_thread<ThreadCalls>()) work(*calls);
  });
}

// Those that this thread's kernel may be of. Outside a call, only a thread of the library's has any.
auto candidates_for(const char* name, Stream stream) {
  const ThreadCalls* own = inject::per_thread<ThreadCalls>();
  const bool may_be_librarys = name == nullptr || contains(name, "nccl") || contains(name, "rccl");
  return [=](const Batch& batch) {
    return (is_in_call() ? batch.owner == own && !batch.has_returned
                         : batch.owner != own && may_be_librarys) &&
           batch.may_be_on(stream);
  };
}

}  // namespace

bool is_in_group() {
  const ThreadCalls* calls = inject::per_thread<ThreadCalls>();
  return calls != nullptr && calls->group_depth != 0;
}

void take_pytorchs_note(Group& group) {
  const std::optional<inject::torch::GroupNote> note = inject::torch::take_group_note();
  if (!note) return;
  group.take_name(*note);
  if (auto* calls = inject::per_thread<ThreadCalls>()) calls->pytorchs_kind = note->kind;
}

void enter(std::optional<Request> request) noexcept {
  if_outermost(detail::depth++, [&](ThreadCalls& calls) {
    if (!request) return;
    if (request->kind == CollectiveKind::kAllReduce && calls.pytorchs_kind == CollectiveKind::kBarrier)
      request->kind = CollectiveKind::kBarrier;
    if (!inject::is_paused()) request->frame = inject::current_stack();
    calls.requests.push_back(*std::move(request));
    calls.has_added = true;
    if (calls.group_depth == 0) submit(calls);
  });
}

void enter_group_start() noexcept {
  if_outermost(detail::depth++, [](ThreadCalls& calls) { ++calls.group_depth; });
}

void enter_group_end(bool runs) noexcept {
  if_outermost(detail::depth++, [&](ThreadCalls& calls) {
    if (calls.group_depth != 0 && --calls.group_depth == 0) runs ? submit(calls) : calls.requests.clear();
  });
}

void leave(Result result) noexcept {
  if_outermost(--detail::depth, [&](ThreadCalls& calls) { finish(calls, result); });
}

void note_kernel(const Kernel& kernel, const char* name, Stream stream) noexcept {
  inject::guarded([&] {
    const auto is_candidate = candidates_for(name, stream);
    // The order in which the library takes communicators on one stream is its own, so they share the first.
    const Batches launched = submitted().take([&](Batch& batch) {
      if (!is_candidate(batch)) return false;
      batch.kernel.correlation == 0 ? void(batch.kernel = kernel) : void(++batch.further_kernels);
      return !is_in_call();
    });
    for (const Batch& batch : launched) write(batch.requests, kernel, batch.submitted);
  });
}

Requests take_captured(const char* name, Stream stream) {
  Requests requests;
  for (Batch& batch : submitted().take(candidates_for(name, stream)))
    std::ranges::move(batch.requests, std::back_inserter(requests));
  // In a pause they have none yet.
  for (Request& each : requests) each.frame = each.frame != 0 ? each.frame : inject::current_stack();
  return requests;
}

Stream stream_of_call() {
  Stream stream;
  submitted().take([&, is_own = candidates_for(nullptr, {})](const Batch& batch) {
    if (is_own(batch)) stream = batch.requests[0].stream;
    return false;
  });
  return stream;
}

}  // namespace gputap::nccl
