// The build's way to write the built-in definitions to a file.

#include <fstream>

#include "counters/metrics_file.h"

int main(int argc, char** argv) {
  std::ofstream file(argc == 2 ? argv[1] : "");
  file << gputap::counters::built_in_metrics_file() << std::flush;
  return file ? 0 : 1;
}
