#include "export/earlier_files.h"

#include <fmt/core.h>
#include <glob.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/system.h"
#include "base/words.h"
#include "import/att_names.h"
#include "import/input_file.h"
#include "import/inputs.h"
#include "import/source.h"

namespace gputap::formats {
namespace {

// glob(3) cannot say "digits only".
bool has_numbers_in_place(std::string_view pattern, std::string_view path) {
  for (; !pattern.empty(); pattern.remove_prefix(1), path.remove_prefix(1)) {
    const bool is_number = pattern.starts_with(kAnyNumber);
    if (is_number || pattern.starts_with(kAnyText)) {
      const size_t most =
          std::min(path.size(), is_number ? path.find_first_not_of("0123456789") : path.find('/'));
      for (size_t size = is_number ? 1 : 0; size <= most; ++size) {
        if (has_numbers_in_place(pattern.substr(1), path.substr(size))) return true;
      }
      return false;
    }
    if (!path.starts_with(pattern[0])) return false;
  }
  return path.empty();
}

// A packet with only the sequence's number and the flag that clears its state.
bool begins_as_own_perfetto(std::string_view head) { return head.starts_with("\x0a\x04\x50\x01\x68\x01"); }

// The folders that it lay in may have been what kept it private.
void make_like(const std::filesystem::path& root, const std::filesystem::path& folder,
               const std::filesystem::path& inner) {
  std::filesystem::path part;
  for (const std::filesystem::path& name : inner) {
    part /= name;
    std::error_code gone;
    std::filesystem::create_directory(folder / part, root / part, gone);
  }
}

}  // namespace

bool matches(const std::string& pattern, const std::filesystem::path& file) {
  return has_numbers_in_place(std::filesystem::path(pattern).lexically_normal().string(),
                              file.lexically_normal().string());
}

std::vector<std::filesystem::path> files_matching(const std::string& pattern) {
  const std::string normal = std::filesystem::path(pattern).lexically_normal();
  std::string escaped;
  for (const char letter : normal) {
    if (contains("\\*?[", {&letter, 1})) escaped += '\\';
    escaped += letter == kAnyNumber[0] || letter == kAnyText[0] ? '*' : letter;
  }
  std::vector<std::filesystem::path> files;
  glob_t found{};
  if (glob(escaped.c_str(), 0, nullptr, &found) != 0) return files;
  for (const char* path : std::span(found.gl_pathv, found.gl_pathc)) {
    std::error_code ignored;
    if (matches(pattern, path) && std::filesystem::is_regular_file(path, ignored)) files.emplace_back(path);
  }
  globfree(&found);
  return files;
}

bool is_among(const std::filesystem::path& file, std::span<const std::filesystem::path> files) {
  std::error_code ignored;
  // Through a folder that is not made yet, a/../b names b too.
  const std::filesystem::path resolved = std::filesystem::weakly_canonical(file, ignored);
  return std::filesystem::is_regular_file(resolved, ignored) &&
         std::ranges::any_of(files, [&](const std::filesystem::path& other) {
           return std::filesystem::equivalent(resolved, other, ignored);
         });
}

Origin origin_of(const std::filesystem::path& file) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(file, ignored) || std::filesystem::file_size(file, ignored) == 0)
    return Origin::kNothing;
  const Source source = identify(file);
  if (source.is_export) return Origin::kOwnExport;
  if (source.is_trace() || source.generation != 0) return Origin::kProfiler;
  constexpr size_t kHeadBytes = 512;
  std::string head;
  try {
    InputFile input(file);
    input.want(kHeadBytes);
    head = input.window().substr(0, kHeadBytes);
  } catch (const std::runtime_error&) {
    return Origin::kUnknown;
  }
  if (begins_as_own_perfetto(head) || contains(head, "<title>gputap report</title>"))
    return Origin::kOwnExport;
  // rocprof's files that gputap does not import: its list of devices, Perfetto's packets, and a thread
  // trace's statistics and code.
  const bool is_companion = head.starts_with("*******\nAgent ") ||
                            contains(head, "\nHSA System Attributes") ||
                            (head.starts_with('\n') && file.extension() == ".pftrace") ||
                            head.starts_with(R"("CodeObj","Vaddr")") ||
                            (head.starts_with("\177ELF") && parse_code_name(file.filename().string()));
  return is_companion ? Origin::kProfiler : Origin::kUnknown;
}

std::string set_aside(std::span<const std::filesystem::path> files, const std::filesystem::path& root) {
  if (files.empty()) return {};
  const std::filesystem::path all = (root / kEarlierFolder).lexically_normal();
  std::filesystem::create_directory(all);
  // Creating it is what claims the number.
  int number = 1;
  while (!std::filesystem::create_directory(all / std::to_string(number))) ++number;
  const std::filesystem::path folder = all / std::to_string(number);
  const std::filesystem::path base = std::filesystem::absolute(root).lexically_normal();
  for (const std::filesystem::path& file : files) {
    std::filesystem::path inner = std::filesystem::absolute(file).lexically_normal().lexically_relative(base);
    if (*inner.begin() == "..") inner = file.filename();
    make_like(root, folder, inner.parent_path());
    // Another rank may have been quicker.
    if (rename(file.c_str(), (folder / inner).c_str()) != 0 && errno != ENOENT)
      throw_errno("cannot move the earlier " + file.string());
    // Scripts count the folders of passes.
    for (auto part = inner.parent_path(); !part.empty() && rmdir((root / part).c_str()) == 0;)
      part = part.parent_path();
  }
  return fmt::format("moved the earlier {}{} to {}", files[0].string(),
                     files.size() > 1 ? fmt::format(" and {} more", files.size() - 1) : "", folder.string());
}

}  // namespace gputap::formats
