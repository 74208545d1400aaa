// What the clients of librocprofiler64.so.1 in this folder share. They are not linked to it, so that each can
// load it in its own way. A script reaches their functions through `call:`.
#pragma once

#include <dlfcn.h>
#include <rocprofiler/rocprofiler.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <string>
#include <vector>

#define EXPECT(condition) ((condition) ? (void)0 : (dprintf(2, "expected that %s\n", #condition), _exit(99)))
#define FIND(library, name) reinterpret_cast<decltype(&(name))>(dlsym(library, #name))
#define ROCP(name) FIND(dlopen("librocprofiler64.so.1", RTLD_LAZY | RTLD_NOLOAD), rocprofiler_##name)
#define HSA(name) FIND(dlopen("libhsa-runtime64.so.1", RTLD_LAZY | RTLD_NOLOAD), hsa_##name)
#define CHECK(call) \
  ((call) == HSA_STATUS_SUCCESS ? (void)0 : (dprintf(2, "%s: %s\n", #call, last_error()), _exit(99)))

namespace v1_client {

using Features = std::vector<rocprofiler_feature_t>;

inline const char* last_error() {
  const char* text = nullptr;
  ROCP(error_string)(&text);
  return text;
}

// In one write, since threads share the output.
void say(const auto&... words) {
  std::ostringstream line;
  ((line << words << ' '), ...);
  dprintf(1, "%s\n", line.str().c_str());
}

inline std::vector<hsa_agent_t> agents_of(hsa_device_type_t wanted) {
  std::vector<hsa_agent_t> agents;
  const auto keep = [](hsa_agent_t agent, void* all) {
    static_cast<std::vector<hsa_agent_t>*>(all)->push_back(agent);
    return HSA_STATUS_SUCCESS;
  };
  HSA(iterate_agents)(keep, &agents);
  std::erase_if(agents, [&](hsa_agent_t agent) {
    hsa_device_type_t type{};
    HSA(agent_get_info)(agent, HSA_AGENT_INFO_DEVICE, &type);
    return type != wanted;
  });
  return agents;
}

inline std::vector<hsa_agent_t> gpus() { return agents_of(HSA_DEVICE_TYPE_GPU); }

// From names with commas between them.
inline Features metrics(const char* names) {
  Features features;
  std::istringstream list(names != nullptr ? names : "");
  for (std::string name; std::getline(list, name, ',');)
    features.push_back({.kind = ROCPROFILER_FEATURE_KIND_METRIC, .name = strdup(name.c_str())});
  return features;
}

inline uint32_t count_of(const Features& features) { return static_cast<uint32_t>(features.size()); }

// A derived metric has a decimal point.
inline std::string values_of(const Features& features) {
  std::string text;
  for (const rocprofiler_feature_t& feature : features) {
    const bool is_derived = feature.data.kind == ROCPROFILER_DATA_KIND_DOUBLE;
    EXPECT(is_derived || feature.data.kind == ROCPROFILER_DATA_KIND_INT64);
    text += (is_derived ? std::to_string(feature.data.result_double)
                        : std::to_string(feature.data.result_int64)) +
            " ";
  }
  return text;
}

inline hsa_queue_t* new_queue(hsa_agent_t gpu) {
  hsa_queue_t* queue = nullptr;
  CHECK(HSA(queue_create)(gpu, 64, HSA_QUEUE_TYPE_SINGLE, nullptr, nullptr, UINT32_MAX, UINT32_MAX, &queue));
  return queue;
}

}  // namespace v1_client
