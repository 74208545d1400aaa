// The commands, apart from parsing their arguments. Each returns the exit status.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "import/folder_runs.h"
#include "record/recorder.h"
#include "record/setup/counter_setup.h"
#include "replay/what_if.h"
#include "telemetry/monitor/monitor.h"
#include "telemetry/server.h"
#include "trace/selection.h"

namespace gputap::cli {

inline constexpr int kExitFailure = 1;
inline constexpr int kExitUsage = 2;
inline constexpr int kExitSlower = 3;
inline constexpr int kExitCannotRecord = 125;

struct PluginArguments {
  std::vector<std::string> files;
  std::string argument;
};

// Which traces, and what part of them.
struct TraceArguments {
  std::vector<std::string> operands;
  trace::Selection selection;
  // The ranges that mark steps, where the user names them.
  std::string step_range;
  formats::RunChoice run;
};

struct RecordArguments {
  record::RecordOptions options;
  bool is_quiet = false;
  PluginArguments plugins;
  record::CounterArguments counters;
  bool has_telemetry = false;
  record::TelemetryPlan telemetry;
  // Of the usual step. 0 does not watch.
  double slow_step_factor = 0;
  // The trace is only a step, and this process goes on to export it.
  bool is_followed = false;
};

struct ControlArguments {
  // Traces, their folders, or pids.
  std::vector<std::string> targets;
  bool is_all = false;
};

struct CountersArguments {
  std::string pattern;
  std::string architecture;
  std::vector<std::string> metrics_files;
  bool is_json = false;
  bool has_hardware = true;
  bool has_derived = true;
};

struct ReportArguments {
  TraceArguments traces;
  bool is_json = false;
  bool is_brief = false;
  std::optional<std::string> html;
  std::vector<replay::WhatIf> changes;
  size_t top = 15;
};

struct DiffArguments {
  // The operands are in these two, and neither is empty.
  std::vector<std::string> before;
  std::vector<std::string> after;
  TraceArguments traces;
  bool is_json = false;
  size_t top = 10;
  std::optional<double> fail_above;
};

struct ExportArguments {
  TraceArguments traces;
  // Either may be empty.
  std::string format;
  std::string output;
  bool is_forced = false;
  bool is_quiet = false;
  PluginArguments plugins;
};

struct QueryArguments {
  std::string sql;
  TraceArguments traces;
  bool is_csv = false;
  bool is_json = false;
};

struct ServeArguments {
  telemetry::Address address;
  telemetry::ScrapeOptions options;
  std::vector<std::string> job_folders;
  std::vector<std::string> module_files;
};

std::vector<std::string> export_format_names();

// Turns what `work` throws into a message, and the exit status that `record` has for it.
int status_of_recording(const std::function<int()>& work);
// After record::plan_counters. Sets `trace` where one was written.
int record_planned(const RecordArguments& arguments, std::string& trace);

int run_record(RecordArguments arguments);
int run_control(record::Request request, const ControlArguments& arguments);
int run_counters(const CountersArguments& arguments);
int run_report(const ReportArguments& arguments);
int run_diff(const DiffArguments& arguments);
int run_export(const ExportArguments& arguments);
int run_query(const QueryArguments& arguments);
// These two throw std::invalid_argument for wrong usage.
int run_monitor(const telemetry::MonitorOptions& options);
int run_serve(const ServeArguments& arguments);
int run_agents(bool is_json);
int run_doctor();
int run_skill();

}  // namespace gputap::cli
