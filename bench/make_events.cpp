// make_events COUNT TRACE [rows]: writes a trace like a training job's, half kernels and half their launch
// calls, and can print the same rows as CSV: name number, begin, end.

#include <fcntl.h>

#include <cinttypes>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include "store/trace_writer.h"

int main(int argc, char** argv) {
  using namespace gputap;
  constexpr size_t kNames = 60;
  constexpr size_t kKernelsInStep = 550;
  store::TraceWriter trace(UniqueFd(open(argv[2], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)));
  std::mt19937_64 random(1);
  std::vector<Text> step(kKernelsInStep);
  for (Text& name : step) name = trace.intern("kernel_" + std::to_string(random() % kNames));
  const Text call = trace.intern("cudaLaunchKernel");
  const auto add = [&](const auto& record) {
    trace.add(record);
    if (argc > 3)
      std::printf("%u,%" PRIu64 ",%" PRIu64 "\n", record.name.id, record.begin.value, record.end.value);
  };

  uint64_t time = 1'000'000'000;
  const uint64_t kernels = std::stoull(argv[1]) / 2;
  for (uint64_t index = 1; index <= kernels; ++index) {
    const Text name = step[index % kKernelsInStep];
    time += 20000 + random() % 20000;
    add(Call{.begin{time},
             .end{time + 3000 + random() % 2000},
             .correlation = index,
             .process = 1,
             .thread = 7,
             .name = call});
    // Two streams, whose kernels overlap and arrive out of order.
    const uint64_t begin = time + 6000 + random() % 2000 + index % 2 * 50000;
    add(Dispatch{.begin{begin},
                 .end{begin + uint64_t{name.id} * 500 + random() % 1000},
                 .id = index,
                 .correlation = index,
                 .grid_x = uint64_t{name.id} * 1024,
                 .workgroup_x = 32 * (1 + name.id % 8),
                 .lds_bytes = name.id % 3 * 4096,
                 .vector_registers = 16 + name.id,
                 .process = 1,
                 .thread = 7,
                 .queue = static_cast<uint32_t>(index % 2),
                 .name = name});
  }
  trace.finish({.end{time}, .exit_code = 0});
  return trace.error() ? 1 : 0;
}
