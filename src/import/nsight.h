// Nsight Systems' files.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/progress.h"
#include "base/sqlite/sqlite.h"
#include "import/rows.h"
#include "import/trace_builder.h"

namespace gputap::formats {

bool is_nsight_database(const Database& database);
void import_nsight_database(const Database& database, TraceBuilder& trace, const Progress& progress);

// Of `nsys stats`: the report cuda_gpu_trace, once called gputrace, and those that hold only totals.
bool is_nsight_trace_header(const std::vector<std::string>& cells);
bool is_nsight_summary_header(const std::vector<std::string>& cells);
void import_nsight_csv(Rows& rows, TraceBuilder& trace);

// The SQLite export of an .nsys-rep, which only the user's own nsys can make. It lasts as long as this
// object.
class NsightExport {
 public:
  // Throws with the command to run, where there is no nsys or it fails.
  explicit NsightExport(const std::filesystem::path& report);
  NsightExport(const NsightExport&) = delete;
  NsightExport& operator=(const NsightExport&) = delete;
  ~NsightExport();

  std::filesystem::path path() const { return folder_ / "export.sqlite"; }

 private:
  std::filesystem::path folder_;
};

}  // namespace gputap::formats
