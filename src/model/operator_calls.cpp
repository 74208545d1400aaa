#include "model/operator_calls.h"

#include <algorithm>

#include "model/host_reader.h"

namespace gputap::model {

bool has_device_work(const trace::Trace& trace, uint32_t process) {
  for (const trace::TableId table :
       {trace::kTableId<Dispatch>, trace::kTableId<Copy>, trace::kTableId<Fill>}) {
    for (const trace::Chunk& chunk : trace.chunks(trace.processes()[process].file, table)) {
      if (std::ranges::any_of(chunk.ids,
                              [&](const trace::IdRange& ids) { return ids.low.process == process; }))
        return true;
    }
  }
  return false;
}

void scan_operator_calls(const Model& model, const std::function<void(const OperatorCall&)>& visit) {
  for (uint32_t process = 0; process < model.hosts().histories.size(); ++process) {
    trace::Spool<OperatorCall>::Reader calls(model.hosts().histories[process].operator_calls);
    HostReader host(model, process);
    StepId step = 0;
    for (size_t at = 0; at < calls.size(); ++at) {
      OperatorCall call = calls[at];
      call.context = model.contexts().merged(call.context);
      call.context.phase = host.phase_of(call.context.stack, call.time.begin, call.thread);
      call.step = step = model.step_at(process, call.time.begin, step);
      visit(call);
    }
  }
}

}  // namespace gputap::model
