// One statement from somebody who may only look.
#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string_view>

#include "base/sqlite/sqlite.h"
#include "model/model.h"

namespace gputap::query {

// The statement would write, attach a file or change a setting.
class NotReadOnly : public std::runtime_error {
 public:
  NotReadOnly()
      : std::runtime_error("only SELECT runs here; `gputap query` can also make tables and views") {}
};

// `read` steps through the rows. Throws NotReadOnly, or std::runtime_error where it fails or takes too long.
void run_read_only(const model::Model& model, std::string_view sql, uint64_t limit_ns,
                   const std::function<void(formats::Statement&)>& read);

}  // namespace gputap::query
