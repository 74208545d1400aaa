#include "export/sink.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include "unit/memory_file.h"

namespace gputap::test {
namespace {

// Enough for several turns of both buffers.
constexpr int kRows = 7000;

void write_rows(formats::Sink& sink) {
  const std::string filler(1000, 'x');
  for (int row = 0; row < kRows; ++row) sink.row(row, filler);
}

TEST(Sink, WhatItsThreadWritesIsWholeAndInOrder) {
  const MemoryFile file;
  formats::Sink written(file.open(), "test");
  formats::Sink kept;
  write_rows(written);
  write_rows(kept);
  written.close();
  EXPECT_GT(kept.text().size(), 1000 * kRows);
  EXPECT_TRUE(file.bytes() == kept.text());
}

TEST(Sink, AFailureOnItsThreadReachesTheCaller) {
  UniqueFd file(memfd_create("test", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  ASSERT_EQ(fcntl(file.get(), F_ADD_SEALS, F_SEAL_GROW), 0);
  formats::Sink sink(std::move(file), "test");
  EXPECT_THROW(write_rows(sink), std::system_error);
}

}  // namespace
}  // namespace gputap::test
