#include <stdexcept>

#include "base/words.h"
#include "cli/main/options.h"

namespace gputap::cli {
namespace {

constexpr const char* kTraceFooter =
    "TRACE... follow the options: .gputap files, traces of torch.profiler or rocprof, or folders of them.\n"
    "Without any, the newest .gputap file here is taken.";

}  // namespace

// Traces are not a positional option: CLI11 would take a file named [a,b] for a list.
void add_trace_options(CLI::App& command, TraceArguments& arguments) {
  trace::Selection& selection = arguments.selection;
  add_time_option(command, "--from", selection.from_ns,
                  "Only what lasts past this time after the start of the trace");
  add_time_option(command, "--to", selection.to_ns, "Only what begins before this time");
  command
      .add_option_function<std::string>(
          "--range", [&](const std::string& name) { selection.range = name; },
          "Only what happens inside ranges of this name, and the work that it launches")
      ->type_name("NAME");
  const auto take_run = [&](const std::string& text) {
    arguments.run = text == "all" ? formats::kAllRuns : whole_number<size_t>(text);
    if (text != "all" && arguments.run.value_or(0) == 0)
      throw CLI::ValidationError("--run", "it must be a number from 1, or all");
  };
  command
      .add_option_function<std::string>(
          "--run", take_run, "Of the runs in a folder: 2 is the one before the latest, and all adds them up")
      ->type_name("N|all");
  command.allow_extras()->footer(kTraceFooter);
  command.callback([&] {
    if (selection.from_ns >= selection.to_ns)
      throw CLI::ValidationError("--to", "it must be later than --from");
  });
}

void add_step_option(CLI::App& command, TraceArguments& arguments) {
  command
      .add_option("--step", arguments.step_range,
                  "The ranges that mark steps, with # for a number (default: found)")
      ->type_name("NAME");
}

namespace {

void add_page_options(CLI::App& command, size_t& top, TraceArguments& arguments) {
  command.add_option("--top", top, "Rows in each table, or 0 for all (default: " + std::to_string(top) + ")")
      ->check(CLI::NonNegativeNumber.description(""))
      ->type_name("N");
  add_step_option(command, arguments);
}

}  // namespace

CLI::App* add_report(CLI::App& app, ReportArguments& arguments) {
  CLI::App* report = app.add_subcommand("report", "Show what to fix, and where the time went");
  CLI::Option* json = report->add_flag("--json", arguments.is_json, "Print whole lists as JSON");
  CLI::Option* brief =
      report->add_flag("--brief", arguments.is_brief, "At most 4 KB: the findings, and what to ask next");
  report->add_option("--html", arguments.html, "Write one page for a browser, which needs no network")
      ->check([](const std::string& file) { return file.empty() ? "the file's name is empty" : ""; })
      ->type_name("FILE")
      ->excludes(json, brief);
  const auto take_change = [&](const std::string& text) {
    try {
      arguments.changes.emplace_back(text);
    } catch (const std::runtime_error& error) {
      throw CLI::ValidationError(error.what());
    }
  };
  add_repeatable(
      *report, "--what-if", take_change,
      "Predict a step after a change, as in kernel:gemm=0.5, host:train.py:12=0 or rank:3=median. KIND "
      "is "
      "kernel, operator, module, host, copy, collective or rank. Several add up")
      ->type_name("KIND:PATTERN=FACTOR");
  add_page_options(*report, arguments.top, arguments.traces);
  add_trace_options(*report, arguments.traces);
  return report;
}

CLI::App* add_diff(CLI::App& app, DiffArguments& arguments) {
  CLI::App* diff = app.add_subcommand("diff", "Show what changed between two runs, or sets of runs");
  CLI::Option* before = diff->add_option("--before", arguments.before, "Several runs in the place of BEFORE");
  CLI::Option* after = diff->add_option("--after", arguments.after, "Several runs in the place of AFTER");
  before->type_name("TRACE")->needs(after);
  after->type_name("TRACE")->needs(before);
  diff->add_flag("--json", arguments.is_json, "Print whole lists as JSON");
  add_percent_option(
      *diff, "--fail-above", [&](double percent) { arguments.fail_above = percent; },
      "End with status 3 if AFTER failed, or is slower by more than this");
  add_page_options(*diff, arguments.top, arguments.traces);
  add_trace_options(*diff, arguments.traces);
  diff->get_option("--run")->description(
      "Of the runs in a folder: 2 is the one before the latest, and all takes each as a run");
  diff->footer(
      "BEFORE and AFTER follow the options. Each is a trace of any format, or a folder of "
      "them.\n\nExamples:\n"
      "  gputap diff --fail-above 5 main.gputap branch.gputap\n"
      "  gputap diff --fail-above 2 --before main-*.gputap --after branch-*.gputap");
  return diff;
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
                   "A file, - for standard output, or a folder for csv, rocprof and att")
      ->type_name("OUT");
  command->add_flag("--force", arguments.is_forced, "Replace OUT even where it is no export of gputap's");
  command->add_flag("-q,--quiet", arguments.is_quiet, "Print only warnings");
  add_trace_options(*command, arguments.traces);
  add_plugin_options(*command, arguments.plugins);
  return command;
}

CLI::App* add_query(CLI::App& app, QueryArguments& arguments) {
  CLI::App* query = app.add_subcommand("query", "Run SQL on traces");
  query->add_flag("--csv", arguments.is_csv, "Print CSV")
      ->excludes(query->add_flag("--json", arguments.is_json, "Print a list of JSON objects"));
  add_step_option(*query, arguments.traces);
  add_trace_options(*query, arguments.traces);
  query->footer(
      std::string("gputap query [OPTIONS] SQL TRACE...\n\n") + kTraceFooter +
      "\n\nExamples:\n  gputap query 'select name, sum(duration_ns) from kernels group by 1' run.gputap\n"
      "  gputap query 'select file, line, step, count(*) from kernels group by 1, 2, 3' run.gputap\n"
      "  gputap query 'select sql from sqlite_schema' run.gputap");
  return query;
}

}  // namespace gputap::cli
