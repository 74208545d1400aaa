#include "stand_ins/autograd_engine.h"

#include <pthread.h>

#include <stdexcept>
#include <thread>

namespace torch::autograd {

// The result shows that every argument arrived.
std::vector<at::Tensor> Engine::execute(const std::vector<Edge>& roots, const std::vector<at::Tensor>& inputs,
                                        bool keeps_graph, bool creates_graph, bool accumulates,
                                        const std::vector<Edge>& outputs) {
  if (roots[0].work == nullptr) throw std::runtime_error("nothing requires a gradient");
  std::thread([&] {
    pthread_setname_np(pthread_self(), "pt_autograd_0");
    roots[0].work();
  }).join();
  return {{++seed},
          inputs[0],
          {(keeps_graph ? 1 : 0) + (creates_graph ? 2 : 0) + (accumulates ? 4 : 0)},
          {static_cast<int>(outputs.size())}};
}

}  // namespace torch::autograd
