// A trace's events in rocprofv3's terms, for the writers of its CSV, JSON, database and summaries.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "export/rocprof_common.h"
#include "trace/join.h"

namespace gputap::formats {

struct V3Event {
  V3Domain domain{};
  // Such as HIP_RUNTIME_API, and hipMalloc.
  std::string_view kind;
  std::string_view operation;
  // What statistics call it.
  std::string_view name;
  uint32_t process = 0;
  uint32_t thread = 0;
  uint64_t correlation = 0;
  uint64_t begin = 0;
  uint64_t end = 0;
};

struct V3Kernel {
  const Dispatch& dispatch;
  RocprofKernel sizes;
  uint32_t node = 0;
  // From 1, one for each symbol.
  size_t id = 0;
  // Under --kernel-rename.
  StringId marker;
};

struct V3Agent {
  uint32_t node = 0;
  bool is_host = false;
  Device device;
  // By their keys in JSON, which are CSV's columns in lower case. The others are 0 or empty.
  std::map<std::string_view, uint64_t> numbers;
  std::map<std::string_view, std::string> texts;
};

// The columns of agent_info.csv, with blanks between them.
extern const std::string_view kV3AgentColumns;

Decimals v3_percentage(double value);

class V3Writer {
 public:
  V3Writer(const V3Writer&) = delete;
  V3Writer& operator=(const V3Writer&) = delete;
  virtual ~V3Writer() = default;

 protected:
  struct Totals {
    std::map<V3Domain, Statistics> names;
    // By the domains' names.
    Statistics domains;
  };

  explicit V3Writer(Export& job);

  // Calls the next four. A kernel's counters are those of the event stream.
  void play();
  virtual void write_kernel(const V3Event& /*event*/, const V3Kernel& /*kernel*/) {}
  virtual void write_copy(const V3Event& /*event*/, const Copy& /*copy*/, uint32_t /*from*/,
                          uint32_t /*to*/) {}
  // `node` is 0 for a free.
  virtual void write_allocation(const V3Event& /*event*/, const Allocation& /*record*/, uint32_t /*node*/) {}
  // Markers too.
  virtual void write_call(const V3Event& /*event*/) {}

  // By node, with the host.
  const std::map<uint32_t, V3Agent>& agents_of(uint32_t process);
  // After `play`, for each process that had events, or else for the first.
  const std::map<uint32_t, Totals>& totals() const { return totals_; }

  Export& job() { return job_; }
  const V3Options& options() const { return job_.rocprof.v3; }
  const trace::Trace& trace() const { return job_.events.trace(); }
  tables::Texts& texts() { return job_.events.texts(); }

 private:
  void add(const Dispatch& dispatch);
  void add(const Copy& copy);
  void add(const Allocation& allocation);
  void add(const Call& call);
  void add(const Range& range);
  void add(const Counter& /*counter*/) {}
  void add(const auto& record) { job_.leave_out(record); }

  V3Event event_of(const auto& record, V3Domain domain, std::string_view operation);
  V3Event counted(const V3Event& event);
  uint32_t node_of(const trace::DeviceKey& key);
  void describe(uint32_t process, uint32_t node, const std::optional<Device>& gpu);

  Export& job_;
  NodeNumbers nodes_;
  trace::Join<Call> calls_;
  std::map<uint32_t, size_t> kernel_ids_;
  std::map<uint32_t, std::map<uint32_t, V3Agent>> agents_;
  std::map<uint32_t, Totals> totals_;
};

}  // namespace gputap::formats
