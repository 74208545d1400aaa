// AMD's raw thread traces and their code objects, with rocprofv3's statistics of those that are decoded.

#include <fmt/core.h>

#include "base/text/names.h"
#include "export/export.h"
#include "import/att_names.h"
#include "trace/scan.h"
#include "waves/attachments.h"

namespace gputap::formats {
namespace {

class AttWriter {
 public:
  explicit AttWriter(Export& job) : job_(job), trace_(job.events.trace()), texts_(job.events.texts()) {
    for (const Inspection& inspection : trace_.all<Inspection>()) {
      if (inspection.method == Method::kHardware)
        inspections_[{inspection.process, inspection.dispatch}] = inspection;
    }
  }

  void write_raw_files() {
    const waves::Attachments attachments(trace_.all<Attachment>(),
                                         [&](StringId text) { return trace_.string(text); });
    for (const auto& [key, pieces] : attachments.all()) {
      const Attachment& first = pieces[0];
      const std::string bytes = attachments.unpack(pieces);
      if (bytes.size() != first.total_bytes) ++job_.left_out["damaged parts of thread traces"];
      open(first.process, first.kind == AttachmentKind::kCodeObject
                              ? fmt::format("code_object_id_{}_at_{:#x}.out", first.owner, first.code)
                              : trace_name(first))
          << bytes;
    }
    if (attachments.all().empty() && !job_.rocprof.path_of)
      throw std::runtime_error(
          "the trace has no raw thread trace; record one on an AMD GPU with --thread-trace");
  }

  void write_statistics() {
    std::map<DispatchKey, std::map<std::pair<uint64_t, uint64_t>, Instruction>> decoded;
    trace::scan<Instruction>(trace_, {}, [&](const Instruction& each) {
      if (each.method == Method::kHardware)
        decoded[{each.process, each.dispatch}][{each.code_object, each.address}] = each;
    });
    for (const auto& [key, instructions] : decoded) {
      Sink& out = open(key.first,
                       fmt::format("stats_{}.csv",
                                   decoded_folder_name(std::to_string(inspections_[key].agent), key.second)));
      out << R"("CodeObj","Vaddr","Instruction","Hitcount","Latency","Stall","Idle","Source")"
             "\n";
      StringId function;
      for (const auto& [place, each] : instructions) {
        if (std::exchange(function, each.function) != each.function)
          out.row(each.code_object, each.address, in_quotes("; " + texts_.text(function)), 0, 0, 0, 0,
                  in_quotes(""));
        out.row(each.code_object, each.address, in_quotes(texts_.text(each.assembly)), each.hits.value_or(0),
                each.cycles.value_or(0), each.stall_cycles.value_or(0), each.idle_cycles.value_or(0),
                in_quotes(each.line ? fmt::format("{}:{}", texts_.text(each.file), *each.line)
                                    : texts_.text(each.file)));
      }
    }
  }

 private:
  using DispatchKey = std::pair<uint32_t, uint64_t>;

  // Pids can repeat among the traces, and the statistics have none in their name.
  Sink& open(uint32_t process, const std::string& kind) {
    const uint32_t pid = trace_.process(process).pid;
    std::string name = kind.starts_with("stats_") ? kind : fmt::format("{}_{}", pid, kind);
    if (!names_.insert(name).second) name = fmt::format("{}_{}_{}", pid, process, kind);
    return job_.open(process, kind, name);
  }

  std::string trace_name(const Attachment& trace) {
    const Inspection& inspection = inspections_[{trace.process, trace.owner}];
    if (!job_.rocprof.names_thread_traces_by_kernel)
      return fmt::format("{}_shader_engine_{}_{}.att", inspection.agent, trace.shader_engine, trace.owner);
    std::string kernel = truncate(texts_.text(inspection.kernel), 180);
    std::replace(kernel.begin(), kernel.end(), '/', '_');
    auto& versions = versions_[kernel];
    const size_t version = versions.try_emplace({trace.process, trace.owner}, versions.size()).first->second;
    return fmt::format("{}_v{}_se{}.att", kernel, version, trace.shader_engine);
  }

  Export& job_;
  const trace::Trace& trace_;
  tables::Texts& texts_;
  std::map<DispatchKey, Inspection> inspections_;
  std::set<std::string> names_;
  std::map<std::string, std::map<DispatchKey, size_t>> versions_;
};

}  // namespace

void write_att(Export& job) {
  AttWriter writer(job);
  writer.write_raw_files();
  writer.write_statistics();
}

}  // namespace gputap::formats
