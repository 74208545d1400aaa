#include "export/export.h"

#include <fmt/core.h>

#include "export/earlier_files.h"
#include "tables/flat_row.h"

namespace gputap::formats {
namespace {

// `layout` has {0} for the pid or rank, which UniqueNames may have lengthened, and {1} for the kind.
std::vector<std::string> patterns_for(std::string_view layout, const std::vector<std::string_view>& kinds) {
  std::vector<std::string> patterns;
  for (const std::string& number : {std::string(kAnyNumber), fmt::format("{0}-{0}", kAnyNumber)}) {
    for (const std::string_view kind : kinds)
      patterns.push_back(fmt::format(fmt::runtime(layout), number, kind));
  }
  return patterns;
}

}  // namespace

std::vector<std::string_view> rocprof_kinds(int generation) {
  if (generation == 1)
    return {"csv",           "json",          "db", "sysinfo.txt", "stats.csv", "hip_stats.csv",
            "hsa_stats.csv", "copy_stats.csv"};
  if (generation == 2)
    return {"results", "hip_api_trace", "hsa_api_trace", "hcc_ops_trace", "async_copy_trace", "roctx_trace"};
  return {"agent_info",       "counter_collection",      "domain_stats",           "kernel_trace",
          "kernel_stats",     "memory_copy_trace",       "memory_copy_stats",      "hip_api_trace",
          "hip_api_stats",    "hsa_api_trace",           "hsa_api_stats",          "marker_api_trace",
          "marker_api_stats", "memory_allocation_trace", "memory_allocation_stats"};
}

void Export::leave_out(const Event& event) { ++left_out[flat_row(event).table.name]; }

Sink& Export::open(uint32_t process, std::string_view kind, const std::string& name) {
  if (!rocprof.path_of) return out.open(name);
  // A file for all processes is named after the first, and a program that used no runtime leaves none.
  const trace::Trace& trace = events.trace();
  const uint32_t owner = process == 0 && trace.processes().size() > 1 ? 1 : process;
  const std::string path = rocprof.path_of(trace.process(owner).pid, kind);
  return out.open(path.empty() ? "/dev/null" : path);
}

std::string Export::reserve(uint32_t process, std::string_view kind, const std::string& name) {
  const std::string path =
      rocprof.path_of ? rocprof.path_of(events.trace().process(process).pid, kind) : name;
  return path.empty() ? path : out.reserve(path).string();
}

std::span<const ExportFormat> export_formats() {
  using enum ExportFormat::Shape;
  static const std::vector<ExportFormat> formats{
      {"perfetto", kFile, write_perfetto, {".pftrace", ".perfetto-trace", ".pftrace.gz"}},
      {"chrome",
       kEither,
       write_chrome,
       {".json", ".json.gz"},
       patterns_for("{1}-{0}.json", {"rank", "process"})},
      {"csv", kFolder, write_csv, {}},
      {"sqlite", kFile, write_sqlite, {".db", ".sqlite", ".sqlite3"}},
      {"rocprof-v1", kFolder, write_rocprof_v1, {}, {"results.db", "results.sysinfo.txt"}},
      {"rocprof-v2", kFolder, write_rocprof_v2, {}, patterns_for("{1}_{0}.csv", rocprof_kinds(2))},
      {"rocprof-v2-legacy",
       kFolder,
       write_rocprof_v2_legacy,
       {},
       patterns_for("{1}_{0}.csv", rocprof_kinds(2))},
      {"rocprof-v3", kFolder, write_rocprof_v3, {}, patterns_for("{0}_{1}.csv", rocprof_kinds(3))},
      {"rocprof-v3-json", kFolder, write_rocprof_v3_json, {}, patterns_for("{0}_{1}", {"results.json"})},
      {"rocpd", kFolder, write_rocpd, {}, patterns_for("{0}_{1}", {"results.db"})},
      {"att",
       kFolder,
       write_att,
       {},
       {fmt::format("{}_{}_shader_engine_{}.att", kAnyNumber, kAnyText, kAnyText),
        fmt::format("{}{}_code_object_id_{}.out", kAnyNumber, kAnyText, kAnyText),
        fmt::format("{0}stats_ui_output_{0}.csv", kAnyText)}},
      {"gputap", kFile, write_gputap, {store::kExtension}},
  };
  return formats;
}

}  // namespace gputap::formats
