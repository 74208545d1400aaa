// Stands in for AMD's own libroctx64.so.4, which neither Debian 12 nor conda-forge has. It has the same
// soname and symbol version, knows nothing of gputap, and says at exit how many calls reached it.

#include <unistd.h>

#include <atomic>
#include <cstdio>

#include "gputap/roctx.h"

namespace {

std::atomic<int> calls{0};
std::atomic<roctx_range_id_t> last_id{0};
thread_local int level = 0;

__attribute__((destructor)) void say_calls() {
  dprintf(STDOUT_FILENO, "AMD's library got %d calls\n", calls.load());
}

}  // namespace

void roctxMarkA(const char* /*message*/) { ++calls; }

int roctxRangePushA(const char* /*message*/) { return ++calls, level++; }

int roctxRangePop() { return ++calls, level > 0 ? --level : -1; }

roctx_range_id_t roctxRangeStartA(const char* /*message*/) { return ++calls, ++last_id; }

void roctxRangeStop(roctx_range_id_t /*id*/) { ++calls; }
