#pragma once

#include <fmt/core.h>

#include <set>
#include <string>

#include "schema/records.h"

namespace gputap::formats {

// For formats with files for each process. A pid comes again after exec, and on another host.
class UniqueNames {
 public:
  std::string claim(const std::string& wanted, const Process& process) {
    return taken_.insert(wanted).second ? wanted : fmt::format("{}-{}", wanted, process.process);
  }

 private:
  std::set<std::string> taken_;
};

}  // namespace gputap::formats
