#include "import/rocprof_columns.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "base/words.h"
#include "import/rows.h"

namespace gputap::formats {
namespace {

std::unordered_map<std::string_view, Field> make_field_names() {
  using enum Field;
  // As column_key gives them.
  const std::initializer_list<std::pair<Field, std::string_view>> spellings = {
      {kName, "kernelname function name message"},
      {kOperation, "operation direction"},
      {kDomain, "domain kind"},
      {kBegin, "beginns starttimestamp"},
      {kEnd, "endns endtimestamp stoptimestamp"},
      {kTime, "timestamp"},
      {kPid, "pid processid"},
      {kThread, "tid threadid"},
      {kAgent, "gpuid devid agentid"},
      {kSourceAgent, "sourceagentid"},
      {kDestinationAgent, "destinationagentid"},
      {kQueue, "queueid"},
      {kIndex, "index"},
      {kDispatch, "dispatchid"},
      {kCorrelation, "correlationid"},
      {kGrid, "grd gridsize"},
      {kGridX, "gridsizex"},
      {kGridY, "gridsizey"},
      {kGridZ, "gridsizez"},
      {kWorkgroup, "wgr workgroupsize"},
      {kWorkgroupX, "workgroupsizex"},
      {kWorkgroupY, "workgroupsizey"},
      {kWorkgroupZ, "workgroupsizez"},
      {kLds, "lds ldsperworkgroup ldsblocksize groupsegmentsize"},
      {kScratch, "scr scratchperworkitem scratchsize privatesegmentsize"},
      {kVectorRegisters, "vgpr archvgpr vgprcount"},
      {kAccumulationRegisters, "accumvgpr accumvgprcount"},
      {kScalarRegisters, "sgpr sgprcount"},
      {kWaveSize, "wavesize wavefrontsize"},
      {kCounterName, "countername"},
      {kCounterValue, "countervalue"},
      {kRangeId, "roctxid"},
      {kBytes, "bytes allocationsize"},
      {kAddress, "address"},
      {kNode, "nodeid"},
      {kLogicalNode, "logicalnodeid"},
      {kAgentType, "agenttype"},
      {kProduct, "productname"},
      {kVendor, "vendorname"},
      {kComputeUnits, "cucount"},
      {kClock, "maxengineclkfcompute"},
      {kLdsKib, "ldssizeinkb"},
      {kMaxWorkgroup, "workgroupmaxsize"},
      {kTotalDuration, "totaldurationns"},
      {kPointer, "sig obj"},
      {kHostTime, "dispatchns completens durationns"},
      {kOther, "queueindex fbar streamid kernelid xccindex calls averagens percentage section lane unnamed0"},
  };
  std::unordered_map<std::string_view, Field> fields;
  for (const auto& spelling : spellings)
    for_each_word(spelling.second,
                  [&](std::string_view name, bool /*is_last*/) { fields.emplace(name, spelling.first); });
  return fields;
}

bool is_kept(Field field) { return field < Field::kPointer; }

bool is_time(Field field) {
  return field == Field::kBegin || field == Field::kEnd || field == Field::kHostTime;
}

}  // namespace

Field field_named(std::string_view column) {
  static const std::unordered_map<std::string_view, Field> fields = make_field_names();
  const auto found = fields.find(column_key(column));
  // Where rocprof-compute joins passes, it repeats such columns as Wave_Size_1 and Wave_Size_2.
  if (const size_t last = column.rfind('_'); found == fields.end() && last != std::string_view::npos &&
                                             whole_number<uint32_t>(column.substr(last + 1)) &&
                                             fields.contains(column_key(column.substr(0, last))))
    return Field::kOther;
  // pandas writes its row numbers under no name.
  return found != fields.end() ? found->second : column.empty() ? Field::kOther : Field::kUnknown;
}

RocprofLayout::RocprofLayout(std::span<const std::string> header) {
  for (const std::string& name : header) {
    columns_.emplace_back(field_named(name), name);
    if (columns_.back().first != Field::kPointer) without_pointers_.push_back(columns_.back());
  }
  content_ = classify();
  has_counter_columns_ = content_ == Content::kKernels && generation() < 3;
}

bool RocprofLayout::has(Field field) const {
  return std::ranges::any_of(columns_, [&](const auto& column) { return column.first == field; });
}

bool RocprofLayout::has(std::string_view key) const {
  return std::ranges::any_of(columns_, [&](const auto& column) { return column_key(column.second) == key; });
}

bool RocprofLayout::is_recognised() const {
  return std::ranges::count_if(columns_, [](const auto& column) {
           return column.first != Field::kUnknown && !column.second.empty();
         }) >= 3;
}

int RocprofLayout::generation() const {
  if (has("kind") || has("processid") || has("agentid") || has(Field::kAgentType) || has("stddev")) return 3;
  return has(Field::kIndex) || has("beginns") || has(Field::kTotalDuration) ? 1 : 2;
}

Content RocprofLayout::classify() const {
  const bool is_timed = has(Field::kBegin) && has(Field::kEnd);
  if (has(Field::kTotalDuration)) return Content::kStatistics;
  if (has(Field::kAgentType) && has(Field::kNode)) return Content::kAgents;
  if (has(Field::kRangeId) && has(Field::kTime)) return Content::kRangeEdges;
  if (has(Field::kAddress) && has(Field::kOperation) && is_timed) return Content::kAllocations;
  if (has("function") && is_timed) return Content::kCalls;
  if (has("direction") && is_timed) return Content::kCopies;
  if (has(Field::kOperation) && has("domain") && is_timed)
    return has(Field::kName) ? Content::kOperations : Content::kCopies;
  if (!has("kernelname") || has(Field::kBegin) != has(Field::kEnd)) return Content::kUnknown;
  if (has(Field::kCounterName) && has(Field::kCounterValue) && has(Field::kDispatch))
    return Content::kCounters;
  return !has(Field::kCounterName) && (is_timed || has(Field::kGrid)) ? Content::kKernels : Content::kUnknown;
}

bool RocprofLayout::read(std::span<const std::string_view> cells, RocprofRow& row) const {
  while (cells.size() > columns_.size() && cells.back().empty()) cells = cells.first(cells.size() - 1);
  // Until July 2024, rocprofv2's legacy header named `sig` and `obj`, which its rows lacked. A spreadsheet
  // pads them.
  if (without_pointers_.size() != columns_.size() && cells.size() >= without_pointers_.size() &&
      std::ranges::all_of(cells.subspan(without_pointers_.size()), &std::string_view::empty)) {
    const auto pointer =
        static_cast<size_t>(std::ranges::mismatch(columns_, without_pointers_).in1 - columns_.begin());
    if (pointer >= cells.size() || !cells[pointer].starts_with("0x"))
      return read(without_pointers_, cells.first(without_pointers_.size()), row);
  }
  return read(columns_, cells, row);
}

bool RocprofLayout::read(const Columns& columns, std::span<const std::string_view> cells,
                         RocprofRow& row) const {
  row.clear();
  const auto take = [&](size_t column, size_t cell) {
    const auto [field, name] = columns[column];
    if (field != Field::kUnknown) {
      row[field] = cells[cell];
    } else if (has_counter_columns_) {
      row.counters.emplace_back(name, cells[cell]);
    }
  };
  // Counters stand between the fixed columns and rocprof's times, and only they can be too few or too many.
  size_t head = columns.size();
  if (cells.size() != columns.size()) {
    while (has_counter_columns_ && head > 0 && is_time(columns[head - 1].first)) --head;
    const size_t tail = columns.size() - head;
    while (head > 0 &&
           (columns[head - 1].first == Field::kUnknown || (tail == 0 && !is_kept(columns[head - 1].first))))
      --head;
    if (cells.size() < head + tail || (!has_counter_columns_ && cells.size() > columns.size()))
      throw Unreadable(fmt::format("it has {} cells, and the header {}", cells.size(), columns.size()));
    for (size_t back = 1; back <= tail; ++back) take(columns.size() - back, cells.size() - back);
  }
  for (size_t column = 0; column < head; ++column) take(column, column);
  return cells.size() == columns.size() || !has_counter_columns_;
}

}  // namespace gputap::formats
