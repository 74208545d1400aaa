#include "record/native_frames.h"

#include <gmock/gmock.h>

#include <chrono>
#include <future>

#include "unit/pool_fixture.h"

namespace gputap::test {
namespace {

using NativeFramesTest = PoolTest;

TEST_F(NativeFramesTest, DrainingGoesOnWhileAModuleIsRead) {
  std::promise<void> drained;
  const std::future<void> is_drained = drained.get_future();
  record::NativeFrames frames(out, [&](std::string_view module, uint64_t address) {
    // The limit only keeps a failure from hanging.
    const bool has_waited = is_drained.wait_for(std::chrono::seconds(30)) == std::future_status::ready;
    return record::SourcePlace{has_waited ? "function" : "stalled", std::string(module) + ".c",
                               static_cast<uint32_t>(address)};
  });
  record::MessageDecoder native_decoder({.process = 1}, clock, out, {.native_frames = &frames});
  out.start_watching({});
  inject::ChunkWriter writer(source);
  ASSERT_TRUE(writer.put_text(1, "module"));
  for (uint32_t id = 1; id <= 3; ++id) {
    ASSERT_TRUE(
        writer.put(Frame{.address = uint64_t{10} * id, .id = id, .file{1}, .kind = FrameKind::kNative}));
    ASSERT_TRUE(writer.put(Call{.frame = id}));
    pool.drain(native_decoder);
    frames.advance();
    EXPECT_EQ(out.totals().calls, id);
  }
  drained.set_value();
  frames.finish();

  store::TraceFile file = finish();
  std::vector<std::string> named;
  for (const Frame& frame : read_all<Frame>(file)) {
    named.push_back(std::string(file.text(frame.module)) + " " + std::string(file.text(frame.function)) +
                    " " + std::string(file.text(frame.file)) + ":" + std::to_string(*frame.line));
  }
  EXPECT_THAT(named, testing::ElementsAre("module function module.c:10", "module function module.c:20",
                                          "module function module.c:30"));
}

}  // namespace
}  // namespace gputap::test
