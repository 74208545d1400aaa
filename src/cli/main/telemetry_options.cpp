#include "cli/main/options.h"

namespace gputap::cli {
namespace {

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

}  // namespace

void add_telemetry_options(CLI::App& record, RecordArguments& arguments) {
  record::TelemetryPlan& plan = arguments.telemetry;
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

CLI::App* add_monitor(CLI::App& app, telemetry::MonitorOptions& arguments) {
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
  add_repeatable(
      *command, "--jobs", [&](const std::string& folder) { arguments.job_folders.push_back(folder); },
      "Also serve the steps of the jobs that are being recorded into this folder; can be repeated")
      ->type_name("FOLDER");
  command->add_flag("--rdc-names", options.has_rdc_names,
                    "Use the names, labels and units of RDC's exporter");
  add_module_option(*command, arguments.module_files);
  return command;
}

}  // namespace gputap::cli
