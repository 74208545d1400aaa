// Made-up jobs for unit tests: hosts and devices that obey the usual rules, so that each cost has a known
// size.
#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "analysis/summary.h"
#include "store/trace_writer.h"
#include "unit/memory_file.h"

namespace gputap::test {

inline constexpr uint64_t kUs = kMicrosecond;
inline constexpr uint64_t kMs = kMillisecond;

struct Layout {
  size_t budget_bytes = trace::kDefaultBudgetBytes;
  size_t block_rows = 8192;
  // With a seed, the events are stored in a random order.
  unsigned shuffle = 0;
  trace::Selection selection;
};

struct BuiltTrace {
  BuiltTrace(store::TraceFile stored, const Layout& layout)
      : file(std::move(stored)), trace({&file, 1}, layout.selection, layout.budget_bytes), model(trace) {}

  store::TraceFile file;
  trace::Trace trace;
  model::Model model;
};

class TraceBuilder {
 public:
  // A process with one thread and one device. A launch takes the host 5 us, and its kernel starts as that
  // ends, or after the one before it on its queue.
  class Rank {
   public:
    Rank(TraceBuilder& builder, uint32_t process) : builder_(builder), process_(process) {}

    // Sets its process and back end.
    template <class Record>
    Rank& add(Record record) {
      record.process = process_;
      if constexpr (requires { record.backend; }) record.backend = Backend::kCuda;
      builder_.add(record);
      return *this;
    }

    // A line of train.py. 0 is no stack.
    uint32_t frame(uint32_t line) {
      if (line != 0 && frames_.insert(line).second)
        add(Frame{.id = line,
                  .file = builder_.string("/home/me/train.py"),
                  .function = builder_.string("main"),
                  .line = line});
      return line;
    }

    Rank& call(const std::string& name, uint32_t line = 0, uint64_t ns = 5 * kUs, Maybe32 polls = {}) {
      const uint64_t begin = std::exchange(host, host + ns);
      return add(Call{.begin{begin},
                      .end{host},
                      .correlation = ++correlation,
                      .thread = 1,
                      .name = builder_.string(name),
                      .frame = frame(line),
                      .polls = polls});
    }

    // Of the latest call.
    Rank& kernel(const std::string& name, trace::Interval time, uint32_t queue = 0) {
      busy_until[queue] = std::max(busy_until[queue], time.end);
      return add(Dispatch{.begin{time.begin},
                          .end{time.end},
                          .id = ++dispatches_,
                          .correlation = correlation,
                          .queue = queue,
                          .name = builder_.string(name)});
    }

    Rank& launch(const std::string& name, uint64_t ns, uint32_t line = 10, uint32_t queue = 0) {
      const uint64_t begin = call("cudaLaunchKernel", line).ready_at(queue);
      return kernel(name, {begin, begin + ns}, queue);
    }

    Rank& sync(uint32_t line = 20) { return call("cudaDeviceSynchronize", line, idle_at() - host); }

    Rank& sleep(uint64_t ns, uint32_t sampled_line = 0) {
      if (sampled_line != 0) add(HostSample{.time{host + ns / 2}, .thread = 1, .frame = frame(sampled_line)});
      host += ns;
      return *this;
    }

    Rank& range(const std::string& name, const std::function<void()>& body) {
      const uint64_t begin = host;
      body();
      return add(Range{.begin{begin}, .end{host}, .thread = 1, .name = builder_.string(name)});
    }

    // `body` gets the step's number, from 1.
    Rank& steps(int count, const std::function<void(int)>& body) {
      for (int step = 1; step <= count; ++step) range("step", [&] { body(step); });
      return *this;
    }

    uint64_t ready_at(uint32_t queue = 0) { return std::max(host, busy_until[queue]); }

    uint64_t idle_at() const {
      uint64_t time = host;
      for (const auto& [queue, until] : busy_until) time = std::max(time, until);
      return time;
    }

    uint64_t host = kSecond;
    uint64_t correlation = 0;
    std::map<uint32_t, uint64_t> busy_until;

   private:
    TraceBuilder& builder_;
    uint32_t process_;
    uint64_t dispatches_ = 0;
    std::set<uint32_t> frames_;
  };

  // It is process `number + 1`.
  Rank& rank(uint32_t number = 0) {
    while (ranks_.size() <= number) {
      const auto added = static_cast<uint32_t>(ranks_.size());
      ranks_.emplace_back(*this, added + 1)
          .add(Process{.pid = 100 + added, .rank = added})
          .add(Device{.index = added});
    }
    return ranks_[number];
  }

  // It ends on all of them together, `ns` after the last has come. Without a communicator, only its name
  // tells.
  TraceBuilder& all_reduce(const std::vector<uint32_t>& members, uint64_t ns, uint32_t communicator = 0) {
    uint64_t end = 0;
    for (const uint32_t member : members)
      end = std::max(end, rank(member).call("cudaLaunchKernel", 30).ready_at() + ns);
    for (const uint32_t member : members) {
      Rank& each = rank(member);
      each.kernel("ncclDevKernel_AllReduce_Sum_f32_RING_LL", {each.ready_at(), end});
      if (communicator == 0) continue;
      each.add(Communicator{.id = communicator, .name = string(std::to_string(communicator))});
      each.add(Collective{.time{each.host},
                          .correlation = each.correlation,
                          .communicator = communicator,
                          .name = string("allreduce")});
    }
    return *this;
  }

  StringId string(const std::string& text) {
    const auto [entry, is_new] = string_ids_.try_emplace(text, strings_.size() + 1);
    if (is_new) strings_.push_back(text);
    return {entry->second};
  }

  template <class Record>
  TraceBuilder& add(const Record& record) {
    const auto bytes = std::as_bytes(std::span(&record, 1));
    (Events::kContains<Record> ? events_ : metadata_)
        .push_back({table_number<Record>(), {bytes.begin(), bytes.end()}});
    return *this;
  }

  std::unique_ptr<BuiltTrace> build(const Layout& layout = {}) const {
    const MemoryFile file;
    store::TraceWriter writer(file.open());
    for (const std::string& text : strings_) writer.define(text);
    for (const Row& row : metadata_) writer.add_row(row.table, row.bytes);
    std::vector<Row> events = events_;
    if (layout.shuffle != 0) std::shuffle(events.begin(), events.end(), std::mt19937(layout.shuffle));
    for (size_t index = 0; index < events.size(); ++index) {
      writer.add_row(events[index].table, events[index].bytes);
      if ((index + 1) % layout.block_rows == 0) writer.flush();
    }
    writer.finish({.exit_code = 0});
    return std::make_unique<BuiltTrace>(file.open_trace(), layout);
  }

  analysis::Summary summary(const Layout& layout = {}) const {
    return analysis::summarise(build(layout)->model);
  }
  analysis::Answers answers() const { return summary().answers; }

 private:
  struct Row {
    size_t table = 0;
    std::vector<std::byte> bytes;
  };

  std::deque<Rank> ranks_;
  std::vector<std::string> strings_;
  std::map<std::string, uint32_t> string_ids_;
  std::vector<Row> metadata_;
  std::vector<Row> events_;
};

}  // namespace gputap::test
