// Loads Python with dlopen, as an inference server or an editor does. Its scripts get a module `scripted`
// that needs no ctypes, which a Python outside the global scope cannot import.

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

#include "programs/script.h"

namespace gputap::test {
namespace {

// The one that the script's verbs mean.
void* python = nullptr;

template <class Result, class... Arguments>
Result call(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(python, name))(arguments...);
}

// Says verbs of the runtime's test program, with commas or blanks between them.
void run_verbs(std::string text) {
  static void* const module = dlopen(std::getenv("SCRIPTED_MODULE"), RTLD_NOW);
  std::ranges::replace(text, ',', ' ');
  std::istringstream stream("scripted " + text);
  std::vector<std::string> words;
  for (std::string word; stream >> word;) words.push_back(word);
  std::vector<char*> arguments(words.size());
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  reinterpret_cast<int (*)(int, char**)>(dlsym(module, "main"))(static_cast<int>(words.size()),
                                                                arguments.data());
}

void* run_from_python(void* /*self*/, void* text) {
  run_verbs(call<const char*>("PyUnicode_AsUTF8", text));
  return call<void*>("PyLong_FromLong", 0L);
}

void execute(const std::string& source) {
  expect(call<int>("PyRun_SimpleString", source.c_str()) == 0, "Python runs " + source);
}

void start() {
  constexpr int kOneArgument = 8;
  static struct {
    const char* name = "run";
    void* (*function)(void*, void*) = run_from_python;
    int flags = kOneArgument;
    const char* doc = nullptr;
  } method;
  call<void>("Py_Initialize");
  call<int>("PySys_SetObject", "run", call<void*>("PyCFunction_NewEx", &method, nullptr, nullptr));
  execute("import sys; sys.modules['scripted'] = sys; sys.words = lambda text: [text]");
}

void load(const std::string& path, int scope) {
  python = dlopen(path.c_str(), RTLD_NOW | scope);
  expect(python != nullptr, path + " opens");
}

}  // namespace
}  // namespace gputap::test

int main(int argc, char** argv) {
  using namespace gputap::test;
  return run_script(
      argc, argv,
      {{"own", run_verbs},
       {"local", [](auto& path) { load(path, RTLD_LOCAL); }},
       {"global", [](auto& path) { load(path, RTLD_GLOBAL); }},
       {"start", [](auto&) { start(); }},
       {"file",
        [](auto& path) { execute("exec(compile(open('" + path + "').read(), '" + path + "', 'exec'))"); }},
       {"finish", [](auto&) { expect(call<int>("Py_FinalizeEx") == 0, "Python ends"); }},
       {"close", [](auto&) { dlclose(python); }},
       {"gone", [](auto& path) {
          expect(dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD) == nullptr, path + " is unloaded");
        }}});
}
