// The names are the vendors' and the libraries' own, beside others that only look like them.

#include <gtest/gtest.h>

#include <initializer_list>
#include <string>

#include "base/text/names.h"
#include "schema/call_roles.h"
#include "schema/collectives.h"

namespace gputap {
namespace {

using NameList = std::initializer_list<const char*>;

void expect_role(CallRole role, NameList functions) {
  for (const char* function : functions) EXPECT_EQ(role_of_call(function), role) << function;
}

TEST(CallRoles, AreTheSameInEveryRuntimeAndVariant) {
  expect_role(CallRole::kLaunches,
              {"cudaLaunchKernelExC_ptsz_v11060", "__cudaLaunchKernel", "cuGraphLaunch", "cuMemsetD2D16Async",
               "hipExtModuleLaunchKernel", "hipMemPrefetchAsync_v2", "hsa_amd_memory_fill",
               "hsa_queue_add_write_index_screlease", "clEnqueueNDRangeKernel", "clEnqueueFillBuffer"});
  expect_role(CallRole::kCopies,
              {"cudaMemcpy_v3020", "cuMemcpyDtoH_v2_ptds", "hipMemcpyWithStream", "hipDrvMemcpy3D",
               "hsa_amd_memory_async_copy_on_engine", "clEnqueueMapImage"});
  expect_role(CallRole::kWaits,
              {"cudaStreamSynchronize_ptsz", "cuCtxSynchronize_v2", "hipStreamSynchronize_spt",
               "hsa_signal_group_wait_any_scacquire", "clFinish", "clWaitForEvents"});
  expect_role(CallRole::kPolls, {"cudaEventQuery", "cuStreamQuery_ptsz", "hipStreamQuery", "clGetEventInfo"});
  expect_role(CallRole::kRecordsEvent, {"cudaEventRecordWithFlags", "hipEventRecord_spt", "clEnqueueMarker"});
  expect_role(CallRole::kMakesStreamWait,
              {"cudaStreamWaitEvent", "cuStreamWaitValue32_v2", "cuCtxWaitEvent", "clEnqueueWaitForEvents"});
  expect_role(CallRole::kAllocates, {"cudaFree", "cuMemHostRegister_v2", "cuMemMap", "hipHostMalloc",
                                     "hsa_amd_memory_pool_allocate", "clCreateBuffer", "clSVMFree"});
  expect_role(CallRole::kLoadsCode, {"cuLibraryLoadData", "cudaGraphInstantiate_v12000",
                                     "hipModuleLoadDataEx", "hsa_executable_freeze", "clBuildProgram"});
}

TEST(CallRoles, AreNotGivenForAPartOfTheName) {
  expect_role(CallRole::kOther,
              {"", "_", "cuMemSetAccess", "cudaGraphAddMemcpyNode", "hipDrvGraphAddMemsetNode",
               "cuMemGetAllocationGranularity", "cudaStreamCopyAttributes",
               "hsa_amd_profiling_get_async_copy_time", "hsa_executable_symbol_get_info",
               "hsa_queue_load_write_index_relaxed", "clGetProgramInfo", "my_launcher", "cudaFreedom"});
}

TEST(CallRoles, TellKernelsFromGraphsAndOtherWork) {
  EXPECT_TRUE(launches_kernel("hipLaunchKernel_spt") && launches_graph("cudaGraphLaunch_v10000"));
  for (const char* function : {"cudaGraphLaunch", "cudaLaunchHostFunc", "cudaMemsetAsync"})
    EXPECT_FALSE(launches_kernel(function)) << function;
  EXPECT_FALSE(launches_graph("cudaGraphUpload"));
}

// A symbol must give the same answers as its demangled name.
void expect_kernels(NameList names, bool communicates, bool is_point_to_point, bool may_wait) {
  for (const char* symbol : names) {
    for (const std::string& name : {std::string(symbol), demangle(symbol)}) {
      EXPECT_EQ(is_communication_kernel(name), communicates) << name;
      EXPECT_EQ(is_point_to_point_kernel(name), is_point_to_point) << name;
      EXPECT_EQ(may_wait_for_other_ranks(name), may_wait) << name;
    }
  }
}

TEST(Collectives, KernelsOfEachLibrary) {
  expect_kernels(
      {"_Z40ncclDevKernel_AllReduce_Sum_bf16_RING_LL24ncclDevKernelArgsStorageILm4096EE",
       "ncclKernel_AllReduce_RING_LL_Sum_float(ncclDevComm*, unsigned long, ncclWork*)",
       "ncclSymkDevKernel_AllGather_LL",
       "_Z33ncclAllReduceRingLLKernel_sum_f328ncclColl",
       "ncclAllReduceTreeLLKernel_sum_f16(ncclColl)",
       "_Z16rccl_main_kernelP11ncclDevCommmP8ncclWork.kd",
       "ncclDevKernel_Generic(ncclDevComm*, channelMasks, ncclWork*) [clone .kd]",
       "mscclKernel_Sum_half_LL_false.kd",
       "void mscclpp::collective::allreducePacket<(mscclpp::ReduceOp)0, float>(float*)",
       "void barrier_on_stream_kernel_threadgroup<(threadgroup_t)1>(int, int)",
       "rocshmem::rocshmem_barrier_all_kernel()",
       "_ZN7deep_ep9intranode8dispatchILi8ELi768EEEvP4int4",
       "void deep_ep::legacy::internode::cached_notify<false, 8192>(int, int)",
       "_ZN4vllm26cross_device_reduce_1stageI6__halfLi2EEEvPNS_8RankDataE",
       "cross_device_reduce_2stage",
       "void tensorrt_llm::_v1::kernels::mnnvl::twoshotAllreduceKernel<(unsigned char)4, float>(float*)",
       "_ZN12_GLOBAL__N_126multimem_all_reduce_kernelIfLi16EEEvPT_",
       "_ZN4c10d16symmetric_memoryL14barrier_kernelEPPjiii",
       "void c10d::<unnamed>::nvshmem_extension::allToAllV(void *)",
       "void userbuffers_fp16_sum_inplace_gpu_mc_rs_oop<8>(int, int)",
       "std::enable_if<true, void>::type stream_executor::gpu::AllReduceKernelImpl<float>(float*)"},
      true, false, true);
  expect_kernels({"_Z22ncclDevKernel_SendRecv24ncclDevKernelArgsStorageILm4096EE",
                  "ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t(ncclWorkElem)", "ncclSendRecvKernel_copy_i8",
                  "kuserbuffers_pushrecv(int, int)", "nvshmemi_proxy_rma_entrypoint_blocking"},
                 true, true, true);
}

TEST(Collectives, KernelsThatOnlyLookLikeThemAreCounted) {
  expect_kernels({"", "_Z", "_ZN", "_Z99nc", "(anonymous namespace)::", ">>", "_Z12matmul_shmemPKfS0_Pfi",
                  "_Z12small_reduceIfLi256EEvPKT_", "SmallReduce", "warp_all_reduce_sum", "blockAllReduce",
                  "void dispatch<8>(int*)", "mine::barrier_kernel(int)", "ReduceKernel", "shmem_transpose"},
                 false, false, false);
}

TEST(Collectives, AHintIsNoAnswerButKeepsAKernelFromRunningAlone) {
  expect_kernels({"_Z13my_all_reducePf", "ringallreduce", "ringAllGather", "ReduceScatterFp8", "my_nccl_like",
                  "_Z8exchange11ncclDevComm", "void launch<vllm::cross_device_reduce_1stage>()",
                  "mine::ncclDevKernel_AllReduce", "fused_warp_all_reduce_then_all_gather",
                  "void deep_ep::layout::get_dispatch_layout<256, 4, 8>(long const*)",
                  "void flashinfer::trtllm_allreduce::reduce_fusion::rms_norm_kernel<float>(float*)"},
                 false, false, true);
}

TEST(Collectives, Ranges) {
  for (const char* name :
       {"ncclAllReduce", "ncclAlltoAll", "ncclRecv", "nccl:all_reduce", "nccl:_all_gather_base",
        "nccl:send 0->1", "gloo:barrier, op_id = 7", "MPI_Allgatherv",
        "{RCCL_AllReduce: Message size [bytes]: 64, Reduction operation: Sum}"})
    EXPECT_TRUE(is_collective_range(name)) << name;
  for (const char* name : {"", "ncclCommInitRankConfig", "ncclGroupEnd", "{RCCL_CommInitRank: Rank: 0}",
                           "{RCCL_", "all_reduce", "after ncclAllReduce", "nccl:setup", "MPI_Init"})
    EXPECT_FALSE(is_collective_range(name)) << name;
}

TEST(Collectives, Frames) {
  const char* c10d = "/env/site-packages/torch/distributed/distributed_c10d.py";
  EXPECT_TRUE(is_collective_frame(c10d, "all_gather_into_tensor"));
  EXPECT_TRUE(is_collective_frame("torch/distributed/distributed_c10d.py", "barrier"));
  EXPECT_TRUE(is_collective_frame("/src/deepspeed/comm/torch.py", "TorchBackend.all_reduce"));
  EXPECT_TRUE(is_collective_frame("horovod/torch/mpi_ops.py", "synchronize"));
  EXPECT_TRUE(is_collective_frame("/usr/lib/libmpi.so.40", "PMPI_Allreduce"));
  EXPECT_TRUE(is_collective_frame("libtorch_cpu.so", "c10d::Work::wait(std::chrono::duration<long>)"));
  for (const char* function : {"get_rank", "init_process_group", "_reduce_op.__getattribute__"})
    EXPECT_FALSE(is_collective_frame(c10d, function)) << function;
  EXPECT_FALSE(is_collective_frame("train.py", "all_reduce"));
  EXPECT_FALSE(is_collective_frame("mytorch/distributed/distributed_c10d.py", "all_reduce"));
  EXPECT_FALSE(is_collective_frame("torch/cuda/__init__.py", "synchronize"));
  EXPECT_FALSE(is_collective_frame("libmpi.so", "MPI_Comm_rank"));
}

}  // namespace
}  // namespace gputap
