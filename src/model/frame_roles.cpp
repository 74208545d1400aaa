#include "model/frame_roles.h"

#include <algorithm>
#include <array>

#include "base/words.h"
#include "model/compilers.h"

namespace gputap::model {
namespace {

struct FunctionRole {
  // A part of its path.
  std::string_view file;
  // Without its class. An empty one stands for all.
  std::string_view function;
  FrameRole role{};
};

constexpr auto kFunctionRoles = std::to_array<FunctionRole>({
    {"torch/utils/data/", "", FrameRole::kLoadsData},
    {"accelerate/data_loader.py", "", FrameRole::kLoadsData},
    {"torch/nn/modules/module.py", "_wrapped_call_impl", FrameRole::kCallsModule},
    {"torch/nn/modules/module.py", "_call_impl", FrameRole::kCallsModule},
    {"torch/autograd/function.py", "apply", FrameRole::kAppliesFunction},
    {"torch/_tensor.py", "backward", FrameRole::kRunsBackward},
    {"torch/autograd/__init__.py", "backward", FrameRole::kRunsBackward},
    {"torch/autograd/__init__.py", "grad", FrameRole::kRunsBackward},
    {"torch/autograd/graph.py", "_engine_run_backward", FrameRole::kRunsBackward},
    {"torch/autograd/__init__.py", "_make_grads", FrameRole::kSeedsBackward},
    {"torch/optim/lr_scheduler.py", "step", FrameRole::kServesUpdate},
    {"torch/optim/", "step", FrameRole::kUpdates},
    {"torch/optim/optimizer.py", "wrapper", FrameRole::kUpdates},
    // A scaler's step stands for one that it skips.
    {"amp/grad_scaler.py", "step", FrameRole::kUpdates},
    {"torch/distributed/optim/", "step", FrameRole::kUpdates},
    {"deepspeed/", "step", FrameRole::kUpdates},
    {"apex/optimizers/", "step", FrameRole::kUpdates},
    {"bitsandbytes/optim/", "step", FrameRole::kUpdates},
    {"megatron/core/optimizer/", "step", FrameRole::kUpdates},
    {"optax/", "apply_updates", FrameRole::kUpdates},
    {"keras/", "apply_gradients", FrameRole::kUpdates},
    {"optax/_src/transform.py", "", FrameRole::kServesUpdate},
    {"optax/transforms/", "", FrameRole::kServesUpdate},
    {"amp/grad_scaler.py", "", FrameRole::kServesUpdate},
    {"torch/nn/utils/clip_grad.py", "", FrameRole::kServesUpdate},
    {"", "clip_grad_norm_", FrameRole::kServesUpdate},
    {"", "zero_grad", FrameRole::kServesUpdate},
});

constexpr auto kPytorchsRanges = std::to_array<std::string_view>({"Optimizer.",
                                                                  "enumerate(DataLoader)",
                                                                  "enumerate(DataPipe)",
                                                                  "DataParallel.",
                                                                  "DistributedDataParallel.",
                                                                  "FullyShardedDataParallel.",
                                                                  "FSDP::",
                                                                  "torch.distributed.",
                                                                  "torch::",
                                                                  "c10d::",
                                                                  "nccl:",
                                                                  "gloo:",
                                                                  "ucc:",
                                                                  "Torch-Compiled Region",
                                                                  "TorchDynamo Cache Lookup",
                                                                  "CompiledFunction",
                                                                  "## Call CompiledFxGraph",
                                                                  "Pregraph bytecode",
                                                                  "AOTDispatcher ",
                                                                  "CUDAGraphNode.",
                                                                  "backward._backward_impl"});

}  // namespace

FrameRole role_of_function(std::string_view file, std::string_view function) {
  if (file.empty() && function.starts_with(kImportedModule)) return FrameRole::kCallsModule;
  // An import runs it.
  if (function == "<module>") return FrameRole::kNone;
  if (sign_in_frame(file, function)) return FrameRole::kCompiles;
  function.remove_prefix(function.rfind('.') + 1);
  const auto* found = std::ranges::find_if(kFunctionRoles, [&](const FunctionRole& each) {
    return (each.function.empty() || each.function == function) && contains(file, each.file);
  });
  return found != kFunctionRoles.end() ? found->role : FrameRole::kNone;
}

FrameRole role_of_range(std::string_view name) {
  if (name.starts_with("Optimizer.step#")) return FrameRole::kUpdates;
  if (name.starts_with("Optimizer.zero_grad#")) return FrameRole::kServesUpdate;
  return name.starts_with("enumerate(DataLoader)#") ? FrameRole::kLoadsData : FrameRole::kNone;
}

bool is_pytorchs_range(std::string_view name) {
  return name.ends_with("(dynamo_timed)") ||
         std::ranges::any_of(kPytorchsRanges,
                             [&](std::string_view begin) { return name.starts_with(begin); });
}

}  // namespace gputap::model
