// Trains on the stand-ins of PyTorch and CUDA.

#include <dlfcn.h>

#include "programs/cuda_device.h"
#include "programs/script.h"
#include "stand_ins/libtorch.h"

namespace gputap::test {
namespace {

// Four kernels, of which only the last has a grid of its own.
void step(int64_t length) {
  const auto tick = [] { device::tick(0); };
  const int64_t first = torch::run_operator("aten::sin", length, tick);
  const int64_t second = torch::run_operator("aten::cos", length, tick);
  torch::run_backward_node("CosBackward0", second, tick);
  torch::run_backward_node("SinBackward0", first, device::shaped);
}

Verbs make_verbs() {
  Verbs verbs;
  // As Python does it.
  // By its soname, as a sanitizer's dlopen does not search the program's run path.
  verbs["import"] = [](auto&) { (void)dlsym(dlopen("libtorch_cpu.so.2", RTLD_NOW), "PyInit__C"); };
  verbs["start"] = [](auto&) { device::start(); };
  verbs["train"] = repeated([] { step(100); });
  verbs["train-growing"] = repeated([length = 0]() mutable { step(++length); });
  // As cuDNN pads an image and then its weights.
  verbs["convolve"] = repeated([] {
    torch::run_operator("aten::convolution", 1, [] {
      for (int part = 0; part < 2; ++part) device::transfer_pinned(), device::tick(0);
    });
    torch::run_operator("aten::relu", 1, device::shaped);
  });
  verbs["host-operators"] = repeated([] { torch::run_operator("aten::add", 1, [] {}); });
  verbs["observed"] = [](auto&) { say(std::to_string(torch::observed_operators())); };
  verbs["sync"] = [](auto&) { device::synchronize(); };
  return verbs;
}

}  // namespace
}  // namespace gputap::test

int main(int argc, char** argv) { return gputap::test::run_script(argc, argv, gputap::test::make_verbs()); }
