#include "cli/main/command_line.h"

#include "base/text/output/terminal.h"
#include "cli/main/manual.h"

namespace gputap::cli {
namespace {

void require(bool condition, const std::string& complaint) {
  if (!condition) throw CLI::ParseError(complaint, kExitUsage);
}

int status_of_watching(const std::function<int()>& work) {
  try {
    return work();
  } catch (const std::invalid_argument& error) {
    tell(error.what());
    return kExitUsage;
  }
}

}  // namespace

CommandLine::CommandLine() {
  app_.set_version_flag("--version", "gputap " GPUTAP_VERSION);
  app_.require_subcommand(0, 1);
  add_record(app_, record_);
  add_control(app_, "snapshot", "Save what a running recorder holds, and print the file's name", control_);
  add_control(app_, "pause", "Pause a running recorder; its command runs on", control_);
  add_control(app_, "resume", "Let a paused recorder record again", control_);
  add_report(app_, report_);
  add_view(app_, view_);
  add_diff(app_, diff_);
  add_export(app_, export_);
  add_query(app_, query_);
  app_.add_subcommand("agents", "List this machine's devices")
      ->add_flag("--json", agents_as_json_, "Print JSON");
  app_.add_subcommand("doctor", "Say what can be collected here, and how to get the rest");
  app_.add_subcommand("skill", "Print the SKILL.md that teaches a coding agent to use gputap");
  add_counters(app_, counters_);
  add_monitor(app_, monitor_);
  add_serve(app_, serve_);
  for (const std::string tool : {"rocprof", "rocprofv2", "rocprofv3"})
    app_.add_subcommand(tool, "Take " + tool + "'s flags, and write its files")
        ->footer("`gputap " + tool + " --help` lists the flags.");
  // For the build.
  app_.add_subcommand("write-manual")->group("")->add_option("FOLDER", manual_folder_)->required();
}

std::function<int()> CommandLine::chosen_for_traces(const std::string& name,
                                                    const std::vector<std::string>& operands) {
  report_.traces.operands = export_.traces.operands = view_.traces.operands = operands;
  if (name == "report") return [this] { return run_report(report_); };
  if (name == "view") return [this] { return run_view(view_); };
  if (name == "export") return [this] { return run_export(export_); };
  if (name == "diff") {
    require(operands.size() == (diff_.before.empty() ? 2 : 0),
            "it takes two traces, BEFORE and AFTER, or else several with --before and --after");
    if (!operands.empty()) {
      diff_.before = {operands[0]};
      diff_.after = {operands[1]};
    }
    return [this] { return run_diff(diff_); };
  }
  require(!operands.empty(), "no SQL to run");
  query_.sql = operands[0];
  query_.traces.operands.assign(operands.begin() + 1, operands.end());
  return [this] { return run_query(query_); };
}

std::function<int()> CommandLine::chosen_command(const std::vector<std::string>& operands) {
  const std::string name = app_.get_subcommands()[0]->get_name();
  if (name == "record") {
    require(!operands.empty(), "no command to record");
    record_.options.command = operands;
    return [this] { return run_record(record_); };
  }
  control_.targets.insert(control_.targets.end(), operands.begin(), operands.end());
  const std::map<std::string, std::function<int()>> others{
      {"snapshot", [this] { return run_control(record::Request::kSnapshot, control_); }},
      {"pause", [this] { return run_control(record::Request::kPause, control_); }},
      {"resume", [this] { return run_control(record::Request::kResume, control_); }},
      {"agents", [this] { return run_agents(agents_as_json_); }},
      {"doctor", run_doctor},
      {"skill", run_skill},
      {"counters", [this] { return run_counters(counters_); }},
      {"monitor", [this] { return status_of_watching([this] { return run_monitor(monitor_); }); }},
      {"serve", [this] { return status_of_watching([this] { return run_serve(serve_); }); }},
      {"write-manual", [this] { return write_manual(app_, manual_folder_); }}};
  return others.contains(name) ? others.at(name) : chosen_for_traces(name, operands);
}

}  // namespace gputap::cli
