#include "import/legacy_autograd.h"

#include "base/words.h"
#include "import/chrome_event.h"
#include "import/chrome_import.h"

namespace gputap::formats {
namespace {

// The operators come in the order of their begins, each followed by its time on the device.
class LegacyAutograd {
 public:
  explicit LegacyAutograd(TraceBuilder& trace) : trace_(trace) {}

  void add(const JsonValue& json) {
    const ChromeEvent event(json);
    if (event.phase != "X") return;
    const int64_t begin_ns = parse_microseconds(event.begin);
    const int64_t end_ns = end_after(begin_ns, parse_microseconds(event.duration));
    if (equal_but_for_case(json["pid"].text, "CPU functions")) {
      operator_ = {
          .id = operator_.id + 1, .process = 1, .thread = event.tid(), .name = trace_.intern(event.name)};
      trace_.set_times(operator_, event.name, begin_ns, end_ns);
      return trace_.add(operator_);
    }
    // The time of an operator holds that of those inside it.
    int64_t& busy_until = busy_until_.try_emplace(event.tid(), INT64_MIN).first->second;
    if (begin_ns < busy_until && end_ns <= busy_until) return;
    Dispatch work{.id = ++kernels_,
                  .correlation = kernels_,
                  .process = 1,
                  .agent = event.tid(),
                  .name = trace_.intern(event.name),
                  .backend = Backend::kCuda};
    if (trace_.set_times(work, event.name, std::max(begin_ns, busy_until), end_ns)) busy_until = end_ns;
    trace_.add(work);
    trace_.note(
        "this profiler timed operators between CUDA events, so each outermost one stands as a kernel, with "
        "any time that the "
        "device idled inside it");
    // The event that the profiler recorded as the operator began.
    if (operator_.begin)
      trace_.add(Call{operator_.begin, operator_.begin, kernels_, 1, operator_.thread,
                      trace_.intern("cudaEventRecord"), 0, Backend::kCuda});
  }

 private:
  TraceBuilder& trace_;
  Operator operator_;
  std::map<uint32_t, int64_t> busy_until_;
  uint64_t kernels_ = 0;
};

}  // namespace

void import_legacy_autograd(const std::string& path, TraceBuilder& trace, const Progress& progress) {
  LegacyAutograd reader(trace);
  import_chrome_events(path, trace, progress, [&](const JsonValue& event) { reader.add(event); });
}

}  // namespace gputap::formats
