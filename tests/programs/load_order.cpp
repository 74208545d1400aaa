// load_order LIBRARY_FOLDER ROUNDS SEED: opens, asks and closes libgputap and libroctracer64 around the HSA
// runtime. It links none of the three. First come roctracer's own three cases, and then steps in a random
// order.

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <random>
#include <utility>

#include "base/system.h"
#include "programs/script.h"

namespace gputap::test {
namespace {

class Library {
 public:
  explicit Library(std::string path) : path_(std::move(path)) {}

  bool is_open() const { return handle_ != nullptr; }

  void toggle() {
    expect(is_open() ? dlclose(std::exchange(handle_, nullptr)) == 0
                     : (handle_ = dlopen(path_.c_str(), RTLD_LAZY)) != nullptr,
           path_ + " opens and closes");
  }

  template <class Result, class... Arguments>
  Result call(const char* name, Arguments... arguments) {
    return reinterpret_cast<Result (*)(Arguments...)>(dlsym(handle_, name))(arguments...);
  }

 private:
  std::string path_;
  void* handle_ = nullptr;
};

class Process {
 public:
  explicit Process(const std::string& folder)
      : gputap_(folder + "/libgputap.so.1"), roctracer_(folder + "/compat/libroctracer64.so") {}

  // Each letter is a step. One that is not possible just now does nothing.
  void step(char letter) {
    if (letter == 'g') gputap_.toggle();
    if (letter == 'r') roctracer_.toggle();
    if (letter == 'h' && inits_ == 0) hsa_.toggle();
    if (letter == 'i' && hsa_.is_open()) change("hsa_init", 1);
    if (letter == 's' && inits_ > 0) change("hsa_shut_down", -1);
    check_timestamps();
  }

 private:
  void change(const char* function, int by) {
    expect(hsa_.call<int>(function) == 0, std::string(function) + " succeeds");
    inits_ += by;
  }

  void check_timestamps() {
    const uint64_t before = clock_ns();
    const auto is_now = [&](uint64_t time) { return time >= before && time <= clock_ns(); };
    if (gputap_.is_open())
      expect(is_now(gputap_.call<uint64_t>("gputap_timestamp")), "gputap's timestamp is always valid");
    if (!roctracer_.is_open()) return;
    uint64_t time = 1;
    expect(roctracer_.call<int>("roctracer_get_timestamp", &time) == 0, "roctracer's timestamp succeeds");
    expect(inits_ > 0 ? is_now(time) : time == 0, "roctracer's timestamp is 0 just while HSA is down");
  }

  Library gputap_;
  Library roctracer_;
  Library hsa_{"libhsa-runtime64.so.1"};
  int inits_ = 0;
};

}  // namespace
}  // namespace gputap::test

int main(int /*argc*/, char** argv) {
  gputap::test::Process process(argv[1]);
  std::mt19937 random(static_cast<unsigned>(std::stoul(argv[3])));
  // Which case comes first matters, since a library can only be loaded for the first time once.
  std::array<std::string_view, 3> cases{"rgrg", "hirgrgsh", "rghishrg"};
  std::shuffle(cases.begin(), cases.end(), random);
  for (const std::string_view steps : cases) {
    for (const char letter : steps) process.step(letter);
  }
  for (int step = 10 * std::stoi(argv[2]); step > 0; --step) process.step("grhiss"[random() % 6]);
}
