// Where the recorder's records go: the trace, with running totals for the closing summary.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "schema/records.h"
#include "store/trace_writer.h"

namespace gputap::recorder {

struct Totals {
  uint64_t processes = 0;
  uint64_t agents = 0;
  uint64_t kernels = 0;
  uint64_t transfers = 0;
  uint64_t calls = 0;
  uint64_t ranges = 0;
  uint64_t unfinished = 0;
  uint64_t lost = 0;
  uint64_t notices = 0;
};

// Shows a line to the user.
using Messenger = std::function<void(std::string_view)>;

class Output {
 public:
  Output(store::TraceWriter& trace, Messenger tell) : trace_(trace), tell_(std::move(tell)) {}

  Text intern(std::string_view text) { return trace_.intern(text); }

  template <class Record>
  void add(const Record& record) {
    count(record);
    trace_.add(record);
  }

  void add_loss(uint32_t process, LossCause cause, uint64_t events);
  // Stores it, and shows it unless another process has said the same.
  void add_notice(uint32_t process, std::string_view text);

  const Totals& totals() const { return totals_; }

 private:
  void count(const auto& /*record*/) {}
  void count(const Process& /*record*/) { ++totals_.processes; }
  void count(const Agent& /*record*/) { ++totals_.agents; }
  void count(const Dispatch& /*record*/) { ++totals_.kernels; }
  void count(const Copy& /*record*/) { ++totals_.transfers; }
  void count(const Fill& /*record*/) { ++totals_.transfers; }
  void count(const Call& /*record*/) { ++totals_.calls; }
  void count(const Range& /*record*/) { ++totals_.ranges; }
  void count(const Launch& /*record*/) { ++totals_.unfinished; }
  void count(const LaunchEnd& /*record*/) { --totals_.unfinished; }
  void count(const Loss& loss) { totals_.lost += loss.count; }

  store::TraceWriter& trace_;
  Messenger tell_;
  Totals totals_;
  std::set<std::string, std::less<>> told_;
};

}  // namespace gputap::recorder
