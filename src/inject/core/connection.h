#pragma once

#include <sys/types.h>

#include <optional>

#include "schema/wire.h"

namespace gputap::inject {

struct Connection {
  wire::Pool* pool = nullptr;
  pid_t recorder = 0;
};

// Asks the recorder that the environment names for a pool. Where one is named and cannot be reached, says
// so on standard error.
std::optional<Connection> connect_to_recorder();

}  // namespace gputap::inject
