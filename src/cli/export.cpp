#include "export/export.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "base/text/counts.h"
#include "base/text/output/terminal.h"
#include "cli/commands.h"
#include "cli/progress_line.h"
#include "cli/traces.h"
#include "export/earlier_files.h"
#include "export/plugin.h"

namespace gputap::cli {
namespace {

using formats::ExportFormat;

// A signal that would end the program is put off until hidden files are removed and plugins finalised.
class StopSignals {
 public:
  struct Stopped {};

  StopSignals() {
    for (const int signal : kSignals) {
      struct sigaction action {};
      sigaction(signal, nullptr, &action);
      if (action.sa_handler == SIG_IGN) continue;
      // A second one is not put off.
      action = {};
      action.sa_handler = [](int caught) { received = caught; };
      action.sa_flags = static_cast<int>(SA_RESETHAND);
      sigaction(signal, &action, nullptr);
    }
    // A write past the limit on file sizes then fails as on a full disk.
    (void)std::signal(SIGXFSZ, SIG_IGN);
  }

  static void check() {
    if (received != 0) throw Stopped();
  }
  static void pass_on() {
    if (received != 0) (void)raise(received);
  }

 private:
  static constexpr std::array kSignals{SIGINT, SIGTERM, SIGHUP};
  static inline volatile std::sig_atomic_t received = 0;
};

const ExportFormat* format_of(const ExportArguments& arguments) {
  for (const ExportFormat& format : formats::export_formats()) {
    const auto ends_in = [&](std::string_view ending) { return arguments.output.ends_with(ending); };
    if (arguments.format.empty() ? std::ranges::any_of(format.endings, ends_in)
                                 : format.name == arguments.format)
      return &format;
  }
  return nullptr;
}

std::string_view usage_problem(const ExportArguments& arguments) {
  if (arguments.output.empty())
    return arguments.plugins.files.empty() || !arguments.format.empty() ? "-o OUT is needed" : "";
  if (format_of(arguments) == nullptr) return "--format is needed, since the name of OUT implies none";
  const bool is_binary = arguments.format == "sqlite" || arguments.format == "gputap";
  return is_binary && arguments.output.ends_with(".gz") ? "this format is not read under gzip" : "";
}

std::string list_of_counts(const std::map<std::string_view, uint64_t>& counts) {
  std::string list;
  for (const auto& [table, count] : counts)
    list += fmt::format("{}{} ({})", list.empty() ? "" : ", ", table, count_text(count));
  return list;
}

// Files that this export does not replace would pass for a part of it. The rest of theirs go with them.
std::string set_earlier_export_aside(const ExportFormat& format, const std::filesystem::path& folder,
                                     const std::vector<std::filesystem::path>& written,
                                     const Traces& traces) {
  const auto is_movable = [&](const std::filesystem::path& file) {
    const formats::Origin origin = formats::origin_of(file);
    return (origin == formats::Origin::kOwnExport || origin == formats::Origin::kProfiler) &&
           !formats::is_among(file, traces.paths);
  };
  std::set<std::filesystem::path> found;
  for (const std::string& pattern : format.patterns)
    std::ranges::move(formats::files_matching(folder / pattern), std::inserter(found, found.end()));
  for (const std::filesystem::path& file : written) found.erase(file);
  std::vector<std::filesystem::path> earlier;
  std::ranges::copy_if(found, std::back_inserter(earlier), is_movable);
  if (!earlier.empty()) std::ranges::copy_if(written, std::back_inserter(earlier), is_movable);
  return formats::set_aside(earlier, folder);
}

void run_all(const std::vector<formats::Plugin>& plugins, const std::string& argument,
             formats::EventStream& events, const Traces& traces) {
  if (plugins.empty()) return;
  const formats::LimitedUmask limit(traces.paths);
  for (const formats::Plugin& plugin : plugins) plugin.run(events, argument);
}

void write_all(const ExportArguments& arguments, const std::vector<formats::Plugin>& plugins,
               Traces& traces) {
  std::optional<ProgressLine> progress(std::in_place, "exporting");
  const trace::Trace trace(traces.files, arguments.traces.selection);
  formats::EventStream events(trace, [&](double done) {
    StopSignals::check();
    progress->update(done);
  });
  const ExportFormat* format = format_of(arguments);
  if (format == nullptr) return run_all(plugins, arguments.plugins.argument, events, traces);
  const std::string& out = arguments.output;
  std::error_code ignored;
  const bool is_folder = format->shape == ExportFormat::Shape::kEither
                             ? out.ends_with('/') || std::filesystem::is_directory(out, ignored)
                             : format->shape == ExportFormat::Shape::kFolder;
  std::vector<std::filesystem::path> inputs = traces.folders;
  inputs.insert(inputs.end(), arguments.plugins.files.begin(), arguments.plugins.files.end());
  formats::Staging staging({out, arguments.is_forced, traces.paths, inputs}, is_folder);
  formats::Export job{events, staging};
  format->write(job);
  run_all(plugins, arguments.plugins.argument, events, traces);
  StopSignals::check();
  staging.finish_writing();
  const std::vector<std::filesystem::path> written = staging.paths();
  const std::string moved = is_folder ? set_earlier_export_aside(*format, out, written, traces) : "";
  staging.commit();
  progress.reset();
  if (!moved.empty()) tell(moved);
  if (!job.left_out.empty())
    tell(fmt::format("{} has no place for: {}", format->name, list_of_counts(job.left_out)));
  if (!arguments.is_quiet && !written.empty())
    tell(is_folder ? fmt::format("wrote {} in {}", counted(written.size(), "file"), out) : "wrote " + out);
}

}  // namespace

std::vector<std::string> export_format_names() {
  std::vector<std::string> names;
  for (const ExportFormat& format : formats::export_formats()) names.emplace_back(format.name);
  return names;
}

int run_export(const ExportArguments& arguments) {
  if (const std::string_view problem = usage_problem(arguments); !problem.empty()) {
    tell(fmt::format("{}; see `gputap export --help`", problem));
    return kExitUsage;
  }
  const std::vector<formats::Plugin> plugins(arguments.plugins.files.begin(), arguments.plugins.files.end());
  Traces traces = open_traces(arguments.traces.operands, arguments.traces.run);
  // Most plugins take it for the file to write.
  if (formats::is_among(arguments.plugins.argument, traces.paths))
    throw std::runtime_error(arguments.plugins.argument +
                             " is being read, so it cannot be a plugin's argument");
  const StopSignals signals;
  try {
    write_all(arguments, plugins, traces);
  } catch (...) {
    StopSignals::pass_on();
    throw;
  }
  warn_of_gaps(traces.files);
  return 0;
}

}  // namespace gputap::cli
