#include "view/sources.h"

#include <algorithm>
#include <array>
#include <set>
#include <stdexcept>

#include "base/words.h"

namespace gputap::view {
namespace {

using std::filesystem::path;

constexpr uintmax_t kMostSourceBytes = 16 << 20;
// A trace from elsewhere can name anything, such as a key in the home folder.
constexpr std::array<std::string_view, 22> kSourceEndings{
    ".py", ".pyx", ".c",   ".cc", ".cpp", ".cxx", ".h",   ".hh",  ".hpp", ".hxx", ".inl",
    ".cu", ".cuh", ".hip", ".cl", ".f",   ".f90", ".f03", ".f08", ".rs",  ".jl",  ".go"};

std::set<std::string> files_in(const model::Model& model) {
  std::set<std::string> files;
  for (model::PlaceId id = 1; id < model.stacks().place_count(); ++id)
    files.insert(model.stacks().place(id).file);
  return files;
}

}  // namespace

Sources::Sources(const std::vector<std::string>& folders) {
  for (const std::string& folder : folders) {
    if (!std::filesystem::is_directory(folder))
      throw std::runtime_error(folder + ", given to --source, is no folder");
    given_.push_back(std::filesystem::canonical(folder));
  }
  roots_ = given_;
  roots_.push_back(std::filesystem::current_path());
}

// Links are followed first, so that none leads outside.
std::optional<path> Sources::allowed(const path& wanted) const {
  std::error_code error;
  const path real = std::filesystem::canonical(wanted, error);
  const auto is_under = [&](const path& root) { return std::ranges::mismatch(root, real).in1 == root.end(); };
  const bool is_allowed = !error && std::ranges::any_of(roots_, is_under) &&
                          std::ranges::count(kSourceEndings, lower_case(real.extension().string())) != 0 &&
                          std::filesystem::file_size(real, error) <= kMostSourceBytes;
  return is_allowed ? std::optional(real) : std::nullopt;
}

// A checkout lies elsewhere than on the machine that recorded, so a given folder is tried with each ending of
// the name, the longest first.
std::optional<path> Sources::resolve(const path& name) const {
  if (std::optional<path> own = allowed(name)) return own;
  for (auto first = name.begin(); first != name.end(); ++first) {
    path ending;
    for (auto part = first; part != name.end(); ++part) ending /= *part;
    for (const path& folder : given_) {
      if (std::optional<path> moved = allowed(folder / ending.relative_path())) return moved;
    }
    // An installed package's file is not the user's of the same name.
    if (contains(name.string(), "-packages/") && !contains(ending.string(), "-packages/")) break;
  }
  return std::nullopt;
}

std::vector<std::string> Sources::names(const model::Model& model) const {
  std::vector<std::string> found;
  std::ranges::copy_if(files_in(model), std::back_inserter(found),
                       [&](const std::string& name) { return resolve(name).has_value(); });
  return found;
}

std::optional<path> Sources::find(const model::Model& model, const std::string& name) const {
  return files_in(model).contains(name) ? resolve(name) : std::nullopt;
}

}  // namespace gputap::view
