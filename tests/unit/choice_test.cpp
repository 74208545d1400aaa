#include "counters/choice.h"

#include <gmock/gmock.h>
#include <pthread.h>

#include <functional>
#include <string>

namespace gputap::test {
namespace {

// Of `void cutlass::gemm<Tile0, Tile1, ...>()`.
std::string symbol_of_at_least(size_t bytes) {
  std::string symbol = "_ZN7cutlass4gemmI";
  for (int tile = 0; symbol.size() < bytes; ++tile) {
    const std::string name = "Tile" + std::to_string(tile) + std::string(30, 'x');
    symbol += std::to_string(name.size()) + name;
  }
  return symbol + "EEvv";
}

void run_on_small_stack(std::function<void()> work) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, size_t{256} << 10);
  const auto run = [](void* given) -> void* {
    (*static_cast<std::function<void()>*>(given))();
    return nullptr;
  };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, run, &work), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST(Chooser, SeesTheDemangledNameOfALongSymbolOnAnyThread) {
  run_on_small_stack([] {
    for (const size_t bytes : {100U, 950U, 1025U, 16000U}) {
      const std::string symbol = symbol_of_at_least(bytes);
      EXPECT_TRUE(counters::Chooser({.kernel = "cutlass::gemm<Tile0"}).matches(symbol)) << bytes;
      EXPECT_FALSE(counters::Chooser({.kernel = "cutlass::conv"}).matches(symbol)) << bytes;
      const counters::Choice of_v3{.kernel = R"(^void (?:\w|:)+<(?!Half).*>\(\)$)",
                                   .kernel_in = counters::Searched::kDemangled};
      EXPECT_TRUE(counters::Chooser(of_v3).matches(symbol)) << bytes;
      EXPECT_FALSE(counters::Chooser({.not_kernel = "::gemm<"}).matches(symbol)) << bytes;
    }
  });
}

}  // namespace
}  // namespace gputap::test
