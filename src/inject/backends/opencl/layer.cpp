// The usual way in: the ICD loader opens the libraries that OPENCL_LAYERS names.

#include <CL/cl_layer.h>

#include <cstring>

#include "inject/backends/opencl/runtime.h"
#include "inject/core/host.h"

GPUTAP_EXPORT cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void* param_value,
                                    size_t* param_value_size_ret) {
  static constexpr cl_layer_api_version kVersion = CL_LAYER_API_VERSION_100;
  static constexpr std::array kName = std::to_array("gputap");
  if (param_name != CL_LAYER_API_VERSION && param_name != CL_LAYER_NAME) return CL_INVALID_VALUE;
  const bool wants_name = param_name == CL_LAYER_NAME;
  const size_t size = wants_name ? sizeof kName : sizeof kVersion;
  if (param_value != nullptr) {
    if (param_value_size < size) return CL_INVALID_VALUE;
    std::memcpy(param_value, wants_name ? static_cast<const void*>(&kName) : &kVersion, size);
  }
  if (param_value_size_ret != nullptr) *param_value_size_ret = size;
  return CL_SUCCESS;
}

GPUTAP_EXPORT cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch* target_dispatch,
                                 cl_uint* num_entries_ret, const cl_icd_dispatch** layer_dispatch_ret) {
  if (target_dispatch == nullptr || num_entries_ret == nullptr || layer_dispatch_ret == nullptr) {
    return CL_INVALID_VALUE;
  }
  *layer_dispatch_ret = gputap::opencl::attach(*target_dispatch, num_entries, "layer");
  *num_entries_ret = sizeof(cl_icd_dispatch) / sizeof(void*);
  return *layer_dispatch_ret != nullptr ? CL_SUCCESS : CL_INVALID_OPERATION;
}
