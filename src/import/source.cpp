#include "import/source.h"

#include <fcntl.h>

#include <algorithm>
#include <map>

#include "base/whole_file.h"
#include "base/words.h"
#include "import/att_names.h"
#include "import/csv_rows.h"
#include "import/nsight.h"
#include "import/own_tables.h"
#include "import/rocprof_databases.h"
#include "import/rpd.h"
#include "import/xla.h"
#include "store/trace_file.h"
#include "waves/gfx9_tokens.h"

namespace gputap::formats {
namespace {

using Format = Source::Format;

constexpr size_t kHeadBytes = size_t{64} << 10;

Source unusable(std::string why_not) { return {.format = Format::kUnusable, .why_not = std::move(why_not)}; }

Source v3_companion(const std::string& what) {
  return {.format = Format::kUnusable,
          .generation = 3,
          .content = Content::kStatistics,
          .why_not = "holds only rocprofv3's " + what +
                     ", and no events. Give the *_trace.csv files or the *_results.json of the same run"};
}

Source identify_database(const std::string& path) {
  const Database database = Database::inspect(path);
  if (is_rocpd(database)) return {.format = Format::kRocpd, .generation = 3};
  if (is_rocprof_database(database)) return {.format = Format::kRocprofDatabase, .generation = 1};
  if (database.has_table("kernels") && database.has_table("run_end"))
    return {.format = Format::kOwnDatabase, .is_export = true};
  if (is_rpd(database)) return {.format = Format::kRpd};
  if (is_nsight_database(database)) return {.format = Format::kNsightDatabase};
  return {.why_not =
              "is an SQLite database, but not that of Nsight Systems, rocprof, rocmProfileData or gputap"};
}

Source identify_json(std::string head) {
  std::erase_if(
      head, [](char letter) { return letter == ' ' || letter == '\n' || letter == '\r' || letter == '\t'; });
  if (head.starts_with(R"({"rocprofiler-sdk-tool")")) {
    return contains(head, R"("build_spec":)") ? v3_companion("settings")
                                              : Source{.format = Format::kRocprofV3Json, .generation = 3};
  }
  if (contains(head, R"("gputap":{"origin_ns")")) return {.format = Format::kKineto, .is_export = true};
  if (contains(head, R"("highres-ticks")") ||
      (contains(head, R"("process_name")") &&
       (contains(head, R"("name":"/device:GPU:)") || contains(head, R"("name":"/host:CPU")"))))
    return {.format = Format::kXlaJson};
  if (head.starts_with('[') && contains(lower_case(head), R"("pid":"cpufunctions")"))
    return {.format = Format::kLegacyAutograd};
  if (head.starts_with(R"([{"children":[)") || head.starts_with(R"([{"frame":{)"))
    return {.format = Format::kProton};
  if (contains(head, R"("traceEvents":[{})") || contains(head, R"("BeginNs":)"))
    return {.format = Format::kRocprofJson, .generation = 1};
  const bool is_trace = contains(head, R"("traceEvents":)") || contains(head, R"("deviceProperties":)") ||
                        (head.starts_with('[') && contains(head, R"("ph":)"));
  return {.format = is_trace ? Format::kKineto : Format::kOtherJson};
}

bool is_headerless_row(const std::vector<std::string>& cells) {
  const auto is_number = [](const std::string& cell) {
    return !cell.empty() && cell[0] >= '0' && cell[0] <= '9';
  };
  const auto is_tag = [](std::string_view cell) {
    return cell.starts_with("KERNEL_DISPATCH") || cell.starts_with("MEMORY_COPY") ||
           cell.starts_with("HIP_") || cell.starts_with("HSA_") || cell.starts_with("MARKER_") ||
           cell.starts_with("ROCTX_");
  };
  const auto numbers = static_cast<size_t>(std::ranges::count_if(cells, is_number));
  return (numbers >= 12 && numbers < cells.size() && is_number(cells[0])) ||
         (numbers >= 2 && is_tag(cells[0]));
}

Source identify_csv(const std::string& path) {
  const CsvRows rows(path, is_known_header);
  if (rows.header().empty()) {
    if (CsvRows(path, is_headerless_row).header().empty()) return {};
    return unusable(
        "looks like rows of rocprof's CSV, but has no header line. The columns differ between releases, so "
        "put back "
        "the first line of the file that they came from, such as Index,KernelName,gpu-id,...");
  }
  if (own_table_with(rows.header()) != nullptr) return {.format = Format::kOwnCsv, .is_export = true};
  if (is_nsight_trace_header(rows.header())) return {.format = Format::kNsightCsv};
  if (is_nsight_summary_header(rows.header())) {
    return {.format = Format::kUnusable,
            .content = Content::kStatistics,
            .why_not =
                "is a report of `nsys stats` without the GPU's events. Give the .sqlite or .nsys-rep file, "
                "or the report cuda_gpu_trace"};
  }
  const RocprofLayout layout(rows.header());
  Source source{
      .format = Format::kRocprofCsv, .generation = layout.generation(), .content = layout.content()};
  if (source.content == Content::kStatistics) {
    source.why_not =
        std::string("holds only rocprof's statistics, a total for each name, and no events. Give the ") +
        (source.generation == 3 ? "*_trace.csv files or the *_results.db"
                                : "results.json, results.db or results.csv") +
        " of the same run";
  } else if (source.content == Content::kUnknown) {
    source.why_not =
        "has columns of rocprof's, but is no table that gputap reads. Kernels, calls and copies each "
        "need a name, a start and an end, such as Kernel_Name, Start_Timestamp and End_Timestamp";
  }
  if (!source.why_not.empty()) source.format = Format::kUnusable;
  return source;
}

// `name` is in lower case.
Source identify_by_head(const std::string& path, const std::string& name) {
  InputFile input(path);
  input.want(kHeadBytes);
  const std::string_view head = input.window().substr(0, kHeadBytes);
  if (head.starts_with("SQLite format 3") || head.starts_with("GPUTAP\r\n")) {
    return input.is_compressed() ? unusable("must be unpacked first, with gunzip") : identify_database(path);
  }
  if (name.ends_with(".qdstrm"))
    return unusable(
        "is a raw capture of Nsight Systems'. Open it there once, or run its QdstrmImporter, and give the "
        ".nsys-rep file");
  if (head.starts_with("NVIDIA Tegra Profiler Report") || name.ends_with(".nsys-rep") ||
      name.ends_with(".qdrep"))
    return {.format = Format::kNsightReport};
  if (is_xplane(head) || name.ends_with(".xplane.pb"))
    return input.is_compressed() ? unusable("must be unpacked first, with gunzip")
                                 : Source{.format = Format::kXplane};
  if (path.ends_with(".pftrace") || path.ends_with(".perfetto-trace"))
    return unusable("is in Perfetto's format, which gputap writes and does not read");
  if (trimmed(head).starts_with("ROCPROFV3 ") && contains(head, "SUMMARY:")) return v3_companion("summary");
  const size_t first = head.find_first_not_of(" \t\r\n");
  if (first != std::string_view::npos && (head[first] == '{' || head[first] == '[')) {
    Source json = identify_json(std::string(head));
    // A title above a table can start with a bracket too.
    Source csv = json.format == Format::kOtherJson ? identify_csv(path) : Source{};
    return csv.format != Format::kUnknown ? csv : json;
  }
  return identify_csv(path);
}

Source identify_contents(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return {};
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return {};
  if (store::has_trace_header(file.get())) return {.format = Format::kGputap};
  const std::string name = lower_case(std::filesystem::path(path).filename().string());
  if (name.ends_with(".att") || waves::is_gfx9_trace(read_at(file.get(), 0, 8)))
    return {.format = Format::kThreadTrace};
  if (name == "occupancy.json") return {.format = Format::kDecodedThreadTrace};
  if (name == "code.json" || name == "filenames.json" || engine_of_wave_file(name) ||
      name.starts_with("stats_ui_output"))
    return {.why_not = "is only a part of rocprofv3's decoded thread trace; give its ui_output folder"};
  return identify_by_head(path, name);
}

}  // namespace

bool is_known_header(const std::vector<std::string>& cells) {
  return cells.size() > 1 && (RocprofLayout(cells).is_recognised() || own_table_with(cells) != nullptr ||
                              is_nsight_trace_header(cells) || is_nsight_summary_header(cells));
}

void drop_lesser_forms(std::vector<Source>& sources) {
  // Empty for other profilers' files.
  const auto run_of = [](const Source& source) {
    std::string name = source.path.filename();
    if (source.format < Format::kNsightDatabase || source.format > Format::kXlaJson) return std::string();
    for (const char* ending :
         {".xplane.pb", ".trace.json", ".sqlite", ".nsys-rep", ".qdrep", "_cuda_gpu_trace", "_gputrace"})
      name.erase(std::min(name.rfind(ending), name.size()));
    return (source.folder() / name).string();
  };
  std::map<std::string, Format> best;
  for (const Source& source : sources) {
    Format& format = best.try_emplace(run_of(source), source.format).first->second;
    format = std::min(format, source.format);
  }
  std::erase_if(sources, [&](const Source& source) {
    return !run_of(source).empty() && best[run_of(source)] != source.format;
  });
}

Source identify(const std::filesystem::path& path) {
  Source source;
  try {
    source = identify_contents(path);
  } catch (const std::runtime_error& error) {
    source = unusable(std::string("cannot be read: ") + error.what());
  }
  source.path = path;
  // rocprof-compute describes its host in one, and lists the dispatches again in the other.
  const bool is_of_workload = path.filename() == "sysinfo.csv" || path.filename() == "pmc_dispatch_info.csv";
  source.is_companion = source.content == Content::kStatistics || (is_of_workload && !source.is_trace());
  return source;
}

}  // namespace gputap::formats
