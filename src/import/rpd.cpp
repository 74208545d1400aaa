#include "import/rpd.h"

#include "import/kineto_names.h"
#include "import/launch_shape.h"
#include "import/sql_cells.h"

namespace gputap::formats {
namespace {

class RpdImporter {
 public:
  RpdImporter(const Database& database, TraceBuilder& trace) : database_(database), trace_(trace) {
    // It traces CUDA too.
    if (database.prepare("select 1 from rocpd_string where string in ('cudaLaunchKernel', 'cuLaunchKernel')")
            .step())
      backend = Backend::kCuda;
  }

  // The view hides where a release keeps the arguments.
  void add_calls() {
    for_each_in_table<7>(
        database_, "api", "id pid tid start end apiName args", trace_, [&](const auto& cells) {
          const auto& [id, pid, thread, start, end, function, arguments] = cells;
          const std::string_view name = function.text();
          if (name.ends_with("::writeRows") || name.ends_with("_activity_callback") ||
              name.starts_with("rpd_"))
            return trace_.leave_out("the tracer's own work");
          const auto fill = [&](auto record, std::string_view title) {
            trace_.set_times(record, title, cells[3].whole(), cells[4].whole());
            record.process = trace_.process_of(cells[1].bits32());
            record.thread = cells[2].bits32();
            record.name = trace_.intern(title);
            return record;
          };
          if (name.starts_with("hip") || name.starts_with("hsa_") || name.starts_with("cu"))
            return trace_.add(fill(Call{.correlation = id.bits(), .backend = backend}, name));
          const std::string_view title = name == "UserMarker" ? arguments.text() : name;
          if (title.starts_with("aten::") && !contains(title, ","))
            return trace_.add(fill(Operator{.id = id.bits()}, title));
          trace_.add(fill(Range{.kind = start.whole() == end.whole() ? RangeKind::kMark : RangeKind::kNested},
                          title));
        });
  }

  void add_work() {
    const auto joined = [&](const std::string& table, const char* alias, std::string_view columns) {
      if (database_.has_table(table))
        return fmt::format(" left join {0} {1} on {1}.api_ptr_id = a.id", table, alias);
      std::string nulls;
      for (const std::string_view column : split(columns, " "))
        nulls += fmt::format("{}null {}", nulls.empty() ? "" : ", ", column);
      return fmt::format(" left join (select {}) {}", nulls, alias);
    };
    const std::string query =
        "select o.start, o.\"end\", o.gpuId, o.queueId, a.id, a.pid, t.string, coalesce(nullif(d.string, "
        "''), n.string), "
        "coalesce(nullif(c.size, ''), c.width * c.height), f.string, k.gridX, k.gridY, k.gridZ, "
        "k.workgroupX, k.workgroupY, k.workgroupZ "
        "from rocpd_op o left join (select op_id, min(api_id) api_id from rocpd_api_ops group by 1) j on "
        "j.op_id = o.id "
        "left join rocpd_api a on a.id = j.api_id" +
        joined("rocpd_kernelapi", "k", "gridX gridY gridZ workgroupX workgroupY workgroupZ kernelName_id") +
        joined("rocpd_copyapi", "c", "size width height") +
        " left join rocpd_string t on t.id = o.opType_id left join rocpd_string d on d.id = o.description_id "
        "left join rocpd_string n on n.id = k.kernelName_id left join rocpd_string f on f.id = a.apiName_id";
    for_each_selected<kColumns>(database_.prepare(query), "rocpd_op", trace_,
                                [&](const Cells& cells) { add(cells); });
  }

  Backend backend = Backend::kHsa;

 private:
  enum Column : uint8_t { kStart, kEnd, kGpu, kQueue, kCall, kPid, kType, kName, kBytes, kFunction, kGrid };
  static constexpr size_t kBlock = kGrid + 3;
  static constexpr size_t kColumns = kBlock + 3;
  using Cells = std::array<SqlCell, kColumns>;

  template <class Record>
  Record work(const Cells& cells) {
    Record record;
    trace_.set_times(record, cells[kName].text(), cells[kStart].whole(), cells[kEnd].whole());
    record.process = trace_.process_of(cells[kPid].bits32());
    record.backend = backend;
    record.agent = cells[kGpu].bits32();
    record.queue = cells[kQueue].bits32();
    record.correlation = cells[kCall].bits();
    if constexpr (requires { record.bytes; }) record.bytes = cells[kBytes].count();
    return record;
  }

  void add(const Cells& cells) {
    const std::string_view type = cells[kType].text();
    if (type.starts_with("Copy") || type.starts_with("Memcpy")) {
      auto copy = work<Copy>(cells);
      copy.direction = direction_in_kineto_name(type);
      return trace_.add(copy);
    }
    if (type.starts_with("Fill") || type.starts_with("Memset")) return trace_.add(work<Fill>(cells));
    if (type == "Marker" || type == "InternalMarker" || type == "Barrier")
      return trace_.add(work<Barrier>(cells));
    if (cells[kName].text().empty() && !contains(type, "Kernel") && type != "Task")
      return trace_.leave_out(type);
    auto kernel = work<Dispatch>(cells);
    kernel.id = ++kernels_;
    kernel.name = trace_.intern(cells[kName].text().empty() ? type : cells[kName].text());
    set_launch_shape(kernel, three_counts_at(cells, kGrid), three_counts_at(cells, kBlock));
    // These two count work-items, where the others count blocks.
    if (const std::string_view function = cells[kFunction].text();
        function == "hipExtModuleLaunchKernel" || function == "hipHccModuleLaunchKernel")
      std::tie(kernel.grid_x, kernel.grid_y, kernel.grid_z) =
          std::tuple(cells[kGrid].bits(), cells[kGrid + 1].bits(), cells[kGrid + 2].bits());
    trace_.add(kernel);
  }

  const Database& database_;
  TraceBuilder& trace_;
  uint64_t kernels_ = 0;
};

}  // namespace

bool is_rpd(const Database& database) {
  return database.has_table("rocpd_op") && database.has_table("rocpd_api");
}

Backend import_rpd(const Database& database, TraceBuilder& trace) {
  if (!database.has_table("api"))
    throw std::runtime_error("it lacks the view `api`, which `python -m rocpd.schema` makes");
  RpdImporter importer(database, trace);
  importer.add_calls();
  importer.add_work();
  return importer.backend;
}

}  // namespace gputap::formats
