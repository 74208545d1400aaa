// Each command's options. Only this folder includes CLI11, which is slow to compile.
#pragma once

#include <CLI/CLI.hpp>

#include <functional>
#include <string>
#include <vector>

#include "cli/commands.h"

namespace gputap::cli {

CLI::App* add_record(CLI::App& app, RecordArguments& arguments);
CLI::App* add_control(CLI::App& app, const std::string& name, const std::string& description,
                      ControlArguments& arguments);
CLI::App* add_report(CLI::App& app, ReportArguments& arguments);
CLI::App* add_diff(CLI::App& app, DiffArguments& arguments);
CLI::App* add_export(CLI::App& app, ExportArguments& arguments);
CLI::App* add_query(CLI::App& app, QueryArguments& arguments);
CLI::App* add_counters(CLI::App& app, CountersArguments& arguments);
CLI::App* add_monitor(CLI::App& app, telemetry::MonitorOptions& arguments);
CLI::App* add_serve(CLI::App& app, ServeArguments& arguments);

// What several of them share.

CLI::Option* add_time_option(CLI::App& command, const std::string& name, uint64_t& ns,
                             const std::string& description, uint64_t least_ns = 0);
// With or without its sign.
CLI::Option* add_percent_option(CLI::App& command, const std::string& name,
                                const std::function<void(double)>& take, const std::string& description);
CLI::Option* add_repeatable(CLI::App& command, const std::string& name,
                            const std::function<void(const std::string&)>& take,
                            const std::string& description);
void add_trace_options(CLI::App& command, TraceArguments& arguments);
void add_step_option(CLI::App& command, TraceArguments& arguments);
void add_plugin_options(CLI::App& command, PluginArguments& arguments);
void add_metrics_option(CLI::App& command, std::vector<std::string>& files);
void add_ranges_option(CLI::App& command, const std::string& name, counters::Ranges& ranges, uint64_t least,
                       const std::string& description);
void add_telemetry_options(CLI::App& record, RecordArguments& arguments);

}  // namespace gputap::cli
