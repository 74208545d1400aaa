// The commands, apart from parsing their arguments. Each returns the exit status.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "analysis/slice.h"
#include "recorder/recorder.h"

namespace gputap::cli {

inline constexpr int kExitFailure = 1;
inline constexpr int kExitUsage = 2;
inline constexpr int kExitCannotRecord = 125;

struct PluginArguments {
  std::vector<std::string> files;
  std::string argument;
};

// Which traces, and what part of them.
struct TraceArguments {
  std::vector<std::string> operands;
  analysis::Selection selection;
};

struct RecordArguments {
  recorder::RecordOptions options;
  std::string output;
  bool is_quiet = false;
  PluginArguments plugins;
};

struct ReportArguments {
  TraceArguments traces;
  bool is_json = false;
  size_t top = 15;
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

std::vector<std::string> export_format_names();

int run_record(const RecordArguments& arguments);
int run_report(const ReportArguments& arguments);
int run_export(const ExportArguments& arguments);
int run_query(const QueryArguments& arguments);
int run_agents(bool is_json);
int run_doctor();

}  // namespace gputap::cli
