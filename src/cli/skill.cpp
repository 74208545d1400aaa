#include "base/text/output/terminal.h"
#include "base/whole_file.h"
#include "cli/commands.h"
#include "record/injection.h"

namespace gputap::cli {

int run_skill() {
  const std::filesystem::path path =
      record::library_folder().parent_path() / "share/gputap/skills/gputap/SKILL.md";
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw_errno("cannot open " + path.string());
  print(read_at(file.get(), 0, file_size(path)));
  return 0;
}

}  // namespace gputap::cli
