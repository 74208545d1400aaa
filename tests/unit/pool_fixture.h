// The agent's and the recorder's sides of the pool, on one mapping, so that ThreadSanitizer sees both.
#pragma once

#include <gmock/gmock.h>

#include "agent/thread_texts.h"
#include "recorder/translator.h"
#include "unit/memory_file.h"

namespace gputap::test {

class PoolTest : public testing::Test {
 protected:
  void drain() {
    pool.drain(translator);
    translator.end_of_drain();
  }

  store::TraceFile finish() {
    drain();
    translator.finish();
    trace.finish({});
    return memory.open_trace();
  }

  recorder::SharedPool pool{{}};
  agent::ChunkSource source{pool.pool(), getpid()};
  MemoryFile memory;
  store::TraceWriter trace{memory.open()};
  recorder::Output out{trace, [](std::string_view) {}};
  recorder::ClockMap clock;
  recorder::Translator translator{{.process = 1}, clock, out};
};

}  // namespace gputap::test
