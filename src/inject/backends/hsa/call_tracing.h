// Puts a timing wrapper in every slot of the runtime's tables.
#pragma once

#include <string_view>

#include "inject/backends/hsa/functions.h"
#include "inject/backends/hsa/tables.h"

namespace gputap::hsa {

Functions read_tables(const RootTable& root, const Layout& layout);
// Null where there is none of that name.
void* function_named(const Functions& functions, std::string_view name);
void write_tables(const RootTable& root, const Layout& layout, const Functions& functions);

// Functions that time a call where that is wanted, and pass it on to `next`.
Functions traced(const Functions& next, const Layout& layout);

}  // namespace gputap::hsa
