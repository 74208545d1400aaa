#include "cli/inputs.h"

#include "export/earlier_files.h"
#include "record/setup/diagnosis.h"

namespace gputap::cli {

std::vector<std::filesystem::path> inputs_of(const std::vector<std::string>& command,
                                             const record::CounterArguments& counters,
                                             const PluginArguments& plugins) {
  std::vector<std::filesystem::path> inputs{record::find_program(command.at(0)), "/proc/self/fd/0",
                                            counters.input_file, environment_value("ROCP_METRICS")};
  inputs.insert(inputs.end(), counters.metrics_files.begin(), counters.metrics_files.end());
  inputs.insert(inputs.end(), plugins.files.begin(), plugins.files.end());
  for (const std::string& argument : std::span(command).subspan(1)) {
    inputs.emplace_back(argument);
    // As in --config=FILE and @FILE.
    if (const size_t sign = argument.find_first_of("=@"); sign != std::string::npos)
      inputs.emplace_back(argument.substr(sign + 1));
  }
  std::erase_if(inputs, [](const std::filesystem::path& input) {
    std::error_code ignored;
    return !std::filesystem::is_regular_file(input, ignored);
  });
  return inputs;
}

void check_not_an_input(const std::filesystem::path& output,
                        const std::vector<std::filesystem::path>& inputs) {
  if (formats::is_among(output, inputs))
    throw std::invalid_argument(output.string() +
                                " is an input, and the output would replace it; give another with -o");
}

}  // namespace gputap::cli
