// `gputap counters`: what can be collected, with descriptions, units and formulas.

#include <fmt/core.h>
#include <fnmatch.h>

#include "base/text/counts.h"
#include "base/text/output/terminal.h"
#include "base/words.h"
#include "cli/commands.h"
#include "counters/built_in.h"
#include "counters/nvidia_metrics.h"
#include "record/setup/counter_setup.h"
#include "report/report.h"

namespace gputap::cli {
namespace {

bool fits_pattern(std::string_view text, const std::string& pattern) {
  return contains(lower_case(text), lower_case(pattern)) ||
         fnmatch(pattern.c_str(), std::string(text).c_str(), FNM_CASEFOLD) == 0;
}

report::CounterList list_counters(const counters::Catalogue& catalogue, const CountersArguments& arguments) {
  report::CounterList list{catalogue.architecture()};
  const auto wants = [&](const counters::Definition& each) {
    const bool is_of_kind = each.formula.empty() ? arguments.has_hardware : arguments.has_derived;
    return is_of_kind &&
           (fits_pattern(each.name, arguments.pattern) || fits_pattern(each.description, arguments.pattern));
  };
  for (const counters::Preset& preset : counters::presets()) {
    if (arguments.has_derived && fits_pattern(preset.name, arguments.pattern)) list.presets.push_back(preset);
  }
  counters::Resolver resolver(catalogue);
  for (const auto& [name, definition] : catalogue.definitions()) {
    if (!wants(definition)) continue;
    list.counters.emplace_back(definition, definition.flaw);
    try {
      if (!definition.formula.empty()) resolver.resolve(name);
    } catch (const counters::UsageError& refusal) {
      list.counters.back().second = refusal.what();
    }
  }
  if (catalogue.nvidia() == nullptr) return list;
  // The pattern may be a whole name with another suffix than the usual one.
  const auto exact = contains(arguments.pattern, ".") ? catalogue.find(arguments.pattern) : std::nullopt;
  for (const counters::Definition& definition : exact ? std::vector{*exact} : catalogue.nvidia()->all()) {
    if (wants(definition)) list.counters.emplace_back(definition, "");
  }
  return list;
}

std::string describe(const report::CounterList& list) {
  std::string text =
      fmt::format("{}: {}\n", printable(list.architecture), counted(list.counters.size(), "counter"));
  for (const counters::Preset& preset : list.presets)
    text += fmt::format("\n{} (preset)\n  {}\n", preset.name, preset.metrics);
  for (const auto& [definition, problem] : list.counters) {
    text += "\n" +
            printable(definition.name + (definition.unit.empty() ? "" : " (" + definition.unit + ")")) + "\n";
    for (const std::string& line :
         {definition.description, definition.formula.empty() ? "" : "= " + definition.formula,
          definition.block.empty() ? ""
                                   : fmt::format("block {}, event {}", definition.block, definition.event),
          problem.empty() ? "" : "unavailable: " + problem}) {
      if (!line.empty()) text += "  " + printable(line) + "\n";
    }
  }
  return text;
}

}  // namespace

int run_counters(const CountersArguments& arguments) {
  // PyTorch's libcupti is the only one on many machines.
  record::CountingGpus gpus("python3");
  const std::string given = lower_case(arguments.architecture);
  if (!given.empty() && !given.starts_with("gfx") && !counters::is_nvidia(given)) {
    tell("--arch takes a name such as gfx942 or sm_90");
    return kExitUsage;
  }
  const std::set<std::string> architectures = given.empty() ? gpus.architectures({}) : std::set{given};
  if (architectures.empty())
    throw std::runtime_error(
        "there is no CUDA or HSA device here; name an architecture, as in --arch gfx942 or --arch sm_90");
  std::vector<report::CounterList> lists;
  std::string text;
  for (const std::string& architecture : architectures) {
    const counters::Catalogue catalogue(
        architecture, counters::Sources{arguments.metrics_files, gpus.cupti(architectures)});
    const report::CounterList& list = lists.emplace_back(list_counters(catalogue, arguments));
    if (list.counters.empty() && list.presets.empty())
      tell(fmt::format("nothing of {} matches {}{}", architecture, arguments.pattern,
                       catalogue.advice_on(arguments.pattern)));
    text += (text.empty() ? "" : "\n") + describe(list);
  }
  print(arguments.is_json ? report::counters_json(lists) : text);
  return 0;
}

}  // namespace gputap::cli
