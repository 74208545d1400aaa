#include "cli/main/options.h"

#include <cmath>
#include <map>

#include "base/text/output/quantities.h"

namespace gputap::cli {

CLI::Option* add_time_option(CLI::App& command, const std::string& name, uint64_t& ns,
                             const std::string& description, uint64_t least_ns) {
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
  return command.add_option_function<std::string>(name, convert, description)->type_name("TIME");
}

CLI::Option* add_percent_option(CLI::App& command, const std::string& name,
                                const std::function<void(double)>& take, const std::string& description) {
  const auto convert = [take, name](const std::string& text) {
    double value = -1;
    if (!CLI::detail::lexical_cast(text.substr(0, text.size() - (text.ends_with('%') ? 1 : 0)), value) ||
        !std::isfinite(value) || value < 0)
      throw CLI::ValidationError(name, "\"" + text + "\" is not a percentage such as 2.5");
    take(value);
  };
  return command.add_option_function<std::string>(name, convert, description)->type_name("PERCENT");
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
        throw counters::UsageError("it needs numbers from " + std::to_string(least));
      ranges.insert(ranges.end(), more.begin(), more.end());
    } catch (const counters::UsageError& refusal) {
      throw CLI::ValidationError(name, refusal.what());
    }
  };
  add_repeatable(command, name, take, description)->type_name("LIST");
}

}  // namespace gputap::cli
