#include "export/rocpd_schema.h"

#include <fmt/core.h>

#include <array>

#include "base/words.h"

namespace gputap::formats {
namespace {

// After `id` and `guid`. Columns hold integers, unless a sign follows: $ for text, # for JSON, % for reals.
constexpr auto kRocpdTables = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"metadata", "tag$ value$"},
    {"string", "string$"},
    {"info_node", "hash machine_id$ system_name$ hostname$ release$ version$ hardware_name$ domain_name$"},
    {"info_process", "nid ppid pid init fini start end command$ environment# extdata#"},
    {"info_thread", "nid ppid pid tid name$ start end extdata#"},
    {"info_agent",
     "nid pid type$ absolute_index logical_index type_index uuid name$ model_name$ vendor_name$ "
     "product_name$ user_name$ extdata#"},
    {"info_queue", "nid pid name$ extdata#"},
    {"info_stream", "nid pid name$ extdata#"},
    {"info_pmc",
     "nid pid agent_id target_arch$ event_code instance_id name$ symbol$ description$ long_description$ "
     "component$ units$ value_type$ block$ expression$ is_constant is_derived extdata#"},
    {"info_code_object", "nid pid agent_id uri$ load_base load_size load_delta storage_type$ extdata#"},
    {"info_kernel_symbol",
     "nid pid code_object_id kernel_name$ display_name$ kernel_object kernarg_segment_size "
     "kernarg_segment_alignment group_segment_size private_segment_size sgpr_count arch_vgpr_count "
     "accum_vgpr_count extdata#"},
    {"track", "nid pid tid name_id extdata#"},
    {"event", "category_id stack_id parent_stack_id correlation_id call_stack# line_info# extdata#"},
    {"arg", "event_id position type$ name$ value$ extdata#"},
    {"pmc_event", "event_id pmc_id value% extdata#"},
    {"region", "nid pid tid start end name_id event_id extdata#"},
    {"sample", "track_id timestamp event_id extdata#"},
    {"kernel_dispatch",
     "nid pid tid agent_id kernel_id dispatch_id queue_id stream_id start end private_segment_size "
     "group_segment_size workgroup_size_x workgroup_size_y workgroup_size_z grid_size_x grid_size_y "
     "grid_size_z region_name_id event_id extdata#"},
    {"memory_copy",
     "nid pid tid start end name_id dst_agent_id dst_address src_agent_id src_address size queue_id "
     "stream_id region_name_id event_id extdata#"},
    {"memory_allocate",
     "nid pid tid agent_id type$ level$ start end address size queue_id stream_id event_id extdata#"},
});

std::string column_definition(std::string_view column) {
  const std::string_view type = column.ends_with('$')   ? "TEXT"
                                : column.ends_with('#') ? "JSONB NOT NULL DEFAULT '{}'"
                                : column.ends_with('%') ? "REAL"
                                                        : "INTEGER";
  return fmt::format(", \"{}\" {}", column.substr(0, column.find_first_of("$#%")), type);
}

std::string text_at(std::string_view id) {
  return fmt::format("(select string from rocpd_string where id = {})", id);
}

std::string agent_columns(std::string_view row, std::string_view prefix) {
  return fmt::format(
      "{0}.absolute_index {1}agent_abs_index, {0}.logical_index {1}agent_log_index, {0}.type_index "
      "{1}agent_type_index, {0}.type {1}agent_type",
      row, prefix);
}

// In these files, the ids of processes and threads are their pids and tids.
std::string view_of_events(std::string_view table, std::string_view columns, std::string_view joins) {
  return fmt::format(
      "select r.id, r.guid, {} category, r.nid, r.pid, r.tid, r.start, r.\"end\", r.\"end\" - r.start "
      "duration, r.event_id, e.stack_id, e.parent_stack_id, e.correlation_id corr_id, e.extdata, {} from "
      "rocpd_{} r join rocpd_event e on e.id = r.event_id {}",
      text_at("e.category_id"), columns, table, joins);
}

std::string view_of_totals(std::string_view rows) {
  return fmt::format(
      "select name, count(*) total_calls, sum(duration) / 1e3 total_duration, avg(duration) / 1e3 average, "
      "sum(duration) * 100.0 / (select sum(duration) from {0}) percentage from {0} group by name order by "
      "total_duration desc",
      rows);
}

// Those that people query. They are for this one file: AMD's tools make their own over several.
void create_views(const Database& database) {
  const auto create = [&](std::string_view name, std::string_view query) {
    database.execute(fmt::format("create view {} as {}", name, query));
  };
  constexpr std::string_view kQueues = "r.queue_id, r.stream_id";
  constexpr std::string_view kAgent = "left join rocpd_info_agent a on a.id = r.agent_id";
  create("processes",
         "select p.*, n.hostname from rocpd_info_process p join rocpd_info_node n on n.id = p.nid");
  create("threads", "select * from rocpd_info_thread");
  create("kernel_symbols", "select * from rocpd_info_kernel_symbol");
  create("pmc_info", "select * from rocpd_info_pmc");
  create("regions", view_of_events("region", text_at("r.name_id") + " name", ""));
  create("regions_and_samples", "select * from regions");
  create("kernels",
         view_of_events(
             "kernel_dispatch",
             fmt::format("{} region, s.display_name name, {}, r.kernel_id, r.dispatch_id, {}, r.grid_size_x "
                         "grid_x, r.grid_size_y grid_y, r.grid_size_z grid_z, r.workgroup_size_x "
                         "workgroup_x, r.workgroup_size_y workgroup_y, r.workgroup_size_z workgroup_z, "
                         "r.group_segment_size lds_size, r.private_segment_size scratch_size, "
                         "s.arch_vgpr_count vgpr_count, s.accum_vgpr_count, s.sgpr_count",
                         text_at("r.region_name_id"), agent_columns("a", ""), kQueues),
             fmt::format("join rocpd_info_kernel_symbol s on s.id = r.kernel_id {}", kAgent)));
  create("memory_copies",
         view_of_events("memory_copy",
                        fmt::format("{} name, r.size, {}, {}, {}", text_at("r.name_id"), kQueues,
                                    agent_columns("d", "dst_"), agent_columns("s", "src_")),
                        "join rocpd_info_agent d on d.id = r.dst_agent_id join rocpd_info_agent s on s.id = "
                        "r.src_agent_id"));
  create("memory_allocations",
         view_of_events("memory_allocate", "r.type, r.level, r.address, r.size, " + agent_columns("a", ""),
                        kAgent));
  constexpr std::string_view kValues =
      "from kernels k join rocpd_pmc_event v on v.event_id = k.event_id join rocpd_info_pmc i on i.id = "
      "v.pmc_id";
  create("pmc_events",
         fmt::format("select k.*, v.pmc_id, i.name counter_name, v.value counter_value {}", kValues));
  create("counters_collection",
         fmt::format("select k.*, k.name kernel_name, k.region kernel_region, grid_x * grid_y * grid_z "
                     "grid_size, workgroup_x * workgroup_y * workgroup_z workgroup_size, lds_size "
                     "lds_block_size, i.id counter_id, i.name counter_name, i.description, v.value {}",
                     kValues));
  create("top_kernels", view_of_totals("kernels"));
  create("top", view_of_totals("(select name, duration from kernels union all select name, duration from "
                               "memory_copies union all select name, duration from regions)"));
}

}  // namespace

std::string create_rocpd(const Database& database, std::string_view guid) {
  std::string ending = fmt::format("_{}", guid);
  std::ranges::replace(ending, '-', '_');
  for (const auto& [table, columns] : kRocpdTables) {
    std::string definitions =
        table != "metadata" ? fmt::format(", guid TEXT NOT NULL DEFAULT '{}'", guid) : "";
    for (const std::string_view column : split(columns, " ")) definitions += column_definition(column);
    database.execute(
        fmt::format("create table rocpd_{}{} (id INTEGER PRIMARY KEY{})", table, ending, definitions));
    database.execute(fmt::format("create view rocpd_{0} as select * from rocpd_{0}{1}", table, ending));
  }
  database.execute(
      fmt::format("insert into rocpd_metadata{0} (tag, value) values ('schema_version', '3'), ('uuid', "
                  "'{0}'), ('guid', '{1}')",
                  ending, guid));
  create_views(database);
  return ending;
}

}  // namespace gputap::formats
