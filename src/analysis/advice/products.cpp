// Products that miss the tensor cores: by their type, or by their sizes.

#include <algorithm>
#include <cmath>

#include "analysis/advice/proposals.h"

namespace gputap::analysis {
namespace {

using model::KernelRole;
using model::Precision;

// Sizes are padded to this, which also fills the kernels' tiles.
constexpr uint64_t kPaddedMultiple = 64;

const model::Estimate& product_share(Precision type) {
  return type == Precision::kTf32 ? model::kTf32ProductShare : model::kNarrowProductShare;
}

// The greater of its arithmetic's time and its memory's. `bytes` is what it moves in that type.
double roofline_ns(const Piece& piece, Precision type, double bytes, Outlook outlook) {
  return piece.part_of_call * model::kProductStartNs[outlook] +
         std::max(piece.arithmetic_ns(piece.flops, type, product_share(type)[outlook]),
                  piece.streaming_ns(bytes, outlook));
}

// Of a product or convolution of float32 inputs, were it done in `type`.
double retyped_ns(const Piece& piece, Precision type, Outlook outlook) {
  const model::Peaks& peaks = piece.limits->peaks;
  const double present_share =
      piece.precision == Precision::kTf32 ? model::kTf32ProductShare.likely : model::kFloat32ProductShare;
  const double ratio = present_share * peaks[piece.precision] / (product_share(type)[outlook] * peaks[type]);
  if (piece.flops > 0) {
    // One that is far from its peak now, as by its shape, will be so afterwards.
    return std::max(roofline_ns(piece, type, piece.bytes / (type == Precision::kTf32 ? 1 : 2), outlook),
                    piece.work->ns * std::min(ratio, peaks[piece.precision] / peaks[type]));
  }
  // Without shapes it lies between a large product and a small one. Those on tensor cores are slow already.
  const double slowdown = piece.precision == Precision::kTf32 ? 1 : model::kSmallProductSlowdown;
  return piece.work->ns * ratio * model::Estimate{slowdown, std::sqrt(slowdown), 1}[outlook];
}

bool has_faster(const Piece& piece, Precision type) {
  return piece.limits->are_known() && piece.limits->peaks[piece.precision] > 0 &&
         piece.limits->peaks[type] > 1.5 * piece.limits->peaks[piece.precision];
}

bool is_wide(const Piece& piece) {
  return piece.precision == Precision::kFloat32 || piece.precision == Precision::kTf32;
}

// Autocast keeps the weights in float32, and so casts a linear layer's operands, and their gradients back.
// That is two kernels and two thirds of its bytes for each product.
void add_casts(const Workload& work, replay::Scenario& scenario, Index index, Outlook outlook) {
  constexpr model::Estimate kCastBytes{1, 2.0 / 3, 1.0 / 3};
  constexpr model::Estimate kCastLaunches{2, 1.5, 1};
  const Piece& piece = work[index];
  if (!piece.multiplies()) return;
  const double launches = kCastLaunches[outlook] * piece.part_of_call;
  const bool is_linear = piece.role == KernelRole::kProduct && piece.batch == 0;
  scenario.set_work(index,
                    scenario.work_ns(index) + launches * model::kLeastKernelNs +
                        (is_linear ? piece.streaming_ns(kCastBytes[outlook] * piece.bytes, outlook) : 0));
  if (const Index call = piece.work->call; call != replay::kNone && !piece.work->is_in_graph)
    scenario.set_host(call, scenario.host_ns(call) + launches * work.launch_ns());
}

// What autocast does to the time of a kernel that streams float32.
model::Estimate narrowed_ratio(const Piece& piece, bool has_wide_stream) {
  switch (piece.role) {
    case KernelRole::kBatchNorm:
      return model::kBatchNormNarrowingRatio;
    case KernelRole::kSoftmax:
    case KernelRole::kNormalization:
      // They stay in float32, with a cast on either side.
      return {2.5, 1.75, 1};
    default:
      // Between normalisations that stay in float32, half of them do too.
      return has_wide_stream ? model::Estimate{1, 0.75, 0.5} : model::Estimate{0.75, 0.5, 0.5};
  }
}

void narrow(const Workload& work, replay::Scenario& scenario, Index index, Outlook outlook) {
  const Piece& piece = work[index];
  if (piece.multiplies()) {
    shorten(scenario, index, retyped_ns(piece, piece.narrow(), outlook));
  } else if (piece.flops > 0) {
    shorten(scenario, index,
            piece.arithmetic_ns(piece.flops, piece.narrow(), model::kNarrowAttentionShare[outlook]));
  } else {
    const model::Peaks& peaks = piece.limits->peaks;
    scenario.scale_work(index, model::kFloat32AttentionShare.likely * peaks[Precision::kFloat32] /
                                   (model::kNarrowAttentionShare[outlook] * peaks[piece.narrow()]));
  }
  add_casts(work, scenario, index, outlook);
}

// The size that keeps a product from loading 16 bytes at a time, or 0. Its rows matter only if transposed.
uint64_t odd_size_of(const Piece& piece) {
  const uint64_t multiple = piece.precision == Precision::kTf32 ? 4 : 8;
  for (const uint64_t size :
       {piece.sizes[2], piece.sizes[1], piece.poor_alignment != 0 ? piece.sizes[0] : 0}) {
    if (size % multiple != 0 && size > kPaddedMultiple) return size;
  }
  return 0;
}

Precision tensor_type_of(const Piece& piece) {
  return piece.precision == Precision::kTf32 ? Precision::kTf32 : piece.narrow();
}

bool is_misaligned(const Piece& piece) {
  if (piece.role != KernelRole::kProduct || !piece.limits->are_known() ||
      (piece.precision != Precision::kTf32 && piece.precision != Precision::kBfloat16) ||
      piece.limits->peaks[tensor_type_of(piece)] == 0)
    return false;
  if (piece.flops == 0) return piece.poor_alignment != 0;
  return odd_size_of(piece) != 0 &&
         (piece.poor_alignment != 0 ||
          piece.work->ns > 2 * roofline_ns(piece, tensor_type_of(piece), piece.bytes, Outlook::kWorst));
}

double aligned_ns(const Piece& piece, Outlook outlook) {
  if (piece.flops > 0) return roofline_ns(piece, tensor_type_of(piece), piece.bytes, outlook);
  const double ratio = piece.poor_alignment == 1 && piece.precision != Precision::kTf32
                           ? model::kOddAlignmentRatio
                           : model::kEvenAlignmentRatio;
  return piece.work->ns * ratio *
         model::Estimate{model::kSmallProductSlowdown, std::sqrt(model::kSmallProductSlowdown), 1}[outlook];
}

}  // namespace

std::optional<Proposal> propose_tf32(const Workload& work) {
  // A library that may use TF32 still leaves some shapes to float32. Products and convolutions have a setting
  // each, and only operators tell which of the two launched a product's kernel.
  const auto is_allowed = [&](KernelRole role) {
    return !work.select([&](const Piece& piece) {
                  return piece.role == role && piece.precision == Precision::kTf32 &&
                         (role == KernelRole::kConvolution || piece.evidence == model::Evidence::kRecorded);
                })
                .empty();
  };
  const bool for_products = !is_allowed(KernelRole::kProduct);
  const bool for_convolutions = !work.is_pytorch() && !is_allowed(KernelRole::kConvolution);
  const std::vector<Index> slow = work.select([&](const Piece& piece) {
    return piece.precision == Precision::kFloat32 && has_faster(piece, Precision::kTf32) &&
           (piece.role == KernelRole::kProduct ? for_products
                                               : piece.role == KernelRole::kConvolution && for_convolutions);
  });
  if (slow.empty()) return std::nullopt;
  return Proposal{Finding::Kind::kSlowPrecision, Finding::Remedy::kTf32, slow,
                  [&work, slow](replay::Scenario& scenario, Outlook outlook) {
                    for (const Index index : slow)
                      shorten(scenario, index, retyped_ns(work[index], Precision::kTf32, outlook));
                  }};
}

std::optional<Proposal> propose_mixed_precision(const Workload& work) {
  const auto is_arithmetic = [](const Piece& piece) {
    return piece.multiplies() || piece.role == KernelRole::kFusedAttention;
  };
  const std::vector<Index> wide = work.select([&](const Piece& piece) {
    return is_arithmetic(piece) && is_wide(piece) && piece.is_of_model() && has_faster(piece, piece.narrow());
  });
  // What is left in float32 under mixed precision is meant to be.
  const std::vector<Index> narrowed = work.select(
      [&](const Piece& piece) { return is_arithmetic(piece) && piece.precision == Precision::kBfloat16; });
  if (wide.empty() || work.time_of(narrowed) > work.time_of(wide) / 10) return std::nullopt;

  const std::vector<Index> streaming = work.select([](const Piece& piece) {
    return piece.role >= KernelRole::kLayoutConversion && piece.is_of_model() &&
           (is_wide(piece) || piece.is_generated);
  });
  const bool has_wide_stream = std::ranges::none_of(
      streaming, [&](Index index) { return work[index].role == KernelRole::kBatchNorm; });
  const bool has_bfloat16 = work[wide[0]].narrow() == Precision::kBfloat16;
  return Proposal{
      Finding::Kind::kNoMixedPrecision, has_bfloat16 ? Finding::Remedy::kBfloat16 : Finding::Remedy::kFloat16,
      wide, [&work, wide, streaming, has_wide_stream](replay::Scenario& scenario, Outlook outlook) {
        for (const Index index : wide) narrow(work, scenario, index, outlook);
        for (const Index index : streaming) {
          // A compiler fuses the casts away.
          const model::Estimate ratio = work[index].is_generated
                                            ? model::Estimate{1, 0.75, 0.5}
                                            : narrowed_ratio(work[index], has_wide_stream);
          const double ns = scenario.work_ns(index);
          scenario.set_work(index, std::max(std::min(ns, model::kLeastKernelNs), ns * ratio[outlook]));
        }
      }};
}

std::optional<Proposal> propose_alignment(const Workload& work) {
  const std::vector<Index> odd = work.select(is_misaligned);
  if (odd.empty()) return std::nullopt;
  std::map<uint64_t, double> by_size;
  for (const Index index : odd) by_size[odd_size_of(work[index])] += work[index].work->ns;
  const uint64_t size =
      std::ranges::max_element(by_size, {}, [](const auto& each) { return each.second; })->first;
  return Proposal{Finding::Kind::kMisalignedShapes,
                  {},
                  odd,
                  [&work, odd](replay::Scenario& scenario, Outlook outlook) {
                    for (const Index index : odd) shorten(scenario, index, aligned_ns(work[index], outlook));
                  },
                  size,
                  (size + kPaddedMultiple - 1) / kPaddedMultiple * kPaddedMultiple};
}

}  // namespace gputap::analysis
