// make_events COUNT TRACE [rows|RANK]: writes a trace like a training job's, half kernels and half their
// launch calls, and can print the same rows as CSV: name number, begin, end. A rank has collectives and
// steps.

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
  std::vector<StringId> step(kKernelsInStep);
  for (StringId& name : step) name = trace.intern("kernel_" + std::to_string(random() % kNames));
  const StringId call = trace.intern("cudaLaunchKernel");
  const bool prints_rows = argc > 3 && std::string_view(argv[3]) == "rows";
  const bool is_rank = argc > 3 && !prints_rows;
  if (is_rank) {
    const auto rank = static_cast<uint32_t>(std::stoul(argv[3]));
    trace.add(Run{.host = trace.intern("node" + std::to_string(rank / 8))});
    trace.add(Process{.process = 1, .pid = 100 + rank, .rank = rank});
    trace.add(Device{
        .process = 1, .index = rank % 8, .name = trace.intern("GPU"), .identity = trace.intern(argv[3])});
    for (size_t index = 0; index < kKernelsInStep; index += 20)
      step[index] = trace.intern("ncclDevKernel_AllReduce");
    random.seed(rank);
  }
  const auto add = [&](const auto& record) {
    trace.add(record);
    if (prints_rows)
      std::printf("%u,%" PRIu64 ",%" PRIu64 "\n", record.name.id, record.begin.value, record.end.value);
  };

  uint64_t time = 1'000'000'000;
  uint64_t step_begin = time;
  const uint64_t kernels = std::stoull(argv[1]) / 2;
  for (uint64_t index = 1; index <= kernels; ++index) {
    const StringId name = step[index % kKernelsInStep];
    time += 20000 + random() % 20000;
    if (is_rank && index % kKernelsInStep == 0)
      trace.add(Range{.begin{std::exchange(step_begin, time)},
                      .end{time},
                      .process = 1,
                      .thread = 7,
                      .name = trace.intern("step")});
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
