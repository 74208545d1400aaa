#include "schema/collectives.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <span>
#include <string>

#include "base/name_pattern.h"
#include "base/words.h"

namespace gputap {
namespace {

struct Functions {
  // Their namespace, or their Python file from its package's folder on.
  std::string_view place;
  std::string_view names;
};

// For names that say enough alone. Libraries copy such kernels from each other, and some profilers drop the
// namespace.
constexpr std::string_view kAnywhere = "*";

constexpr auto kPointToPointKernels = std::to_array<Functions>({
    {"", "nccl{DevKernel_SendRecv,Kernel_SendRecv,SendRecvKernel_}*"},
    {kAnywhere, "nvshmemi_{proxy_rma,proxy_quiet,signal_op,signal_wait_until}_*"},
    {kAnywhere, "rocshmem_{putmem,getmem,putmem_signal,signal_wait_until,quiet}_kernel"},
    {"deep_ep::elastic", "{pp_send,pp_recv,engram_fetch,engram_fetch_wait}_impl"},
    {kAnywhere, "kuserbuffers_{pull,push}{send,recv,sendrecv,sendrecv_atomic,sendrecv_multiatomic}"},
    {"c10d::symmetric_memory", "{put,wait}_signal_kernel"},
});

constexpr auto kCollectiveKernels = std::to_array<Functions>({
    // NCCL and RCCL, from the newest form to the oldest.
    {"", "nccl{SymkDevKernel,SymDevKernel,DevKernel,DevKernelDebug,Kernel,KernelDebug}_*"},
    {"", "{rccl_main_kernel,ncclMultiOpKernel}"},
    {"", "nccl{AllReduce,AllGather,ReduceScatter,Broadcast,Reduce}{,Ring,Tree,CollNet}{,LL,LL128}Kernel_*"},
    {"", "{AllReduce,AllGather,ReduceScatter}Kernel"},
    // MSCCL and MSCCL++.
    {"", "mscclKernel_*"},
    {"mscclpp{,::collective}", "{executionKernel,allreduce,allgather}*"},
    {"", "{allreduceAllPairs,allreduce7,allreduce8,allreduce9,allreduce10,allreduce11}"},
    {"", "{allgather6,allgather8,broadcast6}"},
    // NVSHMEM and rocSHMEM.
    {"", "{barrier,sync,alltoall,broadcast,fcollect,rdxn,reducescatter}_on_stream_kernel{,_threadgroup}"},
    {kAnywhere, "rocshmem_{barrier,barrier_all,sync_all,alltoallmem,broadcastmem}_kernel"},
    // DeepEP, and NCCL's version of it.
    {"{deep_ep,deep_ep::legacy,nccl_ep}::{intranode,internode,internode_ll}",
     "{dispatch,combine,barrier,notify_dispatch,cached_notify,cached_notify_dispatch,cached_notify_combine}"},
    {"deep_ep::{,legacy::}internode_ll", "clean_low_latency_buffer"},
    {"deep_ep::elastic", "{,hybrid_}{dispatch,combine,barrier}_impl"},
    // vLLM, SGLang and AITER.
    {kAnywhere, "cross_device_reduce_{1stage,2stage}*"},
    {"quickreduce", "allreduce_prototype_*"},
    // TensorRT-LLM and FlashInfer.
    {kAnywhere, "{,moereduce_,moefinalize_}allreduce_fusion_kernel_{oneshot_lamport,twoshot_sync}"},
    {kAnywhere, "{oneShot,twoShot}AllReduceKernel"},
    {kAnywhere, "{one_shot,one_shot_prenorm,lamport_style_one_shot}_all_reduce_norm_kernel"},
    {"{tensorrt_llm,flashinfer}::*", "{oneshotAllreduceFusion,twoshotAllreduce}Kernel"},
    {"{tensorrt_llm,flashinfer}::*", "moe{AllToAll,A2ADispatch,A2ACombine}Kernel"},
    {"flashinfer::mixed_comm",
     "{,fused_}{,allreduce_,reducescatter_}{allreduce,allgather,reducescatter}_kernel"},
    // PyTorch's symmetric memory.
    {kAnywhere, "{one_shot,two_shot,multimem,multimem_one_shot}_all_reduce_kernel{,_inplace}"},
    {kAnywhere, "multimem_all_gather_kernel"},
    {"c10d::symmetric_memory", "barrier_kernel"},
    {"c10d::nvshmem_extension", "allToAllV{,_2d}"},
    // Transformer Engine.
    {kAnywhere, "userbuffers_fp16_sum_inplace_gpu_*"},
    // XLA.
    {"stream_executor::gpu", "{AllReduce,RaggedAllToAll,MultiGpuBarrier}KernelImpl"},
});

constexpr std::array kCollectiveRanges{
    "{nccl,RCCL_}{AllReduce,AllGather,ReduceScatter,Reduce,Broadcast,Bcast,Gather,Scatter,Send,Recv}",
    "{nccl,RCCL_}{AlltoAll,AllToAll}{,v}",
    // PyTorch's begin with the process group's back end.
    "{nccl,gloo,mpi,ucc,xccl}:{,_,sparse_}{all_reduce,allreduce,all_gather,allgather,all_to_all,alltoall}*",
    "{nccl,gloo,mpi,ucc,xccl}:{,_}{reduce,broadcast,gather,scatter,barrier,send,recv,coalesced}*",
};

constexpr std::array kMpiFunctions{
    "{,P}MPI_{Allreduce,Reduce,Reduce_scatter,Reduce_scatter_block,Bcast,Barrier,Scan,Exscan}{,_c}",
    "{,P}MPI_{Allgather,Alltoall,Gather,Scatter,Neighbor_allgather,Neighbor_alltoall}{,v,w}{,_c}",
    "{,P}MPI_{Send,Ssend,Recv,Mrecv,Sendrecv,Sendrecv_replace,Probe,Mprobe,Win_fence}{,_c}",
    "{,P}MPI_Wait{,all,any,some}",
};

constexpr auto kNativeFunctions = std::to_array<Functions>({
    {"gloo", "{allreduce,allgather,allgatherv,alltoall,alltoallv,barrier,broadcast,gather,reduce,scatter}"},
    {"c10d::{Work,ProcessGroupNCCL::WorkNCCL,ProcessGroupMPI::AsyncWork}", "wait"},
    {"c10d::ProcessGroupGloo::{SendWork,RecvWork}", "wait"},
});

constexpr std::string_view kTorchFiles = "torch/distributed/{distributed_c10d,_functional_collectives}.py";
constexpr std::string_view kDeepSpeedFiles = "deepspeed/comm/{comm,torch}.py";
// DeepSpeed follows PyTorch's names.
constexpr std::string_view kTorchCollectives =
    "{,_,inference_}{all_reduce,all_gather,allgather,all_to_all,reduce,reduce_scatter,broadcast,gather,"
    "scatter}"
    "{,_single,_tensor,_into_tensor,_base,_object,_object_list,_multigpu,_fn}{,_coalesced}";
constexpr std::string_view kTorchWaits =
    "{barrier,monitored_barrier,send,recv,send_object_list,recv_object_list,wait_tensor}";

constexpr auto kPythonFunctions = std::to_array<Functions>({
    {kTorchFiles, kTorchCollectives},
    {kTorchFiles, kTorchWaits},
    {kDeepSpeedFiles, kTorchCollectives},
    {kDeepSpeedFiles, kTorchWaits},
    {"horovod/{torch,tensorflow,mxnet}/mpi_ops.py",
     "{,grouped_}{allreduce,allgather,alltoall,broadcast,reducescatter,barrier,join,synchronize}{,_}"},
    // The rest of mpi4py is compiled, and shows as the MPI function that it calls.
    {"mpi4py/util/pkl5.py",
     "{bcast,gather,scatter,allgather,alltoall,send,ssend,recv,sendrecv,wait,waitall}"},
    {"jax/experimental/multihost_utils.py", "{sync_global_devices,process_allgather,broadcast_one_to_all}"},
});

// Injected code has no demangler, and the name comes first in a symbol: _ZN4vllm6reduceI...
std::string qualified_name_of_symbol(std::string_view symbol) {
  const bool is_nested = symbol.starts_with("_ZN");
  symbol.remove_prefix(is_nested ? 3 : 2);
  std::string name;
  while (is_nested || name.empty()) {
    // Static, or a const member.
    if (symbol.starts_with('L') || symbol.starts_with('K')) symbol.remove_prefix(1);
    size_t size = 0;
    const char* digits_end = std::from_chars(symbol.data(), symbol.data() + symbol.size(), size).ptr;
    symbol.remove_prefix(static_cast<size_t>(digits_end - symbol.data()));
    if (size == 0 || size > symbol.size()) break;
    if (!symbol.starts_with("_GLOBAL__N")) name.append(name.empty() ? "" : "::").append(symbol, 0, size);
    symbol.remove_prefix(size);
  }
  return name;
}

// "vllm::reduce" of "void vllm::(anonymous namespace)::reduce<half>(half*)", and of its symbol.
std::string qualified_name(std::string_view text) {
  if (text.starts_with("_Z")) return qualified_name_of_symbol(text);
  std::string name;
  for (int depth = 0; !text.empty(); text.remove_prefix(1)) {
    for (const std::string_view anonymous : {"(anonymous namespace)::", "<unnamed>::"})
      if (text.starts_with(anonymous) && text != anonymous) text.remove_prefix(anonymous.size());
    const char letter = text.front();
    // Parameters, or an ending such as AMD's ".kd" and " [clone .kd]".
    if (depth == 0 && (letter == '(' || letter == '.' || text.starts_with(" ["))) break;
    if (letter == '<' || letter == '>') {
      depth += letter == '<' ? 1 : -1;
    } else if (depth == 0 && letter == ' ') {
      name.clear();
    } else if (depth == 0) {
      name += letter;
    }
  }
  return name;
}

bool is_among(std::span<const Functions> known, std::string_view qualified) {
  const size_t colons = qualified.rfind("::");
  const bool is_global = colons == std::string_view::npos;
  return std::ranges::any_of(known, [&](const Functions& each) {
    return matches_pattern(each.names, qualified.substr(is_global ? 0 : colons + 2)) &&
           matches_pattern(each.place, qualified.substr(0, is_global ? 0 : colons));
  });
}

// "_my_all_reduce" of "myAllReduce" and of "2my::all_reduce".
std::string separated_words(std::string_view name) {
  std::string words = "_";
  unsigned char previous = 0;
  for (const char each : name) {
    const auto letter = static_cast<unsigned char>(each);
    const bool is_letter = std::isalpha(letter) != 0;
    if (is_letter ? std::isupper(letter) != 0 && std::islower(previous) != 0 : !words.ends_with('_'))
      words += '_';
    if (is_letter) words += lower_case(static_cast<char>(letter));
    previous = letter;
  }
  return words;
}

}  // namespace

bool is_communication_kernel(std::string_view name) {
  const std::string function = qualified_name(name);
  return is_among(kCollectiveKernels, function) || is_among(kPointToPointKernels, function);
}

bool is_point_to_point_kernel(std::string_view name) {
  return is_among(kPointToPointKernels, qualified_name(name));
}

bool may_wait_for_other_ranks(std::string_view name) {
  // Here arguments count too: a kernel that takes an ncclDevComm communicates by itself.
  constexpr std::array kHints{"nccl",        "rccl",      "msccl",          "nvshmem",
                              "rocshmem",    "roc_shmem", "deep_ep",        "cross_device_reduce",
                              "_all_reduce", "allreduce", "_all_gather",    "allgather",
                              "_all_to_all", "alltoall",  "reduce_scatter", "reducescatter"};
  std::string words = separated_words(name);
  // These are among the threads of one kernel.
  for (const std::string_view local : {"_warp_all", "_wave_all", "_block_all"})
    for (size_t at = 0; (at = words.find(local, at)) != std::string::npos;)
      words[at += local.size() - 1] = '_';
  return is_communication_kernel(name) ||
         std::ranges::any_of(kHints, [&](std::string_view hint) { return contains(words, hint); });
}

bool is_collective_range(std::string_view name) {
  // RCCL writes "{RCCL_AllReduce: Message size [bytes]: 64, ...}". Arguments follow other names too.
  name = name.starts_with("{RCCL_") ? name.substr(1, name.find(':') - 1)
                                    : name.substr(0, name.find_first_of(" ,("));
  return matches_any(kCollectiveRanges, name) || matches_any(kMpiFunctions, name);
}

bool is_collective_frame(std::string_view file, std::string_view function) {
  if (!file.ends_with(".py")) {
    const std::string name = qualified_name(function);
    return is_collective_range(name) || is_among(kNativeFunctions, name);
  }
  // A method's name may come with its class.
  function.remove_prefix(function.rfind('.') + 1);
  return std::ranges::any_of(kPythonFunctions, [&](const Functions& known) {
    const size_t package = file.rfind(known.place.substr(0, known.place.find('{')));
    return package != std::string_view::npos && (package == 0 || file[package - 1] == '/') &&
           matches_pattern(known.place, file.substr(package)) && matches_pattern(known.names, function);
  });
}

}  // namespace gputap
