#include "import/rocprof_databases.h"

#include <fmt/core.h>

#include <algorithm>

#include "import/rocprof_names.h"
#include "import/sql_rows.h"

namespace gputap::formats {
namespace {

// rocpd's real tables end in a UUID, and views give them their plain names. Ids are unique only within one
// `guid`, because databases can be merged. Each query names its columns as rocprofv3's CSV does.
std::string join(std::string_view table, std::string_view alias, std::string_view id) {
  return fmt::format(" left join rocpd_{0} {1} on {1}.id = {2} and {1}.guid = r.guid", table, alias, id);
}

std::string from(std::string_view table) {
  return fmt::format(" from rocpd_{} r", table) + join("event", "e", "r.event_id");
}

std::string owner(std::string_view row) {
  return join("info_process", "p", fmt::format("{}.pid", row)) +
         join("info_thread", "t", fmt::format("{}.tid", row));
}

// rocprofv3 keeps its own correlation id in `stack_id`. `correlation_id` is the application's.
constexpr std::string_view kCommon = "select p.pid Process_Id, t.tid Thread_Id, e.stack_id Correlation_Id, ";
constexpr std::string_view kTimes = "r.start Start_Timestamp, r.\"end\" End_Timestamp, ";
// A marker's row is named after the ROCTX function, and its message is in the event.
constexpr std::string_view kFunction =
    "c.string Domain, coalesce(case when c.string like 'MARKER_CORE%' and json_valid(e.extdata) then "
    "json_extract(e.extdata, '$.message') end, n.string) Function";

std::string kernel_query(std::string_view more_columns) {
  return fmt::format(
      "{}{}{}r.dispatch_id Dispatch_Id, a.logical_index Agent_Id, r.queue_id Queue_Id, "
      "coalesce(nullif(m.string, ''), nullif(k.display_name, ''), k.kernel_name) Kernel_Name, r.grid_size_x, "
      "r.grid_size_y, "
      "r.grid_size_z, r.workgroup_size_x, r.workgroup_size_y, r.workgroup_size_z, r.group_segment_size, "
      "r.private_segment_size, k.arch_vgpr_count VGPR_Count, k.accum_vgpr_count, k.sgpr_count{}{}{}{}{}",
      kCommon, kTimes, more_columns, from("kernel_dispatch"), owner("r"),
      join("info_agent", "a", "r.agent_id"), join("info_kernel_symbol", "k", "r.kernel_id"),
      join("string", "m", "r.region_name_id"));
}

void describe_processes(const Database& database, RocprofRun& run) {
  if (!database.has_table("rocpd_info_node")) return;
  Statement query = database.prepare(
      "select cast(r.pid as integer), cast(ifnull(r.ppid, 0) as integer), cast(ifnull(r.command, '') as "
      "text), cast(ifnull(n.hostname, '') as text) from rocpd_info_process r" +
      join("info_node", "n", "r.nid") + " where r.pid is not null");
  const auto number = [&](size_t column) {
    return static_cast<uint32_t>(query.value(column).as.signed_number);
  };
  const auto text = [&](size_t column) {
    const gputap_value_t value = query.value(column);
    return run.trace().intern(value.type == GPUTAP_VALUE_TEXT ? value.as.text : "");
  };
  while (query.step())
    run.describe_process({.pid = number(0), .parent_pid = number(1), .command = text(2), .host = text(3)});
}

}  // namespace

bool is_rocprof_database(const Database& database) {
  return database.has_table("KERN") || database.has_table("OPS") || database.has_table("HIP") ||
         database.has_table("HSA");
}

void import_rocprof_database(const Database& database, const std::string& name, RocprofRun& run) {
  // Until March 2021 the lane of the JSON stood for the process. Of two columns of one name, the later
  // counts.
  const auto import = [&](const char* table, Content content, const auto& lane) {
    if (!database.has_table(table)) return;
    const bool has_pid = std::ranges::count(SqlRows(database, table).header(), "pid") != 0;
    SqlRows rows(database, table,
                 fmt::format("select *, nullif({}, {}) pid from {}", has_pid ? "pid" : "null", lane, table));
    run.add_table(rows, content, Field::kCorrelation);
  };
  import("HIP", Content::kCalls, kRocprofHipLane);
  import("HSA", Content::kCalls, kRocprofHsaLane);
  import("rocTX", Content::kRanges, kRocprofMarkerLane);
  import("OPS", Content::kOperations, fmt::format("{} + \"dev-id\"", kRocprofFirstGpuLane));
  import("COPY", Content::kCopies, kRocprofCopyLane);
  // The profiler's kernels, which repeat the tracer's and have the counters.
  run.start_tier(name);
  if (!database.has_table("KERN")) return;
  SqlRows kernels(database, "KERN");
  run.add_table(kernels, Content::kKernels);
}

bool is_rocpd(const Database& database) { return database.has_table("rocpd_kernel_dispatch"); }

void import_rocpd(const Database& database, RocprofRun& run) {
  const auto import = [&](const std::string& table, Content content, const std::string& query) {
    if (!database.has_table(table)) return;
    SqlRows rows(database, table, query);
    run.add_table(rows, content);
  };
  const std::string category = join("string", "c", "e.category_id");
  describe_processes(database, run);
  import("rocpd_info_agent", Content::kAgents,
         "select absolute_index Node_Id, logical_index Logical_Node_Id, type Agent_Type, name, product_name, "
         "vendor_name, json_extract(facts, '$.cu_count') Cu_Count, json_extract(facts, '$.wave_front_size') "
         "Wave_Size from (select *, case when json_valid(extdata) then extdata end facts from "
         "rocpd_info_agent) where type in ('CPU', 'GPU') group by logical_index order by logical_index");
  import("rocpd_kernel_dispatch", Content::kKernels, kernel_query(""));
  // A counter has a row for each hardware instance.
  import(
      "rocpd_pmc_event", Content::kCounters,
      kernel_query("i.name Counter_Name, v.total Counter_Value, ") +
          " join (select guid, event_id, pmc_id, total(value) total from rocpd_pmc_event group by 1, 2, 3) v"
          " on v.event_id = r.event_id and v.guid = r.guid" +
          join("info_pmc", "i", "v.pmc_id"));
  import("rocpd_memory_copy", Content::kCopies,
         fmt::format("{}{}n.string Direction, r.size Bytes, s.logical_index Source_Agent_Id, d.logical_index "
                     "Destination_Agent_Id{}{}{}{}{}",
                     kCommon, kTimes, from("memory_copy"), owner("r"), join("string", "n", "r.name_id"),
                     join("info_agent", "s", "r.src_agent_id"), join("info_agent", "d", "r.dst_agent_id")));
  import("rocpd_region", Content::kCalls,
         fmt::format("{}{}{}{}{}{}{}", kCommon, kTimes, kFunction, from("region"), owner("r"), category,
                     join("string", "n", "r.name_id")));
  import("rocpd_sample", Content::kCalls,
         fmt::format("{}r.timestamp Start_Timestamp, r.timestamp End_Timestamp, {}{}{}{}{}{} where c.string "
                     "like 'MARKER%'",
                     kCommon, kFunction, from("sample"), join("track", "k", "r.track_id"), owner("k"),
                     category, join("string", "n", "k.name_id")));
  import("rocpd_memory_allocate", Content::kAllocations,
         fmt::format("{}{}r.type Operation, r.size Bytes, r.address, a.logical_index Agent_Id{}{}{} where "
                     "r.type in ('ALLOC', 'FREE') and r.level is not 'SCRATCH'",
                     kCommon, kTimes, from("memory_allocate"), owner("r"),
                     join("info_agent", "a", "r.agent_id")));
}

}  // namespace gputap::formats
