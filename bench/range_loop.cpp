// range_loop COUNT floor|roctx|distinct|nvtx|lttng: empty ranges in a row. Prints nanoseconds for each, and
// peak memory.

#include <array>
#include <cstdio>
#include <string>

#include "gputap/roctx.h"
#include "peak_memory.h"
#include "schema/ticks.h"

#ifdef GPUTAP_HAS_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

#ifdef GPUTAP_HAS_LTTNG
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "lttng_ranges.h"
#endif

namespace {

template <class Push, class Pop>
int measure(long count, Push&& push, Pop&& pop) {
  // The first range pays for starting up.
  push("step");
  pop();
  const uint64_t begin = gputap::clock_ns();
  for (long index = 0; index < count; ++index) {
    push("step");
    pop();
  }
  const auto elapsed = static_cast<double>(gputap::clock_ns() - begin);
  std::printf("%.2f ns/range, %.1f MiB\n", elapsed / static_cast<double>(count),
              gputap::bench::peak_memory_mib());
  return 0;
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const long count = std::stol(argv[1]);
  const std::string way = argv[2];
  if (way == "roctx") return measure(count, roctxRangePushA, roctxRangePop);
  auto push_request = [id = uint64_t{0}](const char* /*name*/) mutable {
    roctxRangePushA(("request " + std::to_string(id += 0x9e3779b97f4a7c15)).c_str());
  };
  if (way == "distinct") return measure(count, push_request, roctxRangePop);
#ifdef GPUTAP_HAS_NVTX
  if (way == "nvtx") return measure(count, nvtxRangePushA, nvtxRangePop);
#endif
#ifdef GPUTAP_HAS_LTTNG
  const auto push = [](const char* name) { lttng_ust_tracepoint(ranges, push, name); };
  if (way == "lttng") return measure(count, push, [] { lttng_ust_tracepoint(ranges, pop); });
#endif
  static std::array<volatile uint64_t, 4096> times{};
  size_t next = 0;
  const auto stamp = [&](auto...) {
    times[next++ % times.size()] = gputap::wire::read_ticks(gputap::wire::ClockSource::kCycleCounter);
  };
  return way == "floor" ? measure(count, stamp, stamp) : 3;
}
