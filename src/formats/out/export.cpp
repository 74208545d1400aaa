#include "formats/out/export.h"

#include "formats/flat_tables.h"

namespace gputap::formats {

void Export::leave_out(const analysis::Event& event) { ++left_out[flat_row(event).table.name]; }

Sink& Export::open(uint32_t process, std::string_view kind, const std::string& name) {
  if (!rocprof.path_of) return out.open(name);
  const std::string path = rocprof.path_of(timeline.run().process(std::max(process, 1U)).pid, kind);
  return out.open(path.empty() ? "/dev/null" : path);
}

std::span<const ExportFormat> export_formats() {
  using enum ExportFormat::Shape;
  static const std::vector<ExportFormat> formats{
      {"perfetto", kFile, write_perfetto, {".pftrace", ".perfetto-trace", ".pftrace.gz"}},
      {"chrome", kEither, write_chrome, {".json", ".json.gz"}},
      {"csv", kFolder, write_csv, {}},
      {"sqlite", kFile, write_sqlite, {".db", ".sqlite", ".sqlite3"}},
      {"rocprof-v1", kFolder, write_rocprof_v1, {}},
      {"rocprof-v2", kFolder, write_rocprof_v2, {}},
      {"rocprof-v2-legacy", kFolder, write_rocprof_v2_legacy, {}},
      {"rocprof-v3", kFolder, write_rocprof_v3, {}},
      {"att", kFolder, write_att, {}},
      {"gputap", kFile, write_gputap, {store::kExtension}},
  };
  return formats;
}

}  // namespace gputap::formats
