// Tells what a file is by its contents, whatever its name.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "formats/in/rocprof_columns.h"

namespace gputap::formats {

struct Source {
  // Of one run's files, those of an earlier format tell more.
  enum class Format : uint8_t {
    kGputap,
    kKineto,
    kRocpd,
    kRocprofJson,
    kRocprofDatabase,
    kRocprofCsv,
    kOwnDatabase,
    kOwnCsv,
    // A profiler's file that cannot be imported. `why_not` says what it is, and what is needed.
    kUnusable,
    // JSON whose start shows no trace.
    kOtherJson,
    kUnknown,
  };

  bool is_trace() const { return format < Format::kUnusable; }

  std::filesystem::path path;
  Format format = Format::kUnknown;
  // Of rocprof's files.
  int generation = 0;
  Content content{};
  // `gputap export` wrote it.
  bool is_export = false;
  std::string why_not;
};

Source identify(const std::filesystem::path& path);

// Whether a row of CSV is the header of a table that can be imported or explained.
bool is_known_header(const std::vector<std::string>& cells);

}  // namespace gputap::formats
