#include "model/program.h"

#include <array>
#include <string_view>
#include <vector>

#include "base/words.h"
#include "model/frame_roles.h"

namespace gputap::model {
namespace {

using enum Surroundings::Bit;

struct FileSign {
  // Its path from its package on.
  std::string_view begin;
  uint16_t bits = 0;
};

constexpr auto kFileSigns = std::to_array<FileSign>({
    {"torch/", kPyTorch},
    {"torch/optim/adam.py", kFusibleUpdate},
    {"torch/optim/adamw.py", kFusibleUpdate},
    {"torch/optim/sgd.py", kFusibleUpdate},
    {"torch/nn/parallel/distributed.py", kDdp},
    {"torch/distributed/fsdp/", kFsdp},
    {"jax/", kJax},
    {"tensorflow/", kTensorFlow},
    {"transformers/models/", kTransformers},
    {"transformers/trainer.py", kHuggingFaceTrainer},
    {"transformers/generation/utils.py", kGenerate},
    {"lightning/pytorch/", kLightning},
    {"pytorch_lightning/", kLightning},
});

// Kineto leaves out the folders above a package.
bool lies_in(std::string_view file, std::string_view begin) {
  const size_t at = file.rfind(begin);
  return at == 0 || (at != std::string_view::npos && file.substr(0, at).ends_with("-packages/"));
}

Surroundings of_role(FrameRole role, std::string_view name) {
  Surroundings found;
  if (role == FrameRole::kCallsModule) found.add({kModule});
  if (role == FrameRole::kUpdates) found.add({kUpdate});
  if (role == FrameRole::kServesUpdate) found.add({kServesUpdate});
  if (role == FrameRole::kRunsBackward) found.add({kBackward});
  if (role == FrameRole::kLoadsData) found.add({kLoader});
  if (contains(name, "_MultiProcessingDataLoaderIter")) found.add({kLoaderWithWorkers});
  return found;
}

Surroundings of_place(const Place& place) {
  if (place.function == "<module>") return {};
  Surroundings found = of_role(role_of_function(place.file, place.function), place.function);
  for (const FileSign& sign : kFileSigns) {
    if (lies_in(place.file, sign.begin)) found.add({sign.bits});
  }
  return found;
}

Surroundings of_range(std::string_view name) {
  Surroundings found = of_role(role_of_range(name), name);
  if (found.has(kUpdate) &&
      (contains(name, "#Adam.") || contains(name, "#AdamW.") || contains(name, "#SGD.")))
    found.add({kFusibleUpdate});
  if (name.starts_with("DistributedDataParallel.")) found.add({kDdp});
  if (name.starts_with("FSDP::") || name.starts_with("FullyShardedDataParallel.")) found.add({kFsdp});
  if (is_pytorchs_range(name)) found.add({kPyTorch});
  return found;
}

Runtime runtime_of(Backend backend) {
  switch (backend) {
    case Backend::kCuda:
      return Runtime::kCuda;
    case Backend::kHsa:
      return Runtime::kHip;
    case Backend::kOpenCl:
      return Runtime::kOpenCl;
    default:
      return Runtime::kUnknown;
  }
}

}  // namespace

Surroundings surroundings_of(const Site& site) {
  Surroundings found;
  for (const Place& place : site.stack) found.add(of_place(place));
  for (const std::string_view range : split(site.ranges, ">")) found.add(of_range(trimmed(range)));
  return found;
}

Surroundings SurroundingsReader::of_stack(StackId stack) {
  const Stacks& stacks = model_.stacks();
  std::vector<StackId> unknown;
  for (; stack != 0 && !stacks_.contains(stack); stack = stacks.tree().parent(stack))
    unknown.push_back(stack);
  Surroundings found = stack != 0 ? stacks_[stack] : Surroundings();
  for (; !unknown.empty(); unknown.pop_back()) {
    found.add(of_place(stacks.place(stacks.tree().label(unknown.back()))));
    stacks_[unknown.back()] = found;
  }
  return found;
}

Surroundings SurroundingsReader::of(const Context& context) {
  const auto [ranges, is_new] = ranges_.try_emplace(context.ranges);
  if (is_new) {
    for (const trace::RangeNameId name : model_.contexts().ranges.path(context.ranges))
      ranges->second.add(of_range(model_.contexts().range_names[name]));
  }
  Surroundings found = ranges->second;
  found.add(of_stack(context.stack));
  if (context.phase == Phase::kBackward) found.add({kBackward});
  if (context.module != 0) found.add({kModule});
  if (context.operation != 0 && model_.names()[context.operation].starts_with("aten::"))
    found.add({kPyTorch});
  return found;
}

Program program_of(const Model& model, Surroundings of_work, bool has_pytorchs_kernels, Backend backend) {
  Program program{runtime_of(backend)};
  if (!of_work.has(kTensorFlow) && (of_work.has(kJax) || model.compiled_work().has_xla())) {
    program.library = Library::kJax;
  } else if (of_work.has(kPyTorch) || has_pytorchs_kernels) {
    program.library = Library::kPyTorch;
    program.parallelism = of_work.has(kFsdp)  ? Parallelism::kSharded
                          : of_work.has(kDdp) ? Parallelism::kReplicated
                                              : Parallelism::kOther;
    program.has_transformers = of_work.has(kTransformers);
    program.trainer = of_work.has(kHuggingFaceTrainer) ? Trainer::kHuggingFace
                      : of_work.has(kLightning)        ? Trainer::kLightning
                                                       : Trainer::kNone;
  }
  return program;
}

}  // namespace gputap::model
