// Stands in for a user's own tool: a preload, an OpenCL layer or a CUDA injection. It says when it is used.

#include <CL/cl_layer.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

namespace {

const cl_icd_dispatch* below = nullptr;
cl_icd_dispatch table{};

}  // namespace

extern "C" int InitializeInjection() { return dprintf(STDOUT_FILENO, "the user's injection ran\n"); }

cl_int clGetLayerInfo(cl_layer_info /*param_name*/, size_t /*param_value_size*/, void* param_value,
                      size_t* /*param_value_size_ret*/) {
  const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
  std::memcpy(param_value, &version, sizeof version);
  return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint /*num_entries*/, const cl_icd_dispatch* target_dispatch, cl_uint* num_entries_ret,
                   const cl_icd_dispatch** layer_dispatch_ret) {
  below = target_dispatch;
  table.clFinish = [](cl_command_queue queue) {
    dprintf(STDOUT_FILENO, "the user's layer saw clFinish\n");
    return below->clFinish(queue);
  };
  *num_entries_ret = sizeof table / sizeof(void*);
  *layer_dispatch_ret = &table;
  return CL_SUCCESS;
}
