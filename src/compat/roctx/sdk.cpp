// What librocprofiler-sdk-roctx has beyond libroctx64. All return 0 for success.

#include <unistd.h>

#include <cstdint>

#include "compat/roctx/hooks.h"

namespace {

using gputap::LabelKind;

int label(LabelKind kind, uint64_t object, const char* name) {
  if (const auto* hooks = agent_hooks()) hooks->label(kind, object, name);
  return 0;
}

int ask_to_pause(uint64_t thread, bool pauses) {
  if (const auto* hooks = agent_hooks()) hooks->pause(thread, pauses);
  return 0;
}

}  // namespace

extern "C" {

int roctxProfilerPause(uint64_t thread) { return ask_to_pause(thread, true); }

int roctxProfilerResume(uint64_t thread) { return ask_to_pause(thread, false); }

int roctxGetThreadId(uint64_t* thread) {
  if (thread == nullptr) return -1;
  *thread = static_cast<uint64_t>(gettid());
  return 0;
}

int roctxNameOsThread(const char* name) {
  return label(LabelKind::kThread, static_cast<uint64_t>(gettid()), name);
}

// An hsa_agent_t is one 64-bit handle.
int roctxNameHsaAgent(const char* name, const uint64_t* agent) {
  return agent != nullptr ? label(LabelKind::kHsaAgent, *agent, name) : -1;
}

int roctxNameHipDevice(const char* name, int device) {
  return label(LabelKind::kDevice, static_cast<uint64_t>(device), name);
}

int roctxNameHipStream(const char* name, const void* stream) {
  return label(LabelKind::kStream, reinterpret_cast<uintptr_t>(stream), name);
}
}
