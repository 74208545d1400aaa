#include "cli/record_plugins.h"

#include "base/text/output/terminal.h"
#include "export/plugin.h"
#include "export/staging.h"
#include "record/setup/child.h"

namespace gputap::cli {

bool can_load_plugins(const PluginArguments& plugins) {
  return plugins.files.empty() || record::succeeds_in_child("a plugin", [&] {
           for (const std::string& file : plugins.files) formats::Plugin{file};
         });
}

void run_plugins(const PluginArguments& plugins, const std::string& trace,
                 const record::InheritedSignals& signals) {
  for (const std::string& file : plugins.files) {
    const bool has_succeeded = record::succeeds_in_child("a plugin", [&] {
      signals.restore();
      const std::filesystem::path source = trace;
      const formats::LimitedUmask limit({&source, 1});
      const store::TraceFile recorded(trace);
      const trace::Trace indexed({&recorded, 1});
      formats::EventStream events(indexed);
      formats::Plugin(file).run(events, plugins.argument);
    });
    if (!has_succeeded) tell("the trace is not affected; `gputap export --plugin` runs the plugin again");
  }
}

}  // namespace gputap::cli
