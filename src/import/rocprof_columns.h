// The columns of every generation of rocprof, found by name.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gputap::formats {

enum class Field : uint8_t {
  kName,
  kOperation,
  kDomain,
  kBegin,
  kEnd,
  kTime,
  kPid,
  kThread,
  kAgent,
  kSourceAgent,
  kDestinationAgent,
  kQueue,
  kIndex,
  kDispatch,
  kCorrelation,
  kGrid,
  kGridX,
  kGridY,
  kGridZ,
  kWorkgroup,
  kWorkgroupX,
  kWorkgroupY,
  kWorkgroupZ,
  kLds,
  kScratch,
  kVectorRegisters,
  kAccumulationRegisters,
  kScalarRegisters,
  kWaveSize,
  kCounterName,
  kCounterValue,
  kRangeId,
  kBytes,
  kAddress,
  kNode,
  kLogicalNode,
  kAgentType,
  kProduct,
  kVendor,
  kComputeUnits,
  kClock,
  kLdsKib,
  kMaxWorkgroup,
  kTotalDuration,
  // Known, and not kept.
  kPointer,
  kHostTime,
  kOther,
  // In the kernel tables of rocprof and rocprofv2, a counter.
  kUnknown,
};

Field field_named(std::string_view column);

// What a table holds. Where several tables of a run hold the same events, the earlier kind tells more.
enum class Content : uint8_t {
  kAgents,
  kKernels,
  kOperations,
  kCounters,
  kCopies,
  kCalls,
  kRanges,
  kRangeEdges,
  kAllocations,
  kStatistics,
  kUnknown,
};

struct RocprofRow {
  std::string_view operator[](Field field) const { return cells[static_cast<size_t>(field)]; }
  std::string_view& operator[](Field field) { return cells[static_cast<size_t>(field)]; }
  void clear() {
    cells.fill({});
    counters.clear();
  }

  std::array<std::string_view, static_cast<size_t>(Field::kUnknown)> cells;
  // Name and value.
  std::vector<std::pair<std::string_view, std::string_view>> counters;
  bool has_decimal_comma = false;
};

class RocprofLayout {
 public:
  // It refers to `header`.
  explicit RocprofLayout(std::span<const std::string> header);

  // Whether that was a header of rocprof's at all.
  bool is_recognised() const;
  Content content() const { return content_; }
  // 1, 2 or 3.
  int generation() const;

  // Returns false where the row's counters cannot be matched to the header's, and were left out.
  bool read(std::span<const std::string_view> cells, RocprofRow& row) const;

 private:
  using Columns = std::vector<std::pair<Field, std::string_view>>;

  bool has(Field field) const;
  bool has(std::string_view key) const;
  Content classify() const;
  bool read(const Columns& columns, std::span<const std::string_view> cells, RocprofRow& row) const;

  Columns columns_;
  Columns without_pointers_;
  Content content_;
  bool has_counter_columns_;
};

}  // namespace gputap::formats
