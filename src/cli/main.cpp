// Parses the command line. It is the only file that includes CLI11, which is slow to compile.

#include <CLI/CLI.hpp>

#include <algorithm>
#include <cmath>
#include <exception>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "cli/inspection_setup.h"
#include "cli/rocprof_flags.h"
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

void add_time_option(CLI::App& command, const std::string& name, uint64_t& ns, const std::string& description,
                     uint64_t least_ns = 0) {
  const std::map<std::string, double> units{{"ns", 1},  {"us", 1e3}, {"ms", 1e6},
                                            {"s", 1e9}, {"m", 60e9}, {"h", 3600e9}};
  const CLI::AsNumberWithUnit with_unit(units, CLI::AsNumberWithUnit::UNIT_OPTIONAL);
  const auto convert = [&ns, name, with_unit, least_ns](std::string text) {
    const std::string given = text;
    const bool has_unit = given == "0" || given.find_first_of("smhSMH") != std::string::npos;
    const double value = has_unit && with_unit(text).empty() ? std::strtod(text.c_str(), nullptr) : -1;
    if (!(value >= 0 && value <= 1e18))
      throw CLI::ValidationError(
          name, "\"" + given + "\" is not a time such as 250ms; the units are ns, us, ms, s, m and h");
    ns = static_cast<uint64_t>(std::llround(value));
    if (ns < least_ns) throw CLI::ValidationError(name, "it must be at least " + duration_text(least_ns));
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

CLI::Option* add_repeatable(CLI::App& command, const std::string& name,
                            const std::function<void(const std::string&)>& take,
                            const std::string& description) {
  return command.add_option_function<std::string>(name, take, description)->trigger_on_parse();
}

void add_plugin_options(CLI::App& command, PluginArguments& arguments) {
  add_repeatable(
      command, "--plugin", [&](const std::string& file) { arguments.files.push_back(file); },
      "Pass every record to this output plugin; can be repeated")
      ->type_name("FILE");
  command.add_option("--plugin-argument", arguments.argument, "Text for the plugins, such as where to write")
      ->type_name("TEXT");
}

void add_metrics_option(CLI::App& command, std::vector<std::string>& files) {
  add_repeatable(
      command, "-m,--metrics", [&](const std::string& file) { files.push_back(file); },
      "More definitions of counters and metrics, in rocprof's XML or rocprofv3's YAML")
      ->type_name("FILE");
}

void add_ranges_option(CLI::App& command, const std::string& name, counters::Ranges& ranges, uint64_t least,
                       const std::string& description) {
  const auto take = [&ranges, name, least](const std::string& text) {
    try {
      const counters::Ranges more = counters::parse_ranges(text);
      if (more.empty() || std::ranges::min(more).first < least)
        throw counters::Refusal("it needs numbers from " + std::to_string(least));
      ranges.insert(ranges.end(), more.begin(), more.end());
    } catch (const counters::Refusal& refusal) {
      throw CLI::ValidationError(name, refusal.what());
    }
  };
  add_repeatable(command, name, take, description)->type_name("LIST");
}

void add_counter_options(CLI::App& record, CounterArguments& arguments) {
  const auto take_names = [&](const std::string& list) {
    if (counters::split_names(list).empty()) throw CLI::ValidationError("the list of counters is empty");
    std::ranges::move(counters::split_names(list), std::back_inserter(arguments.names));
  };
  CLI::Option* counted =
      add_repeatable(record, "--counters", take_names,
                     "Count each kernel: occupancy, memory, cache, roofline, or names from `gputap counters`")
          ->type_name("LIST");
  CLI::Option* input = record
                           .add_option("-i,--input", arguments.input_file,
                                       "Take counters and filters from an input file of rocprof")
                           ->type_name("FILE");
  CLI::Option* sampled = add_repeatable(record, "--sample-counters", take_names,
                                        "Sample these for whole GPUs instead, and serialise nothing")
                             ->type_name("LIST")
                             ->excludes(counted)
                             ->excludes(input);
  add_time_option(record, "--sample-interval", arguments.sample_interval_ns,
                  "From 100us to 1s (default: 10ms)");
  CLI::Option* interval = record.get_option("--sample-interval")->needs(sampled);
  add_metrics_option(record, arguments.metrics_files);
  record
      .add_option(
          "--kernel", arguments.choice.kernel,
          "Only kernels whose name has a match. With counters or a look inside, the others are still traced")
      ->type_name("REGEX");
  add_ranges_option(record, "--dispatch", arguments.choice.dispatches, 1,
                    "Only these dispatches of each process, from 1, such as 5,100-200,900-");
  add_ranges_option(record, "--launch", arguments.choice.launches, 1,
                    "Only these launches of each kernel, from 1. A look inside takes the first by default");
  add_ranges_option(record, "--gpu", arguments.choice.gpus, 0,
                    "Only these GPUs, as the program numbers them");
  record.callback([&arguments, sampled, interval] {
    if (*sampled && !*interval) arguments.sample_interval_ns = counters::kUsualSampleInterval;
    if (*sampled && !counters::is_sample_interval(arguments.sample_interval_ns))
      throw CLI::ValidationError("--sample-interval", "it must be from 100us to 1s");
  });
}

void add_inspection_options(CLI::App& record, counters::Settings& settings) {
  const auto keep_as = [&](std::string_view name) {
    return [&settings, key = std::string(name.substr(2))](const std::string& value) {
      settings[key].push_back(value);
    };
  };
  const std::string inside = "Inside kernels";
  // A flag, so that it never takes the command for its level.
  record.add_flag("--thread-trace{waves}")
      ->description("Show each wave. On NVIDIA, =barriers and =memory add their events")
      ->each(keep_as("--thread-trace"))
      ->option_text("[=LEVEL]")
      ->group(inside);
  add_repeatable(record, "--thread-trace-buffer", keep_as("--att-buffer-size"),
                 "Device memory for it, such as 64M (default: 256M)")
      ->type_name("SIZE")
      ->group(inside);
  record.add_flag("--pc-sampling")
      ->description("On NVIDIA, sample where each kernel stalls, and why")
      ->disable_flag_override()
      ->each(keep_as("--pc-sampling"))
      ->group(inside);
  add_repeatable(record, "--pc-sampling-period", keep_as("--pc-sampling-period"),
                 "A power of two from 32 (default: 1024)")
      ->type_name("CYCLES")
      ->group(inside);
  for (const auto& [name, help] : thread_trace_flags())
    add_repeatable(record, std::string(name), keep_as(name), std::string(help))->group("AMD's thread trace");
}

// `usual` stands until the user names any.
CLI::Option* add_fields_option(CLI::App& command, const std::string& name, telemetry::Selection& selection,
                               const std::string& usual) {
  selection.fields = telemetry::parse_fields(usual);
  const auto take = [&selection, name, named = std::string()](const std::string& list) mutable {
    try {
      telemetry::parse_fields(list);
      selection.fields = telemetry::parse_fields(named += "," + list);
      selection.is_users = true;
    } catch (const std::invalid_argument& error) {
      throw CLI::ValidationError(name, error.what());
    }
  };
  return add_repeatable(command, name, take, "Names or ids from `gputap monitor -l`, or all")
      ->type_name("FIELDS");
}

CLI::Option* add_module_option(CLI::App& command, std::vector<std::string>& files) {
  return add_repeatable(
             command, "--module", [&](const std::string& file) { files.push_back(file); },
             "A further telemetry module, for gputap or RDC; can be repeated")
      ->type_name("FILE");
}

void add_interval_option(CLI::App& command, const std::string& name, uint64_t& ns,
                         const std::string& description) {
  add_time_option(command, name, ns, description + ", from 100ms", telemetry::kShortestInterval);
}

void add_telemetry_options(CLI::App& record, RecordArguments& arguments) {
  recorder::TelemetryPlan& plan = arguments.telemetry;
  CLI::Option* wanted =
      record.add_flag("--telemetry", arguments.has_telemetry,
                      "Sample the devices' power, memory and clocks, and report the job's energy");
  add_fields_option(record, "--telemetry-fields", plan.selection,
                    "utilization clock memory_clock temperature sm_active tensor_active dram_active host_cpu "
                    "host_memory_used")
      ->needs(wanted);
  add_interval_option(record, "--telemetry-interval", plan.interval_ns, "Between samples (default: 200ms)");
  record.get_option("--telemetry-interval")->needs(wanted);
  add_module_option(record, plan.module_files)->needs(wanted);
}

CLI::App* add_monitor(CLI::App& app, MonitorArguments& arguments) {
  CLI::App* command = app.add_subcommand("monitor", "Watch this machine's devices");
  add_fields_option(
      *command, "-e,--field-id", arguments.selection,
      "utilization memory_used power temperature clock process_memory host_cpu host_memory_used");
  add_ranges_option(*command, "-i,--gpu_index", arguments.selection.gpus, 0, "Only these GPUs");
  command->add_option("-d,--delay", arguments.delay_ms, "Milliseconds between samples (default: 1000)")
      ->check(CLI::Range(100, 86'400'000).description(""))
      ->type_name("MS");
  command->add_option("-c,--count", arguments.count, "Stop after this many (default: never)")
      ->check(CLI::NonNegativeNumber.description(""))
      ->type_name("COUNT");
  command->add_flag("-l,--list,--list-all", arguments.lists, "List the fields, and which module has each");
  command->add_flag("-t,--time-stamp", arguments.has_times, "Give plain rows their time");
  command->add_flag("--json", arguments.is_json, "Print a line of JSON for each sample");
  add_module_option(*command, arguments.module_files);
  return command;
}

CLI::App* add_serve(CLI::App& app, ServeArguments& arguments) {
  CLI::App* command = app.add_subcommand("serve", "Serve this machine's telemetry to Prometheus");
  command
      ->add_option_function<std::string>(
          "--listen",
          [&](const std::string& text) {
            try {
              arguments.address = telemetry::parse_address(text);
            } catch (const std::invalid_argument& error) {
              throw CLI::ValidationError("--listen", error.what());
            }
          },
          "0.0.0.0:9477 is every network (default: 127.0.0.1:9477)")
      ->type_name("HOST:PORT");
  telemetry::ScrapeOptions& options = arguments.options;
  add_fields_option(*command, "-e,--fields", options.selection, "all");
  add_ranges_option(*command, "-i,--gpu", options.selection.gpus, 0, "Only these GPUs");
  add_interval_option(*command, "--interval", options.interval_ns,
                      "Scrapes this close share a sample (default: 1s)");
  add_interval_option(*command, "--idle", options.idle_ns,
                      "Stop watching after this long without a scrape (default: 5m)");
  command->add_flag("--rdc-names", options.has_rdc_names,
                    "Use the names, labels and units of RDC's exporter");
  add_module_option(*command, arguments.module_files);
  return command;
}

CLI::App* add_counters(CLI::App& app, CountersArguments& arguments) {
  CLI::App* command = app.add_subcommand("counters", "List the hardware counters, metrics and presets");
  command->add_flag("--json", arguments.is_json, "Print JSON");
  command->add_option("--arch", arguments.architecture, "Such as gfx942 or sm_90 (default: this machine's)")
      ->type_name("NAME");
  add_metrics_option(*command, arguments.metrics_files);
  command->add_option("PATTERN", arguments.pattern,
                      "Part of a name or description, or a whole one with * and ?");
  return command;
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
  add_counter_options(*record, arguments.counters);
  add_inspection_options(*record, arguments.counters.inspection);
  add_telemetry_options(*record, arguments);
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
                   "A file, - for standard output, or a folder for csv, rocprof and att")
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

char** find_dashes(char** begin, char** end) {
  return std::find_if(begin, end, [](const char* word) { return std::string_view(word) == "--"; });
}

// `argv[0]` is the tool's name.
int stand_in_for_rocprof(const std::string& tool, char** argv, char** end) {
  const int generation = rocprof_generation(tool);
  CLI::App app("gputap in the place of " + tool + ". A flag that is not listed is refused.", tool);
  app.prefix_command()->footer(generation == 3 ? "The program follows `--`."
                                               : "The program follows the options.");
  app.set_version_flag("--version", tool + " as played by gputap " GPUTAP_VERSION);
  std::map<std::string, const CLI::Option*> options;
  for (const RocprofFlag& flag : rocprof_flags(generation)) {
    const std::string names(flag.names);
    CLI::Option* option =
        flag.takes == RocprofFlag::Takes::kNothing ? app.add_flag(names) : app.add_option(names);
    if (flag.takes == RocprofFlag::Takes::kList) option->expected(1, -1)->allow_extra_args();
    const std::string last = names.substr(names.rfind(',') + 1);
    options[last.substr(last.find_first_not_of('-'))] =
        option->description(std::string(flag.help))->take_all();
  }
  char** const dashes = find_dashes(argv, end);
  try {
    app.parse(static_cast<int>(dashes - argv), argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    tell(error.what());
    return kExitUsage;
  }
  std::vector<std::string> command = app.remaining();
  if (!command.empty() && (command[0].starts_with('-') || generation == 3)) {
    tell(command[0].starts_with('-')
             ? tool + " " + command[0] + " is not supported; `gputap " + tool + " --help` lists what is"
             : "the program must follow `--`, and " + command[0] + " stands before it");
    return kExitUsage;
  }
  if (dashes != end) command.insert(command.end(), dashes + (command.empty() ? 1 : 0), end);
  counters::Settings settings;
  for (const auto& [name, option] : options) {
    if (*option) settings[name] = option->results();
  }
  if (generation == 2) take_att_plugin_words(settings, command);
  return run_rocprof(generation, settings, command);
}

int run(int argc, char** argv) {
  char** const end = argv + argc;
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
  CountersArguments counters_arguments;
  const CLI::App* counters_command = add_counters(app, counters_arguments);
  MonitorArguments monitor_arguments;
  const CLI::App* monitor = add_monitor(app, monitor_arguments);
  ServeArguments serve_arguments;
  const CLI::App* serve = add_serve(app, serve_arguments);
  for (const std::string tool : {"rocprof", "rocprofv2", "rocprofv3"})
    app.add_subcommand(tool, "Take " + tool + "'s flags, and write its files");

  // Nothing after `--` is shown to the parser.
  char** const dashes = find_dashes(argv, end);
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
  if (counters_command->parsed()) return run_counters(counters_arguments);
  try {
    if (monitor->parsed()) return run_monitor(monitor_arguments);
    if (serve->parsed()) return run_serve(serve_arguments);
  } catch (const std::invalid_argument& error) {
    tell(error.what());
    return kExitUsage;
  }
  return doctor->parsed() ? run_doctor() : run_agents(agents_as_json);
}

// A link's name, or the first word, may be that of one of rocprof's generations.
int run_as_called(int argc, char** argv) {
  char** const end = argv + argc;
  for (char** word = argv; word != end && word < argv + 2; ++word) {
    const std::string name = word == argv ? std::filesystem::path(*word).filename().string() : *word;
    if (rocprof_generation(name) != 0) return stand_in_for_rocprof(name, word, end);
  }
  return run(argc, argv);
}

}  // namespace
}  // namespace gputap::cli

int main(int argc, char** argv) {
  try {
    return gputap::cli::run_as_called(argc, argv);
  } catch (const std::exception& error) {
    gputap::cli::tell(error.what());
    return gputap::cli::kExitFailure;
  }
}
