// rocprofv3's PID_results.json and PID_config.json.

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "base/shell_words.h"
#include "base/text/names.h"
#include "base/words.h"
#include "export/rocprof_v3_writer.h"
#include "import/json_text.h"
#include "trace/scratch_file.h"

namespace gputap::formats {
namespace {

// The file lists the names of kinds and operations. These have rocprofv3's numbers, and others are numbered
// as they come.
constexpr auto kV3Kinds = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"NONE", ""},
    {"HSA_CORE_API", ""},
    {"HSA_AMD_EXT_API", ""},
    {"HSA_IMAGE_EXT_API", ""},
    {"HSA_FINALIZE_EXT_API", ""},
    {"HIP_RUNTIME_API", ""},
    {"HIP_COMPILER_API", ""},
    {"MARKER_CORE_API", "roctxMarkA roctxRangePushA roctxRangePop roctxRangeStartA roctxRangeStop"},
    {"MARKER_CONTROL_API", ""},
    {"MARKER_NAME_API", ""},
    {"MEMORY_COPY",
     "MEMORY_COPY_NONE MEMORY_COPY_HOST_TO_HOST MEMORY_COPY_HOST_TO_DEVICE MEMORY_COPY_DEVICE_TO_HOST "
     "MEMORY_COPY_DEVICE_TO_DEVICE"},
    {"KERNEL_DISPATCH", "KERNEL_DISPATCH_NONE KERNEL_DISPATCH_ENQUEUE KERNEL_DISPATCH_COMPLETE"},
    {"SCRATCH_MEMORY", ""},
    {"CORRELATION_ID_RETIREMENT", ""},
    {"RCCL_API", ""},
    {"OMPT", ""},
    {"MEMORY_ALLOCATION",
     "MEMORY_ALLOCATION_NONE MEMORY_ALLOCATION_ALLOCATE MEMORY_ALLOCATION_VMEM_ALLOCATE "
     "MEMORY_ALLOCATION_FREE MEMORY_ALLOCATION_VMEM_FREE"},
});

// A marker's text is found by its correlation, which it lacks in a trace. No call's gets this far.
constexpr uint64_t kFirstMarkerId = uint64_t{1} << 48;

std::string json_of(std::string_view text) {
  std::string json;
  append_json_string(json, text);
  return json;
}

std::string json_list(const auto& items, const auto& json_for) {
  std::string json;
  for (const auto& item : items) json += (json.empty() ? "" : ",") + json_for(item);
  return '[' + json + ']';
}

// Readers take a handle of 0 for none.
uint64_t handle_of(uint32_t node) { return uint64_t{node} + 1; }

std::string metadata_of(Export& job, uint32_t process) {
  const trace::Trace& trace = job.events.trace();
  const trace::ProcessInfo& info = trace.processes()[process];
  tables::Texts& texts = job.events.texts();
  return fmt::format(
      R"({{"rocprofiler-sdk-tool":[{{"metadata":{{"node":{{"id":0,"hash":0,"machine_id":"","system_name":"Linux",)"
      R"("hostname":{},"release":"","version":"","hardware_name":"","domain_name":""}},"pid":{},"init_time":{},)"
      R"("fini_time":{},"command":{},"config":{})",
      json_of(texts.text(info.record.host)), info.record.pid, info.record.begin.value,
      info.end ? info.end->end.value : trace.axis().end_ns,
      json_list(words_of_command(texts.text(info.record.command)), json_of), job.rocprof.v3.config);
}

std::string json_of_agent(const V3Agent& agent) {
  std::string json = fmt::format(
      R"({{"id":{{"handle":{}}},"type":{},"logical_node_type_id":{},"gpu_index":{},"mem_banks":[],"caches":[],"io_links":[])",
      handle_of(agent.node), agent.is_host ? 1 : 2, agent.device.index,
      agent.is_host ? -1 : int64_t{agent.device.index});
  for_each_word(kV3AgentColumns, [&](std::string_view column, bool /*is_last*/) {
    const std::string key = lower_case(column);
    // These are objects there, of facts that a trace lacks.
    if (key == "agent_type" || key == "capability" || key.ends_with("fw_version") || contains(key, "_dim_"))
      return;
    json += fmt::format(R"(,"{}":{})", key,
                        agent.texts.contains(key)
                            ? json_of(agent.texts.at(key))
                            : std::to_string(agent.numbers.contains(key) ? agent.numbers.at(key) : 0));
  });
  return json + '}';
}

std::string members_of(const Statistics::Entry& entry) {
  const double deviation = entry.deviation();
  return fmt::format(
      R"("count":{},"sum":{},"sqr":{:.0f},"min":{},"max":{},"mean":{},"stddev":{},"variance":{})",
      entry.calls, entry.total, entry.squares + static_cast<double>(entry.total) * entry.mean, entry.least,
      entry.greatest, entry.mean, deviation, deviation * deviation);
}

// The items of a list. All lists grow at once, so they wait on disk.
class WaitingList {
 public:
  void add(std::string_view item, trace::ScratchFile& scratch) {
    constexpr size_t kPieceBytes = size_t{32} << 10;
    (latest_ += latest_.empty() && pieces_.empty() ? "\n" : ",\n") += item;
    if (latest_.size() < kPieceBytes) return;
    pieces_.emplace_back(scratch.append(std::as_bytes(std::span(latest_))), latest_.size());
    latest_.clear();
  }

  void write(Sink& out, const trace::ScratchFile& scratch) const {
    out << '[';
    for (const auto& [offset, size] : pieces_) {
      std::string piece(size, '\0');
      scratch.read(offset, std::as_writable_bytes(std::span(piece)));
      out << piece;
    }
    out << latest_ << ']';
  }

 private:
  std::vector<std::pair<uint64_t, size_t>> pieces_;
  std::string latest_;
};

class V3JsonWriter : public V3Writer {
 public:
  explicit V3JsonWriter(Export& job) : V3Writer(job), files_(job, "{0}_{1}") {
    for (const auto& [kind, operations] : kV3Kinds) {
      for (const std::string_view operation : split(operations, " ")) number_of(kind, operation);
    }
    symbols_.push_back(json_of_symbol({}, 0));
  }

  void run() {
    play();
    for (const auto& [process, each] : totals()) {
      Sink& out = files_.open(process, "results.json", [](Sink& /*out*/) {});
      write_descriptions(out, process);
      write_summary(out, each);
      write_records(out, lists_[process]);
    }
  }

 private:
  struct Lists {
    std::map<V3Domain, WaitingList> records;
    WaitingList counted;
    WaitingList messages;
    // By node and name.
    std::set<std::pair<uint32_t, uint32_t>> counters;
    std::set<uint32_t> renames;
  };

  std::pair<size_t, size_t> number_of(std::string_view kind, std::string_view operation) {
    const auto place = static_cast<size_t>(
        std::ranges::find_if(kV3Kinds, [&](const auto& each) { return each.first == kind; }) -
        kV3Kinds.begin());
    TextMap<size_t>& numbers = operations_.at(place);
    const auto found = numbers.find(operation);
    return {place,
            (found != numbers.end() ? found : numbers.emplace(operation, numbers.size()).first)->second};
  }

  static std::string ids_and_times(const V3Event& event, uint64_t external) {
    return fmt::format(
        R"("correlation_id":{{"internal":{},"external":{}}},"start_timestamp":{},"end_timestamp":{})",
        event.correlation, external, event.begin, event.end);
  }

  void add_record(const V3Event& event, std::string_view more, uint64_t external = 0) {
    const auto [kind, operation] = number_of(event.kind, event.operation);
    lists_[event.process].records[event.domain].add(
        fmt::format(R"({{"size":{},"kind":{},"operation":{},"thread_id":{},{}{}}})",
                    names_in(event.domain).record_bytes, kind, operation, event.thread,
                    ids_and_times(event, external), more),
        scratch_);
  }

  std::string json_of_symbol(const Dispatch& dispatch, size_t id) {
    const RocprofKernel sizes(dispatch);
    const std::string& symbol = texts().text(dispatch.name);
    const std::string demangled = valid_text(demangle(symbol));
    return fmt::format(
        R"({{"kernel_id":{},"code_object_id":0,"kernel_name":{},"group_segment_size":{},"private_segment_size":{},)"
        R"("sgpr_count":{},"arch_vgpr_count":{},"accum_vgpr_count":{},"formatted_kernel_name":{},)"
        R"("demangled_kernel_name":{},"truncated_kernel_name":{}}})",
        id, json_of(id != 0 ? symbol + ".kd" : ""), sizes.lds, sizes.scratch, sizes.scalar_registers,
        sizes.vector_registers, sizes.accumulation_registers, json_of(texts().demangled(dispatch.name)),
        json_of(demangled), json_of(base_name(demangled)));
  }

  void write_kernel(const V3Event& event, const V3Kernel& kernel) override {
    const auto& [dispatch, sizes, node, id, marker] = kernel;
    Lists& lists = lists_[event.process];
    if (id == symbols_.size()) symbols_.push_back(json_of_symbol(dispatch, id));
    if (marker) lists.renames.insert(marker.id);
    const std::string info = fmt::format(
        R"(,"dispatch_info":{{"size":72,"agent_id":{{"handle":{}}},"queue_id":{{"handle":{}}},"kernel_id":{},)"
        R"("dispatch_id":{},"private_segment_size":{},"group_segment_size":{},)"
        R"("workgroup_size":{{"x":{},"y":{},"z":{}}},"grid_size":{{"x":{},"y":{},"z":{}}}}})",
        handle_of(node), dispatch.queue, id, dispatch.id, sizes.scratch, sizes.lds,
        dispatch.workgroup_x.value_or(0), dispatch.workgroup_y.value_or(0), dispatch.workgroup_z.value_or(0),
        dispatch.grid_x, dispatch.grid_y, dispatch.grid_z);
    const std::string stream = fmt::format(R"(,"stream_id":{{"handle":{}}})", dispatch.queue);
    if (options().has_kernel_trace) add_record(event, info + stream, marker.id);
    if (job().events.counters().empty()) return;
    const auto json_of_value = [&, node = node](const Counter& counter) {
      lists.counters.emplace(node, counter.name.id);
      return fmt::format(R"({{"counter_id":{{"handle":{}}},"value":{}}})", counter.name.id,
                         std::isfinite(counter.value) ? fmt::format("{}", counter.value) : "null");
    };
    lists.counted.add(fmt::format(R"({{"thread_id":{},"dispatch_data":{{{}{}}},"records":{}{}}})",
                                  event.thread, ids_and_times(event, marker.id), info,
                                  json_list(job().events.counters(), json_of_value), stream),
                      scratch_);
  }

  void write_copy(const V3Event& event, const Copy& copy, uint32_t from, uint32_t to) override {
    add_record(
        event,
        fmt::format(
            R"(,"dst_agent_id":{{"handle":{}}},"src_agent_id":{{"handle":{}}},"bytes":{},"stream_id":{{"handle":{}}})",
            handle_of(to), handle_of(from), copy.bytes.value_or(0), copy.queue));
  }

  void write_allocation(const V3Event& event, const Allocation& record, uint32_t node) override {
    const bool is_free = record.action == MemoryAction::kFree;
    add_record(
        event,
        fmt::format(
            R"(,"agent_id":{{"handle":{}}},"address":"{:#018x}","allocation_size":{},"stream_id":{{"handle":0}})",
            is_free ? 0 : handle_of(node), record.address, is_free ? 0 : record.bytes.value_or(0)));
  }

  void write_call(const V3Event& event) override {
    if (event.domain != V3Domain::kMarker) return add_record(event, "");
    V3Event marker = event;
    marker.correlation = next_marker_id_++;
    lists_[event.process].messages.add(
        fmt::format(R"({{"key":{},"value":{}}})", marker.correlation, json_of(event.name)), scratch_);
    add_record(marker, "");
  }

  std::string json_of_counter(uint32_t node, StringId name) {
    const auto info = std::ranges::find(trace().all<CounterInfo>(), name, &CounterInfo::name);
    return fmt::format(
        R"({{"agent_id":{{"handle":{}}},"id":{{"handle":{}}},"name":{},"description":{},"dimensions":[],"instances":[]}})",
        handle_of(node), name.id, json_of(texts().text(name)),
        json_of(texts().text(info != trace().all<CounterInfo>().end() ? info->description : StringId())));
  }

  std::string json_of_kinds() const {
    size_t place = 0;
    return json_list(operations_, [&](const TextMap<size_t>& numbers) {
      std::vector<std::string_view> names(numbers.size());
      for (const auto& [name, number] : numbers) names[number] = name;
      return fmt::format(R"({{"kind":"{}","operations":{}}})", kV3Kinds.at(place++).first,
                         json_list(names, json_of));
    });
  }

  void write_descriptions(Sink& out, uint32_t process) {
    const Lists& lists = lists_[process];
    out << metadata_of(job(), process) << "},\n\"agents\":"
        << json_list(agents_of(process), [](const auto& each) { return json_of_agent(each.second); })
        << ",\n\"counters\":"
        << json_list(lists.counters,
                     [&](const auto& each) { return json_of_counter(each.first, {each.second}); })
        << ",\n\"strings\":{\"callback_records\":[],\"buffer_records\":" << json_of_kinds()
        << ",\"marker_api\":";
    lists.messages.write(out, scratch_);
    out << R"(,"correlation_id":{"external":)" << json_list(lists.renames, [&](uint32_t name) {
      return fmt::format(R"({{"key":{},"value":{}}})", name, json_of(texts().text({name})));
    });
    out << R"(},"counters":{"dimension_ids":[]},"pc_sample_instructions":[],"pc_sample_comments":[],)"
        << R"("att_filenames":[],"code_object_snapshot_filenames":[]},"code_objects":[],"host_functions":[],)"
        << "\n\"kernel_symbols\":" << json_list(symbols_, std::identity());
  }

  void write_summary(Sink& out, const Totals& totals) {
    const auto json_of_operation = [](const auto& named) {
      return fmt::format(R"({{"key":{},"value":{{{}}}}})", json_of(named.first), members_of(named.second));
    };
    const auto domains = totals.domains.sorted();
    const auto json_of_domain = [&](const auto& each) {
      const std::string_view name = names_in(each.first).name;
      const auto whole =
          std::ranges::find_if(domains, [&](const auto& named) { return named.first == name; });
      return fmt::format(R"({{"domain":"{}","stats":{{{},"operations":{}}}}})", name,
                         members_of(whole->second), json_list(each.second.sorted(), json_of_operation));
    };
    const bool is_wanted = job().rocprof.has_statistics || options().summaries.is_any_wanted();
    out << ",\n\"summary\":" << (is_wanted ? json_list(totals.names, json_of_domain) : "[]");
  }

  void write_records(Sink& out, Lists& lists) {
    lists.counted.write(out << ",\n\"callback_records\":{\"counter_collection\":", scratch_);
    out << "},\n\"buffer_records\":{";
    for (size_t domain = 0; domain < kV3Domains.size(); ++domain) {
      lists.records[static_cast<V3Domain>(domain)].write(out << '"' << kV3Domains[domain].records << "\":",
                                                         scratch_);
      out << ",\n";
    }
    out << R"("rccl_api":[],"scratch_memory":[],"rocdecode_api":[],"rocjpeg_api":[],"pc_sample_host_trap":[],)"
        << "\"pc_sample_stochastic\":[]}}]}\n";
  }

  ProcessFiles files_;
  trace::ScratchFile scratch_;
  std::map<uint32_t, Lists> lists_;
  std::array<TextMap<size_t>, kV3Kinds.size()> operations_;
  // A kernel's id is its place here.
  std::vector<std::string> symbols_;
  uint64_t next_marker_id_ = kFirstMarkerId;
};

}  // namespace

void write_rocprof_v3_json(Export& job) { V3JsonWriter(job).run(); }

// rocprofv3 adds the whole environment, credentials and all.
void write_rocprof_v3_config(Export& job) {
  const trace::Trace& trace = job.events.trace();
  for (uint32_t process = 1; process < trace.processes().size(); ++process) {
    job.open(process, "config.json", "")
        << metadata_of(job, process) << R"(,"build_spec":{"gputap_version":)"
        << JsonString{trace.string(trace.file_of(process).run.gputap_version)}
        << "},\"environment\":{}}}]}\n";
  }
}

}  // namespace gputap::formats
