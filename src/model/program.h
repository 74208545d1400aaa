// What a program is written with, so that advice can speak its language.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <span>

#include "model/model.h"

namespace gputap::model {

enum class Runtime : uint8_t { kUnknown, kCuda, kHip, kOpenCl };
enum class Library : uint8_t { kNone, kPyTorch, kJax };
// What runs PyTorch's training loop.
enum class Trainer : uint8_t { kNone, kHuggingFace, kLightning };

enum class Parallelism : uint8_t { kOther, kReplicated, kSharded };

struct Program {
  Runtime runtime{};
  Library library{};
  Trainer trainer{};
  // By PyTorch's DistributedDataParallel, or its FSDP.
  Parallelism parallelism{};
  bool has_transformers = false;
};

// What a stack, or the ranges around it, show to be going on.
struct Surroundings {
  void add(const Surroundings& other) { bits |= other.bits; }

  enum Bit : uint16_t {
    kPyTorch = 1 << 0,
    kJax = 1 << 1,
    kTensorFlow = 1 << 2,
    kTransformers = 1 << 3,
    kHuggingFaceTrainer = 1 << 4,
    kLightning = 1 << 5,
    kModule = 1 << 6,
    kUpdate = 1 << 7,
    // Of an optimizer that has a fused form.
    kFusibleUpdate = 1 << 8,
    kLoader = 1 << 9,
    kLoaderWithWorkers = 1 << 10,
    kGenerate = 1 << 11,
    kBackward = 1 << 12,
    // Clips or clears gradients.
    kServesUpdate = 1 << 13,
    kDdp = 1 << 14,
    kFsdp = 1 << 15,
  };
  bool has(Bit bit) const { return (bits & bit) != 0; }

  uint16_t bits = 0;
};

Surroundings surroundings_of(const Site& site);

// For one thread.
class SurroundingsReader {
 public:
  explicit SurroundingsReader(const Model& model) : model_(model) {}

  Surroundings of(const Context& context);

 private:
  Surroundings of_stack(StackId stack);

  const Model& model_;
  boost::unordered_flat_map<StackId, Surroundings> stacks_;
  boost::unordered_flat_map<RangesId, Surroundings> ranges_;
};

// From all that its device work was launched in. What it only imports does not count.
Program program_of(const Model& model, Surroundings of_work, bool has_pytorchs_kernels, Backend backend);

}  // namespace gputap::model
