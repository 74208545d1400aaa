#include <fstream>

#include "cli/rocprof/periods.h"
#include "counters/built_in.h"
#include "counters/input_file.h"
#include "counters/metrics_file.h"
#include "counters/plan.h"
#include "counters/shares.h"
#include "fuzz/scratch.h"
#include "fuzz/targets.h"

namespace gputap::fuzz {
namespace {

void plan_and_evaluate(counters::Definitions definitions, const std::vector<std::string>& names) {
  const counters::Plan plan(counters::Catalogue("gfx90a", std::move(definitions)), names);
  std::vector<counters::Reading> readings;
  for (const std::vector<counters::Wanted>& run : plan.runs()) {
    for (const counters::Wanted& wanted : run) {
      for (uint32_t instance = 0; instance < 3; ++instance)
        readings.push_back({wanted.counter, place_at(counters::Dimension::kInstance, instance),
                            1.0 * wanted.event * instance});
    }
  }
  plan.evaluate(readings, Device{.compute_units = 104}, 1000);
}

void with_file(std::string_view input, const auto& use) {
  static const Scratch scratch;
  std::ofstream(scratch.path / "input", std::ios::binary) << input;
  try {
    use(scratch.path / "input");
  } catch (const counters::UsageError&) {
    return;  // a clear refusal is a right answer
  }
}

}  // namespace

void formula(std::string_view input) {
  counters::Definitions definitions = counters::built_in_definitions("gfx90a", false);
  definitions["F"] = {.name = "F", .formula = std::string(input)};
  definitions["SQ_ACCUM_PREV"] = {.name = "SQ_ACCUM_PREV", .block = "SQ", .event = 1};
  plan_and_evaluate(std::move(definitions), {"F"});
}

void metrics(std::string_view input) {
  with_file(input, [](const std::string& path) {
    counters::Definitions definitions;
    counters::read_metrics_file(path, "gfx90a", definitions);
    std::vector<std::string> names;
    for (const auto& [name, definition] : definitions) names.push_back(name);
    plan_and_evaluate(std::move(definitions), names);
  });
}

void input(std::string_view input) {
  with_file(input, [](const std::string& path) {
    const counters::InputJob job = counters::read_input_file(path).jobs.at(0);
    counters::request_from_text(to_text(counters::Request{job.choice}));
    if (job.choice.kernel_in != counters::Searched()) counters::Chooser(job.choice).matches("_Z4tickPi");
    const counters::Shares shares(job.counters, {}, std::vector<uint32_t>{0});
    plan_and_evaluate(counters::built_in_definitions("gfx90a", false), shares.names());
  });
}

void period(std::string_view input) {
  const auto follow = [](const auto& parse) {
    try {
      record::Schedule({.series = {parse()}}, 0).order_at(1000 * kSecond, 0);
    } catch (const counters::UsageError&) {
      return;
    }
  };
  follow([&] { return cli::parse_v1_period(input); });
  follow([&] { return cli::parse_v2_period(input); });
  follow([&] { return cli::parse_v3_periods({std::string(input)}, "hour").back(); });
}

}  // namespace gputap::fuzz
