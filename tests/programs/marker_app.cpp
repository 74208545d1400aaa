// Markers and processes alone, with no device.

#include <array>
#include <atomic>
#include <csignal>
#include <thread>

#include "base/system.h"
#include "gputap/roctx.h"
#include "programs/script.h"

#ifdef GPUTAP_HAS_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

namespace gputap::test {
namespace {

void use_all_of_roctx() {
  expect(roctxRangePop() == -1, "popping nothing gives -1");
  expect(roctxRangePush("outer") == 0 && roctxRangePush("inner") == 1, "levels count from 0");
  roctxMark("point");
  for (const int level : {1, 0}) expect(roctxRangePop() == level, "pop gives the level that it closed");
  const roctx_range_id_t first = roctxRangeStart("across threads");
  const roctx_range_id_t second = roctxRangeStart("overlapping");
  expect(first == 1 && second == 2, "ids count from 1");
  std::jthread([=] { roctxRangeStop(first); }).join();
  roctxRangeStop(second);
  roctxRangeStop(12345);
  std::array<char, 8> reused{"name a"};
  roctxMark(reused.data());
  reused[5] = 'b';
  roctxMark(reused.data());
}

#ifdef GPUTAP_HAS_NVTX
void use_all_of_nvtx() {
  nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
  nvtxEventAttributes_t event{.version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  event.message.registered = nvtxDomainRegisterStringA(domain, "registered");

  // Domains have stacks of their own, so these may cross.
  expect(nvtxRangePushA("narrow") == 0 && nvtxDomainRangePushEx(domain, &event) == 0, "levels count from 0");
  expect(nvtxRangePop() == 0, "pop gives the level that it closed");
  sleep_ns(kMillisecond);
  nvtxDomainRangePop(domain);
  expect(nvtxRangePop() < 0, "popping nothing is an error");

  nvtxRangePushW(L"wide é世");
  nvtxRangePop();
  const nvtxRangeId_t id = nvtxRangeStartA("started");
  std::jthread([=] { nvtxRangeEnd(id); }).join();
  event.messageType = NVTX_MESSAGE_TYPE_ASCII;
  event.message.ascii = "point";
  nvtxMarkEx(&event);
  nvtxNameOsThreadA(static_cast<uint32_t>(gettid()), "main thread");
}
#endif

// Says how many of a signal arrive, until a while after the first.
void count_signals(int signal) {
  static std::atomic<int> received{0};
  (void)std::signal(signal, [](int) { ++received; });
  // ThreadSanitizer can lose a signal that arrives as a thread first blocks.
  sleep_ns(kMillisecond);
  say("ready");
  while (received == 0) sleep_ns(kMillisecond);
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  say(std::to_string(received));
}

}  // namespace
}  // namespace gputap::test

int main(int argc, char** argv) {
  using namespace gputap::test;
  Verbs verbs;
  verbs["all-of-roctx"] = [](auto&) { use_all_of_roctx(); };
  verbs["count-signals"] = [](auto& signal) { count_signals(std::stoi(signal)); };
#ifdef GPUTAP_HAS_NVTX
  verbs["all-of-nvtx"] = [](auto&) { use_all_of_nvtx(); };
#endif
  return run_script(argc, argv, verbs);
}
