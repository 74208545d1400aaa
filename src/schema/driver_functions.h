// The functions of NVIDIA's driver that `record --light` stands in front of.
//
// Each has its symbol, the version of CUDA from which cuGetProcAddress gives that one, and what it does.
// Those with a stream also have the ending of their twin for per-thread default streams, and the stream's
// place among the parameters. -1 stands for the default stream.
#pragma once

#include <cstdint>

#define GPUTAP_DRIVER_FUNCTIONS(PLAIN, STREAMED)                           \
  STREAMED(cuLaunchKernel, 4000, kLaunch, _ptsz, 8)                        \
  STREAMED(cuLaunchKernelEx, 11060, kLaunchWithConfig, _ptsz, -1)          \
  STREAMED(cuLaunchCooperativeKernel, 9000, kLaunchCooperative, _ptsz, 8)  \
  STREAMED(cuGraphLaunch, 10000, kLaunchGraph, _ptsz, 1)                   \
  STREAMED(cuMemcpy, 4000, kCopy, _ptds, -1)                               \
  STREAMED(cuMemcpyAsync, 4000, kCopy, _ptsz, 3)                           \
  STREAMED(cuMemcpyHtoD_v2, 3020, kCopy, _ptds, -1)                        \
  STREAMED(cuMemcpyDtoH_v2, 3020, kCopy, _ptds, -1)                        \
  STREAMED(cuMemcpyDtoD_v2, 3020, kCopy, _ptds, -1)                        \
  STREAMED(cuMemcpyHtoDAsync_v2, 3020, kCopy, _ptsz, 3)                    \
  STREAMED(cuMemcpyDtoHAsync_v2, 3020, kCopy, _ptsz, 3)                    \
  STREAMED(cuMemcpyDtoDAsync_v2, 3020, kCopyOnDevice, _ptsz, 3)            \
  STREAMED(cuMemcpyPeer, 4000, kCopyToPeer, _ptds, -1)                     \
  STREAMED(cuMemcpyPeerAsync, 4000, kCopyToPeer, _ptsz, 5)                 \
  STREAMED(cuMemcpy2D_v2, 3020, kCopy2d, _ptds, -1)                        \
  STREAMED(cuMemcpy2DUnaligned_v2, 3020, kCopy2d, _ptds, -1)               \
  STREAMED(cuMemcpy2DAsync_v2, 3020, kCopy2d, _ptsz, 1)                    \
  STREAMED(cuMemcpy3D_v2, 3020, kCopy3d, _ptds, -1)                        \
  STREAMED(cuMemcpy3DAsync_v2, 3020, kCopy3d, _ptsz, 1)                    \
  STREAMED(cuMemcpy3DPeer, 4000, kCopyOtherwise, _ptds, -1)                \
  STREAMED(cuMemcpy3DPeerAsync, 4000, kCopyOtherwise, _ptsz, 1)            \
  STREAMED(cuMemcpyDtoA_v2, 3020, kCopyOtherwise, _ptds, -1)               \
  STREAMED(cuMemcpyAtoD_v2, 3020, kCopyOtherwise, _ptds, -1)               \
  STREAMED(cuMemcpyHtoA_v2, 3020, kCopyOtherwise, _ptds, -1)               \
  STREAMED(cuMemcpyAtoH_v2, 3020, kCopyOtherwise, _ptds, -1)               \
  STREAMED(cuMemcpyAtoA_v2, 3020, kCopyOtherwise, _ptds, -1)               \
  STREAMED(cuMemcpyHtoAAsync_v2, 3020, kCopyOtherwise, _ptsz, 4)           \
  STREAMED(cuMemcpyAtoHAsync_v2, 3020, kCopyOtherwise, _ptsz, 4)           \
  STREAMED(cuMemcpyBatchAsync, 12080, kCopyOtherwise, _ptsz, 8)            \
  STREAMED(cuMemcpyBatchAsync_v2, 13000, kCopyOtherwise, _ptsz, 7)         \
  STREAMED(cuMemcpy3DBatchAsync, 12080, kCopyOtherwise, _ptsz, 4)          \
  STREAMED(cuMemcpy3DBatchAsync_v2, 13000, kCopyOtherwise, _ptsz, 3)       \
  STREAMED(cuMemsetD8_v2, 3020, kFill, _ptds, -1)                          \
  STREAMED(cuMemsetD16_v2, 3020, kFill, _ptds, -1)                         \
  STREAMED(cuMemsetD32_v2, 3020, kFill, _ptds, -1)                         \
  STREAMED(cuMemsetD8Async, 3020, kFill, _ptsz, 3)                         \
  STREAMED(cuMemsetD16Async, 3020, kFill, _ptsz, 3)                        \
  STREAMED(cuMemsetD32Async, 3020, kFill, _ptsz, 3)                        \
  STREAMED(cuMemsetD2D8_v2, 3020, kFill2d, _ptds, -1)                      \
  STREAMED(cuMemsetD2D16_v2, 3020, kFill2d, _ptds, -1)                     \
  STREAMED(cuMemsetD2D32_v2, 3020, kFill2d, _ptds, -1)                     \
  STREAMED(cuMemsetD2D8Async, 3020, kFill2d, _ptsz, 5)                     \
  STREAMED(cuMemsetD2D16Async, 3020, kFill2d, _ptsz, 5)                    \
  STREAMED(cuMemsetD2D32Async, 3020, kFill2d, _ptsz, 5)                    \
  STREAMED(cuStreamSynchronize, 2000, kAwaitStream, _ptsz, 0)              \
  STREAMED(cuStreamQuery, 2000, kQueryStream, _ptsz, 0)                    \
  STREAMED(cuEventRecord, 2000, kRecordEvent, _ptsz, 1)                    \
  STREAMED(cuEventRecordWithFlags, 11010, kRecordEvent, _ptsz, 1)          \
  STREAMED(cuStreamWaitEvent, 3020, kWaitForEvent, _ptsz, 0)               \
  STREAMED(cuStreamWaitValue32, 8000, kWaitOtherwise, _ptsz, 0)            \
  STREAMED(cuStreamWaitValue32_v2, 11070, kWaitOtherwise, _ptsz, 0)        \
  STREAMED(cuStreamWaitValue64, 9000, kWaitOtherwise, _ptsz, 0)            \
  STREAMED(cuStreamWaitValue64_v2, 11070, kWaitOtherwise, _ptsz, 0)        \
  STREAMED(cuWaitExternalSemaphoresAsync, 10000, kWaitOtherwise, _ptsz, 3) \
  STREAMED(cuStreamBatchMemOp_v2, 11070, kHoldStream, _ptsz, 0)            \
  STREAMED(cuLaunchHostFunc, 10000, kHoldStream, _ptsz, 0)                 \
  STREAMED(cuStreamBeginCapture_v2, 10010, kBeginCapture, _ptsz, 0)        \
  STREAMED(cuStreamBeginCaptureToGraph, 12030, kBeginCapture, _ptsz, 0)    \
  STREAMED(cuStreamEndCapture, 10000, kEndCapture, _ptsz, 0)               \
  STREAMED(cuGraphInstantiateWithParams, 12000, kInstantiate, _ptsz, -1)   \
  STREAMED(cuMemAllocAsync, 11020, kAllocate, _ptsz, 2)                    \
  STREAMED(cuMemAllocFromPoolAsync, 11020, kAllocate, _ptsz, 3)            \
  STREAMED(cuMemFreeAsync, 11020, kFree, _ptsz, 1)                         \
  PLAIN(cuCtxSynchronize, 2000, kAwaitCurrentContext)                      \
  PLAIN(cuCtxSynchronize_v2, 13000, kAwaitContext)                         \
  PLAIN(cuEventSynchronize, 2000, kAwaitEvent)                             \
  PLAIN(cuEventQuery, 2000, kQueryEvent)                                   \
  PLAIN(cuEventCreate, 2000, kCreateEvent)                                 \
  PLAIN(cuGraphInstantiate_v2, 11000, kInstantiate)                        \
  PLAIN(cuGraphInstantiateWithFlags, 11040, kInstantiate)                  \
  PLAIN(cuGraphExecUpdate_v2, 12000, kUpdateGraph)                         \
  PLAIN(cuGraphDestroy, 10000, kDestroyGraph)                              \
  PLAIN(cuGraphExecDestroy, 10000, kDestroyGraph)                          \
  PLAIN(cuMemAlloc_v2, 3020, kAllocate)                                    \
  PLAIN(cuMemAllocPitch_v2, 3020, kAllocatePitched)                        \
  PLAIN(cuMemAllocManaged, 6000, kAllocateManaged)                         \
  PLAIN(cuMemAllocHost_v2, 3020, kAllocatePinned)                          \
  PLAIN(cuMemHostAlloc, 2020, kAllocatePinned)                             \
  PLAIN(cuMemCreate, 10020, kCreateMemory)                                 \
  PLAIN(cuMemMap, 10020, kMap)                                             \
  PLAIN(cuMemUnmap, 10020, kFree)                                          \
  PLAIN(cuMemFree_v2, 3020, kFree)                                         \
  PLAIN(cuMemFreeHost, 2000, kFreePinned)                                  \
  PLAIN(cuMemHostRegister_v2, 6050, kOther)                                \
  PLAIN(cuMemHostUnregister, 4000, kOther)                                 \
  PLAIN(cuModuleLoad, 2000, kOther)                                        \
  PLAIN(cuModuleLoadData, 2000, kOther)                                    \
  PLAIN(cuModuleLoadDataEx, 2010, kOther)                                  \
  PLAIN(cuModuleLoadFatBinary, 2000, kOther)                               \
  PLAIN(cuModuleUnload, 2000, kUnloadCode)                                 \
  PLAIN(cuLibraryUnload, 12000, kUnloadCode)                               \
  PLAIN(cuStreamDestroy_v2, 4000, kDestroyStream)                          \
  PLAIN(cuCtxDestroy_v2, 4000, kDestroyContext)                            \
  PLAIN(cuGreenCtxDestroy, 12040, kDestroyGreenContext)                    \
  PLAIN(cuDevicePrimaryCtxReset, 7000, kResetDevice)                       \
  PLAIN(cuDevicePrimaryCtxReset_v2, 11000, kResetDevice)                   \
  PLAIN(cuDevicePrimaryCtxRelease, 7000, kReleaseDevice)                   \
  PLAIN(cuDevicePrimaryCtxRelease_v2, 11000, kReleaseDevice)               \
  PLAIN(cuProfilerStart, 4000, kOpenWindow)                                \
  PLAIN(cuProfilerStop, 4000, kCloseWindow)                                \
  PLAIN(cuGetProcAddress, 11030, kLookUp)                                  \
  PLAIN(cuGetProcAddress_v2, 12000, kLookUp)

// They take only integers and pointers, and cuLaunchKernel the most. So eleven words pass on the call of any
// of them, in any version: those beyond its own are the caller's stack, which the callee does not read.
#define GPUTAP_DRIVER_PARAMETERS                                                                          \
  uint64_t w0, uint64_t w1, uint64_t w2, uint64_t w3, uint64_t w4, uint64_t w5, uint64_t w6, uint64_t w7, \
      uint64_t w8, uint64_t w9, uint64_t w10
#define GPUTAP_DRIVER_ARGUMENTS w0, w1, w2, w3, w4, w5, w6, w7, w8, w9, w10

namespace gputap {

using DriverEntry = int (*)(GPUTAP_DRIVER_PARAMETERS);

}  // namespace gputap
