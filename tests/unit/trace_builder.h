// Made-up jobs for unit tests: hosts and devices that obey the usual rules, so that each cost has a known
// size.
#pragma once

#include <algorithm>
#include <array>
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
    using Body = std::function<void()>;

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

    // What a backward node links to.
    struct Forward {
      uint32_t frame = 0;
      StringId operation;
    };

    // That line inside all that `at`, `in`, `module` and `backward` have entered.
    uint32_t stack(uint32_t line) {
      if (callers_.empty()) return frame(line);
      std::vector<Frame> frames = callers_;
      if (frames.back().kind != FrameKind::kBackward) frames.push_back(frame_at(line));
      const auto outermost =
          std::ranges::find_if(frames, [](const Frame& each) { return each.layer.id != 0; });
      if (outermost != frames.end()) outermost->gradients = gradients;
      uint32_t id = 0;
      for (Frame& each : frames) {
        each.parent = id;
        id = intern(each, {id, each.file.id, each.function.id, each.line.value_or(0), each.layer.id,
                           each.forward, static_cast<uint32_t>(each.gradients)});
      }
      return id;
    }

    // `body` runs in a function of the user's, which is called at `line`.
    Rank& at(uint32_t line, const Body& body, const std::string& function = "forward") {
      const StringId caller = function_;
      return under(frame_at(line), [&] {
        function_ = builder_.string(function);
        body();
        function_ = caller;
      });
    }

    // The same for a library's function. `file` begins with its package.
    Rank& in(const std::string& file, const std::string& function, const Body& body) {
      return under(library_frame(file, function), body);
    }

    // An outermost one is called at line 5, unless `at` says otherwise.
    Rank& module(const std::string& path, const std::string& class_name, const Body& body) {
      if (callers_.empty()) return at(5, [&] { module(path, class_name, body); });
      Frame frame = library_frame("torch/nn/modules/module.py", "Module._wrapped_call_impl");
      frame.layer = builder_.string(path);
      frame.layer_class = builder_.string(class_name);
      return under(frame, body);
    }

    Rank& no_grad(const Body& body) {
      const Gradients before = std::exchange(gradients, Gradients::kOff);
      body();
      gradients = before;
      return *this;
    }

    // `shapes`, `types` and `arguments` are JSON arrays.
    Rank& op(const std::string& name, const std::string& shapes, const std::string& types,
             const std::string& arguments, const Body& body) {
      const auto text = [&](const std::string& json) {
        return json.empty() ? StringId() : builder_.string(json);
      };
      operators_.push_back(
          {.name = text(name), .shapes = text(shapes), .types = text(types), .arguments = text(arguments)});
      body();
      operators_.pop_back();
      return *this;
    }
    Rank& op(const std::string& name, const std::string& shapes, const std::string& types, const Body& body) {
      return op(name, shapes, types, "", body);
    }

    // Of the next piece of work, which uses up the operators' first positions.
    uint32_t signature() {
      uint32_t id = 0;
      for (Signature& each : operators_) {
        each.parent = id;
        each.observation = observation;
        id = intern(each, {id, each.name.id, each.shapes.id, each.types.id, each.arguments.id,
                           static_cast<uint32_t>(each.position), static_cast<uint32_t>(observation) + 8});
        each.position = Position::kLater;
      }
      return id;
    }

    Forward here(uint32_t line = 10) {
      return {stack(line), operators_.empty() ? StringId() : operators_[0].name};
    }

    // backward() is called at line 6, unless `at` says otherwise.
    Rank& backward(const std::string& node, const Forward& forward, const Body& body) {
      if (callers_.empty()) return at(6, [&] { backward(node, forward, body); });
      return in("torch/_tensor.py", "Tensor.backward", [&] {
        under({.function = builder_.string(node),
               .kind = FrameKind::kBackward,
               .forward = forward.frame,
               .forward_operator = forward.operation},
              body);
      });
    }

    Rank& call(const std::string& name, uint32_t line = 0, uint64_t ns = 5 * kUs, Maybe32 polls = {}) {
      const uint64_t begin = std::exchange(host, host + ns);
      return add(Call{.begin{begin},
                      .end{host},
                      .correlation = ++correlation,
                      .thread = thread,
                      .name = builder_.string(name),
                      .frame = stack(line),
                      .polls = polls,
                      .signature = signature()});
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
      if (sampled_line != 0) add(HostSample{.time{host + ns / 2}, .thread = 1, .frame = stack(sampled_line)});
      host += ns;
      return *this;
    }

    Rank& range(const std::string& name, const std::function<void()>& body) {
      const uint64_t begin = host;
      body();
      return add(Range{.begin{begin}, .end{host}, .thread = thread, .name = builder_.string(name)});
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
    uint32_t thread = 1;
    Gradients gradients = Gradients::kOn;
    Observation observation{};

   private:
    Frame frame_at(uint32_t line) {
      return {.file = builder_.string("/home/me/train.py"),
              .function = function_ ? function_ : builder_.string("main"),
              .line = line};
    }

    Frame library_frame(const std::string& file, const std::string& function) {
      return {.file = builder_.string("/lib/site-packages/" + file),
              .function = builder_.string(function),
              .line = 1};
    }

    Rank& under(const Frame& frame, const Body& body) {
      callers_.push_back(frame);
      body();
      callers_.pop_back();
      return *this;
    }

    // Their ids lie above those of `frame`.
    uint32_t intern(auto record, const std::array<uint32_t, 7>& key) {
      const auto [entry, is_new] = ids_.try_emplace(key, 1'000'000 + ids_.size());
      record.id = entry->second;
      if (is_new) add(record);
      return record.id;
    }

    TraceBuilder& builder_;
    uint32_t process_;
    uint64_t dispatches_ = 0;
    std::set<uint32_t> frames_;
    std::vector<Frame> callers_;
    StringId function_;
    std::vector<Signature> operators_;
    std::map<std::array<uint32_t, 7>, uint32_t> ids_;
  };

  // It is process `number + 1`.
  Rank& rank(uint32_t number = 0) {
    while (ranks_.size() <= number) {
      const auto added = static_cast<uint32_t>(ranks_.size());
      ranks_.emplace_back(*this, added + 1)
          .add(Process{.pid = 100 + added,
                       .rank = added,
                       .boot_id = has_own_hosts ? string("boot " + std::to_string(added)) : StringId()})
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

  // Its ranks then share no clock.
  bool has_own_hosts = false;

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
