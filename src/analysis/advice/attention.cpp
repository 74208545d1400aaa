// Attention that writes its scores to memory: a product, a softmax and a product, and the same backward.

#include <algorithm>

#include "analysis/advice/proposals.h"

namespace gputap::analysis {
namespace {

using model::KernelRole;

// Scaling, masks, casts and dropout lie between.
constexpr int kMostKernelsBetween = 10;
// Fused kernels take no wider heads.
constexpr uint64_t kWidestHead = 256;
// Where shapes are not known: the widths that most models have.
constexpr model::Estimate kUsualHead{128, 64, 64};

// From its first product to its last.
struct Attention {
  Index first = 0;
  Index last = 0;
  Index softmax = 0;
  // Forward there are two, and backward four.
  int products = 0;
};

// The next product that way, with nothing but streaming kernels and fills before it.
std::optional<Index> next_product(const Workload& work, Index from, int direction) {
  Index index = from;
  for (int passed = 0; passed <= kMostKernelsBetween; ++passed) {
    index += static_cast<Index>(direction);
    if (index >= work.size() || !work.share_queue(from, index)) break;
    const Piece& piece = work[index];
    if (piece.role == KernelRole::kProduct) return index;
    if (piece.is_kernel() && (!piece.is_streaming() || piece.role == KernelRole::kSoftmax)) break;
  }
  return std::nullopt;
}

// The scores that a product gives or takes, with the width of its heads. 0 where it is not attention's.
std::pair<double, uint64_t> scores_of(const Piece& product) {
  std::array<uint64_t, 3> sizes = product.sizes;
  std::ranges::sort(sizes);
  if (product.batch == 0 || sizes[0] > kWidestHead) return {};
  return {static_cast<double>(product.batch) * static_cast<double>(sizes[1]) * static_cast<double>(sizes[2]),
          sizes[0]};
}

bool belongs(const Piece& product, const Piece& softmax) {
  // A router's or a classifier's softmax is tiny beside the products around it.
  if (product.flops == 0) return product.work->ns < 5 * softmax.work->ns;
  return scores_of(product).first > 0;
}

std::optional<Attention> attention_around(const Workload& work, Index softmax) {
  Attention found{softmax, softmax, softmax};
  const bool is_backward =
      work[softmax].is_backward || work[softmax].work->activity.context.phase == model::Phase::kBackward;
  for (int round = 0; round < (is_backward ? 2 : 1); ++round) {
    for (const int direction : {-1, 1}) {
      Index& end = direction < 0 ? found.first : found.last;
      const std::optional<Index> product = next_product(work, end, direction);
      if (product && belongs(work[*product], work[softmax])) {
        end = *product;
        ++found.products;
      } else if (round == 0) {
        return std::nullopt;
      }
    }
  }
  return found;
}

double fused_ns(const Workload& work, const Attention& attention, Outlook outlook) {
  const Piece& product = work[attention.first];
  const Piece& softmax = work[attention.softmax];
  double flops = product.flops / product.part_of_call;
  double operand_bytes =
      product.bytes / product.part_of_call - scores_of(product).first * product.element_bytes();
  if (product.flops == 0) {
    // A softmax passes over its scores twice, and backward three times.
    const double scores = softmax.work->ns / softmax.streaming_ns(softmax.element_bytes(), Outlook::kLikely) /
                          (attention.products > 2 ? 3 : 2);
    flops = 2 * scores * kUsualHead[outlook];
    operand_bytes = 0;
  }
  const bool is_narrow = product.precision == model::Precision::kBfloat16;
  return model::kProductStartNs[outlook] +
         std::max(product.arithmetic_ns(
                      attention.products * flops, is_narrow ? product.narrow() : model::Precision::kFloat32,
                      (is_narrow ? model::kNarrowAttentionShare : model::kFloat32AttentionShare)[outlook]),
                  product.streaming_ns(attention.products * std::max(operand_bytes, 0.0), outlook));
}

}  // namespace

std::optional<Proposal> propose_fused_attention(const Workload& work) {
  std::vector<Attention> all;
  Proposal proposal{Finding::Kind::kUnfusedAttention};
  for (const Index softmax : work.select([](const Piece& piece) {
         return piece.role == KernelRole::kSoftmax && piece.limits->are_known() &&
                piece.limits->peaks[piece.narrow()] > 0;
       })) {
    const std::optional<Attention> found = attention_around(work, softmax);
    if (!found || (!all.empty() && found->first <= all.back().last)) continue;
    all.push_back(*found);
    for (Index index = found->first; index <= found->last; ++index) proposal.pieces.push_back(index);
    if (work[softmax].is_attention_fallback) proposal.remedy = Finding::Remedy::kFitAttention;
  }
  if (all.empty()) return std::nullopt;
  proposal.change = [&work, all](replay::Scenario& scenario, Outlook outlook) {
    for (const Attention& each : all) {
      scenario.set_work(each.first, fused_ns(work, each, outlook));
      for (Index index = each.first + 1; index <= each.last; ++index)
        drop(scenario, index, kKeptHostTime[outlook]);
    }
  };
  return proposal;
}

}  // namespace gputap::analysis
