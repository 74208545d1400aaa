// The lines that share a silence. The model gives each silence to one, but a change is to a single line.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "replay/excerpt.h"

namespace gputap::replay {

// One silence has too few samples to tell, so those of silences that are alike are laid over each other.
class SilenceLines {
 public:
  struct Line {
    model::StackId site = 0;
    double share = 0;
  };

  SilenceLines(const model::Model& model, const Window& window, const Excerpt& excerpt);

  // In the order in which they run. Empty where the silence that begins then was seen on one line or none.
  std::span<const Line> of(uint64_t begin) const;

 private:
  // The stack of the call that ends it, and its length's order of magnitude.
  using Kind = std::pair<model::StackId, int>;

  std::map<uint64_t, Kind> kinds_;
  std::map<Kind, std::vector<Line>> lines_;
};

}  // namespace gputap::replay
