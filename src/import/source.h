// Tells what a file is by its contents, whatever its name. Only thread traces need theirs.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "import/rocprof_columns.h"

namespace gputap::formats {

struct Source {
  // Of one run's files, those of an earlier format tell more.
  enum class Format : uint8_t {
    kGputap,
    kKineto,
    kRocprofV3Json,
    kRocpd,
    kRocprofJson,
    kRocprofDatabase,
    kRocprofCsv,
    kNsightDatabase,
    kNsightCsv,
    // Only nsys can read it.
    kNsightReport,
    kXplane,
    kXlaJson,
    kRpd,
    kProton,
    kLegacyAutograd,
    kOwnDatabase,
    kOwnCsv,
    kThreadTrace,
    // The occupancy.json of rocprofv3's ui_output folder, which stands for all of it.
    kDecodedThreadTrace,
    // A profiler's file that cannot be imported. `why_not` says what it is, and what is needed.
    kUnusable,
    // JSON whose start shows no trace.
    kOtherJson,
    kUnknown,
  };

  bool is_trace() const { return format < Format::kUnusable; }
  std::filesystem::path folder() const { return absolute(path).lexically_normal().parent_path(); }
  bool is_thread_trace() const {
    return format == Format::kThreadTrace || format == Format::kDecodedThreadTrace;
  }

  std::filesystem::path path;
  Format format = Format::kUnknown;
  // Of rocprof's files.
  int generation = 0;
  Content content{};
  // `gputap export` wrote it.
  bool is_export = false;
  // It lies beside a run's events and adds nothing to them, as statistics do.
  bool is_companion = false;
  std::string why_not;
  // What is read in its place.
  std::filesystem::path converted;
};

Source identify(const std::filesystem::path& path);

// Takes out what another of them tells better, as an .xplane.pb does the JSON beside it.
void drop_lesser_forms(std::vector<Source>& sources);

// Whether a row of CSV is the header of a table that can be imported or explained.
bool is_known_header(const std::vector<std::string>& cells);

}  // namespace gputap::formats
