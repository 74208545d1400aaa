#include "record/setup/counter_setup.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include "counters/cupti_search.h"
#include "counters/input_file.h"
#include "record/setup/diagnosis.h"
#include "record/setup/inspection_setup.h"
#include "record/setup/probe.h"

namespace gputap::record {
namespace {

// Its passes are planned anew, and an option wins over its filter of that kind.
void take_input_file(CounterArguments& arguments, std::vector<std::string>& notices) {
  const counters::InputFile file = counters::read_input_file(arguments.input_file);
  notices.insert(notices.end(), file.warnings.begin(), file.warnings.end());
  const counters::Choice& filters = file.jobs[0].choice;
  arguments.inspection.insert(file.thread_trace.begin(), file.thread_trace.end());
  for (const counters::InputJob& job : file.jobs) {
    if (!job.settings.empty() || !(job.choice == filters)) {
      throw counters::UsageError(
          fmt::format("{} has jobs with {}; `gputap rocprofv3 -i` runs those", arguments.input_file,
                      job.settings.empty() ? "different filters" : job.settings.begin()->first));
    }
    arguments.names.insert(arguments.names.end(), job.counters.begin(), job.counters.end());
  }
  if (arguments.names.empty() && filters.is_everything() && file.thread_trace.empty())
    throw counters::UsageError(arguments.input_file + " names no counter");
  arguments.choice = arguments.choice.over(filters);
}

}  // namespace

std::set<std::string> CountingGpus::architectures(const counters::Ranges& chosen) {
  if (!probe_) probe_.emplace(probe_machine(find_program(program_)));
  std::set<std::string> found;
  for (const Device& gpu : probe_->devices) {
    if (counters::holds(chosen, gpu.index)) found.emplace(probe_->trace.text(gpu.architecture));
  }
  if (found.empty() && !probe_->devices.empty())
    throw counters::UsageError("there is no GPU " + counters::ranges_text(chosen) +
                               "; `gputap agents` lists them");
  return found;
}

std::vector<uint32_t> CountingGpus::numbers(const counters::Ranges& chosen) const {
  std::vector<uint32_t> numbers;
  for (const Device& gpu : probe_->devices) {
    if (counters::holds(chosen, gpu.index)) numbers.push_back(gpu.index);
  }
  return numbers;
}

std::vector<uint32_t> CountingGpus::amd_nodes(const counters::Ranges& chosen) const {
  std::vector<uint32_t> nodes;
  for (const Device& gpu : probe_->devices) {
    if (gpu.node && counters::holds(chosen, gpu.index)) nodes.push_back(*gpu.node);
  }
  return nodes;
}

void* CountingGpus::cupti(const std::set<std::string>& architectures) const {
  if (std::ranges::none_of(architectures, counters::is_nvidia)) return nullptr;
  const std::string path = probe_ ? probe_->property("cupti.path") : "";
  return path.empty() ? counters::open_best_cupti(find_program(program_), {}, {})
                      : dlopen(path.c_str(), RTLD_LAZY);
}

void plan_counters(CounterArguments arguments, CountingGpus& gpus, RecordOptions& options) {
  if (!arguments.input_file.empty()) take_input_file(arguments, options.notices);
  counters::Choice& choice = arguments.choice;
  counters::check_patterns(choice);
  if (!arguments.inspection.empty()) return plan_inspection(arguments, gpus, options);
  if (arguments.names.empty() && !arguments.metrics_files.empty())
    throw counters::UsageError("-m needs counters to collect");
  if (arguments.names.empty()) {
    options.kept = choice;
    return;
  }
  const bool is_sampling = arguments.sample_interval_ns != 0;
  if (is_sampling && !(choice == counters::Choice{.gpus = choice.gpus}))
    throw counters::UsageError("samples are of a whole GPU, so only --gpu can choose among them");
  if (gpus.architectures(choice.gpus).empty()) {
    options.notices.emplace_back(
        "counters are missing: there is no CUDA or HSA device here; `gputap doctor` says why");
    return;
  }
  counters::Shares shares(arguments.names, arguments.rotation, gpus.numbers(choice.gpus));
  for (const std::string& name : shares.left_out())
    options.notices.push_back(name + " is absent: there is no such GPU, or it is not chosen");
  if (shares.names().empty()) return;
  if (!shares.gpus().empty()) choice.gpus = shares.gpus();
  const std::set<std::string> architectures = gpus.architectures(choice.gpus);
  options.plans = std::make_shared<counters::Plans>(
      architectures, shares.names(),
      counters::Sources{arguments.metrics_files, gpus.cupti(architectures), is_sampling}, shares);
  options.counted = choice;
  options.claimed_nodes = gpus.amd_nodes(choice.gpus);
  options.sample_interval_ns = arguments.sample_interval_ns;
  options.notices.insert(options.notices.end(), options.plans->warnings().begin(),
                         options.plans->warnings().end());
}

std::string cost_of(const counters::Plans& plans) {
  if (plans.runs() > 1)
    return fmt::format("the counters need {0} passes, so the command runs {0} times", plans.runs());
  if (plans.replays() == 1) return {};
  return fmt::format(
      "the counters need {0} passes, so the command runs once, and each counted kernel up to {0} times with "
      "its "
      "memory restored",
      plans.replays());
}

}  // namespace gputap::record
