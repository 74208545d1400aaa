#include <fmt/core.h>

#include "report/remedies.h"

namespace gputap::report {
namespace {

using Remedy = analysis::Finding::Remedy;

constexpr Dialects kFewerWaits{
    .plain = "Keep values on the device, and read them seldom.",
    .cuda =
        "Keep values on the GPU, and pass them to the next kernel by pointer. Read them seldom, with "
        "cudaMemcpyAsync into pinned memory, and wait for its event only when more work is queued.",
    .hip =
        "Keep values on the GPU, and pass them to the next kernel by pointer. Read them seldom, with "
        "hipMemcpyAsync into pinned memory, and wait for its event only when more work is queued.",
    .opencl =
        "Keep values on the device, and pass them to the next kernel in a buffer. Read them seldom, with "
        "CL_FALSE for clEnqueueReadBuffer's blocking_read, and call clWaitForEvents or clFinish only when "
        "more "
        "work is queued.",
    .jax =
        "Keep values on the GPU, and read them seldom: float(), print(), np.asarray() and "
        "block_until_ready() "
        "all wait. Log the loss of the step before.",
    .pytorch =
        "Keep values on the GPU, and read them seldom: .item(), .cpu(), print() and `if tensor` all wait, "
        "and "
        "so does a copy to the GPU without non_blocking=True. Add up loss.detach(), and read the sum later.",
    .hugging_face =
        R"(Pass logging_nan_inf_filter=False and accelerator_config={"non_blocking": True} to )"
        "TrainingArguments, and raise logging_steps. In your model and callbacks, keep values on the GPU: "
        ".item(), .cpu() and `if tensor` all wait.",
    .lightning =
        "Keep values on the GPU: give self.log the tensor and not its .item(), and raise the Trainer's "
        "log_every_n_steps. A progress bar reads its metrics in each step, unless "
        "enable_progress_bar=False."};

constexpr Dialects kPinning{
    .plain = "Pin the host's memory, and copy without waiting.",
    .cuda =
        "Allocate the host's memory once with cudaMallocHost, or pin it with cudaHostRegister, and copy with "
        "cudaMemcpyAsync.",
    .hip =
        "Allocate the host's memory once with hipHostMalloc, or pin it with hipHostRegister, and copy with "
        "hipMemcpyAsync.",
    .opencl =
        "Create the host's buffer with CL_MEM_ALLOC_HOST_PTR, map it, and copy from there without blocking.",
    .jax =
        "Call jax.device_put on the next batch before this one's step, and keep what is used again on the "
        "GPU.",
    .pytorch =
        "Pin the host's tensor once with .pin_memory(), or where it is made with pin_memory=True, and copy "
        "it "
        "with non_blocking=True.",
    .hugging_face = R"(Pass dataloader_pin_memory=True and accelerator_config={"non_blocking": True} to )"
                    "TrainingArguments. Pin tensors that you copy yourself with .pin_memory()."};

constexpr Dialects kOverlappedCopies{
    .plain =
        "Keep the data on the device, or copy the next part on a second stream while the first computes.",
    .cuda =
        "Keep the data on the device, or copy the next part with cudaMemcpyAsync on a second stream while "
        "the "
        "first computes.",
    .hip =
        "Keep the data on the device, or copy the next part with hipMemcpyAsync on a second stream while the "
        "first computes.",
    .opencl =
        "Keep the data in the device's buffers, or copy the next part on a second command queue while the "
        "first computes.",
    .jax = "Keep the data on the device, or call jax.device_put on the next batch before this one's step.",
    .pytorch =
        "Keep the data on the device, or copy the next batch under `with torch.cuda.stream(side):`, with "
        "non_blocking=True, while this one computes."};

constexpr Dialects kOverlappedCollectives{
    .plain =
        "Run the collectives on a stream of their own, as soon as their data is ready, or communicate less "
        "often.",
    .jax = "Add --xla_gpu_enable_latency_hiding_scheduler=true to XLA_FLAGS, or accumulate gradients.",
    .pytorch =
        "Start each collective with async_op=True, or isend and irecv, as soon as its data is ready, and "
        "wait for it only where "
        "its result is needed. Or communicate less often."};

constexpr Dialects kSmallerBuckets{
    .plain =
        "Give DistributedDataParallel a smaller bucket_cap_mb, so that it starts sooner. Accumulating "
        "gradients under no_sync() communicates less often, and changes the batch size.",
    .hugging_face =
        "Pass a smaller ddp_bucket_cap_mb to TrainingArguments, so that it starts sooner. More "
        "gradient_accumulation_steps communicate less often, and change the batch size.",
    .lightning =
        "Give DDPStrategy a smaller bucket_cap_mb, so that it starts sooner. More accumulate_grad_batches "
        "communicate less often, and change the batch size."};

constexpr Dialects kFewerAllocations{
    .plain = "Allocate once, and use the memory again.",
    .cuda =
        "Allocate once and use the memory again, or use cudaMallocAsync with a high "
        "cudaMemPoolAttrReleaseThreshold.",
    .hip =
        "Allocate once and use the memory again, or use hipMallocAsync with a high "
        "hipMemPoolAttrReleaseThreshold.",
    .opencl = "Call clCreateBuffer once, ahead of the loop, and use the buffer again.",
    .jax =
        "Leave XLA_PYTHON_CLIENT_ALLOCATOR and XLA_PYTHON_CLIENT_PREALLOCATE unset, so that memory comes "
        "from a "
        "pool.",
    .pytorch =
        "Drop any torch.cuda.empty_cache(). If shapes vary, set "
        "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True."};

constexpr Dialects kEarlierLoading{
    .plain = "Warm up before what is timed, and keep shapes steady, so that no new code is needed.",
    .cuda =
        "Build for this GPU ahead of time with nvcc's -arch, and load modules once. "
        "CUDA_MODULE_LOADING=EAGER "
        "moves the loading to the start.",
    .hip = "Build for this GPU ahead of time with --offload-arch, and load modules once.",
    .opencl =
        "Call clBuildProgram once, ahead of the loop. Keep its binary for the next run's "
        "clCreateProgramWithBinary."};

constexpr Dialects kPrefetching{.plain =
                                    "Prefetch the pages before the kernel needs them, and keep the host off "
                                    "them meanwhile. Or use device "
                                    "memory, and copy.",
                                .cuda =
                                    "Prefetch the pages with cudaMemPrefetchAsync before the kernel needs "
                                    "them, and keep the host off them "
                                    "meanwhile. Or use cudaMalloc, and copy.",
                                .hip =
                                    "Prefetch the pages with hipMemPrefetchAsync before the kernel needs "
                                    "them, and keep the host off them "
                                    "meanwhile. Or use hipMalloc, and copy."};

constexpr Dialects kLongerSteps{
    .plain = "Give each launch more work, or put several steps into one graph.",
    .jax = "Raise the batch size, or run several steps in one call with jax.lax.scan.",
    .pytorch = "Raise the batch size, or move what the host does between the graphs into them."};

constexpr Dialects kLargerMicroBatches{
    .plain = "Accumulate gradients over fewer and larger micro-batches, if memory allows.",
    .hugging_face =
        "Double per_device_train_batch_size and halve gradient_accumulation_steps, if memory allows.",
    .lightning = "Double the batch size and halve accumulate_grad_batches, if memory allows."};

std::string busy_host_remedy(const analysis::Finding& finding, const model::Program& program,
                             bool is_of_steps) {
  const bool is_trainers = program.trainer == model::Trainer::kHuggingFace;
  const std::string_view prefix = is_trainers ? "dataloader_" : "";
  if (finding.remedy == Remedy::kWorkers) {
    return fmt::format(
        "Load in the background: pass {0}num_workers={1} and {0}pin_memory=True to {2}, if the host has as "
        "many cores.",
        prefix, finding.wanted, is_trainers ? "TrainingArguments" : "the DataLoader");
  }
  if (finding.remedy == Remedy::kMoreWorkers) {
    return fmt::format(
        "It waits for the loader's workers. Double {0}num_workers if the host has the cores, or make an item "
        "cheaper "
        "to load. With {0}pin_memory=True, another thread takes their batches over.",
        prefix);
  }
  return std::string(
             is_of_steps ? "" : "If it is waiting for a request or other input, there is nothing to fix. ") +
         "Make that code faster, move it to another thread or process, or launch the GPU's work before it.";
}

}  // namespace

std::string wait_remedy(const analysis::Finding& finding, const model::Program& program, bool is_of_steps) {
  using enum analysis::Finding::Kind;
  switch (finding.kind) {
    case kSynchronization:
      return in_dialect(kFewerWaits, program);
    case kHostBusy:
      return busy_host_remedy(finding, program, is_of_steps);
    case kSlowLaunches:
      return "A launch takes microseconds, unless it loads its kernel's code first or another thread holds "
             "the "
             "driver. Keep shapes steady, so that no new kernels are needed, and launch from one thread.";
    case kSmallKernels:
      if (finding.remedy == Remedy::kFewerPasses) return in_dialect(kLargerMicroBatches, program);
      if (finding.remedy == Remedy::kBatch)
        return "Replace the loop by one operation on the whole tensor, or on a list by a torch._foreach_ "
               "function. "
               "If each round needs the one before, capture the loop once under torch.cuda.graph, and replay "
               "it.";
      return setting_of(finding.remedy == Remedy::kUsual ? Remedy::kGraph : finding.remedy, program);
    case kShortSteps:
      return in_dialect(kLongerSteps, program);
    case kPageableCopies:
      return in_dialect(kPinning, program);
    case kPageMigration:
      return in_dialect(kPrefetching, {program.runtime});
    case kExposedCopies:
      return in_dialect(kOverlappedCopies, program);
    case kExposedCommunication:
      if (program.parallelism == model::Parallelism::kSharded)
        return "Shard each layer by itself, so that the next is gathered while this one computes. Where "
               "memory allows, "
               "keep the weights after the forward pass: reshard_after_forward=False, or "
               "ShardingStrategy.SHARD_GRAD_OP.";
      return in_dialect(
          program.parallelism == model::Parallelism::kReplicated ? kSmallerBuckets : kOverlappedCollectives,
          program);
    case kAllocation:
      return in_dialect(kFewerAllocations, program);
    case kCodeLoading:
      return in_dialect(kEarlierLoading, program);
    default:
      return "Record the event sooner, or queue independent work ahead of the wait.";
  }
}

}  // namespace gputap::report
