#include "model/suspects.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "base/words.h"
#include "trace/scan.h"

namespace gputap::model {
namespace {

// Its agent and its own number.
using QueueKey = std::pair<uint32_t, uint32_t>;

struct OpenKernel {
  Launch launch;
  // Of its call. A graph's kernel was written when it was found open.
  uint64_t launched_ns = 0;
  const AbortedKernel* aborted = nullptr;
};

bool is_part_of_name(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

// "FILE:LINE: FUNCTION: block: [0,0,0], ...", where FUNCTION is a bare name or a whole declaration.
struct AssertionPlace {
  explicit AssertionPlace(std::string_view message) {
    const size_t after_line = message.find(": ");
    const size_t block = message.find(": block: [");
    if (after_line >= block || block == std::string_view::npos) return;
    file = message.substr(0, message.rfind(':', after_line - 1));
    file.remove_prefix(file.rfind('/') + 1);
    std::string_view head = message.substr(after_line + 2, block - after_line - 2);
    head = head.substr(0, head.find('('));
    if (head.ends_with('>')) head = head.substr(0, head.rfind('<'));
    size_t begin = head.size();
    while (begin != 0 && is_part_of_name(head[begin - 1])) --begin;
    if (head.substr(begin) != "operator") function = head.substr(begin);
  }

  bool is_function_in(std::string_view kernel) const {
    for (size_t at = kernel.find(function); !function.empty() && at != std::string_view::npos;
         at = kernel.find(function, at + 1)) {
      const size_t end = at + function.size();
      if ((at == 0 || !is_part_of_name(kernel[at - 1])) &&
          (end == kernel.size() || !is_part_of_name(kernel[end])))
        return true;
    }
    return false;
  }

  // PyTorch asserts in lambdas. Their kernels' symbols have the words of the file, as
  // "ScatterGatherKernel.cu".
  bool is_file_in(std::string_view symbol) const {
    if (file.ends_with(".py")) return symbol.starts_with("triton_");
    std::string spaced;
    for (const char c : file.substr(0, file.find('.')))
      spaced +=
          std::isupper(static_cast<unsigned char>(c)) != 0 ? std::string{' ', lower_case(c)} : std::string{c};
    std::vector<std::string_view> words = split(spaced, " _");
    std::erase_if(words, [](std::string_view word) { return word.starts_with("kernel") || word == "utils"; });
    const std::string lower = lower_case(symbol);
    return !words.empty() &&
           std::ranges::all_of(words, [&](std::string_view word) { return contains(lower, word); });
  }

  std::string_view file;
  std::string_view function;
};

class SuspectSearch {
 public:
  SuspectSearch(const Model& model, const Fault& fault)
      : model_(model), trace_(model.trace()), fault_(fault), calls_(trace_) {}

  Suspects run(const Call* failed, std::span<const Launch> open) {
    gather(open);
    if (kernels_.empty()) return {};
    drop_awaited();
    Suspects suspects{launches()};
    if (failed != nullptr && is_blocking())
      narrow([&](const OpenKernel& each) { return each.launch.correlation == failed->correlation; }, true);
    drop_queued();
    const AssertionPlace place(trace_.string(fault_.message));
    const Names& names = model_.names();
    if (!narrow([&](const OpenKernel& each) {
          return place.is_function_in(names[names.of(each.launch.name)]);
        })) {
      const size_t before = kernels_.size();
      narrow([&](const OpenKernel& each) { return place.is_file_in(trace_.string(each.launch.name)); });
      if (kernels_.size() != before) evidence_ = Evidence::kInferred;
    }
    suspects.launches = launches();
    suspects.evidence = evidence_;
    return suspects;
  }

 private:
  void gather(std::span<const Launch> open) {
    std::map<std::tuple<uint64_t, uint64_t, uint64_t>, const AbortedKernel*> aborted;
    for (const AbortedKernel& each : trace_.all<AbortedKernel>()) {
      if (each.process == fault_.process) aborted[{each.correlation, each.graph_node, each.dispatch}] = &each;
    }
    std::set<uint64_t> graphs_with_nodes;
    for (const Launch& launch : open) {
      const Call* call = calls_.find(trace::call_key(launch));
      const uint64_t launched = call != nullptr ? call->begin.value : launch.time.value;
      const AbortedKernel* row = aborted[{launch.correlation, launch.graph_node, launch.dispatch}];
      if (launch.backend != fault_.backend || (row == nullptr && launched > fault_.time.value)) continue;
      kernels_.push_back({launch, launched, row});
      if (launch.graph_node != 0) graphs_with_nodes.insert(launch.correlation);
    }
    std::erase_if(kernels_, [&](const OpenKernel& each) {
      return each.launch.kind == LaunchKind::kGraph && graphs_with_nodes.contains(each.launch.correlation);
    });
    std::ranges::stable_sort(kernels_, {}, &OpenKernel::launched_ns);
  }

  // What was launched before a wait that succeeded has ended well, though the fault may have cost its times.
  void drop_awaited() {
    const trace::Extent extent{{kernels_[0].launched_ns, fault_.time.value},
                               {trace_.processes()[fault_.process].file}};
    std::map<uint32_t, uint64_t> devices;
    std::map<QueueKey, uint64_t> queues;
    uint64_t any_wait_ns = 0;
    const auto raise = [](uint64_t& known, uint64_t time) { known = std::max(known, time); };
    trace::Join<EventRecord> records(trace_);
    trace::scan<Synchronization, Call>(trace_, extent, [&]<class Record>(const Record& wait) {
      if (wait.process != fault_.process || wait.backend != fault_.backend) return;
      if constexpr (std::is_same_v<Record, Call>) {
        if (wait.result == 0 && model_.names().meaning(wait.name).role == CallRole::kWaits &&
            !contains(trace_.string(wait.name), "Event"))
          raise(any_wait_ns, wait.begin.value);
      } else if (wait.scope == WaitScope::kEvent) {
        if (const EventRecord* event = records.find({wait.process, wait.backend, wait.awaited}))
          raise(queues[{event->agent, event->queue}], event->time.value);
      } else if (const Call* call = calls_.find(trace::call_key(wait)); call != nullptr && wait.agent) {
        raise(wait.scope == WaitScope::kDevice ? devices[*wait.agent] : queues[{*wait.agent, *wait.queue}],
              call->begin.value);
      }
    });
    // Without the queues, a wait counts only in a process that has used one.
    const auto is_guessed = [&](const OpenKernel& each) {
      return each.aborted == nullptr && each.launched_ns < any_wait_ns;
    };
    if (std::ranges::any_of(kernels_, is_guessed) && has_one_queue()) {
      std::erase_if(kernels_, is_guessed);
      evidence_ = Evidence::kInferred;
    }
    std::erase_if(kernels_, [&](const OpenKernel& each) {
      const AbortedKernel* at = each.aborted;
      return at != nullptr && each.launched_ns < std::max(devices[at->agent], queues[{at->agent, at->queue}]);
    });
  }

  bool has_one_queue() const {
    std::set<QueueKey> queues;
    trace::for_each_row<Dispatch>(trace_, [&](const Dispatch& kernel) {
      if (kernel.process == fault_.process) queues.emplace(kernel.agent, kernel.queue);
    });
    return queues.size() <= 1;
  }

  // Each launch then waits for its kernel.
  bool is_blocking() const {
    return std::ranges::any_of(trace_.all<Property>(), [&](const Property& each) {
      return each.process == fault_.process && trace_.string(each.key) == "CUDA_LAUNCH_BLOCKING" &&
             trace_.string(each.value) == "1";
    });
  }

  // Behind a kernel that had not ended, its queue's next had not begun.
  void drop_queued() {
    std::map<QueueKey, bool> is_held_up;
    std::vector<OpenKernel> running;
    for (const OpenKernel& each : kernels_) {
      if (each.aborted != nullptr && each.aborted->state == KernelState::kUnfinished) {
        const auto [queue, is_first] =
            is_held_up.try_emplace({each.aborted->agent, each.aborted->queue}, false);
        queue->second = queue->second || (!is_first && each.launch.start != Start::kEarly);
        if (queue->second) continue;
      }
      running.push_back(each);
    }
    kernels_ = std::move(running);
  }

  // A mere hint that fits none changes nothing.
  bool narrow(const auto& fits, bool is_certain = false) {
    if (!is_certain && std::ranges::none_of(kernels_, fits)) return false;
    std::erase_if(kernels_, std::not_fn(fits));
    return true;
  }

  std::vector<Launch> launches() const {
    std::vector<Launch> all;
    all.reserve(kernels_.size());
    for (const OpenKernel& each : kernels_) all.push_back(each.launch);
    return all;
  }

  const Model& model_;
  const trace::Trace& trace_;
  const Fault& fault_;
  trace::Join<Call> calls_;
  std::vector<OpenKernel> kernels_;
  Evidence evidence_{};
};

}  // namespace

Suspects find_suspects(const Model& model, const Fault& fault, const Call* failed,
                       std::span<const Launch> open) {
  return SuspectSearch(model, fault).run(failed, open);
}

}  // namespace gputap::model
