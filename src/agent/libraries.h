// Finding the application's own copy of a vendor library. The agent links none.
#pragma once

#include <dlfcn.h>

#include <string>
#include <vector>

namespace gputap::agent {

// What the code at `caller` would have reached under `name` had the agent not defined it too, or null.
// The library that defines it stays loaded from then on.
void* find_shadowed(const char* name, const void* caller);

// A handle that keeps the library holding `address` loaded for good, or null.
void* pin_library_of(const void* address);

// The path of the library that holds `address`.
std::string library_path_of(const void* address);

std::vector<std::string> loaded_libraries();

template <class Function>
bool find_function(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  // A failed look-up must not show in the program's next dlerror().
  if (function == nullptr) dlerror();
  return function != nullptr;
}

}  // namespace gputap::agent
