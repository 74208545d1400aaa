// rocprofv3's PID_results.db.

#include <fmt/core.h>

#include <set>

#include "export/rocpd_schema.h"
#include "export/rocprof_v3_writer.h"
#include "import/json_text.h"

namespace gputap::formats {
namespace {

Value value_for(std::integral auto number) {
  return {GPUTAP_VALUE_UNSIGNED, {.unsigned_number = static_cast<uint64_t>(number)}};
}
Value value_for(double number) { return {GPUTAP_VALUE_REAL, {.real = number}}; }
Value value_for(const std::string& text) { return {GPUTAP_VALUE_TEXT, {.text = text.c_str()}}; }
Value value_for(const Maybe64& number) { return number ? value_for(*number) : Value{}; }

// Of one process.
class RocpdFile {
 public:
  RocpdFile(const std::string& path, std::string_view guid, uint32_t pid)
      : database_(Database::create(path)), pid_(pid) {
    database_.execute("begin");
    ending_ = create_rocpd(database_, guid);
  }

  // `columns` is a literal, with commas between the names.
  void insert(std::string_view table, std::string_view columns, const auto&... fields) {
    run(table, columns, false, {value_for(fields)...});
  }
  // With this node and process.
  void insert_own(std::string_view table, std::string_view columns, const auto&... fields) {
    run(table, columns, true, {value_for(fields)...});
  }

  // Whether that table has yet to get a row of this id.
  bool is_new(std::string_view table, uint64_t id) { return described_.emplace(table, id).second; }

  uint64_t id_of(std::string_view text) {
    if (const auto found = strings_.find(text); found != strings_.end()) return found->second;
    const auto& [kept, id] = *strings_.emplace(text, strings_.size() + 1).first;
    insert("string", "id, string", id, kept);
    return id;
  }

  // Gives its id.
  uint64_t add_event(const V3Event& event, const std::string& details = "{}") {
    if (is_new("info_thread", event.thread)) insert_own("info_thread", "id, tid", event.thread, event.thread);
    insert("event", "id, category_id, stack_id, parent_stack_id, correlation_id, extdata", ++last_event_,
           id_of(event.kind), event.correlation, 0, 0, details);
    return last_event_;
  }

  uint32_t queue(uint32_t id) {
    if (!is_new("info_queue", id)) return id;
    insert_own("info_queue", "id, name", id, fmt::format("Queue {}", id));
    insert_own("info_stream", "id, name", id, fmt::format("Stream {}", id));
    return id;
  }

  void finish() {
    inserters_.clear();
    database_.execute("commit");
  }

 private:
  void run(std::string_view table, std::string_view columns, bool is_own,
           std::initializer_list<Value> values) {
    auto found = inserters_.find(table);
    if (found == inserters_.end()) {
      std::string marks = "?";
      for (size_t more = 1; more < values.size(); ++more) marks += ", ?";
      const std::string sql =
          fmt::format("insert into rocpd_{}{} ({}{}) values ({}{})", table, ending_, columns,
                      is_own ? ", nid, pid" : "", marks, is_own ? fmt::format(", 1, {}", pid_) : "");
      found = inserters_.emplace(table, database_.prepare(sql)).first;
    }
    for (size_t at = 0; const Value& value : values) found->second.bind(at++, value);
    found->second.run();
  }

  Database database_;
  uint32_t pid_;
  std::string ending_;
  std::map<std::string_view, Statement> inserters_;
  std::set<std::pair<std::string_view, uint64_t>> described_;
  TextMap<uint64_t> strings_;
  uint64_t last_event_ = 0;
};

class RocpdWriter : public V3Writer {
 public:
  explicit RocpdWriter(Export& job) : V3Writer(job) {}

  void run() {
    play();
    for (const auto& [process, each] : totals()) {
      RocpdFile& file = file_of(process);
      describe_process(file, process);
      for (const auto& [node, agent] : agents_of(process)) describe_agent(file, agent);
      file.finish();
    }
  }

 private:
  RocpdFile& file_of(uint32_t process) {
    if (const auto found = files_.find(process); found != files_.end()) return found->second;
    const Process& record = trace().process(process);
    const std::string name = names_.claim(std::to_string(record.pid), record) + "_results.db";
    const uint64_t host = hash_of_host(record);
    const std::string guid =
        fmt::format("{:08x}-{:04x}-{:04x}-{:04x}-{:012x}", record.pid, process & 0xffff, host & 0xffff,
                    host >> 16 & 0xffff, record.begin.value & 0xffff'ffff'ffff);
    return files_.try_emplace(process, job().reserve(process, "results.db", name), guid, record.pid)
        .first->second;
  }

  uint64_t hash_of_host(const Process& process) const {
    return std::hash<std::string_view>()(trace().string(process.host)) >> 1;
  }

  void describe_process(RocpdFile& file, uint32_t process) {
    const trace::ProcessInfo& info = trace().processes()[process];
    const Process& record = info.record;
    const uint64_t end = info.end ? info.end->end.value : trace().axis().end_ns;
    const std::string& host = texts().text(record.host);
    file.insert("info_node", "id, hash, machine_id, hostname", 1, hash_of_host(record), host, host);
    file.insert_own("info_process", "id, ppid, init, start, fini, \"end\", command, extdata", record.pid,
                    record.parent_pid, record.begin.value, record.begin.value, end, end,
                    texts().text(record.command), options().config);
    // A trace does not say which code object a kernel is of.
    file.insert_own("info_code_object", "id", 0);
  }

  static void describe_agent(RocpdFile& file, const V3Agent& agent) {
    std::string facts = "{";
    for (const auto& [key, number] : agent.numbers) facts += fmt::format(R"("{}":{},)", key, number);
    facts.back() = '}';
    file.insert_own("info_agent",
                    "id, type, absolute_index, logical_index, type_index, name, model_name, vendor_name, "
                    "product_name, extdata",
                    agent.node, std::string(agent.is_host ? "CPU" : "GPU"), agent.node, agent.node,
                    agent.device.index, agent.texts.at("name"), agent.texts.at("model_name"),
                    agent.texts.at("vendor_name"), agent.texts.at("product_name"), facts);
  }

  void write_kernel(const V3Event& event, const V3Kernel& kernel) override {
    const auto& [dispatch, sizes, node, id, marker] = kernel;
    RocpdFile& file = file_of(event.process);
    if (file.is_new("info_kernel_symbol", id)) {
      file.insert_own("info_kernel_symbol",
                      "id, code_object_id, kernel_name, display_name, group_segment_size, "
                      "private_segment_size, sgpr_count, arch_vgpr_count, accum_vgpr_count",
                      id, 0, texts().text(dispatch.name) + ".kd", texts().demangled(dispatch.name), sizes.lds,
                      sizes.scratch, sizes.scalar_registers, sizes.vector_registers,
                      sizes.accumulation_registers);
    }
    const uint64_t event_id = file.add_event(event);
    file.insert_own("kernel_dispatch",
                    "tid, agent_id, kernel_id, dispatch_id, queue_id, stream_id, start, \"end\", "
                    "private_segment_size, group_segment_size, workgroup_size_x, workgroup_size_y, "
                    "workgroup_size_z, grid_size_x, grid_size_y, grid_size_z, region_name_id, event_id",
                    event.thread, node, id, dispatch.id, file.queue(dispatch.queue), dispatch.queue,
                    event.begin, event.end, sizes.scratch, sizes.lds, dispatch.workgroup_x.value_or(0),
                    dispatch.workgroup_y.value_or(0), dispatch.workgroup_z.value_or(0), dispatch.grid_x,
                    dispatch.grid_y, dispatch.grid_z, file.id_of(texts().text(marker)), event_id);
    for (const Counter& counter : job().events.counters()) {
      const uint64_t counter_id = uint64_t{node} << 32 | counter.name.id;
      if (const std::string& name = texts().text(counter.name); file.is_new("info_pmc", counter_id))
        file.insert_own("info_pmc", "id, agent_id, target_arch, name, symbol", counter_id, node,
                        std::string("GPU"), name, name);
      file.insert("pmc_event", "event_id, pmc_id, value", event_id, counter_id, counter.value);
    }
  }

  void write_copy(const V3Event& event, const Copy& copy, uint32_t from, uint32_t to) override {
    RocpdFile& file = file_of(event.process);
    file.insert_own(
        "memory_copy",
        "tid, start, \"end\", name_id, dst_agent_id, src_agent_id, size, queue_id, stream_id, event_id",
        event.thread, event.begin, event.end, file.id_of(event.name), to, from, copy.bytes.value_or(0),
        file.queue(copy.queue), copy.queue, file.add_event(event));
  }

  void write_allocation(const V3Event& event, const Allocation& record, uint32_t node) override {
    RocpdFile& file = file_of(event.process);
    const bool is_free = record.action == MemoryAction::kFree;
    file.insert_own("memory_allocate", "tid, agent_id, type, level, start, \"end\", address, size, event_id",
                    event.thread, is_free ? Maybe64() : Maybe64(node),
                    std::string(is_free ? "FREE" : "ALLOC"), std::string("REAL"), event.begin, event.end,
                    record.address, is_free ? 0 : record.bytes.value_or(0), file.add_event(event));
  }

  // A marker's row is named after the ROCTX function, and its message is in the event.
  void write_call(const V3Event& event) override {
    RocpdFile& file = file_of(event.process);
    std::string details = "{";
    if (event.domain == V3Domain::kMarker) append_json_string(details += "\"message\":", event.name);
    file.insert_own("region", "tid, start, \"end\", name_id, event_id", event.thread, event.begin, event.end,
                    file.id_of(event.operation), file.add_event(event, details + '}'));
  }

  UniqueNames names_;
  std::map<uint32_t, RocpdFile> files_;
};

}  // namespace

void write_rocpd(Export& job) { RocpdWriter(job).run(); }

}  // namespace gputap::formats
