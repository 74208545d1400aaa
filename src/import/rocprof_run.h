// Makes records of the rows in all the files of one run of rocprof, whichever generation wrote them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "import/rocprof_columns.h"
#include "import/rows.h"
#include "import/trace_builder.h"

namespace gputap::formats {

// A run's files repeat one another. So sources come in tiers, the most telling first, and the first tier that
// has events of a kind is the only one to give any. Later ones can still add counters to its kernels.
class RocprofRun {
 public:
  // `may_repeat_kernels` makes it remember each, to match them with a later source.
  RocprofRun(TraceBuilder& trace, bool may_repeat_kernels) : trace_(trace), may_repeat_(may_repeat_kernels) {}

  TraceBuilder& trace() { return trace_; }

  void start_tier(std::string file_name);
  // The program was run again. Its files add only new counters, to the kernels of the same ids and names.
  void start_later_pass();
  // Of its members, the pids, the command and the host count.
  void describe_process(const Process& facts);
  void add(Content content, const RocprofRow& row);
  // Without `content`, the header tells. `index` is what a column named Index means.
  void add_table(Rows& rows, std::optional<Content> content = {}, Field index = Field::kIndex);
  void finish();

 private:
  enum class Kind : uint8_t { kKernel, kTransfer, kBarrier, kCall, kRange, kAllocation, kCount };

  struct KnownKernel {
    Time begin;
    Time end;
    StringId name;
    uint32_t agent = 0;
    // In a table with a row for each counter, the start in its latest row, and how often that has changed.
    Time latest_begin;
    int pass = 0;
  };

  bool may_add(Kind kind);
  template <class Record>
  Record start(const RocprofRow& row);
  uint32_t agent_of(std::string_view cell);

  void add_agent(const RocprofRow& row);
  void add_kernel(const RocprofRow& row, Content content);
  Dispatch kernel_of(const RocprofRow& row, Content content);
  void read_counters(const RocprofRow& row, Content content);
  void add_counter(const Dispatch& kernel, std::string_view name, double value, int pass_in_table);
  void flush_counters();
  void add_operation(const RocprofRow& row, Content content);
  void add_copy(const RocprofRow& row, const std::string& operation);
  void add_range(const RocprofRow& row);
  void add_range_edge(const RocprofRow& row);
  void add_allocation(const RocprofRow& row);

  TraceBuilder& trace_;
  bool may_repeat_;
  std::string file_name_;
  int tier_ = 0;
  // By name, the tier and the pass in its table that gave a counter first.
  std::map<uint32_t, std::pair<int, int>> pass_of_counter_;
  int pass_ = 0;
  std::array<int, static_cast<size_t>(Kind::kCount)> givers_{};
  uint64_t kernel_count_ = 0;
  // The agents that are GPUs, in order.
  std::vector<uint32_t> gpus_;
  std::set<uint32_t> used_agents_;
  // By process and dispatch id.
  std::map<std::pair<uint32_t, uint64_t>, KnownKernel> known_kernels_;
  std::optional<Dispatch> last_kernel_;
  // Of the row that is being added.
  std::vector<std::pair<std::string_view, double>> values_;
  // Of the last kernel, by name.
  std::map<uint32_t, Counter> counters_;
  std::map<uint64_t, Range> open_ranges_;
};

}  // namespace gputap::formats
