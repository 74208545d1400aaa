#include "model/step_sites.h"

#include <algorithm>
#include <array>
#include <functional>

#include "base/words.h"
#include "model/compilers.h"

namespace gputap::model::step_rules {
namespace {

// A part of a file's path, and a function without its class. An empty function stands for all.
using KnownFunction = std::pair<std::string_view, std::string_view>;

constexpr auto kModels = std::to_array<KnownFunction>({
    {"torch/nn/modules/", ""},
    {"torch/autograd/", ""},
    {"flax/linen/", ""},
    {"keras/src/layers/", ""},
});

CallSites::Line line_of(const trace::Trace& trace, const Frame& frame) {
  const std::string_view file = trace.string(frame.file);
  std::string_view function = trace.string(frame.function);
  const Words words(function);
  function.remove_prefix(function.rfind('.') + 1);
  const auto is_this = [&](const KnownFunction& known) {
    return (known.second.empty() || known.second == function) && contains(file, known.first);
  };
  return {.frame = &frame,
          .words = words,
          .is_in_model = words.name_layer || words.name_forward || frame.layer ||
                         frame.kind == FrameKind::kBackward || std::ranges::any_of(kModels, is_this),
          .role = frame.kind == FrameKind::kBackward ? FrameRole::kRunsBackward
                                                     : role_of_function(file, function),
          .compiles = static_cast<bool>(sign_in_frame(file, function))};
}

}  // namespace

CallSites::CallSites(const trace::Trace& trace, std::vector<const Frame*> frames) {
  const auto add_line = [&](const Frame& frame) {
    lines_.push_back(line_of(trace, frame));
    return static_cast<uint32_t>(lines_.size() - 1);
  };
  sites_ = {std::move(frames), add_line, std::bind_front(&CallSites::add_site, this)};
}

uint32_t CallSites::add_site(uint32_t caller, uint32_t line_number) {
  const uint32_t site = tree_.child(caller, line_number);
  if (site != inherited_.size()) return site;
  Inherited facts = inherited_[caller];
  if (facts.optimizer == 0 && line(site).role == FrameRole::kUpdates) facts.optimizer = site;
  facts.is_backward |= line(site).role == FrameRole::kRunsBackward;
  facts.compiles |= line(site).compiles;
  has_optimizer_ |= facts.optimizer != 0;
  inherited_.push_back(facts);
  return site;
}

}  // namespace gputap::model::step_rules
