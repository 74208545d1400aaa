// module_host MODULE ARGUMENTS...: runs a module's main with its libraries outside the global scope.

#include <dlfcn.h>

#include <cstdio>

int main(int argc, char** argv) {
  void* module = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
  if (module == nullptr) return std::fprintf(stderr, "%s\n", dlerror()) != 0 ? 1 : 2;
  return reinterpret_cast<int (*)(int, char**)>(dlsym(module, "main"))(argc - 1, argv + 1);
}
