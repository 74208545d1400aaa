// What the words in the name of a range, a function or a kernel say about steps. Only whole words count.
#pragma once

#include <string_view>

namespace gputap::model::step_rules {

struct Words {
  explicit Words(std::string_view name);

  // As `train_step` and `iteration 7 of 9` do, and `batch_norm` does not.
  bool name_step = false;
  // Or another part of a model.
  bool name_layer = false;
  bool name_forward = false;
  bool name_epoch = false;
  bool name_evaluation = false;
  bool name_optimizer = false;
  bool name_compilation = false;
  bool name_generation = false;
  bool name_prefill = false;
};

}  // namespace gputap::model::step_rules
