// NVTX's ranges and marks, and PyTorch's operators among them.

#include "import/nsight_file.h"

namespace gputap::formats {
namespace {

// Of ENUM_NSYS_EVENT_TYPE. Those of files that were made with nvtxt come second.
enum NvtxEvent : uint8_t {
  kMark = 34,
  kFilesMark = 65,
  kPushed = 59,
  kFilesPushed = 70,
  kStarted = 60,
  kFilesStarted = 71,
  kDomain = 75,
};

// Of emit_nvtx's "aten::mm, seq = 12, op_id = 80, sizes = [[8, 4], [4, 2]]".
std::string_view operator_field(std::string_view title, std::string_view key) {
  const size_t at = title.find(fmt::format(", {} = ", key));
  if (at == std::string_view::npos) return {};
  title.remove_prefix(at + key.size() + sizeof ",  = " - 1);
  return title.substr(0,
                      title.rfind(", ", title.find(" = ") != std::string_view::npos ? title.find(" = ") : 0));
}

void add_nvtx_operator(const Range& range, std::string_view title, TraceBuilder& trace) {
  const std::string_view name = title.substr(0, title.find(", "));
  const std::optional<uint64_t> id = whole_number<uint64_t>(operator_field(title, "op_id"));
  if (!range.end || !id ||
      !(name.starts_with("aten::") || name.starts_with("autograd::") || name.starts_with("c10d::")))
    return;
  Operator operation{range.begin, range.end, *id, {}, range.process, range.thread, trace.intern(name)};
  if (const auto sequence = whole_number<uint64_t>(operator_field(title, "seq")))
    operation.sequence = *sequence;
  std::string shapes(operator_field(title, "sizes"));
  std::erase(shapes, ' ');
  if (shapes.find_first_not_of("[],0123456789") == std::string::npos) operation.shapes = trace.intern(shapes);
  trace.add(operation);
}

}  // namespace

void import_nsight_ranges(NsightFile& file) {
  TraceBuilder& trace = file.trace;
  std::map<std::pair<uint32_t, uint64_t>, StringId> domains;
  file.for_each<5>("NVTX_EVENTS", "eventType globalTid domainId text textId", [&](const auto& cells) {
    const auto& [type, global, domain, text, text_id] = cells;
    if (type.whole() == kDomain)
      domains[{NsightFile::pid_in(global), domain.bits()}] =
          text ? trace.intern(text.text()) : file.name_of(text_id);
  });
  std::string registered;
  const auto add = [&](const auto& cells) {
    const auto& [type, global, domain, text, text_id, start, end] = cells;
    const int64_t kind = type.whole();
    const bool is_mark = kind == kMark || kind == kFilesMark;
    const bool is_pushed = kind == kPushed || kind == kFilesPushed;
    if (!is_mark && !is_pushed && kind != kStarted && kind != kFilesStarted) return;
    const std::string_view title = text ? text.text() : (registered = file.text_of(text_id));
    auto range = file.timed<Range>(start, is_mark ? start : end, global, title);
    range.kind = is_mark ? RangeKind::kMark : is_pushed ? RangeKind::kNested : RangeKind::kStartStop;
    range.thread = NsightFile::thread_in(global);
    range.name = trace.intern(title);
    if (const auto named = domains.find({NsightFile::pid_in(global), domain.bits()}); named != domains.end())
      range.domain = named->second;
    trace.add(range);
    if (is_pushed && contains(title, ", op_id = ")) add_nvtx_operator(range, title, trace);
  };
  file.for_each<7>("NVTX_EVENTS", "eventType globalTid domainId text textId start end", add);
}

}  // namespace gputap::formats
