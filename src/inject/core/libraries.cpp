#include "inject/core/libraries.h"

#include <link.h>

#include <map>
#include <mutex>

#include "inject/core/host.h"

namespace gputap::inject {
namespace {

Dl_info locate(const void* address) {
  Dl_info info{};
  dladdr(address, &info);
  return info;
}

// Searches a library and what it depends on.
void* find_from(const char* library, const char* name) {
  void* handle = library != nullptr ? dlopen(library, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (handle == nullptr) return nullptr;
  void* symbol = dlsym(handle, name);
  dlclose(handle);
  const bool is_own = symbol != nullptr && locate(symbol).dli_fbase == locate(&fork_generation).dli_fbase;
  return is_own ? nullptr : symbol;
}

}  // namespace

void* find_shadowed(const char* name, const void* caller) {
  const SystemCallScope scope;
  void* symbol = dlsym(RTLD_NEXT, name);
  // A module opened with RTLD_LOCAL, as Python's are, has its libraries outside the global scope. Where it
  // made a tail call, `caller` is not even in that module.
  if (symbol == nullptr) symbol = find_from(locate(caller).dli_fname, name);
  if (symbol == nullptr) {
    for (const std::string& library : loaded_libraries()) {
      symbol = find_from(library.c_str(), name);
      if (symbol != nullptr) break;
    }
  }
  if (symbol != nullptr) pin_library_of(symbol);
  dlerror();
  return symbol;
}

void* shadowed_for(const char* name, const void* caller) noexcept {
  struct Known {
    std::mutex mutex;
    std::map<std::pair<const void*, const void*>, void*> functions;
  };
  void* function = nullptr;
  guarded([&] {
    auto& [mutex, functions] = per_process<Known>();
    std::unique_lock lock(mutex);
    if (const auto known = functions.find({name, caller}); known != functions.end()) function = known->second;
    lock.unlock();
    // The loader has a lock of its own, under which constructors may come here.
    if (function != nullptr || (function = find_shadowed(name, caller)) == nullptr) return;
    lock.lock();
    functions[{name, caller}] = function;
  });
  return function;
}

void* pin_library_of(const void* address) {
  const char* path = locate(address).dli_fname;
  return path != nullptr ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) : nullptr;
}

std::string library_path_of(const void* address) {
  const char* path = locate(address).dli_fname;
  return path != nullptr ? path : "";
}

std::vector<std::string> loaded_libraries() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t /*size*/, void* out) {
        if (library->dlpi_name[0] != '\0') {
          guarded([&] { static_cast<std::vector<std::string>*>(out)->emplace_back(library->dlpi_name); });
        }
        return 0;
      },
      &paths);
  return paths;
}

LoadedLibrary::LoadedLibrary(std::string_view prefix) {
  for (const std::string& path : loaded_libraries()) {
    if (handle_ == nullptr && std::string_view(path).substr(path.rfind('/') + 1).starts_with(prefix))
      handle_ = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  }
}

LoadedLibrary::~LoadedLibrary() {
  if (handle_ != nullptr) dlclose(handle_);
}

TemporaryVariable::TemporaryVariable(const char* name, const std::string& entry, char separator)
    : name_(name) {
  if (const char* value = std::getenv(name)) previous_ = value;
  const std::string rest = separator != '\0' ? previous_.value_or("") : "";
  if (rest.find(entry) == std::string::npos)
    setenv(name, (rest.empty() ? entry : entry + separator + rest).c_str(), 1);
}

TemporaryVariable::~TemporaryVariable() {
  if (previous_) {
    setenv(name_, previous_->c_str(), 1);
  } else {
    unsetenv(name_);
  }
}

}  // namespace gputap::inject
