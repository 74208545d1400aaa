// A layer beneath gputap that gives PoCL the extension functions of Intel's and Arm's drivers, and one that
// nobody knows. A null platform plays a second one, with a function of its own for one name.

#include <CL/cl_ext.h>
#include <CL/cl_layer.h>

#include <cstdio>
#include <map>
#include <string>

namespace {

cl_icd_dispatch loader;
cl_icd_dispatch layer;

cl_int copy_elsewhere(cl_command_queue queue, cl_bool blocking, void* to, const void* from, size_t size,
                      cl_uint waits, const cl_event* list, cl_event* event) {
  std::puts("the second platform copies");
  std::fflush(stdout);
  return loader.clEnqueueSVMMemcpy(queue, blocking, to, from, size, waits, list, event);
}

cl_int set_bytes(cl_command_queue queue, void* to, cl_int value, size_t size, cl_uint waits,
                 const cl_event* list, cl_event* event) {
  return loader.clEnqueueSVMMemFill(queue, to, &value, 1, size, waits, list, event);
}

cl_int migrate(cl_command_queue queue, const void* /*address*/, size_t /*size*/, cl_bitfield /*flags*/,
               cl_uint waits, const cl_event* list, cl_event* event) {
  return loader.clEnqueueMarkerWithWaitList(queue, waits, list, event);
}

void* allocate(cl_context context, cl_device_id /*device*/, const cl_ulong* /*properties*/, size_t size,
               cl_uint alignment, cl_int* /*status*/) {
  return loader.clSVMAlloc(context, CL_MEM_READ_WRITE, size, alignment);
}

cl_int release(cl_context context, void* address) {
  loader.clSVMFree(context, address);
  return CL_SUCCESS;
}

template <class Function>
void* address_of(Function* function) {
  return reinterpret_cast<void*>(function);
}

void* look_up(cl_platform_id platform, const char* name) {
  const std::map<std::string, void*> functions{
      {"clCreateCommandQueueWithPropertiesKHR", address_of(loader.clCreateCommandQueueWithProperties)},
      {"clDeviceMemAllocINTEL", address_of(allocate)},
      {"clMemFreeINTEL", address_of(release)},
      {"clEnqueueMemcpyINTEL", address_of(platform != nullptr ? loader.clEnqueueSVMMemcpy : copy_elsewhere)},
      {"clEnqueueMemFillINTEL", address_of(loader.clEnqueueSVMMemFill)},
      {"clEnqueueMemsetINTEL", address_of(set_bytes)},
      {"clEnqueueMigrateMemINTEL", address_of(migrate)},
      {"clEnqueueMemAdviseINTEL", address_of(migrate)},
      {"clEnqueueMigrateMemObjectEXT", address_of(loader.clEnqueueMigrateMemObjects)},
      {"clEnqueueSVMMemcpyARM", address_of(loader.clEnqueueSVMMemcpy)},
      {"clEnqueueSVMMemFillARM", address_of(loader.clEnqueueSVMMemFill)},
      {"clEnqueueSVMMapARM", address_of(loader.clEnqueueSVMMap)},
      {"clEnqueueSVMUnmapARM", address_of(loader.clEnqueueSVMUnmap)},
      {"clEnqueueReadRectACME", address_of(loader.clEnqueueReadBufferRect)}};
  const auto found = functions.find(name);
  return found != functions.end() ? found->second
                                  : loader.clGetExtensionFunctionAddressForPlatform(platform, name);
}

}  // namespace

extern "C" __attribute__((visibility("default"))) cl_int clGetLayerInfo(cl_layer_info param_name,
                                                                        size_t /*param_value_size*/,
                                                                        void* param_value,
                                                                        size_t* /*param_value_size_ret*/) {
  if (param_name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  *static_cast<cl_layer_api_version*>(param_value) = CL_LAYER_API_VERSION_100;
  return CL_SUCCESS;
}

extern "C" __attribute__((visibility("default"))) cl_int clInitLayer(
    cl_uint num_entries, const cl_icd_dispatch* target_dispatch, cl_uint* num_entries_ret,
    const cl_icd_dispatch** layer_dispatch_ret) {
  layer = loader = *target_dispatch;
  layer.clGetExtensionFunctionAddressForPlatform = look_up;
  *num_entries_ret = num_entries;
  *layer_dispatch_ret = &layer;
  return CL_SUCCESS;
}
