// Parses the command line. It is the only file that includes CLI11, which is slow to compile.

#include <CLI/CLI.hpp>

#include <algorithm>
#include <cmath>
#include <exception>
#include <map>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "cli/text.h"

namespace gputap::cli {
namespace {

constexpr const char* kRecordFooter =
    R"(COMMAND follows `--`, or the options. It keeps its arguments, streams, signals and exit status.

FILE may hold these placeholders:
  %hostname% %pid% %ppid% %pgid% %psid% %psize% %cwd% %launch_date% %launch_time%
  %tag% %argv% %argt% %args% %arg0% %arg1%...   %rank% %size% %nid% %job%   %env{NAME}%

Example:
  gputap record -o 'run-%rank%.gputap' -- python train.py)";

constexpr const char* kTraceFooter =
    "TRACE... follow the options: .gputap files, traces of torch.profiler or rocprof, or folders of them.\n"
    "Without any, the newest .gputap file here is taken.";

void add_time_option(CLI::App& command, const std::string& name, uint64_t& ns,
                     const std::string& description) {
  const std::map<std::string, double> units{{"ns", 1},  {"us", 1e3}, {"ms", 1e6},
                                            {"s", 1e9}, {"m", 60e9}, {"h", 3600e9}};
  const CLI::AsNumberWithUnit with_unit(units, CLI::AsNumberWithUnit::UNIT_OPTIONAL);
  const auto convert = [&ns, name, with_unit](std::string text) {
    const std::string given = text;
    const bool has_unit = given == "0" || given.find_first_of("smhSMH") != std::string::npos;
    const double value = has_unit && with_unit(text).empty() ? std::strtod(text.c_str(), nullptr) : -1;
    if (!(value >= 0 && value <= 1e18))
      throw CLI::ValidationError(
          name, "\"" + given + "\" is not a time such as 250ms; the units are ns, us, ms, s, m and h");
    ns = static_cast<uint64_t>(std::llround(value));
  };
  command.add_option_function<std::string>(name, convert, description)->type_name("TIME");
}

// Traces are not a positional option: CLI11 would take a file named [a,b] for a list.
void add_trace_options(CLI::App& command, TraceArguments& arguments) {
  analysis::Selection& selection = arguments.selection;
  add_time_option(command, "--from", selection.from_ns,
                  "Only what lasts past this time after the start of the trace");
  add_time_option(command, "--to", selection.to_ns, "Only what begins before this time");
  command
      .add_option_function<std::string>(
          "--range", [&](const std::string& name) { selection.range = name; },
          "Only what happens inside ranges of this name, and the work that it launches")
      ->type_name("NAME");
  command.allow_extras()->footer(kTraceFooter);
  command.callback([&] {
    if (selection.from_ns >= selection.to_ns)
      throw CLI::ValidationError("--to", "it must be later than --from");
  });
}

void add_plugin_options(CLI::App& command, PluginArguments& arguments) {
  command
      .add_option_function<std::string>(
          "--plugin", [&](const std::string& file) { arguments.files.push_back(file); },
          "Pass every record to this output plugin; can be repeated")
      ->trigger_on_parse()
      ->type_name("FILE");
  command.add_option("--plugin-argument", arguments.argument, "Text for the plugins, such as where to write")
      ->type_name("TEXT");
}

CLI::App* add_record(CLI::App& app, RecordArguments& arguments) {
  CLI::App* record =
      app.add_subcommand("record", "Run COMMAND and trace it, with every process that it starts");
  record->prefix_command()->footer(kRecordFooter);
  record
      ->add_option("-o,--output", arguments.output,
                   "The trace, or a folder for it (default: %tag%-%pid%.gputap)")
      ->type_name("FILE");
  record->add_flag("-q,--quiet", arguments.is_quiet, "Print only warnings");
  static const std::map<std::string, wire::ApiLevel> levels{
      {"default", wire::ApiLevel::kDefault}, {"all", wire::ApiLevel::kAll}, {"none", wire::ApiLevel::kNone}};
  record
      ->add_option_function<std::string>(
          "--api", [&](const std::string& level) { arguments.options.api = levels.at(level); },
          "Calls to record. By default, those that give the GPU work, wait for it, allocate or load code")
      ->transform(CLI::IsMember(levels, CLI::ignore_case));
  add_time_option(
      *record, "--linger", arguments.options.linger_ns,
      "How long to wait for processes that outlive COMMAND and have not used a device yet (default: 5s)");
  add_plugin_options(*record, arguments.plugins);
  return record;
}

CLI::App* add_report(CLI::App& app, ReportArguments& arguments) {
  CLI::App* report = app.add_subcommand("report", "Show where the time went");
  report->add_flag("--json", arguments.is_json, "Print whole lists as JSON");
  report->add_option("--top", arguments.top, "Rows in each table, or 0 for all (default: 15)")
      ->check(CLI::NonNegativeNumber.description(""))
      ->type_name("N");
  add_trace_options(*report, arguments.traces);
  return report;
}

CLI::App* add_export(CLI::App& app, ExportArguments& arguments) {
  CLI::App* command =
      app.add_subcommand("export", "Write traces for Perfetto, SQL, spreadsheets or rocprof's scripts");
  command
      ->add_option("-f,--format", arguments.format,
                   "By default, by the ending of OUT: .pftrace, .json, .db or .gputap")
      ->transform(CLI::IsMember(export_format_names(), CLI::ignore_case));
  command
      ->add_option("-o,--output", arguments.output,
                   "A file, - for standard output, or a folder for csv and rocprof")
      ->type_name("OUT");
  command->add_flag("--force", arguments.is_forced, "Replace OUT even where it is a trace");
  command->add_flag("-q,--quiet", arguments.is_quiet, "Print only warnings");
  add_trace_options(*command, arguments.traces);
  add_plugin_options(*command, arguments.plugins);
  return command;
}

CLI::App* add_query(CLI::App& app, QueryArguments& arguments) {
  CLI::App* query = app.add_subcommand("query", "Run SQL on traces");
  query->add_flag("--csv", arguments.is_csv, "Print CSV")
      ->excludes(query->add_flag("--json", arguments.is_json, "Print a list of JSON objects"));
  add_trace_options(*query, arguments.traces);
  query->footer(
      std::string("gputap query [OPTIONS] SQL TRACE...\n\n") + kTraceFooter +
      "\n\nExamples:\n  gputap query 'select name, sum(duration_ns) from kernels group by 1' run.gputap\n"
      "  gputap query 'select sql from sqlite_schema' run.gputap");
  return query;
}

// What CLI11 left over. An unknown option is an error, not a name.
std::vector<std::string> operands_of(const CLI::App& command, bool first_only) {
  std::vector<std::string> operands = command.remaining();
  for (const std::string& operand : operands) {
    if (operand.size() > 1 && operand[0] == '-')
      throw CLI::ParseError("unknown option " + operand, kExitUsage);
    if (first_only) break;
  }
  return operands;
}

int run(int argc, char** argv) {
  CLI::App app("gputap traces GPU programs, unmodified, and shows where the time went.", "gputap");
  app.set_version_flag("--version", "gputap " GPUTAP_VERSION);
  app.require_subcommand(0, 1);
  RecordArguments record_arguments;
  const CLI::App* record = add_record(app, record_arguments);
  ReportArguments report_arguments;
  const CLI::App* report = add_report(app, report_arguments);
  ExportArguments export_arguments;
  const CLI::App* export_command = add_export(app, export_arguments);
  QueryArguments query_arguments;
  const CLI::App* query = add_query(app, query_arguments);
  bool agents_as_json = false;
  CLI::App* agents = app.add_subcommand("agents", "List this machine's devices");
  agents->add_flag("--json", agents_as_json, "Print JSON");
  const CLI::App* doctor =
      app.add_subcommand("doctor", "Say what can be collected here, and how to get the rest");

  // Nothing after `--` is shown to the parser.
  char** const end = argv + argc;
  char** const dashes =
      std::find_if(argv, end, [](const char* word) { return std::string_view(word) == "--"; });
  std::vector<std::string> operands;
  try {
    app.parse(static_cast<int>(dashes - argv), argv);
    if (app.get_subcommands().empty()) {
      (void)std::fputs(app.help().c_str(), stderr);
      return kExitUsage;
    }
    operands = operands_of(*app.get_subcommands()[0], record->parsed());
    // In `record app -- x`, the dashes are the application's.
    const bool keeps_dashes = record->parsed() && !operands.empty();
    if (dashes != end) operands.insert(operands.end(), dashes + (keeps_dashes ? 0 : 1), end);
    if (record->parsed() && operands.empty()) throw CLI::ParseError("no command to record", kExitUsage);
    if (query->parsed() && operands.empty()) throw CLI::ParseError("no SQL to run", kExitUsage);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    const auto used = app.get_subcommands();
    tell(std::string(error.what()) + "; see `gputap " + (used.empty() ? "" : used[0]->get_name() + " ") +
         "--help`");
    return kExitUsage;
  }

  if (record->parsed()) {
    record_arguments.options.command = operands;
    return run_record(record_arguments);
  }
  if (report->parsed()) {
    report_arguments.traces.operands = operands;
    return run_report(report_arguments);
  }
  if (export_command->parsed()) {
    export_arguments.traces.operands = operands;
    return run_export(export_arguments);
  }
  if (query->parsed()) {
    query_arguments.sql = operands[0];
    query_arguments.traces.operands.assign(operands.begin() + 1, operands.end());
    return run_query(query_arguments);
  }
  return doctor->parsed() ? run_doctor() : run_agents(agents_as_json);
}

}  // namespace
}  // namespace gputap::cli

int main(int argc, char** argv) {
  try {
    return gputap::cli::run(argc, argv);
  } catch (const std::exception& error) {
    gputap::cli::tell(error.what());
    return gputap::cli::kExitFailure;
  }
}
