// Finding the application's own copy of a vendor library. The agent links none.
#pragma once

#include <dlfcn.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gputap::inject {

// What the code at `caller` would have reached under `name` had the agent not defined it too, or null.
// The library that defines it stays loaded from then on.
void* find_shadowed(const char* name, const void* caller);

// The same, remembered for each caller, since each may have a copy of its own. `name` is a literal.
void* shadowed_for(const char* name, const void* caller) noexcept;

// A handle that keeps the library holding `address` loaded for good, or null.
void* pin_library_of(const void* address);

// The path of the library that holds `address`.
std::string library_path_of(const void* address);

std::vector<std::string> loaded_libraries();

// Holds a library that the application has loaded, found by the start of its file name.
class LoadedLibrary {
 public:
  explicit LoadedLibrary(std::string_view prefix);
  LoadedLibrary(const LoadedLibrary&) = delete;
  LoadedLibrary& operator=(const LoadedLibrary&) = delete;
  ~LoadedLibrary();

  // Null where there is none.
  void* handle() const { return handle_; }

 private:
  void* handle_ = nullptr;
};

// Puts `entry` at the front of a list in the environment, for as long as a runtime is being started. Without
// a separator, it replaces the value.
class TemporaryVariable {
 public:
  TemporaryVariable(const char* name, const std::string& entry, char separator = '\0');
  TemporaryVariable(const TemporaryVariable&) = delete;
  TemporaryVariable& operator=(const TemporaryVariable&) = delete;
  ~TemporaryVariable();

 private:
  const char* name_;
  std::optional<std::string> previous_;
};

template <class Function>
bool find_function(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  // A failed look-up must not show in the program's next dlerror().
  if (function == nullptr) dlerror();
  return function != nullptr;
}

}  // namespace gputap::inject
