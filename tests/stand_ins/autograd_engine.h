// Stands in for the part of PyTorch that runs a backward pass, under the same names. tests/gpu has the real
// one.
#pragma once

#include <vector>

namespace at {
struct Tensor {
  int value = 0;
};
}  // namespace at

namespace torch::autograd {

struct Edge {
  void (*work)() = nullptr;
};

struct Engine {
  // Does each root's work on another thread, and waits. Throws where there is none.
  std::vector<at::Tensor> execute(const std::vector<Edge>& roots, const std::vector<at::Tensor>& inputs,
                                  bool keeps_graph, bool creates_graph, bool accumulates,
                                  const std::vector<Edge>& outputs);

  int seed = 0;
};

}  // namespace torch::autograd
