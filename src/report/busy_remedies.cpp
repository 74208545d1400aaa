#include <fmt/core.h>

#include "base/text/counts.h"
#include "report/remedies.h"

namespace gputap::report {
namespace {

using Remedy = analysis::Finding::Remedy;

constexpr Dialects kTf32{
    .plain = "Let the library of products use TF32.",
    .cuda =
        "Call cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH), or give cublasGemmEx or cuBLASLt the "
        "type CUBLAS_COMPUTE_32F_FAST_TF32. NVIDIA_TF32_OVERRIDE must not be 0.",
    .hip =
        "Call rocblas_set_math_mode(handle, rocblas_xf32_xdl_math_op), or give hipBLASLt the type "
        "HIPBLAS_COMPUTE_32F_FAST_TF32.",
    .jax = R"(Call jax.config.update("jax_default_matmul_precision", "tensorfloat32"), and drop any )"
           R"(precision="highest".)",
    .pytorch = R"(Call torch.set_float32_matmul_precision("high") at the start, which turns on TF32.)",
    .hugging_face = "Pass tf32=True to TrainingArguments."};

constexpr Dialects kBfloat16{
    .plain = "Keep the matrices in bfloat16, and add up in float32.",
    .cuda = "Keep the matrices in bfloat16: CUDA_R_16BF with CUBLAS_COMPUTE_32F in cublasGemmEx.",
    .hip = "Keep the matrices in bfloat16: HIP_R_16BF with HIPBLAS_COMPUTE_32F in hipblasGemmEx.",
    .jax = "Cast the products' operands with .astype(jnp.bfloat16), and keep the weights in float32.",
    .pytorch = R"(Run the forward pass and the loss under `with torch.autocast("cuda", torch.bfloat16):`.)",
    .hugging_face = "Pass bf16=True to TrainingArguments.",
    .lightning = R"(Pass precision="bf16-mixed" to Lightning's Trainer.)"};

constexpr Dialects kFloat16{
    .plain = "Keep the matrices in float16, and add up in float32.",
    .cuda = "Keep the matrices in float16: CUDA_R_16F with CUBLAS_COMPUTE_32F in cublasGemmEx.",
    .hip = "Keep the matrices in float16: HIP_R_16F with HIPBLAS_COMPUTE_32F in hipblasGemmEx.",
    .jax = "Cast the products' operands with .astype(jnp.float16), and scale the loss.",
    .pytorch =
        R"(Run the forward pass and the loss under `with torch.autocast("cuda", torch.float16):`, and )"
        "train with a torch.amp.GradScaler.",
    .hugging_face = "Pass fp16=True to TrainingArguments.",
    .lightning = R"(Pass precision="16-mixed" to Lightning's Trainer.)"};

constexpr Dialects kCompile{
    .plain = "Compile the model: model = torch.compile(model).",
    .hugging_face =
        "Pass torch_compile=True to TrainingArguments. Without bf16 or fp16, that turns on TF32 too.",
    .lightning = "Compile the LightningModule before trainer.fit: model = torch.compile(model)."};

constexpr Dialects kGraph{
    .plain = "Give each launch more work, or merge kernels that follow each other.",
    .cuda =
        "Capture a step's launches once, between cudaStreamBeginCapture and cudaStreamEndCapture, and replay "
        "them with cudaGraphLaunch. Or merge kernels that follow each other.",
    .hip =
        "Capture a step's launches once, between hipStreamBeginCapture and hipStreamEndCapture, and replay "
        "them with hipGraphLaunch. Or merge kernels that follow each other.",
    .opencl =
        "Merge kernels that follow each other, or give each clEnqueueNDRangeKernel a larger range. Where the "
        "device has cl_khr_command_buffer, record a step once and replay it with clEnqueueCommandBufferKHR.",
    .jax =
        "Put the whole step under jax.jit: step = jax.jit(step). Replace Python's loops by jax.vmap or "
        "jax.lax.scan.",
    .pytorch =
        R"(Replay the model as a graph: model = torch.compile(model, mode="reduce-overhead"). Its shapes )"
        "must be steady. A larger batch hides the launches too.",
    .hugging_face = R"(Pass torch_compile_mode="reduce-overhead" to TrainingArguments, and pad to steady )"
                    "shapes. A larger per_device_train_batch_size hides the launches too."};

constexpr Dialects kAttention{
    .plain = "Use a fused attention kernel, such as FlashAttention's.",
    .jax = R"(Call jax.nn.dot_product_attention(q, k, v, implementation="cudnn"), in 16 bits.)",
    .pytorch =
        "Replace the two products and the softmax by torch.nn.functional.scaled_dot_product_attention, "
        "with is_causal=True in place of a causal mask. Give an nn.MultiheadAttention need_weights=False."};

constexpr Dialects kChannelsLast{
    .plain = "Keep the images in NHWC from the first layer to the last.",
    .cuda =
        "Keep the images in NHWC from the first layer to the last, and describe them as CUDNN_TENSOR_NHWC.",
    .hip = "Keep the images in NHWC from the first layer to the last, and describe them as miopenTensorNHWC.",
    .jax = R"(Keep the images in NHWC, with dimension_numbers=("NHWC", "HWIO", "NHWC").)",
    .pytorch =
        "Put the channels last: model = model.to(memory_format=torch.channels_last), and the same for "
        "each batch of images."};

constexpr Dialects kFusedOptimizer{
    .plain = "Pass fused=True to the optimizer.",
    .hugging_face =
        R"(Pass optim="adamw_torch_fused" to TrainingArguments, or fused=True to an optimizer of your own.)",
    .lightning = "Pass fused=True to the optimizer in configure_optimizers."};

constexpr std::string_view kRoundsOtherwise = " Results can differ in their last bits.";

std::string attention_remedy(const analysis::Finding& finding, const model::Program& program) {
  if (finding.remedy == Remedy::kFitAttention) {
    return "scaled_dot_product_attention fell back on plain operators. Give it inputs of four dimensions in "
           "16 "
           "bits, with heads whose width is a multiple of 8. Under "
           "torch.nn.attention.sdpa_kernel(SDPBackend.FLASH_ATTENTION) it says what else is amiss.";
  }
  if (program.has_transformers)
    return R"(Pass attn_implementation="sdpa" to from_pretrained, or to the model's config.)";
  return in_dialect(kAttention, program);
}

std::string alignment_remedy(const analysis::Finding& finding, const model::Program& program) {
  std::string text =
      finding.present != 0
          ? fmt::format("Pad the size of {} to {}.", count_text(finding.present), count_text(finding.wanted))
          : "Pad the products' sizes to multiples of 8, or better of 64.";
  if (program.has_transformers)
    text +=
        " If it is the vocabulary's, call model.resize_token_embeddings(size, pad_to_multiple_of=64). If it "
        "is "
        "a sequence's, give the tokenizer pad_to_multiple_of=64.";
  return text + " Unless the padding is zero or masked, that changes the results.";
}

std::string grid_remedy(const analysis::Finding& finding, const model::Program& program) {
  if (finding.remedy == Remedy::kReshape || program.library == model::Library::kJax) {
    return "Its grid follows from its shapes. Work on many rows at once, or split a long axis in two and do "
           "the "
           "operation in two stages.";
  }
  const std::string wanted = count_text(finding.wanted);
  if (program.runtime == model::Runtime::kOpenCl) {
    return fmt::format(
        "Give clEnqueueNDRangeKernel a global size of at least {} work-groups, with less work for "
        "each item. Or run other kernels beside it, on further queues.",
        wanted);
  }
  return fmt::format(
      "Launch it with at least {} blocks, with less work for each. Or run other kernels beside it, "
      "on further streams.",
      wanted);
}

std::string clock_remedy(const analysis::Finding& finding, const model::Program& program) {
  if (finding.remedy == Remedy::kCooling)
    return "Have its cooling and its power supply checked, or move the job to another GPU.";
  return fmt::format(
      "It is at its power limit. If that lies below the card's maximum, an administrator can raise "
      "it with {}. Else this is the card's own limit, and only less arithmetic helps.",
      program.runtime == model::Runtime::kHip ? "amd-smi set --power-cap" : "nvidia-smi -pl");
}

}  // namespace

std::string in_dialect(const Dialects& dialects, const model::Program& program) {
  const auto when = [](bool holds, std::string_view text) { return holds ? text : std::string_view(); };
  for (const std::string_view text :
       {when(program.trainer == model::Trainer::kHuggingFace, dialects.hugging_face),
        when(program.trainer == model::Trainer::kLightning, dialects.lightning),
        when(program.library == model::Library::kPyTorch, dialects.pytorch),
        when(program.library == model::Library::kJax, dialects.jax),
        when(program.library == model::Library::kNone && program.runtime == model::Runtime::kCuda,
             dialects.cuda),
        when(program.library == model::Library::kNone && program.runtime == model::Runtime::kHip,
             dialects.hip),
        when(program.runtime == model::Runtime::kOpenCl, dialects.opencl)}) {
    if (!text.empty()) return std::string(text);
  }
  return std::string(dialects.plain);
}

std::string setting_of(Remedy remedy, const model::Program& program) {
  const bool is_pytorch_on_amd =
      program.library == model::Library::kPyTorch && program.runtime == model::Runtime::kHip;
  switch (remedy) {
    case Remedy::kTf32:
      return in_dialect(kTf32, program) +
             (is_pytorch_on_amd ? " Older releases also need HIPBLASLT_ALLOW_TF32=1." : "") +
             " This changes numerics: products keep 10 bits of their inputs' mantissas.";
    case Remedy::kBfloat16:
      return in_dialect(kBfloat16, program) + " This changes numerics: bfloat16 has 7 bits of mantissa.";
    case Remedy::kFloat16:
      return in_dialect(kFloat16, program) +
             " This changes numerics: float16 has 10 bits of mantissa, and overflows above 65,504.";
    case Remedy::kCompile:
      return in_dialect(kCompile, program) +
             " The first step then takes long, and numerics change slightly: sums and random numbers come in "
             "another order.";
    case Remedy::kGraph:
      return in_dialect(kGraph, program) +
             std::string(program.library != model::Library::kNone ? kRoundsOtherwise : "");
    case Remedy::kStaticCache:
      return R"(Pass cache_implementation="static" to generate, which then compiles the decoding step and replays )"
             "it as a graph. The first request takes long." +
             std::string(kRoundsOtherwise);
    default:
      return {};
  }
}

std::string busy_remedy(const analysis::Finding& finding, const model::Program& program) {
  using enum analysis::Finding::Kind;
  const bool is_pytorch_on_amd =
      program.library == model::Library::kPyTorch && program.runtime == model::Runtime::kHip;
  switch (finding.kind) {
    case kUnfusedAttention:
      return attention_remedy(finding, program) + std::string(kRoundsOtherwise);
    case kLayoutConversion:
      return in_dialect(kChannelsLast, program) +
             (is_pytorch_on_amd ? " Set PYTORCH_MIOPEN_SUGGEST_NHWC=1." : "") + std::string(kRoundsOtherwise);
    case kUnfusedOptimizer:
      return in_dialect(kFusedOptimizer, program) + std::string(kRoundsOtherwise);
    case kMisalignedShapes:
      return alignment_remedy(finding, program);
    case kSmallGrids:
      return grid_remedy(finding, program);
    case kThrottling:
      return clock_remedy(finding, program);
    default:
      return setting_of(finding.remedy, program);
  }
}

}  // namespace gputap::report
