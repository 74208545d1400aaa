// An operator's inputs. They last only for its first callback, so they are copied as a few words. Few ever
// become text.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "inject/frameworks/torch_abi.h"

namespace gputap::inject::torch {

// Adds to `words`.
void copy_inputs(const Layout& layout, const Record* record, std::string_view name,
                 std::vector<uint64_t>& words);

// JSON arrays, in the words of torch.profiler's files. All are empty without inputs.
struct InputTexts {
  std::string shapes;
  std::string types;
  // Empty where no value was copied.
  std::string arguments;
};

InputTexts describe_inputs(std::span<const uint64_t> words);

}  // namespace gputap::inject::torch
