#include "cli/main/options.h"
#include "record/setup/inspection_setup.h"

namespace gputap::cli {
namespace {

constexpr const char* kRecordFooter =
    R"(COMMAND follows `--`, or the options. It keeps its arguments, streams, signals and exit status.

FILE may hold these placeholders:
  %hostname% %pid% %ppid% %pgid% %psid% %psize% %cwd% %launch_date% %launch_time%
  %tag% %argv% %argt% %args% %arg0% %arg1%...   %rank% %size% %nid% %job%   %env{NAME}%

Example:
  gputap record -o 'run-%rank%.gputap' -- python train.py)";

void add_counter_options(CLI::App& record, record::CounterArguments& arguments) {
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
  CLI::Option* interval = add_time_option(record, "--sample-interval", arguments.sample_interval_ns,
                                          "From 100us to 1s (default: 10ms)")
                              ->needs(sampled);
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
  for (const auto& [name, help] : record::thread_trace_flags())
    add_repeatable(record, std::string(name), keep_as(name), std::string(help))->group("AMD's thread trace");
}

void add_window_options(CLI::App& record, record::WindowPlan& plan) {
  const std::string group = "Windows";
  record::WindowSeries& only = plan.series.front();
  add_time_option(record, "--delay", only.first_ns, "Begin this long after COMMAND starts")->group(group);
  add_time_option(record, "--duration", only.length_ns, "Record for this long, and let COMMAND run on",
                  kMillisecond)
      ->group(group);
  record
      .add_flag("--paused", plan.starts_paused,
                "Wait for cudaProfilerStart, roctxProfilerResume or `gputap resume`")
      ->group(group);
  const auto take_duty = [&plan](double percent) {
    if (percent < 0.001 || percent > 100)
      throw CLI::ValidationError("--duty", "it must be from 0.001 to 100");
    plan.duty = percent / 100;
  };
  CLI::Option* duty =
      add_percent_option(record, "--duty", take_duty, "Record this share of the time, in whole windows")
          ->group(group);
  add_time_option(record, "--duty-window", plan.sample_ns, "The length of each (default: 200ms)",
                  record::kShortestWindowNs)
      ->needs(duty)
      ->group(group);
}

void add_flight_options(CLI::App& record, record::ControlPlan& plan) {
  const std::string group = "Leaving it on";
  const auto take_size = [&plan](const std::string& given) {
    std::string text = given;
    if (text.starts_with('-') || !CLI::AsSizeValue(false)(text).empty() ||
        !CLI::detail::lexical_cast(text, plan.flight_bytes) ||
        plan.flight_bytes < record::FlightLog::kLeastBytes)
      throw CLI::ValidationError("--flight-recorder",
                                 "\"" + given + "\" is not a size of 4M or more, such as 256M");
  };
  record
      .add_option_function<std::string>("--flight-recorder", take_size,
                                        "Keep only the latest events, in a trace of at most this size")
      ->type_name("SIZE")
      ->group(group);
  add_time_option(record, "--stall", plan.stall_ns,
                  "Take a snapshot when launched work makes no progress for this long", 500 * kMillisecond)
      ->group(group);
}

void add_light_options(CLI::App& record, RecordArguments& arguments) {
  uint32_t& period = arguments.options.light_period;
  const auto take_period = [&period](const std::string& given) {
    if (given.starts_with('-') || !CLI::detail::lexical_cast(given, period) || period < 1 ||
        period > 1'000'000)
      throw CLI::ValidationError("--light", "\"" + given + "\" is not a number from 1 to 1000000");
  };
  // A flag, so that it never takes the command for its number.
  CLI::Option* light =
      record.add_flag("--light{400}")
          ->description(
              "On NVIDIA, load no CUPTI: record every launch, and time one in N (default: 400). Windows "
              "are then those of full tracing")
          ->each(take_period)
          ->option_text("[=N]")
          ->group("Leaving it on");
  const auto take_percent = [&arguments](double percent) {
    if (percent < 1) throw CLI::ValidationError("--slow-step", "it must be at least 1");
    arguments.slow_step_factor = 1 + percent / 100;
  };
  add_percent_option(record, "--slow-step", take_percent,
                     "Trace in full for a while after a step that is this much slower than usual")
      ->needs(light)
      ->group("Leaving it on");
}

template <class Value>
void add_choice(CLI::App& command, const std::string& name, Value& value,
                const std::map<std::string, Value>& choices, const std::string& description) {
  command
      .add_option_function<std::string>(
          name, [&value, choices](const std::string& chosen) { value = choices.at(chosen); }, description)
      ->transform(CLI::IsMember(choices, CLI::ignore_case));
}

}  // namespace

CLI::App* add_control(CLI::App& app, const std::string& name, const std::string& description,
                      ControlArguments& arguments) {
  CLI::App* command = app.add_subcommand(name, description);
  command->footer("With no TARGET, it is the recorder that this command runs under, or else your only one.");
  CLI::Option* all = command->add_flag("--all", arguments.is_all, "Every recorder of yours on this machine");
  command
      ->add_option("TARGET", arguments.targets,
                   "A trace being written, its folder, or the pid of a recorded process")
      ->excludes(all);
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
      ->add_option("-o,--output", arguments.options.output,
                   "The trace, or a folder for it (default: %tag%-%pid%.gputap)")
      ->type_name("FILE");
  record->add_flag("-q,--quiet", arguments.is_quiet, "Print only warnings");
  add_choice(
      *record, "--api", arguments.options.api,
      {{"default", wire::ApiLevel::kDefault}, {"all", wire::ApiLevel::kAll}, {"none", wire::ApiLevel::kNone}},
      "Calls to record. By default, those that give the GPU work, wait for it, allocate or load code");
  add_choice(
      *record, "--stacks", arguments.options.stacks,
      {{"python", wire::Stacks::kPython}, {"native", wire::Stacks::kNative}, {"none", wire::Stacks::kNone}},
      "Where each call was made. By default Python's frames; native adds those of C and C++");
  add_choice(
      *record, "--operators", arguments.options.operators,
      {{"auto", wire::Operators::kLearned}, {"all", wire::Operators::kAll}, {"none", wire::Operators::kNone}},
      "PyTorch's operators: learned from some steps (the default), observed always, or left alone, with its "
      "tensors");
  add_choice(*record, "--faults", arguments.options.faults,
             {{"candidates", wire::Faults::kCandidates}, {"exact", wire::Faults::kExact}},
             "At a CUDA fault, name the kernels that may have made it (the default), or the very one. With "
             "exact, each kernel reads about 0.4 us longer");
  add_choice(*record, "--graphs", arguments.options.graphs,
             {{"nodes", wire::Graphs::kNodes}, {"whole", wire::Graphs::kWhole}},
             "Time CUDA graphs kernel by kernel (the default), or each as a whole, which costs less");
  add_time_option(
      *record, "--linger", arguments.options.linger_ns,
      "How long to wait for processes that outlive COMMAND and have not used a device yet (default: 5s)");
  add_window_options(*record, arguments.options.control.windows);
  add_light_options(*record, arguments);
  add_flight_options(*record, arguments.options.control);
  add_counter_options(*record, arguments.counters);
  add_inspection_options(*record, arguments.counters.inspection);
  add_telemetry_options(*record, arguments);
  add_plugin_options(*record, arguments.plugins);
  return record;
}

}  // namespace gputap::cli
