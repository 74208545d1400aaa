// How the HSA runtime is told to load gputap.
#pragma once

#include <filesystem>
#include <string>

namespace gputap {

// A list with spaces between its entries. The first is nearest the runtime.
inline constexpr const char* kHsaToolsVariable = "HSA_TOOLS_LIB";
// Set to 1. From ROCm 6.1 on, the runtime otherwise loads no such tool once rocprofiler-sdk has one of its
// own.
inline constexpr const char* kHsaKeepToolsVariable = "HSA_TOOLS_ROCPROFILER_V1_TOOLS";
// Set to 0. rocprofiler-sdk otherwise holds back the write indices of plain queues instead of intercepting
// them, and an intercepted queue hangs while it does.
inline constexpr const char* kSdkInterpositionVariable = "ROCPROFILER_QUEUE_INTERPOSITION";

inline std::string hsa_tools_entry(std::filesystem::path agent_library) {
  std::string entry;
  for (const char letter : agent_library.replace_filename("libgputap.so.1").native()) {
    if (letter == ' ' || letter == '"' || letter == '\\') entry += '\\';
    entry += letter;
  }
  return entry;
}

}  // namespace gputap
