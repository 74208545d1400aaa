// Parses the command line. It is the only file that includes CLI11, which is slow to compile.

#include <CLI/CLI.hpp>

#include <algorithm>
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

CLI::App* add_record(CLI::App& app, RecordArguments& arguments, double& linger_ns) {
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
  const std::map<std::string, double> units{{"ns", 1},  {"us", 1e3}, {"ms", 1e6},
                                            {"s", 1e9}, {"m", 60e9}, {"h", 3600e9}};
  record
      ->add_option(
          "--linger", linger_ns,
          "How long to wait for processes that outlive COMMAND and have not used a device yet (default: 5s)")
      ->transform(CLI::AsNumberWithUnit(units, CLI::AsNumberWithUnit::UNIT_REQUIRED).description(""))
      ->check(CLI::Range(0.0, 1e18).description(""))
      ->type_name("TIME");
  return record;
}

CLI::App* add_report(CLI::App& app, ReportArguments& arguments) {
  CLI::App* report = app.add_subcommand("report", "Show where the time went");
  report->add_flag("--json", arguments.is_json, "Print whole lists as JSON");
  report->add_option("--top", arguments.top, "Rows in each table, or 0 for all (default: 15)")
      ->check(CLI::NonNegativeNumber.description(""))
      ->type_name("N");
  // Not a positional option: CLI11 would take a file named [a,b] for a list.
  report->allow_extras()->footer(
      "TRACE... are .gputap files, or folders of them. Without any, the newest trace here is shown.");
  return report;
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
  auto linger_ns = static_cast<double>(record_arguments.options.linger_ns);
  const CLI::App* record = add_record(app, record_arguments, linger_ns);
  ReportArguments report_arguments;
  const CLI::App* report = add_report(app, report_arguments);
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
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    const auto used = app.get_subcommands();
    tell(std::string(error.what()) + "; see `gputap " + (used.empty() ? "" : used[0]->get_name() + " ") +
         "--help`");
    return kExitUsage;
  }

  if (record->parsed()) {
    record_arguments.options.command = operands;
    record_arguments.options.linger_ns = static_cast<uint64_t>(linger_ns);
    return run_record(record_arguments);
  }
  if (report->parsed()) {
    report_arguments.traces = operands;
    return run_report(report_arguments);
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
