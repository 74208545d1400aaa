// An output plugin that fails in the step that its argument names.

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "gputap/plugin.h"

namespace {

std::string_view fault;

}  // namespace

uint32_t gputap_plugin_version() {
  return GPUTAP_PLUGIN_VERSION + (std::getenv("PLUGIN_VERSION") != nullptr ? 1 : 0);
}

const char* gputap_plugin_initialize(const gputap_plugin_setup_t* setup, void** /*state*/) {
  fault = setup->argument;
  return fault == "initialize" ? "cannot start" : nullptr;
}

const char* gputap_plugin_write_record(void* /*state*/, const gputap_table_t* /*table*/,
                                       const gputap_value_t* /*values*/) {
  if (fault == "crash") (void)std::raise(SIGKILL);
  return fault == "write" ? "cannot write" : nullptr;
}

const char* gputap_plugin_finalize(void* /*state*/, int is_complete) {
  std::printf("complete %d\n", is_complete);
  return fault == "finalize" ? "cannot end" : nullptr;
}
