// The agent's and the recorder's sides of the pool, on one mapping, so that ThreadSanitizer sees both.
#pragma once

#include <gmock/gmock.h>

#include "inject/core/thread_strings.h"
#include "record/message_decoder.h"
#include "unit/memory_file.h"

namespace gputap::test {

class PoolTest : public testing::Test {
 protected:
  void drain() {
    pool.drain(decoder);
    decoder.end_of_drain();
  }

  store::TraceFile finish() {
    drain();
    decoder.finish();
    trace.finish({});
    return memory.open_trace();
  }

  record::SharedPool pool{{}};
  inject::ChunkSource source{pool.pool(), getpid()};
  MemoryFile memory;
  store::TraceWriter trace{memory.open()};
  record::Output out{trace, [](std::string_view) {}};
  record::ClockMap clock;
  record::MessageDecoder decoder{{.process = 1}, clock, out};
};

}  // namespace gputap::test
