#include "model/kernel_traits.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/words.h"
#include "model/generated_kernels.h"

namespace gputap::model {
namespace {

// `signs` has blanks between them.
bool has_sign(std::string_view name, std::string_view signs) {
  bool has = false;
  for_each_word(signs, [&](std::string_view sign, bool /*is_last*/) { has = has || contains(name, sign); });
  return has;
}

struct RoleSigns {
  KernelRole role{};
  std::string_view signs;
  // A kernel of the user's own may well have such a word in its name.
  bool must_be_pytorchs = false;
};

// The first that fits holds.
constexpr auto kRoleSigns = std::to_array<RoleSigns>({
    {KernelRole::kLayoutConversion, "nchwToNhwcKernel nhwcToNchwKernel batched_transpose_"},
    {KernelRole::kFusedAttention, "flash_fwd flash_bwd fmha_ _sdpa_ attn_fwd FlashAttn"},
    {KernelRole::kFusedUpdate, "FusedAdam FusedSgd FusedAdagrad AdamFunctor"},
    {KernelRole::kMultiTensor, "multi_tensor_apply_kernel"},
    {KernelRole::kConvolution,
     "fprop dgrad wgrad convolve Convolution scudnn winograd conv_depthwise conv2d_ naive_conv igemm_ "
     "miopenSp3AsmConv"},
    {KernelRole::kOther, "gemv gemmk1"},
    {KernelRole::kProduct, "sgemm_ hgemm_ xmma_gemm 8gemm 6gemm 4gemm nvjet_ Cijk_ gemm_fusion gemmSN_"},
    {KernelRole::kBatchNorm, "cudnn::bn_ cudnn::batchnorm_ MIOpenBatchNorm"},
    {KernelRole::kBatchNorm, "batch_norm_", true},
    {KernelRole::kNormalization, "LogSoftMax layer_norm LayerNorm GammaBeta RowwiseMoments GroupNorm", true},
    {KernelRole::kSoftmax, "softmax_warp_ cunn_SoftMax"},
    {KernelRole::kReduction, "native::reduce_kernel"},
    {KernelRole::kPointwise, "elementwise_kernel CatArrayBatchedCopy fused_dropout _pool", true},
});

KernelRole role_of_kernel(std::string_view name, bool is_pytorchs) {
  const auto* found = std::ranges::find_if(kRoleSigns, [&](const RoleSigns& each) {
    return (is_pytorchs || !each.must_be_pytorchs) && has_sign(name, each.signs);
  });
  return found != kRoleSigns.end() ? found->role : KernelRole::kOther;
}

// Its name lists the operators that it fuses.
KernelRole role_of_generated(std::string_view name) {
  if (name.starts_with("triton_tem_")) return KernelRole::kOther;
  return contains(name, "__softmax") ? KernelRole::kSoftmax : KernelRole::kPointwise;
}

Precision precision_of_kernel(std::string_view name, bool multiplies) {
  if (has_sign(name, "dgemm d884 f64f64 zgemm cgemm cf32 <double e4m3 e5m2 i8i8 _s8_ _i8_"))
    return Precision::kOther;
  // cuBLAS's and Tensile's have a letter for each of their types.
  if (has_sign(name,
               "bf16 f16 fp16 loat16 Half __half hgemm h884 h1688 h16816 _tst_ _tss_ _hsh_ _hss_ _BBS_ "
               "_B_BS_ _BSS_ _HHS_ _H_HS_ _HSS_ _HB_"))
    return Precision::kBfloat16;
  if (!multiplies) return contains(name, "float") ? Precision::kFloat32 : Precision::kOther;
  if (is_tf32_kernel(name) || contains(name, "_sss_")) return Precision::kTf32;
  return has_sign(name, "sgemm scudnn f32f32_f32f32 <float _SB_ _S_B_") ? Precision::kFloat32
                                                                        : Precision::kOther;
}

// CUTLASS's names end in it. The tensor cores are fed 16 bytes at a time.
uint32_t poor_alignment_of(std::string_view name, Precision precision) {
  constexpr std::string_view kSign = "_align";
  const size_t at = name.find(kSign);
  uint32_t elements = 0;
  if (at != std::string_view::npos) {
    const std::string_view digits = name.substr(at + kSign.size());
    std::from_chars(digits.data(), digits.data() + digits.size(), elements);
  }
  const uint32_t full = precision == Precision::kBfloat16 ? 8 : precision == Precision::kTf32 ? 4 : 0;
  return elements < full ? elements : 0;
}

}  // namespace

KernelTraits traits_of_kernel(std::string_view name) {
  KernelTraits traits{.is_backward = has_sign(name, "backward Backward _bw_ _bwtr_ Bwd"),
                      .is_generated = is_generated_kernel(name),
                      .is_pytorchs = has_sign(name, "at::native:: c10:: softmax_warp_"),
                      .takes_root = has_sign(name, "Sqrt sqrt_kernel")};
  traits.role = traits.is_generated ? role_of_generated(name) : role_of_kernel(name, traits.is_pytorchs);
  traits.precision = precision_of_kernel(name, traits.multiplies());
  if (traits.role == KernelRole::kProduct) traits.poor_alignment = poor_alignment_of(name, traits.precision);
  traits.is_channels_first =
      traits.role == KernelRole::kBatchNorm && !has_sign(name, "channels_last nhwc NHWC cudnn::batchnorm_");
  return traits;
}

}  // namespace gputap::model
