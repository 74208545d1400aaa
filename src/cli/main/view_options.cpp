#include "cli/main/view_options.h"

namespace gputap::cli {

CLI::App* add_view(CLI::App& app, ViewArguments& arguments) {
  CLI::App* view = app.add_subcommand("view", "Explore traces of any size in a browser");
  const auto take_address = [&](const std::string& text) {
    try {
      arguments.address = telemetry::parse_address(text);
    } catch (const std::invalid_argument& error) {
      throw CLI::ValidationError("--listen", error.what());
    }
  };
  view->add_option_function<std::string>("--listen", take_address,
                                         "Where to serve (default: a free port of 127.0.0.1)")
      ->type_name("HOST:PORT");
  view->add_flag("--no-open", arguments.is_no_open, "Only print the page's URL");
  add_repeatable(
      *view, "--beside", [&](const std::string& trace) { arguments.beside.push_back(trace); },
      "An earlier run, to show side by side")
      ->type_name("TRACE");
  add_repeatable(
      *view, "--source", [&](const std::string& folder) { arguments.source_folders.push_back(folder); },
      "A folder with the program's source files, beside the current one")
      ->type_name("FOLDER");
  add_time_option(*view, "--sql-limit", arguments.sql_limit_ns,
                  "The longest that the page's SQL may run (default: 30s)", kMillisecond);
  add_step_option(*view, arguments.traces);
  add_trace_options(*view, arguments.traces);
  return view;
}

}  // namespace gputap::cli
