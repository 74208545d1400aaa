// Parses the command line, and runs its command.

#include <algorithm>
#include <exception>
#include <filesystem>
#include <map>

#include "base/text/output/terminal.h"
#include "cli/main/command_line.h"
#include "cli/rocprof/flags.h"
#include "record/setup/inspection_setup.h"

namespace gputap::cli {
namespace {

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
  app.set_version_flag("-v,--version", tool + " as played by gputap " GPUTAP_VERSION);
  std::map<std::string, const CLI::Option*> options;
  for (const RocprofFlag& flag : rocprof_flags(generation)) {
    const std::string names(flag.names);
    CLI::Option* option =
        flag.takes == RocprofFlag::Takes::kNothing ? app.add_flag(names) : app.add_option(names);
    if (flag.takes == RocprofFlag::Takes::kList) option->expected(1, -1)->allow_extra_args();
    if (flag.takes == RocprofFlag::Takes::kTruthOrNothing)
      option->expected(0, 1)->default_str("true")->option_text("[BOOL]");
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
  // CLI11 has no short flag of two letters. The program may have a -tp of its own, which stays.
  if (generation == 2 && !command.empty() && command[0] == "-tp") {
    static std::string long_name = "--trace-period";
    *std::find(argv, dashes, command[0]) = long_name.data();
    return stand_in_for_rocprof(tool, argv, end);
  }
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
  CommandLine line;
  CLI::App& app = line.app();
  // Nothing after `--` is shown to the parser.
  char** const dashes = find_dashes(argv, end);
  std::function<int()> command;
  try {
    app.parse(static_cast<int>(dashes - argv), argv);
    if (app.get_subcommands().empty()) {
      (void)std::fputs(app.help().c_str(), stderr);
      return kExitUsage;
    }
    const bool is_record = app.got_subcommand("record");
    std::vector<std::string> operands = operands_of(*app.get_subcommands()[0], is_record);
    // In `record app -- x`, the dashes are the application's.
    const bool keeps_dashes = is_record && !operands.empty();
    if (dashes != end) operands.insert(operands.end(), dashes + (keeps_dashes ? 0 : 1), end);
    command = line.chosen_command(operands);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    const auto used = app.get_subcommands();
    tell(std::string(error.what()) + "; see `gputap " + (used.empty() ? "" : used[0]->get_name() + " ") +
         "--help`");
    return kExitUsage;
  }
  return command();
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
    gputap::tell(error.what());
    return gputap::cli::kExitFailure;
  }
}
