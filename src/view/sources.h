// The only files that the server shows: source files that the trace names, under folders that the user chose.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "model/model.h"

namespace gputap::view {

class Sources {
 public:
  // The current folder is one too. Throws std::runtime_error where one is no folder.
  explicit Sources(const std::vector<std::string>& folders);

  // Of the names in the trace, those that lead to a file.
  std::vector<std::string> names(const model::Model& model) const;
  // Nothing where it may not be shown.
  std::optional<std::filesystem::path> find(const model::Model& model, const std::string& name) const;

 private:
  std::optional<std::filesystem::path> resolve(const std::filesystem::path& name) const;
  std::optional<std::filesystem::path> allowed(const std::filesystem::path& path) const;

  std::vector<std::filesystem::path> given_;
  // Those, and the current one.
  std::vector<std::filesystem::path> roots_;
};

}  // namespace gputap::view
