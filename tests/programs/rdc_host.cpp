// Loads librdc_rocp.so as RDC does, for hsa_app's `open` and `call` verbs. Like RDC, it reads on a thread of
// its own, and never calls destroy.

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <ctime>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "programs/rdc_interface.h"

namespace {

void* library = nullptr;
std::vector<uint32_t> ids(8192);
std::vector<rdc::GpuField> watched;
std::atomic<bool> is_polling{false};
std::thread poller;

template <class... Arguments>
int call(const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name))(arguments...);
}

long now_ns() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

int describe(rdc::GpuFieldValue* values, uint32_t count, void* text) {
  for (const auto& [gpu, each] : std::span(values, count)) {
    std::array<char, 200> item{};
    (void)std::snprintf(item.data(), item.size(), "[%u, %d, %d, %lu, %d, %.17g, %u],", gpu, each.field,
                        each.status, each.ms, each.type, each.status == 0 ? each.real : 0, count);
    *static_cast<std::string*>(text) += item.data();
  }
  return 0;
}

}  // namespace

// Each prints a line of JSON, or nothing.
extern "C" {

void rdc_load(const char* /*unused*/) {
  library = dlopen("librdc_rocp.so", RTLD_LAZY);
  const int status = call("rdc_module_init", uint64_t{0});
  uint32_t count = 0;
  const int query_status = call("rdc_telemetry_fields_query", ids.data(), &count);
  ids.resize(count);
  std::string list;
  for (const uint32_t id : ids) list += (list.empty() ? "" : ",") + std::to_string(id);
  dprintf(STDOUT_FILENO, "{\"init\": %d, \"query\": %d, \"ids\": [%s]}\n", status, query_status,
          list.c_str());
}

void rdc_watch_index(const char* index) {
  for (const uint32_t id : ids)
    watched.push_back({static_cast<uint32_t>(std::stoul(index)), static_cast<int>(id)});
  call("rdc_telemetry_fields_watch", watched.data(), static_cast<uint32_t>(watched.size()));
}

void rdc_watch(const char* gpus) {
  for (uint32_t gpu = 0; gpu < std::stoul(gpus); ++gpu) rdc_watch_index(std::to_string(gpu).c_str());
}

// As Python's binding of RDC does, outside the global scope.
void rdc_bootstrap(const char* path) { dlopen(path, RTLD_LAZY | RTLD_LOCAL); }

void rdc_unwatch(const char* /*unused*/) {
  call("rdc_telemetry_fields_unwatch", watched.data(), static_cast<uint32_t>(watched.size()));
}

void rdc_get(const char* /*unused*/) {
  std::string values;
  const long begin = now_ns();
  call("rdc_telemetry_fields_value_get", watched.data(), static_cast<uint32_t>(watched.size()), &describe,
       static_cast<void*>(&values));
  values.pop_back();
  dprintf(STDOUT_FILENO, "{\"begin\": %ld, \"end\": %ld, \"values\": [%s]}\n", begin, now_ns(),
          values.c_str());
}

void rdc_start_polling(const char* /*unused*/) {
  is_polling = true;
  poller = std::thread([] {
    while (is_polling) rdc_get("");
  });
}

void rdc_stop_polling(const char* /*unused*/) {
  is_polling = false;
  poller.join();
}
}
