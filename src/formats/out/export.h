// The formats that gputap writes. docs/export.md describes each.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/timeline.h"
#include "formats/out/staging.h"

namespace gputap::formats {

struct Export {
  // Counts an event that the format has no place for.
  void leave_out(const analysis::Event& event);

  analysis::Timeline& timeline;
  Staging& out;
  // By the name of their table.
  std::map<std::string_view, uint64_t> left_out;
};

struct ExportFormat {
  enum class Shape : uint8_t { kFile, kFolder, kEither };

  std::string_view name;
  Shape shape{};
  void (*write)(Export&) = nullptr;
  // Of the names that imply it.
  std::vector<std::string_view> endings;
};

std::span<const ExportFormat> export_formats();

void write_perfetto(Export& job);
void write_chrome(Export& job);
void write_csv(Export& job);
void write_sqlite(Export& job);
void write_rocprof_v1(Export& job);
void write_rocprof_v2(Export& job);
void write_rocprof_v2_legacy(Export& job);
void write_rocprof_v3(Export& job);
void write_gputap(Export& job);

}  // namespace gputap::formats
