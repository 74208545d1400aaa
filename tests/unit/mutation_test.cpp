#include <random>

#include "fuzz/targets.h"
#include "unit/pool_fixture.h"

namespace gputap::test {
namespace {

// The short form of `./dev fuzz`. Under the sanitizers, surviving is the test.
TEST_F(PoolTest, ParsersSurviveSeededMutations) {
  agent::ChunkWriter chunks(source);
  chunks.put_text(1, "_ZN2at6native6kernelILi4ENS0_3AddIfEEEEviT0_");
  wire::Messages::any([&]<class Message>(std::type_identity<Message>) {
    Message message;
    for_each_field(message, [](auto& field) { *reinterpret_cast<uint8_t*>(&field) = 1; });
    return !chunks.put(message);
  });
  const wire::Chunk& chunk = pool.pool().chunks[0];
  const std::string messages(reinterpret_cast<const char*>(chunk.data.data()), chunk.progress);
  store::TraceFile file = finish();
  ASSERT_EQ(out.totals().kernels, 1);

  std::mt19937 random(1);
  const auto mutate = [&](void (*target)(std::string_view), const std::string& seed) {
    for (int round = 0; round < 400; ++round) {
      std::string input = seed;
      for (int change = round % 6; change > 0; --change)
        input[random() % input.size()] = static_cast<char>(random() >> (random() % 32));
      target(std::string_view(input).substr(0, round % 7 == 6 ? random() % input.size() : input.size()));
    }
  };
  mutate(fuzz::messages, messages);
  mutate(fuzz::trace_file, memory.bytes());
  mutate(fuzz::name, std::string(file.text({1})));
  for (const store::Block& block : file.blocks()) {
    std::vector<std::byte> payload;
    ASSERT_TRUE(file.load(block, payload));
    mutate(fuzz::trace_block, static_cast<char>(block.header.kind) +
                                  std::string(reinterpret_cast<char*>(payload.data()), payload.size()));
  }
}

}  // namespace
}  // namespace gputap::test
