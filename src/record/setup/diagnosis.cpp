#include "record/setup/diagnosis.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/program_file.h"
#include "base/system.h"
#include "record/runtime_signs.h"
#include "record/setup/runtimes.h"

namespace gputap::record {
namespace {

std::string about_command(const std::vector<std::string>& command) {
  const std::string name = std::filesystem::path(command[0]).filename();
  if (is_launcher(name)) {
    return fmt::format(
        "{0} starts the program out of gputap's reach; swap them: {0} ... gputap record -- PROGRAM", name);
  }
  return "the program used no device or marker that gputap could reach";
}

}  // namespace

std::string find_program(const std::string& program) {
  PathBuffer buffer;
  return search_path(program.c_str(), std::getenv("PATH"), buffer);
}

std::vector<std::string> why_nothing_attached(const std::vector<std::string>& command) {
  std::vector<std::string> lines{"no back end attached: " + about_command(command)};
  for (const Runtime& runtime : runtimes()) {
    if (runtime.lacks_driver()) {
      lines.push_back(fmt::format("  {}: this machine shows no {}", runtime.name, runtime.driver));
    } else if (!runtime.is_built()) {
      lines.push_back(fmt::format("  {}: {}", runtime.name, not_built_text(runtime)));
    }
  }
  lines.emplace_back("  `gputap doctor` shows what can be recorded here");
  return lines;
}

}  // namespace gputap::record
