#include "model/flop_formulas.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "base/words.h"
#include "model/operator_inputs.h"

namespace gputap::model {
namespace {

// A damaged trace's sizes could make sums infinite.
constexpr double kMostInACall = 1e24;
constexpr uint8_t kAbsent = UINT8_MAX;

// With no FLOPs where the inputs do not fit the formula.
struct Tally {
  double flops = 0;
  // In elements of the operands' type.
  double moved = 0;
};

// Gives a blank one beyond its end.
class InputList {
 public:
  explicit InputList(std::span<const OperatorInput> inputs) : inputs_(inputs) {}

  const OperatorInput& operator[](size_t at) const { return at < inputs_.size() ? inputs_[at] : blank_; }

 private:
  std::span<const OperatorInput> inputs_;
  OperatorInput blank_;
};

// Where the inputs that a formula needs stand among its operator's.
struct Places {
  // The left matrix, the images, or the queries.
  uint8_t operand = 0;
  uint8_t stride = kAbsent;
  uint8_t padding = kAbsent;
  uint8_t dilation = kAbsent;
  uint8_t transposed = kAbsent;
  // The groups of a convolution, or which of its gradients are asked for. Of attention, the offsets of
  // sequences that differ in length, which the trace does not hold.
  uint8_t extra = kAbsent;
  // Of a transposed convolution, and of attention whose tokens come before its heads.
  bool is_swapped = false;
};

double size_at(const OperatorInput& input, size_t axis) { return static_cast<double>(input.sizes[axis]); }

double size_from_end(const OperatorInput& input, size_t back) {
  return size_at(input, input.sizes.size() - back);
}

// In a grouped product, an operand of two dimensions holds all the groups side by side.
Tally product(const InputList& inputs, const Places& at) {
  const OperatorInput& left = inputs[at.operand];
  const OperatorInput& right = inputs[at.operand + 1];
  if (left.sizes.size() < 2 || right.sizes.size() < 2) return {};
  const double batch = left.sizes.size() == 3 && right.sizes.size() == 3 ? size_at(left, 0) : 1;
  const double results = batch * size_from_end(left, 2) * size_from_end(right, 1);
  const double packed = left.dtype.ends_with("_x2") ? 2 : 1;
  // Products of 8-bit numbers are kept in wider ones.
  const double widened = left.dtype == "int8" ? 4 : left.dtype.starts_with("float8") || packed > 1 ? 2 : 1;
  return {
      2 * results * size_from_end(left, 1) * packed,
      left.elements() + right.elements() + results * widened + (at.operand != 0 ? inputs[0].elements() : 0)};
}

// One value stands for all axes. Negative where the trace lacks it.
double setting(const InputList& inputs, uint8_t place, size_t axis, double usual) {
  if (place == kAbsent) return usual;
  const std::vector<int64_t>& values = inputs[place].values;
  return values.empty() ? -1 : static_cast<double>(values[std::min(axis, values.size() - 1)]);
}

// Over the whole batch.
double positions_of(const OperatorInput& images) { return images.elements() / size_at(images, 1); }

Tally convolution(const InputList& inputs, const Places& at) {
  const OperatorInput& images = inputs[0];
  const OperatorInput& weight = inputs[1];
  const double transposed = setting(inputs, at.transposed, 0, at.is_swapped ? 1 : 0);
  if (weight.sizes.size() < 3 || images.sizes.size() != weight.sizes.size() || transposed < 0) return {};
  double positions = size_at(images, 0);
  for (size_t axis = 0; axis + 2 < images.sizes.size(); ++axis) {
    const double stride = setting(inputs, at.stride, axis, 1);
    const double padding = setting(inputs, at.padding, axis, 0);
    const double dilation = setting(inputs, at.dilation, axis, 1);
    if (stride < 1 || padding < 0 || dilation < 1) return {};
    const double size = size_at(images, axis + 2);
    const double reach = dilation * (size_at(weight, axis + 2) - 1) + 1;
    positions *= std::max(0.0, transposed != 0 ? (size - 1) * stride - 2 * padding + reach
                                               : std::floor((size + 2 * padding - reach) / stride) + 1);
  }
  const double channels = transposed != 0
                              ? size_at(weight, 1) * std::max(1.0, setting(inputs, at.extra, 0, 1))
                              : size_at(weight, 0);
  return {2 * (transposed != 0 ? positions_of(images) : positions) * weight.elements(),
          images.elements() + weight.elements() + positions * channels};
}

// The gradients of the images and of the weight each take as much as the convolution did.
Tally convolution_gradients(const InputList& inputs, const Places& at) {
  const OperatorInput& gradient = inputs[0];
  const OperatorInput& images = inputs[1];
  const OperatorInput& weight = inputs[2];
  const std::vector<int64_t>& asked = inputs[at.extra].values;
  if (gradient.sizes.size() < 3 || images.sizes.size() < 3 || asked.size() < 2) return {};
  const double count = (asked[0] != 0 ? 1 : 0) + (asked[1] != 0 ? 1 : 0);
  const bool is_transposed = setting(inputs, at.transposed, 0, 0) > 0;
  return {count * 2 * positions_of(is_transposed ? images : gradient) * weight.elements(),
          gradient.elements() + count * (images.elements() + weight.elements())};
}

// Backward, its queries follow a gradient. It works out the scores again, and four gradients.
Tally attention(const InputList& inputs, const Places& at) {
  const OperatorInput& queries = inputs[at.operand];
  const OperatorInput& keys = inputs[at.operand + 1];
  const OperatorInput& values = inputs[at.operand + 2];
  if (queries.sizes.size() != 4 || keys.sizes.size() != 4 || values.sizes.size() != 4 ||
      !inputs[at.extra].sizes.empty())
    return {};
  const bool is_backward = at.operand != 0;
  const double rows = queries.elements() / size_at(queries, 3);
  const double depth =
      (is_backward ? 3 : 1) * size_at(queries, 3) + (is_backward ? 2 : 1) * size_at(values, 3);
  return {2 * rows * size_at(keys, at.is_swapped ? 1 : 2) * depth,
          (is_backward ? 2 : 1) *
              (queries.elements() + keys.elements() + values.elements() + rows * size_at(values, 3))};
}

struct Formula {
  // Without "aten::", and with blanks between them.
  std::string_view names;
  OperatorFamily family{};
  Tally (*count)(const InputList&, const Places&) = nullptr;
  Places places;
};

constexpr Formula of_convolution(std::string_view names, Places places) {
  return {names, OperatorFamily::kConvolution, convolution, places};
}

constexpr Formula of_attention(std::string_view names, Places places) {
  return {names, OperatorFamily::kAttention, attention, places};
}

// The places are those of PyTorch's native_functions.yaml.
constexpr std::array kFormulas{
    Formula{"mm bmm _int_mm _scaled_mm _scaled_mm_v2 _grouped_mm _scaled_grouped_mm _scaled_grouped_mm_v2",
            OperatorFamily::kProduct,
            product,
            {}},
    Formula{"addmm addmm_ baddbmm baddbmm_ _addmm_activation", OperatorFamily::kProduct, product, {1}},
    of_convolution("convolution _convolution convolution_overrideable", {0, 3, 4, 5, 6, 8}),
    of_convolution("cudnn_convolution", {0, 3, 2, 4}),
    of_convolution("cudnn_convolution_transpose", {0, 4, 2, 5, kAbsent, 6, true}),
    of_convolution("miopen_convolution miopen_depthwise_convolution mkldnn_convolution", {0, 4, 3, 5}),
    of_convolution("miopen_convolution_transpose", {0, 5, 3, 6, kAbsent, 7, true}),
    of_convolution("cudnn_convolution_relu miopen_convolution_relu", {0, 3, 4, 5}),
    of_convolution("cudnn_convolution_add_relu miopen_convolution_add_relu", {0, 5, 6, 7}),
    of_convolution("_conv_depthwise2d conv_depthwise3d slow_conv_dilated2d slow_conv_dilated3d",
                   {0, 4, 5, 6}),
    of_convolution("_slow_conv2d_forward slow_conv3d_forward", {0, 4, 5}),
    of_convolution("slow_conv_transpose2d slow_conv_transpose3d", {0, 4, 5, 7, kAbsent, kAbsent, true}),
    Formula{"convolution_backward",
            OperatorFamily::kConvolution,
            convolution_gradients,
            {.transposed = 7, .extra = 10}},
    of_attention("_scaled_dot_product_flash_attention _scaled_dot_product_flash_attention_for_cpu "
                 "_scaled_dot_product_efficient_attention _scaled_dot_product_cudnn_attention "
                 "_cudnn_attention_forward",
                 {}),
    of_attention("_scaled_dot_product_flash_attention_backward "
                 "_scaled_dot_product_flash_attention_for_cpu_backward "
                 "_scaled_dot_product_efficient_attention_backward "
                 "_scaled_dot_product_cudnn_attention_backward _cudnn_attention_backward",
                 {1}),
    of_attention("_flash_attention_forward", {.is_swapped = true}),
    of_attention("_flash_attention_backward", {.operand = 1, .is_swapped = true}),
    of_attention("_efficient_attention_forward", {.extra = 4, .is_swapped = true}),
    of_attention("_efficient_attention_backward", {.operand = 1, .extra = 6, .is_swapped = true}),
};

const Formula* formula_for(std::string_view name) {
  constexpr std::string_view kNamespace = "aten::";
  if (!name.starts_with(kNamespace)) return nullptr;
  name.remove_prefix(kNamespace.size());
  const Formula* found = nullptr;
  for (const Formula& formula : kFormulas) {
    for_each_word(formula.names, [&](std::string_view word, bool /*is_last*/) {
      if (word == name) found = &formula;
    });
  }
  return found;
}

// By the number of bits in its name.
double bytes_of_element(std::string_view dtype) {
  if (dtype.ends_with("128")) return 16;
  return dtype.ends_with("64") ? 8 : dtype.ends_with("32") ? 4 : dtype.ends_with("16") ? 2 : 1;
}

}  // namespace

CallCost cost_of_call(std::string_view name, const ShapedOperator& shaped) {
  const Formula* formula = formula_for(name);
  if (formula == nullptr) return {};
  const std::vector<OperatorInput> all = inputs_of(shaped);
  const InputList inputs(all);
  const Tally tally = formula->count(inputs, formula->places);
  if (!(tally.flops > 0 && tally.flops + tally.moved < kMostInACall)) return {};
  const std::string& dtype = inputs[formula->places.operand].dtype;
  return {formula->family, tally.flops, tally.moved * bytes_of_element(dtype), dtype};
}

}  // namespace gputap::model
