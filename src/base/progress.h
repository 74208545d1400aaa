#pragma once

#include <functional>

namespace gputap {

// Is told the share of some work that is done, from 0 to 1.
using Progress = std::function<void(double)>;

}  // namespace gputap
