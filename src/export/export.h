// The formats that gputap writes. docs/export.md describes each.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "export/event_stream.h"
#include "export/rocprof_v3_options.h"
#include "export/staging.h"

namespace gputap::formats {

// What standing in for a rocprof changes.
struct RocprofStyle {
  // The path for a process's file of that kind. Empty for a file that is not wanted.
  std::function<std::string(uint32_t pid, std::string_view kind)> path_of;
  bool has_times = true;
  // rocprof then rewrites its table from its database, with quoted names and a further column.
  bool has_statistics = true;
  // As rocprofv2 does.
  bool names_thread_traces_by_kernel = false;
  V3Options v3;
};

struct Export {
  // Counts an event that the format has no place for.
  void leave_out(const Event& event);

  // `name` is the file's own, where no rocprof is stood in for. Process 0 is the first.
  Sink& open(uint32_t process, std::string_view kind, const std::string& name);

  // The same for a writer that needs the file itself. Empty for one that is not wanted.
  std::string reserve(uint32_t process, std::string_view kind, const std::string& name);

  EventStream& events;
  Staging& out;
  // By the name of their table.
  std::map<std::string_view, uint64_t> left_out;
  RocprofStyle rocprof;
};

struct ExportFormat {
  enum class Shape : uint8_t { kFile, kFolder, kEither };

  std::string_view name;
  Shape shape{};
  void (*write)(Export&) = nullptr;
  // Of the names that imply it.
  std::vector<std::string_view> endings;
  // Of the files in a folder that one export may write and the next not. earlier_files.h has their signs.
  std::vector<std::string> patterns;
};

std::span<const ExportFormat> export_formats();

// What that rocprof's files are called after, apart from Perfetto's and a thread trace's.
std::vector<std::string_view> rocprof_kinds(int generation);

void write_perfetto(Export& job);
void write_chrome(Export& job);
void write_csv(Export& job);
void write_sqlite(Export& job);
void write_rocprof_v1(Export& job);
void write_rocprof_v2(Export& job);
void write_rocprof_v2_legacy(Export& job);
void write_rocprof_v3(Export& job);
void write_rocprof_v3_json(Export& job);
void write_rocpd(Export& job);
// These two are for standing in only.
void write_rocprof_v3_config(Export& job);
void write_rocprof_v3_summaries(Export& job);
void write_att(Export& job);
void write_gputap(Export& job);

}  // namespace gputap::formats
