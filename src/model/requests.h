// How long a language model took for its tokens, by the end of the devices' work.
#pragma once

#include <vector>

#include "model/model.h"

namespace gputap::model {

struct Request {
  uint32_t process = 0;
  uint64_t begin_ns = 0;
  // Of one sequence.
  uint64_t prompt_tokens = 0;
  uint64_t sequences = 0;
  // From `begin_ns`.
  uint64_t first_token_ns = 0;
  // Each from the token before it.
  std::vector<uint64_t> further_tokens_ns;
};

// By process, and then in order. It reads the devices' work once, where anything was generated.
std::vector<Request> time_requests(const Model& model);

}  // namespace gputap::model
