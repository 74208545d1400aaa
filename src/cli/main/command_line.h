// Every command of gputap, with the place where its options go.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/main/options.h"
#include "cli/main/view_options.h"

namespace gputap::cli {

class CommandLine {
 public:
  CommandLine();

  CLI::App& app() { return app_; }
  // After parsing. Throws CLI::ParseError where the operands do not suit it.
  std::function<int()> chosen_command(const std::vector<std::string>& operands);

 private:
  std::function<int()> chosen_for_traces(const std::string& name, const std::vector<std::string>& operands);

  CLI::App app_{"gputap traces GPU programs, unmodified, and shows where the time went.", "gputap"};
  RecordArguments record_;
  ControlArguments control_;
  ReportArguments report_;
  DiffArguments diff_;
  ExportArguments export_;
  QueryArguments query_;
  ViewArguments view_;
  CountersArguments counters_;
  telemetry::MonitorOptions monitor_;
  ServeArguments serve_;
  bool agents_as_json_ = false;
  std::string manual_folder_;
};

}  // namespace gputap::cli
