#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

namespace gputap::fuzz {

// A folder that goes away with all that is in it.
struct Scratch {
  Scratch() {
    std::string pattern = std::filesystem::temp_directory_path() / "gputap-test-XXXXXX";
    path = mkdtemp(pattern.data());
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::filesystem::path path;
};

}  // namespace gputap::fuzz
