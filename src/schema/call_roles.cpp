#include "schema/call_roles.h"

#include <array>

#include "base/name_pattern.h"

namespace gputap {
namespace {

constexpr std::array kKernelLaunches{
    "{cu,cuda,__cuda,hip}Launch{Kernel,KernelEx,KernelExC,CooperativeKernel}",
    "hip{Ext,Module,ExtModule,HccModule}LaunchKernel",
    "hip{LaunchByPtr,ModuleLaunchCooperativeKernel,DrvLaunchKernelEx}",
    "clEnqueue{NDRangeKernel,Task}",
};

constexpr std::array kOtherLaunches{
    "{cu,cuda,hip}Launch{,Grid,GridAsync,HostFunc,CooperativeKernelMultiDevice}",
    "cuGraphLaunchWithArguments",
    "hip{ExtLaunchMultiKernelMultiDevice,ModuleLaunchCooperativeKernelMultiDevice,ModuleLaunchKernelExt}",
    // Most releases add a fill or a copy, and nothing else is named like them.
    "{cu,cu64,cuda,hip}Memset*",
    "{cu,cuda,hip}Mem{Prefetch,PrefetchBatch,DiscardAndPrefetchBatch,BatchDecompress}Async",
    "hsa_amd_{memory_fill,svm_prefetch_async}",
    // A program hands over a packet by taking a place in the queue, and ringing its doorbell.
    "hsa_queue_{add,cas,store}_write_index_{relaxed,acquire,release,acq_rel,scacquire,screlease,scacq_screl}",
    "hsa_signal_store_{relaxed,release,screlease}",
    "clEnqueue{NativeKernel,CommandBufferKHR,GenerateMipmapIMG,SignalSemaphoresKHR}",
    "clEnqueue{FillBuffer,FillImage,UnmapMemObject,MigrateMemObjects,MigrateMemObjectEXT}",
    "clEnqueueSVM{MemFill,MigrateMem,Unmap,Free}{,ARM}",
    "clEnqueue{MemFill,Memset,MigrateMem,MemAdvise}INTEL",
    "clEnqueue{Acquire,Release}{GLObjects,EGLObjectsKHR,ExternalMemObjectsKHR,GrallocObjectsIMG}",
};

constexpr std::array kCopyCalls{
    "{cu,cu64,cuda,hip,hipDrv}Memcpy*",
    "hsa_{memory_copy,ext_image_copy,ext_image_import,ext_image_export}",
    "hsa_amd_memory_async_{copy,copy_on_engine,copy_rect,batch_copy}",
    "clEnqueue{Read,Write,Copy,Map}{Buffer,BufferRect,Image}",
    "clEnqueue{CopyBufferToImage,CopyImageToBuffer,MemcpyINTEL}",
    "clEnqueueSVM{Memcpy,Map}{,ARM}",
};

constexpr std::array kWaitCalls{
    "{cu,cuda,hip}{Device,Thread,Ctx,ExecutionCtx,Stream,Event}Synchronize",
    "hsa_signal_{wait,group_wait_any}_{relaxed,acquire,scacquire}",
    "hsa_amd_signal_wait_{any,all}",
    "cl{Finish,WaitForEvents}",
};

constexpr std::array kPollCalls{
    "{cu,cuda,hip}{Event,Stream}Query",
    "hsa_signal_load_{relaxed,acquire,scacquire}",
    "clGetEventInfo",
};

constexpr std::array kEventRecordCalls{
    "{cu,cuda,hip}EventRecord{,WithFlags}",
    "{cuCtx,cuGreenCtx,cudaExecutionCtx}RecordEvent",
    "clEnqueueMarker{,WithWaitList}",
};

constexpr std::array kStreamWaitCalls{
    "{cu,cuda,hip}StreamWait{Event,Value32,Value64}",
    "{cuCtx,cuGreenCtx,cudaExecutionCtx}WaitEvent",
    "{cu,cuda,hip}WaitExternalSemaphoresAsync",
    "clEnqueue{Barrier,BarrierWithWaitList,WaitForEvents,WaitSemaphoresKHR}",
};

constexpr std::array kAllocationCalls{
    "{cuda,hip}Malloc{,3D,3DArray,Array,MipmappedArray,Pitch,Managed,Host,Async,FromPoolAsync}",
    "{cuda,hip}Free{,Array,MipmappedArray,Host,Async}",
    "{cuda,hip,cuMem,cu64Mem}Host{Alloc,Malloc,Free,Register,Unregister}",
    "{cuda,hip}DeviceReset",
    "hipExt{MallocWithFlags,HostAlloc}",
    "{cu,cu64,hip}MemAlloc{,Pitch,Managed,Host,Async,FromPoolAsync}",
    "{cu,cu64}MemFree{,Host,Async}",
    "{cu,hip}Mem{AddressReserve,AddressFree,Create,Release,Map,MapArrayAsync,Unmap}",
    "{cu,cu64,hip}{Array,Array3D,MipmappedArray}{Create,Destroy}",
    "hsa_{memory,amd_memory_pool}_{allocate,free}",
    "hsa_amd_memory_{lock,lock_to_pool,unlock}",
    "hsa_amd_vmem_{address_reserve,address_reserve_align,address_free,handle_create,handle_release,map,"
    "unmap}",
    "clCreate{Buffer,Image,Image2D,Image3D,Pipe}{,WithProperties,WithPropertiesINTEL}",
    "clReleaseMemObject",
    "clSVM{Alloc,Free}{,ARM}",
    "cl{HostMemAlloc,DeviceMemAlloc,SharedMemAlloc,MemFree,MemBlockingFree}INTEL",
};

constexpr std::array kCodeLoadingCalls{
    "{cu,hip}ModuleLoad{,Data,DataEx,FatBinary}",
    "{cu,cuda,hip}LibraryLoad{Data,FromFile}",
    "{cu,hip}{FuncLoad,LinkComplete}",
    "{cu,cuda,hip}Graph{Instantiate,InstantiateWithFlags,InstantiateWithParams,Upload}",
    "hsa_executable_{load_code_object,load_agent_code_object,load_program_code_object,freeze}",
    "hsa_ext_program_finalize",
    "clCreateProgramWith{Source,Binary,BuiltInKernels,IL,ILKHR}",
    "cl{Build,Compile,Link}Program",
};

}  // namespace

std::string_view without_variant(std::string_view function) {
  // HSA's names have underscores of their own, and so does the start of __cudaLaunchKernel.
  if (!function.starts_with("hsa_")) return function.substr(0, function.find('_', 2));
  return function.substr(0, function.size() - (function.ends_with("_v2") ? 3 : 0));
}

CallRole role_of_call(std::string_view function) {
  function = without_variant(function);
  if (launches_kernel(function) || launches_graph(function) || matches_any(kOtherLaunches, function))
    return CallRole::kLaunches;
  if (matches_any(kCopyCalls, function)) return CallRole::kCopies;
  if (matches_any(kWaitCalls, function)) return CallRole::kWaits;
  if (matches_any(kPollCalls, function)) return CallRole::kPolls;
  if (matches_any(kEventRecordCalls, function)) return CallRole::kRecordsEvent;
  if (matches_any(kStreamWaitCalls, function)) return CallRole::kMakesStreamWait;
  if (matches_any(kAllocationCalls, function)) return CallRole::kAllocates;
  return matches_any(kCodeLoadingCalls, function) ? CallRole::kLoadsCode : CallRole::kOther;
}

bool launches_kernel(std::string_view function) {
  return matches_any(kKernelLaunches, without_variant(function));
}

bool launches_graph(std::string_view function) {
  return matches_pattern("{cu,cuda,hip}GraphLaunch", without_variant(function));
}

}  // namespace gputap
