#include <gmock/gmock.h>

#include "unit/trace_builder.h"

namespace gputap::test::overhead {
namespace {

struct Program {
  int launches = 0;
  uint64_t kernel_ns = 0;
  // After each launch, and before each step.
  uint64_t python_ns = 0;
  uint64_t loader_ns = 0;
  bool waits = false;
};

// The same program, run with so much added to each launch.
analysis::Answers answers_of(const Program& program, uint64_t added_ns) {
  TraceBuilder builder;
  TraceBuilder::Rank& rank = builder.rank().launch("set_up", kUs).sync();
  rank.steps(12, [&](int step) {
    const uint64_t begin = rank.host;
    rank.sleep(step == 1 ? kSecond : program.loader_ns);
    for (int each = 0; each < program.launches; ++each)
      rank.sleep(added_ns).launch("work", program.kernel_ns).sleep(program.python_ns);
    if (program.waits) rank.sync();
    const auto launches = static_cast<uint64_t>(program.launches);
    if (added_ns != 0)
      rank.add(
          Overhead{.begin{begin}, .end{rank.host}, .launches = launches, .added_ns = launches * added_ns});
  });
  return builder.answers();
}

TEST(Overhead, IsWhatTheStepWouldBeShorterWithoutTheRecording) {
  const std::vector<Program> programs{
      {.launches = 100, .kernel_ns = 2 * kUs, .python_ns = 10 * kUs},
      {.launches = 100, .kernel_ns = 2 * kUs, .python_ns = 10 * kUs, .loader_ns = 3 * kMs, .waits = true},
      // The recording alone makes the host the slower.
      {.launches = 100, .kernel_ns = 17 * kUs, .python_ns = 10 * kUs},
      {.launches = 100, .kernel_ns = 200 * kUs, .python_ns = 10 * kUs},
      {.launches = 100, .kernel_ns = 200 * kUs, .python_ns = 10 * kUs, .loader_ns = 3 * kMs, .waits = true},
      {.launches = 100, .kernel_ns = 30 * kUs, .python_ns = 10 * kUs, .loader_ns = 5 * kMs},
  };
  for (const Program& program : programs) {
    const analysis::Answers plain = answers_of(program, 0);
    const analysis::Answers recorded = answers_of(program, 4 * kUs);
    const auto step_ns = [](const analysis::Answers& answers) {
      return static_cast<double>(answers.steps.value().steady.mean());
    };
    EXPECT_FALSE(plain.overhead_ns);
    EXPECT_NEAR(static_cast<double>(recorded.overhead_ns.value()), step_ns(recorded) - step_ns(plain),
                10 * kUs)
        << &program - programs.data();
  }
}

TEST(Overhead, IsNotChargedToTheProgram) {
  const Program program{.launches = 100, .kernel_ns = 2 * kUs, .python_ns = 10 * kUs};
  const analysis::Finding plain = answers_of(program, 0).findings.at(0);
  const analysis::Finding recorded = answers_of(program, 8 * kUs).findings.at(0);
  EXPECT_NEAR(static_cast<double>(recorded.cost_ns) / static_cast<double>(plain.cost_ns), 1, 0.01);
  EXPECT_NEAR(recorded.share, plain.share, 0.01);
}

}  // namespace
}  // namespace gputap::test::overhead
