#include "import/import.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/system.h"
#include "base/whole_file.h"
#include "import/csv_rows.h"
#include "import/impossible_times.h"
#include "import/kineto.h"
#include "import/legacy_autograd.h"
#include "import/nsight.h"
#include "import/own_tables.h"
#include "import/passes.h"
#include "import/proton.h"
#include "import/rocprof_databases.h"
#include "import/rocprof_json.h"
#include "import/rocprof_v3_json.h"
#include "import/rpd.h"
#include "import/sql_rows.h"
#include "import/thread_traces.h"
#include "import/xla.h"
#include "waves/redecode.h"

namespace gputap::formats {
namespace {

namespace fs = std::filesystem;
using Format = Source::Format;
using Passes = std::vector<Pass>;

// What rocprof's files of one run share: 411 in 411_kernel_trace.csv and hip_api_trace_411.csv.
std::string run_name(const fs::path& path) {
  std::string name = (path.extension() == ".gz" ? path.stem().stem() : path.stem()).string();
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  for (const std::string_view kind :
       {"kernel_trace", "counter_collection", "agent_info", "memory_copy_trace", "memory_allocation_trace",
        "marker_api_trace", "hip_api_trace", "hsa_api_trace", "rccl_api_trace", "rocdecode_api_trace",
        "rocjpeg_api_trace", "hcc_ops_trace", "async_copy_trace", "roctx_trace", "results"}) {
    if (const size_t at = name.rfind(kind); at != std::string::npos) {
      name.erase(at, kind.size());
      break;
    }
  }
  return name.erase(name.find_last_not_of('_') + 1).erase(0, name.find_first_not_of('_'));
}

std::vector<Passes> group_by_run(std::span<const Source> sources) {
  std::vector<Pass> passes;
  std::map<std::tuple<fs::path, int, std::string>, size_t> places;
  for (const Source& source : sources) {
    if (source.is_thread_trace()) continue;
    size_t place = passes.size();
    if (source.is_trace() && (source.generation != 0 || source.format == Format::kOwnCsv)) {
      // rocprofv2's legacy files have the first generation's columns.
      const int family = source.generation == 2 ? 1 : source.generation;
      const fs::path folder = source.folder();
      place =
          places.try_emplace({folder, family, family != 0 ? run_name(source.path) : ""}, place).first->second;
    }
    if (place == passes.size()) passes.emplace_back();
    passes[place].push_back(&source);
  }
  for (Pass& pass : passes)
    std::ranges::stable_sort(pass, {},
                             [](const Source* source) { return std::pair(source->format, source->content); });
  std::vector<Passes> runs = group_passes(passes);
  for (Pass& dispatch : group_thread_traces(sources)) runs.push_back({std::move(dispatch)});
  return runs;
}

// A format whose runs are one file each.
struct WholeFormat {
  Format format;
  std::string_view name;
  Backend (*import)(const std::string& path, TraceBuilder& trace, const Progress& progress);
};

// Null for the others.
const WholeFormat* whole_format(Format format) {
  using Path = const std::string&;
  static constexpr auto kFormats = std::to_array<WholeFormat>({
      {Format::kNsightDatabase, "nsys",
       [](Path path, TraceBuilder& trace, const Progress& progress) {
         import_nsight_database(Database::inspect(path), trace, progress);
         return Backend::kCuda;
       }},
      {Format::kNsightCsv, "nsys-csv",
       [](Path path, TraceBuilder& trace, const Progress& progress) {
         CsvRows rows(path, is_nsight_trace_header, progress);
         import_nsight_csv(rows, trace);
         return Backend::kCuda;
       }},
      {Format::kXplane, "xla", import_xplane},
      {Format::kXlaJson, "xla", import_xla_json},
      {Format::kRpd, "rpd",
       [](Path path, TraceBuilder& trace, const Progress&) {
         return import_rpd(Database::inspect(path), trace);
       }},
      {Format::kProton, "proton",
       [](Path path, TraceBuilder& trace, const Progress&) { return import_proton(path, trace); }},
      {Format::kLegacyAutograd, "autograd",
       [](Path path, TraceBuilder& trace, const Progress& progress) {
         import_legacy_autograd(path, trace, progress);
         return Backend::kCuda;
       }},
  });
  const auto* found = std::ranges::find(kFormats, format, &WholeFormat::format);
  return found != kFormats.end() ? found : nullptr;
}

class RunImporter {
 public:
  RunImporter(const Passes& passes, TraceBuilder& trace, const Progress& progress)
      : passes_(passes), progress_(progress), trace_(trace), rocprof_(trace, may_repeat_kernels()) {}

  void run() {
    for (const Pass& pass : passes_) {
      if (&pass != passes_.data()) rocprof_.start_later_pass();
      import(pass);
    }
    rocprof_.finish();

    const Source& first = *passes_[0][0];
    // Only the name of the file tells rocprofv2's process, and that of rocprofv3's kernels.
    const std::string name = run_name(first.path);
    if (first.generation != 0 && trace_.process(1).pid == 0 && name.size() < 8 &&
        std::ranges::all_of(name, [](char letter) { return letter >= '0' && letter <= '9'; }))
      trace_.process_of(static_cast<uint32_t>(std::strtoul(name.c_str(), nullptr, 10)));
    trace_.finish(format_name(), backend_);
  }

 private:
  bool may_repeat_kernels() const {
    const auto has_kernels = [](const Source* source) {
      return source->format != Format::kRocprofCsv || source->content == Content::kKernels ||
             source->content == Content::kCounters;
    };
    return passes_.size() > 1 || passes_[0][0]->format != Format::kRocprofCsv ||
           std::ranges::count_if(passes_[0], has_kernels) > 1;
  }

  std::string_view format_name() const {
    const Source& first = *passes_[0][0];
    if (first.is_export) return "";
    if (const WholeFormat* whole = whole_format(first.format)) return whole->name;
    if (first.format == Format::kRocpd) return "rocpd";
    return std::array{"kineto", "rocprof-v1", "rocprof-v2", "rocprof-v3"}.at(
        static_cast<size_t>(first.generation));
  }

  void import(const Pass& pass) {
    const Source* previous = nullptr;
    for (const Source* source : pass) {
      if (previous == nullptr || previous->format != source->format || previous->content != source->content)
        rocprof_.start_tier(source->path.filename());
      try {
        import(*(previous = source));
      } catch (const std::runtime_error& error) {
        throw std::runtime_error(fmt::format("cannot import {}: {}", source->path.string(), error.what()));
      }
    }
  }

  void import(const Source& source) {
    const std::string path = source.path;
    trace_.start_file(path);
    if (const WholeFormat* whole = whole_format(source.format)) {
      backend_ =
          whole->import(source.converted.empty() ? path : source.converted.string(), trace_, progress_);
      return;
    }
    if (source.format == Format::kRocprofCsv || source.format == Format::kOwnCsv) {
      CsvRows rows(path, is_known_header, progress_);
      const FlatTable* table = own_table_with(rows.header());
      return table != nullptr ? import_own_table(*table, rows, trace_) : rocprof_.add_table(rows);
    }
    if (source.format == Format::kRocprofJson) return import_rocprof_json(path, rocprof_, progress_);
    if (source.format == Format::kRocprofV3Json) return import_rocprof_v3_json(path, rocprof_, progress_);
    if (source.format == Format::kKineto || source.format == Format::kOtherJson) {
      backend_ = import_kineto(path, trace_, progress_);
      return;
    }
    const Database database = Database::inspect(path);
    if (source.format == Format::kRocpd) return import_rocpd(database, rocprof_);
    if (source.format == Format::kRocprofDatabase)
      return import_rocprof_database(database, source.path.filename(), rocprof_);
    for (const FlatTable& table : flat_tables()) {
      if (!database.has_table(table.name)) continue;
      SqlRows rows(database, table.name);
      import_own_table(table, rows, trace_);
    }
  }

  const Passes& passes_;
  const Progress& progress_;
  TraceBuilder& trace_;
  RocprofRun rocprof_;
  Backend backend_ = Backend::kHsa;
};

store::TraceFile import_dispatch(const Pass& sources) {
  UniqueFd file = temporary_file();
  try {
    import_thread_trace(sources, file.duplicate());
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("cannot import {}: {}", sources[0]->path.string(), error.what()));
  }
  return {std::move(file), sources[0]->path};
}

// Sets `offset_ns` to what it added to the times.
store::TraceFile import_run(const Passes& passes, const ImpossibleTimes& impossible, uint64_t& offset_ns,
                            const Progress& progress) {
  for (offset_ns = 0;; offset_ns = kSecond) {
    UniqueFd file = temporary_file();
    TraceBuilder trace(file.duplicate(), offset_ns, impossible);
    try {
      RunImporter(passes, trace, progress).run();
    } catch (const StartsAtZero&) {
      continue;
    }
    return {std::move(file), trace.cut_file().value_or(passes[0][0]->path)};
  }
}

store::TraceFile open_run(const Passes& passes, const Progress& progress) {
  const Source& first = *passes[0][0];
  if (!first.why_not.empty())
    throw std::runtime_error(fmt::format("{} {}", first.path.string(), first.why_not));
  // A trace whose first bytes are damaged is of no known format, and still opens.
  if (first.format == Format::kGputap || first.format == Format::kUnknown)
    return waves::with_thread_traces_decoded(store::TraceFile(first.path));
  if (first.is_thread_trace()) return import_dispatch(passes[0]);
  if (first.format == Format::kNsightReport) {
    const NsightExport converted(first.path);
    const Source database{
        .path = first.path, .format = Format::kNsightDatabase, .converted = converted.path()};
    return open_run({{&database}}, progress);
  }
  uint64_t offset_ns = 0;
  store::TraceFile trace = import_run(passes, {}, offset_ns, progress);
  if (first.is_export) return trace;
  // Only all the events together show which are impossible, so a file that has any is read twice.
  const ImpossibleTimes impossible = find_impossible_times(trace, offset_ns);
  return impossible.empty() ? std::move(trace) : import_run(passes, impossible, offset_ns, progress);
}

}  // namespace

std::vector<store::TraceFile> open_sources(std::span<const Source> sources, const Progress& progress) {
  const std::vector<Passes> runs = group_by_run(sources);
  std::vector<store::TraceFile> files;
  const Progress overall = [&](double done) {
    if (progress) progress((static_cast<double>(files.size()) + done) / static_cast<double>(runs.size()));
  };
  for (const Passes& run : runs) files.push_back(open_run(run, overall));
  return files;
}

}  // namespace gputap::formats
