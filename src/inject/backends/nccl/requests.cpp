#include "inject/backends/nccl/requests.h"

#include "inject/core/agent.h"

namespace gputap::nccl {

void number(Requests& requests) {
  for (Request& each : requests) each.sequence = each.group->next_sequence(each.kind, each.peer);
}

void write(const Requests& requests, const Kernel& kernel, Time time, uint32_t further_kernels) {
  for (const Request& each : requests) {
    if (inject::Writer out; out) {
      out.write(Collective{.time = time,
                           .correlation = kernel.correlation,
                           .sequence = each.sequence,
                           .bytes = each.bytes,
                           .communicator = each.group->id(),
                           .name = out.literal(key_of(each.kind)),
                           .backend = kernel.backend,
                           .graph_node = kernel.graph_node,
                           .peer = each.peer,
                           .frame = each.frame,
                           .further_kernels = further_kernels});
    }
  }
}

void write_as_blocked(const Requests& requests, Time time) {
  for (const Request& each : requests) {
    if (inject::Writer out; out) {
      out.write_detail(BlockedCollective{.begin = time,
                                         .sequence = each.sequence,
                                         .bytes = each.bytes,
                                         .communicator = each.group->id(),
                                         .name = out.literal(key_of(each.kind)),
                                         .peer = each.peer,
                                         .frame = each.frame});
    }
  }
}

}  // namespace gputap::nccl
