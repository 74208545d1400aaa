#include "import/rocprof_v3_json.h"

#include <algorithm>
#include <array>
#include <deque>
#include <tuple>

#include "base/shell_words.h"
#include "base/text_hash.h"
#include "base/words.h"
#include "import/json_reader.h"
#include "import/numbers.h"
#include "import/unreadable.h"

namespace gputap::formats {
namespace {

// The place of one process in the file.
constexpr std::string_view kV3Process = "/rocprofiler-sdk-tool/";

bool holds_v3_lists(std::string_view place) {
  constexpr std::array<std::string_view, 5> kObjects{"", "/strings", "/strings/correlation_id",
                                                     "/buffer_records", "/callback_records"};
  return place.starts_with(kV3Process) ? std::ranges::count(kObjects, place.substr(kV3Process.size())) != 0
                                       : kV3Process.starts_with(place);
}

// What a process's records refer to, by the digits of each id.
struct V3Names {
  struct Symbol {
    std::string name;
    std::array<std::string, 3> registers;
  };
  struct Kind {
    std::string name;
    std::vector<std::string> operations;
  };

  std::string pid;
  std::vector<Kind> kinds;
  TextMap<std::string> nodes;
  TextMap<std::string> counters;
  TextMap<std::string> messages;
  TextMap<std::string> renames;
  TextMap<Symbol> symbols;
};

std::string_view found_in(const TextMap<std::string>& names, const JsonValue& id) {
  const auto found = names.find(id.text);
  return found != names.end() ? found->second : std::string_view();
}

// JSON's keys have no order, so the file is read for its names, its events, and then its counters.
class V3JsonImporter {
 public:
  V3JsonImporter(const std::string& path, RocprofRun& run, const Progress& progress)
      : path_(path), run_(run), progress_(progress) {}

  void run() {
    if (!read(&V3JsonImporter::describe)) run_.trace().mark_cut_short();
    if (!has_records_)
      throw std::runtime_error("it has rocprofv3's first key, but no \"buffer_records\" in it");
    read(&V3JsonImporter::add_event);
    if (has_counters_) read(&V3JsonImporter::add_counters);
  }

 private:
  using enum Field;

  bool read(void (V3JsonImporter::*visit)(std::string_view, const JsonValue&)) {
    size_t count = 0;
    const auto enters = [&](std::string_view place) {
      if (place == kV3Process)
        names_ = count++ < processes_.size() ? &processes_[count - 1] : &processes_.emplace_back();
      has_records_ = has_records_ || place.ends_with("/buffer_records");
      return holds_v3_lists(place);
    };
    const auto on_value = [&](std::string_view place, const JsonValue& value) {
      if (count == 0 || !place.starts_with(kV3Process)) return;
      row_.clear();
      try {
        (this->*visit)(place.substr(kV3Process.size()), value);
      } catch (const Unreadable& error) {
        run_.trace().lose_unreadable(error.what());
      }
    };
    return read_json_lists(path_, {enters, on_value}, progress_);
  }

  void describe(std::string_view place, const JsonValue& value) {
    const auto add_name = [&](TextMap<std::string>& names, const JsonValue& id, const JsonValue& name) {
      names[std::string(id.text)] = name.text;
    };
    if (place == "/metadata") {
      describe_process(value);
    } else if (place == "/agents/") {
      add_name(names_->nodes, value["id"]["handle"],
               value[value["logical_node_id"] ? "logical_node_id" : "node_id"]);
      value.for_each_member([&](std::string_view key, const JsonValue& member) {
        if (const Field field = field_named(key); field != kUnknown) row_[field] = member.text;
      });
      row_[kAgentType] = value["type"].text == "2" ? "GPU" : "CPU";
      run_.add(Content::kAgents, row_);
    } else if (place == "/counters/") {
      add_name(names_->counters, value["id"]["handle"], value["name"]);
    } else if (place == "/strings/marker_api/") {
      add_name(names_->messages, value["key"], value["value"]);
    } else if (place == "/strings/correlation_id/external/") {
      add_name(names_->renames, value["key"], value["value"]);
    } else if (place == "/strings/buffer_records/") {
      V3Names::Kind& kind = names_->kinds.emplace_back(V3Names::Kind{std::string(value["kind"].text)});
      value["operations"].for_each_item(
          [&](const JsonValue& name) { kind.operations.emplace_back(name.text); });
    } else if (place == "/kernel_symbols/") {
      const auto text = [&](std::string_view key) { return std::string(value[key].text); };
      names_->symbols[text("kernel_id")] = {
          text(value["formatted_kernel_name"] ? "formatted_kernel_name" : "kernel_name"),
          {text("arch_vgpr_count"), text("accum_vgpr_count"), text("sgpr_count")}};
    }
    has_counters_ = has_counters_ || place == "/callback_records/counter_collection/";
  }

  void describe_process(const JsonValue& metadata) {
    TraceBuilder& trace = run_.trace();
    names_->pid = metadata["pid"].text;
    std::vector<std::string> command;
    metadata["command"].for_each_item([&](const JsonValue& word) { command.emplace_back(word.text); });
    run_.describe_process({.pid = whole_number<uint32_t>(names_->pid).value_or(0),
                           .command = trace.intern(quote_command(command)),
                           .host = trace.intern(metadata["node"]["hostname"].text)});
  }

  void read_ids_and_times(const JsonValue& record) {
    row_[kPid] = names_->pid;
    row_[kCorrelation] = record["correlation_id"]["internal"].text;
    row_[kBegin] = record["start_timestamp"].text;
    row_[kEnd] = record["end_timestamp"].text;
  }

  void read_kernel(const JsonValue& record) {
    const JsonValue& info = record["dispatch_info"];
    const auto symbol = names_->symbols.find(info["kernel_id"].text);
    if (symbol == names_->symbols.end()) throw Unreadable("a kernel's id is not among the kernel_symbols");
    const std::string_view rename = found_in(names_->renames, record["correlation_id"]["external"]);
    row_[kName] = rename.empty() ? symbol->second.name : rename;
    row_[kVectorRegisters] = symbol->second.registers[0];
    row_[kAccumulationRegisters] = symbol->second.registers[1];
    row_[kScalarRegisters] = symbol->second.registers[2];
    row_[kAgent] = found_in(names_->nodes, info["agent_id"]["handle"]);
    row_[kQueue] = info["queue_id"]["handle"].text;
    row_[kDispatch] = info["dispatch_id"].text;
    row_[kLds] = info["group_segment_size"].text;
    row_[kScratch] = info["private_segment_size"].text;
    for (const auto& [axis, grid, workgroup] :
         {std::tuple("x", kGridX, kWorkgroupX), std::tuple("y", kGridY, kWorkgroupY),
          std::tuple("z", kGridZ, kWorkgroupZ)}) {
      row_[grid] = info["grid_size"][axis].text;
      row_[workgroup] = info["workgroup_size"][axis].text;
    }
  }

  void read_operation(const JsonValue& record) {
    const uint64_t kind = parse_whole(record["kind"].text);
    const uint64_t operation = parse_whole(record["operation"].text);
    if (kind >= names_->kinds.size() || operation >= names_->kinds[kind].operations.size())
      throw Unreadable("a record's kind or operation is not among the strings");
    row_[kDomain] = names_->kinds[kind].name;
    row_[kOperation] = names_->kinds[kind].operations[operation];
  }

  void add_event(std::string_view place, const JsonValue& record) {
    constexpr std::string_view kRecords = "/buffer_records/";
    if (!place.starts_with(kRecords) || !place.ends_with('/')) return;
    const std::string_view list = place.substr(kRecords.size(), place.size() - kRecords.size() - 1);
    read_ids_and_times(record);
    row_[kThread] = record["thread_id"].text;
    if (list == "kernel_dispatch") {
      read_kernel(record);
      run_.add(Content::kKernels, row_);
    } else if (list == "memory_copy") {
      read_operation(record);
      row_[kSourceAgent] = found_in(names_->nodes, record["src_agent_id"]["handle"]);
      row_[kDestinationAgent] = found_in(names_->nodes, record["dst_agent_id"]["handle"]);
      row_[kBytes] = record["bytes"].text;
      run_.add(Content::kCopies, row_);
    } else if (list == "memory_allocation") {
      read_operation(record);
      row_[kAgent] = found_in(names_->nodes, record["agent_id"]["handle"]);
      row_[kAddress] = record["address"].text;
      row_[kBytes] = record["allocation_size"].text;
      run_.add(Content::kAllocations, row_);
    } else if (list.ends_with("_api")) {
      read_operation(record);
      const auto message = names_->messages.find(row_[kCorrelation]);
      row_[kName] =
          list == "marker_api" && message != names_->messages.end() ? message->second : row_[kOperation];
      run_.add(Content::kCalls, row_);
    } else {
      run_.trace().leave_out(list);
    }
  }

  // A counter has a record for each hardware instance.
  void add_counters(std::string_view place, const JsonValue& counted) {
    if (place != "/callback_records/counter_collection/") return;
    read_ids_and_times(counted["dispatch_data"]);
    read_kernel(counted["dispatch_data"]);
    row_[kThread] = counted["thread_id"].text;
    counted["records"].for_each_item([&](const JsonValue& record) {
      const std::string_view name = found_in(names_->counters, record["counter_id"]["handle"]);
      if (name.empty()) throw Unreadable("a counter's id is not among the counters");
      row_.counters.emplace_back(name, record["value"].text);
    });
    run_.add(Content::kCounters, row_);
  }

  const std::string& path_;
  RocprofRun& run_;
  const Progress& progress_;
  std::deque<V3Names> processes_;
  V3Names* names_ = nullptr;
  RocprofRow row_;
  bool has_records_ = false;
  bool has_counters_ = false;
};

}  // namespace

void import_rocprof_v3_json(const std::string& path, RocprofRun& run, const Progress& progress) {
  V3JsonImporter(path, run, progress).run();
}

}  // namespace gputap::formats
