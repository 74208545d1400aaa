#include "telemetry/monitor/monitor.h"

#include "cli/commands.h"
#include "record/injection.h"

namespace gputap::cli {

int run_monitor(const telemetry::MonitorOptions& options) {
  telemetry::monitor(options, record::library_folder());
  return 0;
}

}  // namespace gputap::cli
