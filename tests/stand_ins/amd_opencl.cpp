// Has the file name of AMD's OpenCL driver, and uses HSA as hsa_app does, whose code it is linked with.

#include <sstream>
#include <string>
#include <vector>

int hsa_app_main(int argc, char** argv) asm("main");

// The script's words are separated by commas.
extern "C" __attribute__((visibility("default"))) void run_as_opencl(const char* script) {
  std::vector<std::string> words{"amdocl"};
  std::istringstream in(script);
  for (std::string word; std::getline(in, word, ',');) words.push_back(word);
  std::vector<char*> arguments;
  arguments.reserve(words.size());
  for (std::string& word : words) arguments.push_back(word.data());
  hsa_app_main(static_cast<int>(arguments.size()), arguments.data());
}
