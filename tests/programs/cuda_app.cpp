#include <dlfcn.h>

#include <mutex>

#include "programs/cuda_device.h"
#include "programs/script.h"

namespace gputap::test {
namespace {

// CUDA starts with the first verb that needs it, so that a script can fork before that.
Verb on_device(Verb verb) {
  return [verb = std::move(verb)](const std::string& argument) {
    static std::once_flag started;
    std::call_once(started, device::start);
    verb(argument);
  };
}

Verb numbered(void (*step)(int)) {
  return [step](const std::string& number) { step(std::stoi(number)); };
}

// Opened as Python opens PyTorch: late, and outside the global scope.
void call_guest(const char* function, const std::string& argument) {
  void* guest = dlopen("libcupti_guest.so", RTLD_NOW | RTLD_LOCAL);
  expect(guest != nullptr, "the guest profiler loads");
  reinterpret_cast<void (*)(const char*)>(dlsym(guest, function))(argument.c_str());
}

Verbs make_verbs() {
  Verbs verbs;
  verbs["launch"] = repeated([] { device::tick(0); });
  verbs["launch-beside"] = repeated([] { device::tick(1); });
  verbs["launch-on"] = numbered(device::tick);
  verbs["spin"] = [](auto& ms) { device::spin(0, std::stol(ms)); };
  verbs["hang"] = [](auto&) { device::spin(0, 20000); };
  verbs["shaped"] = [](auto&) { device::shaped(); };
  verbs["collective"] = [](auto&) { device::collective(); };
  verbs["fail"] = [](auto&) { device::fail(); };
  verbs["stray"] = numbered([](int stream) { device::misbehave(stream, false); });
  verbs["assert"] = numbered([](int stream) { device::misbehave(stream, true); });
  verbs["meet-fault"] = [](auto&) { device::meet_fault(); };
  verbs["failed-allocation"] = [](auto& bytes) { device::fail_to_allocate(std::stoul(bytes)); };
  verbs["transfer"] = [](auto&) { device::transfer(); };
  verbs["transfer-pinned"] = [](auto&) { device::transfer_pinned(); };
  verbs["capture"] = [](auto&) { device::begin_capture(); };
  verbs["instantiate"] = [](auto&) { device::end_capture(); };
  verbs["replay"] = repeated(device::replay);
  verbs["profiler-start"] = [](auto&) { device::profile(true); };
  verbs["profiler-stop"] = [](auto&) { device::profile(false); };
  verbs["query"] = repeated([] { device::query(0); });
  // Also asks of the other stream, which is idle, and says how many queries there were from the first refusal
  // on.
  verbs["poll"] = [](auto&) {
    int queries = 1;
    for (; !device::query(0); queries += 2) device::query(1);
    say(std::to_string(queries));
  };
  verbs["poll-event"] = [](auto&) {
    while (!device::query_event()) continue;
  };
  verbs["renew-event"] = [](auto&) { device::renew_event(); };
  verbs["record"] = numbered(device::record_event);
  verbs["stream-wait"] = numbered(device::wait_for_event);
  verbs["failed-wait"] = [](auto&) { device::fail_to_wait(); };
  verbs["sync-event"] = [](auto&) { device::synchronize_event(); };
  verbs["sync-stream"] = numbered(device::synchronize_stream);
  verbs["sync"] = [](auto&) { device::synchronize(); };
  verbs["reset"] = [](auto&) { device::reset(); };
  verbs["devices"] = [](auto&) { say(std::to_string(device::count())); };
  verbs["device"] = numbered(device::select);
  verbs["current"] = numbered(device::make_current);
  for (auto& [name, verb] : verbs) verb = on_device(verb);
  verbs["flush"] = [](auto&) {};
  verbs["guest-start"] = [](auto& clock) { call_guest("guest_start", clock); };
  verbs["guest-api"] = [](auto& how) { call_guest("guest_api", how); };
  verbs["guest-dropped"] = [](auto& nothing) { call_guest("guest_dropped", nothing); };
  verbs["guest-stop"] = [](auto& how) { call_guest("guest_stop", how); };
  verbs["guest-steal"] = [](auto& nothing) { call_guest("guest_steal", nothing); };
  return verbs;
}

}  // namespace
}  // namespace gputap::test

int main(int argc, char** argv) { return gputap::test::run_script(argc, argv, gputap::test::make_verbs()); }
