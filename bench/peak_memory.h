#pragma once

#include <fstream>
#include <string>

namespace gputap::bench {

// This program's greatest resident size, shared pages included. getrusage would count the parent's too.
inline double peak_memory_mib() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") continue;
  double kib = 0;
  status >> kib;
  return kib / 1024;
}

}  // namespace gputap::bench
