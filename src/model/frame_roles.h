// What the frameworks' own functions and ranges are for, by their names.
#pragma once

#include <cstdint>
#include <string_view>

namespace gputap::model {

enum class FrameRole : uint8_t {
  kNone,
  kLoadsData,
  kCallsModule,
  // A custom autograd Function, as each graph of torch.compile is. Gradients are off inside it.
  kAppliesFunction,
  // It runs the model for its own ends, with gradients on or off.
  kCompiles,
  kRunsBackward,
  // Makes the gradient with which a backward pass begins.
  kSeedsBackward,
  // An optimizer's step.
  kUpdates,
  // Clips, unscales or clears gradients.
  kServesUpdate,
};

// Before the name of a module, where Kineto has its call.
inline constexpr std::string_view kImportedModule = "nn.Module: ";

FrameRole role_of_function(std::string_view file, std::string_view function);
FrameRole role_of_range(std::string_view name);

// Whether PyTorch itself opens it. The user's `record_function` has the same domain.
bool is_pytorchs_range(std::string_view name);

}  // namespace gputap::model
