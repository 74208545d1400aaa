#include "model/generated_kernels.h"

#include <algorithm>
#include <array>

#include "base/words.h"

namespace gputap::model {
namespace {

// A kernel's name joins its operators' with underscores, which these have too. Those that go on in a word
// that sorts before their first need not be here, since the operators are sorted.
constexpr std::string_view kOperatorsOfSeveralWords =
    "adaptive_avg_pool2d adaptive_max_pool2d all_gather_into_tensor all_reduce as_strided as_strided_scatter "
    "avg_pool2d avg_pool3d binary_cross_entropy binary_cross_entropy_with_logits bitwise_not bitwise_or "
    "bitwise_xor bitwise_left_shift bitwise_right_shift clamp_max clamp_min constant_pad_nd "
    "convert_element_type diagonal_scatter embedding_dense_backward empty_like empty_permuted empty_strided "
    "floor_divide full_like gelu_backward grid_sampler_2d index_put index_select leaky_relu "
    "linalg_vector_norm log_sigmoid_forward log_sigmoid_backward logical_not logical_or logical_xor "
    "masked_scatter max_pool2d_with_indices max_pool3d_with_indices nan_to_num native_batch_norm "
    "native_group_norm native_layer_norm new_ones new_zeros nll_loss_forward nll_loss_backward "
    "nll_loss2d_forward nll_loss2d_backward pixel_shuffle prepare_softmax_online repeat_interleave "
    "scalar_tensor scatter_reduce "
    "select_scatter slice_scatter split_with_sizes wait_tensor _adaptive_avg_pool2d _fused_rms_norm "
    "_log_softmax "
    "_log_softmax_backward_data _softmax_backward_data _native_batch_norm_legit "
    "_native_batch_norm_legit_functional _native_batch_norm_legit_no_training _safe_softmax _scaled_mm "
    "_scaled_dot_product_cudnn_attention _scaled_dot_product_efficient_attention "
    "_scaled_dot_product_flash_attention _to_copy _unsafe_index _unsafe_index_put _unsafe_view "
    "_weight_norm_interface _foreach_add _foreach_mul";

// How long the name is with which `rest` begins.
size_t length_of_first(std::string_view rest) {
  const auto end_of_word = [&](size_t at) { return std::min(rest.find('_', at + 1), rest.size()); };
  size_t length = end_of_word(0);
  for_each_word(kOperatorsOfSeveralWords, [&](std::string_view known, bool /*is_last*/) {
    if (known.size() > length && rest.starts_with(known) && end_of_word(known.size() - 1) == known.size())
      length = known.size();
  });
  for (; length + 1 < rest.size() && rest[length + 1] != '_'; length = end_of_word(length)) {
    const std::string_view next = rest.substr(length + 1);
    if (!next.starts_with("backward") && next > rest.substr(0, length)) break;
  }
  return length;
}

std::string_view without_number(std::string_view name) {
  return name.substr(0, name.find_last_not_of("0123456789") + 1);
}

}  // namespace

bool is_generated_file(std::string_view file) {
  // "c" and a hash in base 32.
  constexpr size_t kNameLength = 52;
  const std::string_view name = file.substr(file.rfind('/') + 1);
  return contains(file, "/torchinductor_") ||
         (name.starts_with('c') &&
          name.find_first_not_of("abcdefghijklmnopqrstuvwxyz234567") == kNameLength &&
          name.substr(kNameLength) == ".py");
}

bool is_mere_wrapper(std::string_view operation) {
  constexpr auto kBeginnings = std::to_array<std::string_view>(
      {"CompiledFunction", "Torch-Compiled Region", "TorchDynamo ", "## Call CompiledFxGraph",
       "AOTDispatcher ", "autograd::engine::evaluate_function"});
  return without_number(operation).ends_with("Backward") ||
         std::ranges::any_of(kBeginnings, [&](std::string_view each) { return operation.starts_with(each); });
}

bool launches_triton(std::string_view file) {
  return file.ends_with("triton/runtime/jit.py") || file.ends_with("_inductor/runtime/triton_heuristics.py");
}

bool is_generated_kernel(std::string_view kernel) { return kernel.starts_with("triton_"); }

std::string_view fused_part_of(std::string_view kernel) {
  constexpr std::string_view kForm = "triton_poi_fused_";
  constexpr std::string_view kEnd = "_fused_";
  if (!is_generated_kernel(kernel) || kernel.find(kEnd) != kForm.size() - kEnd.size()) return {};
  const std::string_view rest = without_number(kernel.substr(kForm.size()));
  return rest.ends_with('_') ? rest.substr(0, rest.size() - 1) : "";
}

std::vector<std::string> fused_operators(std::string_view kernel) {
  std::string_view rest = fused_part_of(kernel);
  std::vector<std::string> operators;
  while (!rest.empty()) {
    const size_t length = length_of_first(rest);
    operators.push_back("aten::" + std::string(rest.substr(0, length)));
    rest.remove_prefix(std::min(length + 1, rest.size()));
  }
  return operators;
}

}  // namespace gputap::model
