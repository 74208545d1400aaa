#pragma once

#include <memory>

#include "arrow/batch.h"
#include "arrow/c_abi.h"

namespace gputap::arrow {

// Its consumer releases it, and each schema and array that it gives, in any order and on any thread.
ArrowArrayStream stream_of(std::unique_ptr<BatchReader> reader);

}  // namespace gputap::arrow
